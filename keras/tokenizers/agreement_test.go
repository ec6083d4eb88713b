package tokenizers_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tfgopher/tfgopher/internal/hub"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras/tokenizers"
)

const script = "testdata/reference.py"

// fragments are what the components treat specially, among ordinary words.
var fragments = strings.Split("the|The|cat|sat|on|mat|card|running|ing|tokenization|unbelievable|New|York|New York|new york|x|e|a|"+
	"don't|I'll|we've|'S|'|,|.|...|!|?!|-|$|_|12|3.14|20240|²|½|①|٣|"+
	"<s>|</s>|[CLS]|[SEP]|[UNK]|<mask>|[MASK]|<both>|<|##|▁|Ġ|"+
	"\t|\n|\r\n|  |   |\u00a0|\u3000|\u2028|\u0085|\x00|\x01|\u200b|\u200d|\ufeff|\ufffd|\u00ad|"+
	"café|cafe\u0301|a\u0308|\u0301|\u0323\u0307|\u0345\u0334|\u0344|İstanbul|ΟΔΟΣ|ß|ǅ|ﬁ|™|Ａ|ｶﾞ|\ufdfa|Å|"+
	"中文|日本語|한국어|\u1112\u1161\u11ab|привет|مرحبا|\u0600|हिन्दी|क्\u0958|ภาษาไทย|\u0f73|😀|👩‍👩‍👧|🇩🇪|❤️|𝔘|\U0002b820", "|")

func randomRune(random *rand.Rand) rune {
	limits := []rune{0x80, 0x250, 0x800, 0x3400, 0x10000, 0x20000, 0x34000, utf8.MaxRune}
	for {
		if r := random.Int32N(limits[random.IntN(len(limits))]); utf8.ValidRune(r) {
			return r
		}
	}
}

// randomText has the given number of parts, of which the share wild are any character at all.
func randomText(random *rand.Rand, parts int, wild float64) string {
	var text strings.Builder
	for range parts {
		if random.Float64() < wild {
			text.WriteRune(randomRune(random))
		} else {
			text.WriteString(fragments[random.IntN(len(fragments))])
		}
		if random.IntN(2) == 0 {
			text.WriteByte(' ')
		}
	}
	return text.String()
}

type encodeCase struct {
	Texts   []string
	Options tokenizers.Options
}

func (c encodeCase) encode(tokenizer *tokenizers.Tokenizer) (tokenizers.Encoding, error) {
	if len(c.Texts) == 2 {
		return tokenizer.EncodePair(c.Texts[0], c.Texts[1], c.Options)
	}
	return tokenizer.Encode(c.Texts[0], c.Options)
}

func randomCases(seed uint64, n int) []encodeCase {
	random := rand.New(rand.NewPCG(seed, 0))
	cases := []encodeCase{{Texts: []string{""}}, {Texts: []string{"", ""}}, {Texts: []string{" "}}}
	for len(cases) < n {
		var c encodeCase
		o, parts := &c.Options, 16
		o.NoSpecialTokens = random.IntN(8) == 0
		pair := random.IntN(4) == 0
		switch random.IntN(12) {
		case 0: // so long that only its start is looked at
			parts, o.MaxLength = 600, 6+random.IntN(30)
			if pair { // Python makes every pair of windows, whether they are wanted or not.
				parts, o.MaxLength = 150, 60+random.IntN(10)
			}
		case 1, 2:
			o.MaxLength, o.TruncateLeft = 8+random.IntN(20), random.IntN(2) == 0
		case 3:
			o.MaxLength, o.TruncateLeft, o.Overflow, o.Truncation = 12+random.IntN(20), random.IntN(2) == 0, true, tokenizers.OnlyFirst
			if pair {
				o.Truncation += tokenizers.Truncation(random.IntN(2))
			} else {
				o.Stride = random.IntN(6)
			}
		}
		wild := []float64{0, 0.2, 0.9}[random.IntN(3)]
		if c.Texts = []string{randomText(random, random.IntN(parts), wild)}; pair {
			c.Texts = append(c.Texts, randomText(random, random.IntN(parts), wild))
		}
		cases = append(cases, c)
	}
	question := tokenizers.Options{MaxLength: 40, Truncation: tokenizers.OnlySecond, Overflow: true, Stride: 9}
	return append(cases, encodeCase{[]string{"the cat?", randomText(random, 90, 0.1)}, question})
}

