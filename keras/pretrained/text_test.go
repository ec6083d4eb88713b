package pretrained

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
	"github.com/tfgopher/tfgopher/keras/tokenizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// sentences draws texts of up to so many words, which the tiny tokenizers know.
func sentences(seed uint64, count, most int, words string) []string {
	random, list, texts := rand.New(rand.NewPCG(seed, 0)), strings.Fields(words), make([]string, count)
	for i := range texts {
		for range 1 + random.IntN(most) {
			texts[i] += list[random.IntN(len(list))] + " "
		}
		texts[i] = strings.TrimSpace(texts[i])
	}
	return texts
}

const commonWords = "the a is in of my to and what where how do card lost new pin money bank city"

func TestConcurrentTextsGetWhatEachGetsAlone(t *testing.T) {
	m, texts := tiny(t, "mpnet-masked"), sentences(1, 200, 50, commonWords)
	var together [3][][]float32
	var callers sync.WaitGroup
	for i := range together {
		callers.Go(func() { together[i], _ = m.Embed(t.Context(), texts) })
	}
	callers.Wait()
	for i := 0; i < len(texts); i += 23 {
		alone := must(m.Embed(t.Context(), texts[i:i+1]))(t)[0]
		agree(t, texts[i], together[i%3][i], alone)
	}
}

func TestPredictingLeavesNoTensorsBehind(t *testing.T) {
	m, texts := load(t, tinymodels.Dir(t, "distilbert-classifier"), LoadOptions{Engine: saving.TensorFlow}), sentences(2, 100, 20, commonWords)
	must(m.Classify(t.Context(), texts))(t)
	before := tf.ReadMemoryStats().Bytes
	must(m.Classify(t.Context(), texts))(t)
	if grown := tf.ReadMemoryStats().Bytes - before; grown > 0 {
		t.Errorf("%d more bytes are live", grown)
	}
}

func TestInt8StaysCloseToTheRealModel(t *testing.T) {
	reference.MayDownload(t)
	const source = "hf://sentence-transformers/all-MiniLM-L6-v2"
	texts := []string{"I lost my card yesterday.", "How long does a transfer to Spain take?", "The cat sleeps on the sofa."}
	exact := must(load(t, source, LoadOptions{}).Embed(t.Context(), texts))(t)
	for i, rounded := range must(load(t, source, LoadOptions{Quantize: tf.Int8}).Embed(t.Context(), texts))(t) {
		if cosine := dot(rounded, exact[i]); !(cosine > 0.99 && cosine < 0.99999) {
			t.Errorf("the cosine of %q is %v", texts[i], cosine)
		}
	}
}

func dot(a, b []float32) (sum float32) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

func TestRerankOrdersByTheLogit(t *testing.T) {
	m := tiny(t, "bert-reranker")
	pairs := must(m.ClassifyPairs(t.Context(), slices.Repeat([]string{"who"}, len(someTexts)), someTexts))(t)
	ranking := must(m.Rerank(t.Context(), "who", someTexts))(t)
	for i, r := range ranking {
		if p := pairs[r.Index]; r.Logit != p.Logits[0] || r.Score != p.Score || i > 0 && r.Logit >= ranking[i-1].Logit {
			t.Errorf("place %d has %+v, for %+v", i, r, p)
		}
	}
	if len(ranking) != len(someTexts) || len(must(m.Rerank(t.Context(), "who", nil))(t)) > 0 {
		t.Errorf("got %v", ranking)
	}
	expect.Error(t, expect.ErrorOf(tiny(t, "distilbert-classifier").Rerank(t.Context(), "who", someTexts)), "has 3")
}

