package tokenizers_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/keras/tokenizers"
)

// checkInvariants checks what holds for any text and tokenizer: offsets lie in the text, and truncation only cuts.
func checkInvariants(t *testing.T, tokenizer *tokenizers.Tokenizer, text string, length int) {
	whole, err := tokenizer.Encode(text, tokenizers.Options{NoSpecialTokens: true})
	if err != nil {
		return
	}
	for _, span := range whole.Offsets {
		if span.Start < 0 || span.Start > span.End || span.End > len(text) {
			t.Fatalf("%+.200q has the offsets %v", text, span)
		}
	}
	_, _ = tokenizer.Decode(whole.IDs)
	_, _ = tokenizer.EncodePair(text, text, tokenizers.Options{MaxLength: length})
	cut, err := tokenizer.Encode(text, tokenizers.Options{NoSpecialTokens: true, MaxLength: length})
	if n := min(length, len(whole.IDs)); length > 0 &&
		(err != nil || !slices.Equal(cut.IDs, whole.IDs[:n]) || !slices.Equal(cut.Offsets, whole.Offsets[:n]) || cut.Truncated != (n < len(whole.IDs))) {
		t.Fatalf("%+.200q cut at %d gives %v, %v; the whole starts %v", text, length, cut, err, whole.IDs[:n])
	}
}

// awkwardText has long runs of one fragment, so that the start that is looked at ends within anything.
func awkwardText(random *rand.Rand) string {
	var text strings.Builder
	for text.Len() < 2000 {
		fragment := fragments[random.IntN(len(fragments))]
		if random.IntN(3) == 0 {
			fragment = []string{" ", "\x01", "\u0301", "\xff", "\xe2\x96"}[random.IntN(5)]
		}
		text.WriteString(strings.Repeat(fragment, []int{1, 1, 2, 70}[random.IntN(4)]))
	}
	return text.String()
}

func TestTruncationOnlyCuts(t *testing.T) {
	made := definitions(t)
	for _, name := range append([]string{"gpt2-with-prefix", "bpe-affixes", "bpe-without-unknown", "words"}, families...) {
		t.Run(name, func(t *testing.T) {
			tokenizer, random := parse(t, made[name]), rand.New(rand.NewPCG(2, 0))
			for range 60 {
				checkInvariants(t, tokenizer, awkwardText(random), 1+random.IntN(12))
			}
			// Wherever the first look ends, it is within a word, a run of spaces or an added token.
			for gap := 240; gap < 280; gap++ {
				for _, filler := range []string{" ", "\x01"} {
					checkInvariants(t, tokenizer, strings.Repeat(filler, gap)+"New York<both>"+strings.Repeat(" unbelievable", 60), 1)
				}
			}
		})
	}
}

func FuzzText(f *testing.F) {
	var all []*tokenizers.Tokenizer
	for _, definition := range definitions(f) {
		all = append(all, parse(f, definition))
	}
	f.Add(strings.Join(fragments, " "), 5)
	f.Fuzz(func(t *testing.T, text string, length int) {
		for _, tokenizer := range all {
			checkInvariants(t, tokenizer, text, length)
		}
	})
}

var families = []string{"bert", "roberta", "xlm-roberta", "xlm-roberta-newer"}

func TestALongTextCostsWhatIsKept(t *testing.T) {
	made, long := definitions(t), strings.Repeat("the cat sat on the mat. ", 1<<18)
	for _, name := range families {
		tokenizer := parse(t, made[name])
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		encoding, err := tokenizer.EncodePair("a cat?", long, tokenizers.Options{MaxLength: 128})
		runtime.ReadMemStats(&after)
		expect.NoError(t, err)
		if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 || len(encoding.IDs) != 128 {
			t.Errorf("%s takes %d bytes for %d tokens of a text of %d", name, used, len(encoding.IDs), len(long))
		}
	}
}

// In quadratic time, each of these would take minutes.
func TestHugeWordsAndRunsEnd(t *testing.T) {
	made := definitions(t)
	for _, name := range families {
		tokenizer := parse(t, made[name])
		for _, unit := range []string{"a", " ", "\u0345\u0334", " <both>"} {
			_, err := tokenizer.Encode(strings.Repeat(unit, 300_000/len(unit))+"<mask>", tokenizers.Options{})
			expect.NoError(t, err)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	made, cases := definitions(t), randomCases(3, 100)
	for _, name := range families {
		tokenizer := parse(t, made[name])
		encodeAll := func() (all []tokenizers.Encoding) {
			for _, c := range cases {
				encoding, _ := c.encode(tokenizer)
				all = append(all, encoding)
			}
			return all
		}
		want := encodeAll()
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				if !reflect.DeepEqual(encodeAll(), want) {
					t.Errorf("%s gives other encodings beside other callers", name)
				}
			})
		}
		callers.Wait()
	}
}

// Splits into the same tokens tie, and the last bit of the scores decides between them.
func TestTiesBreakAsInPython(t *testing.T) {
	random, vocab := rand.New(rand.NewPCG(4, 0)), `["<unk>", 0]`
	var cases []encodeCase
	for letter := 'a'; letter <= 'z'; letter++ {
		for n := 1; n <= 2; n++ {
			vocab += fmt.Sprintf(`, [%q, %v]`, strings.Repeat(string(letter), n), float64(-9-random.Float32()))
		}
		for n := 3; n < 12; n += 2 {
			cases = append(cases, encodeCase{Texts: []string{strings.Repeat(string(letter), n)}})
		}
	}
	definition := `{"model": {"type": "Unigram", "unk_id": 0, "vocab": [` + vocab + `]}}`
	agree(t, parse(t, definition), definition, cases)
}

func TestBadOptionsAreNamed(t *testing.T) {
	tokenizer, err := fromTexts(map[string]string{"vocab.txt": words})
	expect.NoError(t, err)
	for want, options := range map[string]tokenizers.Options{
		"negative":                {MaxLength: -1},
		"special tokens alone":    {MaxLength: 2},
		"Truncation 7":            {Truncation: 7},
		"OnlyFirst or OnlySecond": {MaxLength: 5, Overflow: true},
		"first text may not":      {MaxLength: 5, Truncation: tokenizers.OnlySecond},
		"Stride is 2":             {MaxLength: 8, Truncation: tokenizers.OnlySecond, Overflow: true, Stride: 2},
	} {
		expect.OneLine(t, expect.ErrorOf(tokenizer.EncodePair("a a a", "b b b b", options)), want)
	}
	expect.OneLine(t, expect.ErrorOf(tokenizer.Decode([]int32{99})), "99")
}

func BenchmarkEncode(b *testing.B) {
	made := definitions(b)
	for _, name := range families {
		tokenizer := parse(b, made[name])
		for kind, text := range map[string]string{
			"sentence": "I am still waiting on my card, what can I do?",
			"long":     strings.Repeat("the cat sat on the mat. ", 1<<16),
			"one-word": strings.Repeat("unbelievable", 1<<16),
		} {
			b.Run(name+"/"+kind, func(b *testing.B) {
				b.ReportAllocs()
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					_, _ = tokenizer.Encode(text, tokenizers.Options{MaxLength: 256})
				}
			})
		}
	}
}