// definitions returns a small tokenizer.json for each combination of components, which Python trains.
func definitions(t testing.TB) (made map[string]string) {
	random := rand.New(rand.NewPCG(1, 0))
	corpus := make([]string, 150)
	for i := range corpus {
		corpus[i] = randomText(random, 12, 0.05)
	}
	reference.Call(t, script, "build", map[string]any{"corpus": corpus}, &made)
	return made
}

func parse(t testing.TB, definition string) *tokenizers.Tokenizer {
	t.Helper()
	tokenizer, err := tokenizers.FromFiles(map[string][]byte{"tokenizer.json": []byte(definition)})
	expect.NoError(t, err)
	return tokenizer
}

// agree checks that the tokenizer does with the cases what Python does with the definition.
func agree(t *testing.T, tokenizer *tokenizers.Tokenizer, definition string, cases []encodeCase) {
	t.Helper()
	request, err := json.Marshal(cases)
	expect.NoError(t, err)
	var answers string
	reference.Call(t, script, "encode", map[string]any{"definition": definition, "cases": string(request)}, &answers)
	var wants []struct {
		tokenizers.Encoding
		Decoded string
		Refused bool
	}
	expect.NoError(t, json.Unmarshal([]byte(answers), &wants))
	faults := 0
	for i, c := range cases {
		got, err := c.encode(tokenizer)
		want := wants[i]
		decoded, _ := tokenizer.Decode(got.IDs)
		switch {
		case want.Refused != (err != nil):
			t.Errorf("%+q with %+v: error %v, and Python refuses: %v", c.Texts, c.Options, err, want.Refused)
		case fmt.Sprint(got) != fmt.Sprint(want.Encoding):
			t.Errorf("%+.400q with %+v (-Python +ours):\n%s", c.Texts, c.Options, cmp.Diff(want.Encoding, got, cmpopts.EquateEmpty()))
		case decoded != want.Decoded:
			t.Errorf("%v decodes to %+q, and in Python to %+q", got.IDs, decoded, want.Decoded)
		default:
			continue
		}
		if faults++; faults == 2 {
			t.FailNow()
		}
	}
}

func TestEncodingsEqualPythons(t *testing.T) {
	made, n := definitions(t), 200
	if reference.Full() {
		n = 3000
	}
	for i, name := range slices.Sorted(maps.Keys(made)) {
		t.Run(name, func(t *testing.T) { agree(t, parse(t, made[name]), made[name], randomCases(uint64(i), n)) })
	}
}

func TestPublishedTokenizersEqualPythons(t *testing.T) {
	reference.MayDownload(t)
	names, n := []string{"sentence-transformers/all-MiniLM-L6-v2"}, 200
	if reference.Full() {
		names, n = append(names, "google-bert/bert-base-multilingual-cased", "sentence-transformers/all-mpnet-base-v2", "FacebookAI/roberta-base",
			"FacebookAI/xlm-roberta-base", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"), 3000
	}
	for i, name := range names {
		t.Run(name, func(t *testing.T) {
			var definition []byte
			expect.NoError(t, hub.Use(t.Context(), "hf://"+name, io.Discard, func(repo *hub.Repo) (err error) {
				definition, err = repo.ReadFile(t.Context(), "tokenizer.json")
				return err
			}))
			agree(t, parse(t, string(definition)), string(definition), randomCases(uint64(i), n))
		})
	}
}
