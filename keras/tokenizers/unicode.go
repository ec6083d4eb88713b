package tokenizers

import (
	"sort"
	"unicode"
)

// A class is a set of properties of a character.
//
// Go's own tables would give other ids. They follow Go's version, while the
// reference takes punctuation and accents from Unicode 8, normal forms from
// Unicode 9, and the rest from recent ones. So ours are recorded from it.
//
// Some classes nearly coincide because they come from different libraries there:
// isWord is \w for Whitespace and added tokens, isPatternWord in a file's own patterns,
// and isSetWord within their brackets; isNumber is \p{N}, and isNumeric is for Digits;
// isAccent is what BertNormalizer strips, and isMark what StripAccents does.
type class uint16

// A classRun gives the class of all characters from first up to the next run.
type classRun struct {
	first rune
	class class
}

// smallClasses spares the alphabets with codes of one or two bytes a search.
var smallClasses = func() (table [0x800]class) {
	run := 0
	for r := range table {
		if rune(r) == classRuns[run+1].first {
			run++
		}
		table[r] = classRuns[run].class
	}
	return table
}()

func classOf(r rune) class {
	if uint32(r) < uint32(len(smallClasses)) {
		return smallClasses[r]
	}
	return searchClass(r)
}

func searchClass(r rune) class {
	return classRuns[sort.Search(len(classRuns), func(i int) bool { return classRuns[i].first > r })-1].class
}

// has reports whether r has any of the properties.
func (c class) has(r rune) bool { return classOf(r)&c != 0 }

// ranges lists the characters that have any of the properties, or with negated those that have none.
func (c class) ranges(negated bool) (ranges [][2]rune) {
	for i, run := range classRuns {
		if (run.class&c != 0) == negated {
			continue
		}
		last := unicode.MaxRune
		if i+1 < len(classRuns) {
			last = classRuns[i+1].first - 1
		}
		if n := len(ranges); n > 0 && ranges[n-1][1]+1 == run.first {
			ranges[n-1][1] = last
		} else {
			ranges = append(ranges, [2]rune{run.first, last})
		}
	}
	return ranges
}

// lowerCase takes a character of the class hasLowerCase.
func lowerCase(r rune) rune {
	if r <= 'Z' {
		return r + 'a' - 'A'
	}
	return lowerCases[sort.Search(len(lowerCases), func(i int) bool { return lowerCases[i][0] >= r })][1]
}

// isIdeograph reports whether BERT takes r for a Chinese character, which is a word of its own.
func isIdeograph(r rune) bool {
	within := func(first, last rune) bool { return first <= r && r <= last }
	return r >= 0x3400 && (r <= 0x4DBF || within(0x4E00, 0x9FFF) || within(0xF900, 0xFAFF) ||
		within(0x20000, 0x2A6DF) || within(0x2A700, 0x2B81F) || within(0x2B920, 0x2CEAF) || within(0x2F800, 0x2FA1F))
}

// byteChars are the visible characters that stand for bytes in a byte-level vocabulary.
var byteChars = func() (chars [256]rune) {
	spare := rune(256)
	for b := range rune(256) {
		if chars[b] = b; b <= ' ' || 0x7F <= b && b <= 0xA0 || b == 0xAD {
			chars[b] = spare
			spare++
		}
	}
	return chars
}()
