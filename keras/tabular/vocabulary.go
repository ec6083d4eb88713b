package tabular

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// The codes that come before those of a vocabulary's entries, as in Keras's lookup layers.
const (
	missingCode = iota
	unknownCode
	firstCode
)

const (
	maxEntries   = 10_000 // of a vocabulary; rarer values count as unknown
	maxWords     = 128    // that count in a text
	maxSpelling  = 256    // bytes
	unknownToken = "[UNK]"
)

// A vocabulary gives a code to each category of a column, or each word of a text. TensorFlow cannot
// normalize Unicode, so it lists the likely spellings of each, which share the code.
type vocabulary struct {
	spellings []string
	codes     []float32 // of the reserved tokens, and then of each spelling
	size      int       // the greatest code, plus one

	words     int // for a text, how many count
	splitting layers.Splitting
}

// newVocabulary takes the groups of spellings that occur at least so often.
func newVocabulary(cells tally, groups [][]string, leastCount int, variants func(string) []string) *vocabulary {
	groups = slices.DeleteFunc(groups, func(spellings []string) bool {
		count := 0
		for _, spelling := range spellings {
			count += cells[spelling]
		}
		return count < leastCount
	})
	groups = groups[:min(len(groups), maxEntries)]
	v := &vocabulary{spellings: []string{}, codes: []float32{missingCode, unknownCode}, size: firstCode + len(groups)}
	taken := map[string]bool{"": true, unknownToken: true}
	// What the table has comes before what it might have had.
	for _, expand := range []func(string) []string{unicodeForms, variants} {
		for i, spellings := range groups {
			for _, seen := range spellings {
				for _, spelling := range expand(seen) {
					if !taken[spelling] && len(spelling) <= maxSpelling && utf8.ValidString(spelling) && !strings.ContainsRune(spelling, 0) {
						taken[spelling] = true
						v.spellings, v.codes = append(v.spellings, spelling), append(v.codes, float32(firstCode+i))
					}
				}
			}
		}
	}
	return v
}

func unicodeForms(text string) []string {
	return []string{norm.NFC.String(text), norm.NFD.String(text), text}
}

func cases(text string) []string {
	lower := strings.ToLower(text)
	first, size := utf8.DecodeRuneInString(lower)
	return []string{lower, strings.ToUpper(text), string(unicode.ToTitle(first)) + lower[size:]}
}

func categoryVocabulary(column []string) *vocabulary {
	cells := tally{}
	for _, cell := range column {
		if !table.IsMissing(cell) {
			cells[cell]++
		}
	}
	groups, leastCount, truths := groupSpellings(cells), 1, areTruthValues(cells)
	// Rare values teach the model what to do with one that it has never seen.
	if len(groups) > 2*fewValues {
		leastCount = 3
	}
	return newVocabulary(cells, groups, leastCount, func(cell string) (variants []string) {
		spellings := []string{cell}
		if value, _ := truthOf(cell); truths {
			spellings = truthSpellings[value]
		}
		for _, spelling := range spellings {
			if _, err := wholeNumber(spelling); err == nil {
				variants = append(variants, plainInteger(spelling), plainInteger(spelling)+".0")
			}
			for _, variant := range cases(spelling) {
				variants = append(variants, unicodeForms(variant)...)
			}
		}
		return variants
	})
}

func textVocabulary(column []string) *vocabulary {
	ideographs, letters := 0, 0
	for _, cell := range column {
		ideographs, letters = ideographs+countIdeographs(cell), letters+utf8.RuneCountInString(cell)
	}
	splitting, tokens, lengths := layers.ByWhitespace, tally{}, []int{}
	if ideographs > letters/3 {
		splitting = layers.ByCharacter
	}
	for _, cell := range column {
		if table.IsMissing(cell) {
			continue
		}
		words := tokenize(norm.NFC.String(cell), splitting)
		for _, word := range words[:min(len(words), maxWords)] {
			tokens[word]++
		}
		lengths = append(lengths, len(words))
	}
	v := newVocabulary(tokens, groupBy(tokens, stem), 2, func(word string) (variants []string) {
		for _, variant := range cases(word) {
			for _, form := range unicodeForms(variant) {
				variants = append(variants, tokenize(form, layers.ByWhitespace)...)
			}
		}
		return variants
	})
	slices.Sort(lengths)
	v.splitting, v.words = splitting, 1
	if len(lengths) > 0 {
		v.words = min(max(lengths[len(lengths)*98/100], 1), maxWords)
	}
	return v
}

// stem is equal for most forms of a word, in languages that change its end. Numbers and codes stay apart.
func stem(word string) string {
	const shortest, longest = 3, 6
	letters := []rune(strings.ToLower(word))
	if last := len(letters) - 1; slices.ContainsFunc(letters, unicode.IsDigit) {
		return string(letters)
	} else if last >= shortest && letters[last] == 's' {
		letters = letters[:last]
	}
	return string(letters[:min(len(letters), longest)])
}

// tokenize cuts a text as a TextVectorization does, which knows the case and punctuation of ASCII alone.
func tokenize(text string, splitting layers.Splitting) []string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r > unicode.MaxASCII:
			return r
		case unicode.IsPunct(r) || unicode.IsSymbol(r):
			return -1
		}
		return unicode.ToLower(r)
	}, text)
	if splitting == layers.ByCharacter {
		return strings.Split(text, "")
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r <= unicode.MaxASCII && unicode.IsSpace(r) })
}

// encode turns a symbolic [rows, 1] of strings into codes, as floats: one for a category, and one for each word of a text.
func (v *vocabulary) encode(cells *tf.Tensor) *tf.Tensor {
	var lookup layers.Layer = &layers.StringLookup{Vocabulary: v.spellings, MaskToken: new("")}
	if v.words > 0 {
		lookup = &layers.TextVectorization{Vocabulary: v.spellings, Split: v.splitting, SequenceLength: v.words}
	}
	return tf.FromSlice(v.codes).Gather(layers.Apply(lookup, cells), 0)
}