func TestEachSignatureGivesWhatItDescribes(t *testing.T) {
	for name, outputs := range map[string]string{
		"bert-sentences": "embedding", "bert-reranker": "logits prediction probabilities", "distilbert-classifier": "logits prediction probabilities",
		"bert-entities": "labels texts starts ends scores", "distilbert-questions": "answer start end score",
	} {
		sig := tiny(t, name).Signature()
		for _, texts := range [][]string{someTexts, {}} {
			inputs := tf.Named{}
			for _, spec := range append(sig.Inputs(), sig.OptionalInputs()...) {
				inputs[spec.Name] = tf.FromSlice(texts, len(texts))
			}
			got := must(sig.Predict(t.Context(), inputs))(t)
			for i, spec := range sig.Outputs() {
				if y := got[spec.Name]; spec.Name != strings.Fields(outputs)[i] || y.DType() != spec.DType || !spec.Shape.Compatible(y.Shape()) || y.Shape()[0] != len(texts) {
					t.Errorf("%s: got %v for %v", name, y, spec)
				}
			}
		}
		expect.Error(t, expect.ErrorOf(sig.Predict(t.Context(), tf.Named{"words": tf.FromSlice(someTexts)})), `"words"`)
	}
	expect.Error(t, expect.ErrorOf(tiny(t, "bert-sentences").Signature().Predict(t.Context(), tf.Named{"text": tf.Ones(tf.Int32, 2)})), "a list of strings")
}

func TestWindowsLabelEachWordOfALongTextOnce(t *testing.T) {
	m := load(t, tinymodels.Dir(t, "bert-entities"), LoadOptions{MaxTokens: 21})
	text := strings.Join(sentences(3, 12, 9, commonWords+" lovelace привет"), " ")
	windows, logits, err := m.runWindows(t.Context(), TokenClassification, inputs{texts: []string{text}})
	expect.NoError(t, err)
	var got []string
	for _, word := range m.labelWords(text, windows[0], logits[0]) {
		got = append(got, text[word.Start:word.End])
	}
	if len(windows[0]) < 5 || !slices.Equal(got, strings.Fields(text)) {
		t.Errorf("%d windows gave %q, want %q", len(windows[0]), got, strings.Fields(text))
	}
}

func TestWordsJoinAsTheirTagsSay(t *testing.T) {
	for labels, want := range map[string][]string{
		"B-X I-X B-X O I-X":   {"X:a b", "X:c", "X:e"},
		"B-X I-Y I-Y O O":     {"X:a", "Y:b c"},
		"S-X B-X E-X I-X U-X": {"X:a", "X:b c", "X:d", "X:e"},
		"X X Y O Y":           {"X:a b", "Y:c", "Y:e"},
	} {
		var words []Span
		for i, label := range strings.Fields(labels) {
			words = append(words, Span{Label: label, Start: 2 * i, End: 2*i + 1})
		}
		var got []string
		for _, e := range joinEntities("a b c d e", words) {
			got = append(got, e.Label+":"+e.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", labels, got, want)
		}
	}
}

func TestAnAnswerIsWholeWordsOfThePassage(t *testing.T) {
	m := tiny(t, "distilbert-questions")
	const passage = "ada lives in london, 東京"
	window := must(m.Tokenizer().EncodePair("where", passage, tokenizers.Options{}))(t)
	logits := make([]float32, 2*len(window.IDs))
	at := slices.IndexFunc(window.Offsets, func(s tokenizers.Span) bool { return s.Start == strings.Index(passage, "ndon") })
	logits[2*at], logits[2*at+3] = 30, 30
	logits[2], logits[3] = 99, 99 // in the question
	if got, want := bestAnswer(passage, window, logits), (Span{Text: "london", Start: 13, End: 19, Score: 1}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	long := strings.Repeat("the cat sleeps. ", 200)
	answers := must(m.Answer(t.Context(), []string{long, "", "who"}, []string{long, passage, ""}))(t)
	if a := answers[0]; a.Text == "" || a.Text != long[a.Start:a.End] || answers[1].Text == "" || !reflect.DeepEqual(answers[2], Span{}) {
		t.Errorf("got %+v", answers)
	}
}
