package pretrained

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// topics are texts that their words tell apart.
func topics(count int) (e Examples) {
	for i, words := range []string{"cat dog sleeps runs", "card pin money bank", "good bad film city"} {
		e.Texts = append(e.Texts, sentences(uint64(i), count, 4, words)...)
		e.Labels = append(e.Labels, slices.Repeat([]string{strings.Fields(words)[0]}, count)...)
	}
	return e
}

// steady loads a tiny model without dropout, whose noise would drown the little that so few random weights can tell.
func steady(t *testing.T, options LoadOptions) *Model {
	t.Helper()
	dir := tinymodels.Dir(t, "bert-sentences")
	editSettings(t, filepath.Join(dir, configFile), config.Dict{"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0})
	return load(t, dir, options)
}

func tune(t *testing.T, m *Model, e Examples, options TuneOptions) TuneResult {
	t.Helper()
	options.Progress = io.Discard
	result := must(m.Tune(t.Context(), e, options))(t)
	t.Logf("%+v", result)
	return result
}

func (r TuneResult) gain(key string) float64 { return r.Logs[r.Kept][key] / r.Logs[0][key] }

// movedWeights lists the weights that differ from before.
func movedWeights(t *testing.T, m *Model, before tf.Named) (paths []string) {
	for path, now := range must(m.Keras().WeightsByPath())(t) {
		if before[path] != nil && !must(tf.Value[bool](now.Equal(before[path]).All()))(t) {
			paths = append(paths, path)
		}
	}
	return paths
}

func TestTuningChangesJustTheChosenWeights(t *testing.T) {
	e := topics(80)
	for weights, want := range map[Weights]int{HeadWeights: 4, LoRAWeights: 4 + 12, AllWeights: 41} { // LoRA leaves kernels, and tunes biases
		t.Run(string(weights), func(t *testing.T) {
			m := steady(t, LoadOptions{Labels: e.Classes()})
			before := must(m.Keras().WeightsByPath())(t)
			result := tune(t, m, e, TuneOptions{Weights: weights, LearningRate: 1e-3, BatchSize: 16, ValidationSplit: new(0.25)})
			if got := movedWeights(t, m, before); len(got) != want {
				t.Errorf("%d weights changed, want %d: %q", len(got), want, got)
			}
			if result.HeldOut != 60 || result.Logs[0]["accuracy"] < 0.5 || weights != HeadWeights && result.gain("brier") > 0.8 {
				t.Error("it learnt too little")
			}
			if _, compiled := m.Keras().CompileOptions(); compiled || len(m.Backbone().TrainableVariables()) < 37 {
				t.Error("the model was left compiled or frozen")
			}
			dir := filepath.Join(t.TempDir(), "tuned")
			expect.NoError(t, m.Save(t.Context(), dir))
			agree(t, "saved", logitsOf(must(load(t, dir, LoadOptions{}).Classify(t.Context(), someTexts))(t)), logitsOf(must(m.Classify(t.Context(), someTexts))(t)))
		})
	}
}

// cancelOn ends a context when some progress is written.
type cancelOn struct {
	text   string
	cancel func()
}

func (c cancelOn) Write(p []byte) (int, error) {
	if strings.Contains(string(p), c.text) {
		c.cancel()
	}
	return len(p), nil
}

func TestEpochsThatHarmAreUndone(t *testing.T) {
	e := topics(70)
	m := load(t, tinymodels.Dir(t, "distilbert-classifier"), LoadOptions{Labels: e.Classes()})
	before := must(m.Keras().WeightsByPath())(t)
	harmful := TuneOptions{LearningRate: 100, Epochs: 9}
	if result := tune(t, m, e, harmful); result.Kept != 0 || len(result.Logs) > harmful.Epochs || len(movedWeights(t, m, before)) != 4 {
		t.Errorf("it must stop early with just the head fitted; these changed: %q", movedWeights(t, m, before))
	}

	before = must(m.Keras().WeightsByPath())(t)
	ctx, cancel := context.WithCancel(t.Context())
	harmful.Progress = cancelOn{"1/9", cancel}
	if _, err := m.Tune(ctx, e, harmful); !errors.Is(err, context.Canceled) || movedWeights(t, m, before) != nil {
		t.Errorf("got %v, and these changed: %q", err, movedWeights(t, m, before))
	}
}

func TestPredictionsAreOnTheScaleOfTheScores(t *testing.T) {
	for problem, score := range map[string]func(float32) float32{regression: func(x float32) float32 { return 5000 + 1000*x }, multiLabel: sigmoid} {
		m, texts := load(t, tinymodels.Dir(t, "roberta-classifier"), LoadOptions{Labels: []string{"score"}}), sentences(4, 100, 6, commonWords)
		prepared := must(m.modality.prepare(t.Context(), inputs{texts: texts}))(t)
		e := Examples{Texts: texts}
		for _, features := range must(prepared.run(t.Context(), true))(t) {
			e.Scores = append(e.Scores, []float32{score(features[3])})
		}
		tune(t, m, e, TuneOptions{Weights: map[string]Weights{regression: AllWeights, multiLabel: HeadWeights}[problem], Epochs: 1})
		truth, estimates := tf.FromSlice(slices.Concat(e.Scores...)), must(m.Signature().Predict(t.Context(), tf.Named{textInput: tf.FromSlice(texts)}))(t)[predictionOutput]
		if unexplained := must(tf.Value[float32](estimates.SquaredDifference(truth).Mean().Div(truth.Variance())))(t); !(unexplained < 0.1) || m.manifest.Problem != problem {
			t.Errorf("%s: %v of the variance is unexplained", problem, unexplained)
		}
	}
}

func TestPairsDrawTogether(t *testing.T) {
	e := topics(40)
	pairs := Examples{Texts: e.Texts, Pairs: slices.Clone(e.Labels)}
	if result := tune(t, steady(t, LoadOptions{}), pairs, TuneOptions{LearningRate: 1e-2, BatchSize: 8, Validation: &pairs}); result.gain("loss") > 0.9 {
		t.Error("it learnt too little")
	}
	set, _ := matchingSet(Examples{Texts: []string{"q1", "q2", "q3", "q2"}, Pairs: []string{"a", "b", "a", "c"}})
	if got := must(tf.Values[int32](set.targets([]int{0, 1, 2, 3, 4, 5, 6, 7}, 0)))(t); !slices.Equal(got, []int32{0, 0, 2, 2, 0, 0, 2, 2}) {
		t.Errorf("pairs that share a text must match, got %v", got)
	}
}

func TestSpansAreLearnt(t *testing.T) {
	var e Examples
	for i, text := range sentences(5, 120, 4, commonWords) {
		e.Texts = append(e.Texts, text+" cat dog "+strings.Repeat("to ", i%3))
		e.Spans = append(e.Spans, []Span{{Label: "PER", Text: "cat dog", Start: len(text) + 1, End: len(text) + 8}})
	}
	options := TuneOptions{LearningRate: 2e-2, Epochs: 6, BatchSize: 8}
	m := tiny(t, "bert-entities")
	tune(t, m, e, options)
	if got := must(m.Entities(t.Context(), []string{"my cat dog is lost"}))(t)[0]; len(got) != 1 || got[0].Text != "cat dog" || got[0].Label != "PER" {
		t.Errorf("got %+v", got)
	}

	e.Texts, e.Pairs = slices.Repeat([]string{"who"}, len(e.Texts)), e.Texts
	m = load(t, tinymodels.Dir(t, "bert-sentences"), LoadOptions{Task: QuestionAnswering})
	tune(t, m, e, options)
	if got := must(m.Answer(t.Context(), []string{"who"}, []string{"my cat dog is lost"}))(t)[0]; got.Text != "cat dog" {
		t.Errorf("got %+v", got)
	}
}

func TestADatasetGroupsByLengthAndFeedsFit(t *testing.T) {
	e := Examples{Texts: sentences(6, 300, 40, commonWords), Labels: slices.Repeat([]string{"no", "so", "yes"}, 100)}
	m := tiny(t, "distilbert-classifier")
	ds := must(m.Dataset(t.Context(), e, DatasetOptions{BatchSize: 16}))(t)
	var orders [2][]int
	rows, used, total := 0, 0, 0
	for epoch := range orders {
		for batch, err := range ds.Epoch(epoch).All(t.Context()) {
			expect.NoError(t, err)
			mask := batch[1]
			orders[epoch], rows = append(orders[epoch], mask.Shape()[1]), rows+mask.Shape()[0]
			used, total = used+int(must(tf.Value[int32](mask.Sum()))(t)), total+mask.Shape().Size()
		}
	}
	if rows != 600 || used < total*9/10 || slices.Equal(orders[0], orders[1]) || slices.IsSorted(orders[0]) {
		t.Errorf("%d rows have %d tokens in %d places, in batches of the lengths %v", rows, used, total, orders)
	}

	before := must(m.Keras().WeightsByPath())(t)
	m.Backbone().Frozen = true
	expect.NoError(t, m.Keras().Compile(keras.CompileOptions{Optimizer: &optimizers.Adam{}, Loss: losses.SparseCategoricalCrossentropy{FromLogits: true}}))
	must(m.Keras().Fit(t.Context(), ds.Take(2), keras.FitOptions{Progress: io.Discard}))(t)
	if got := movedWeights(t, m, before); len(got) != 4 {
		t.Errorf("with a frozen backbone, these changed: %q", got)
	}
}

func TestBadExamplesAreRefused(t *testing.T) {
	texts, nan := []string{"a cat", "a dog"}, float32(math.NaN())
	for _, c := range []struct {
		model, want string
		examples    Examples
		options     TuneOptions
	}{
		{model: "distilbert-classifier", want: "no examples"},
		{model: "distilbert-classifier", want: "need one of", examples: Examples{Texts: texts}},
		{model: "distilbert-classifier", want: "2 examples, and 1 Labels", examples: Examples{Texts: texts, Labels: []string{"no"}}},
		{model: "distilbert-classifier", want: `example 1 has the label "maybe"`, examples: Examples{Texts: texts, Labels: []string{"no", "maybe"}}},
		{model: "bert-reranker", want: "learns from Scores", examples: Examples{Texts: texts, Labels: texts}},
		{model: "bert-reranker", want: "example 1 needs a finite score", examples: Examples{Texts: texts, Scores: [][]float32{{1}, {nan}}}},
		{model: "bert-entities", want: "offsets count bytes", examples: Examples{Texts: texts, Spans: [][]Span{nil, {{Label: "PER", Start: 2, End: 6}}}}},
		{model: "bert-entities", want: `the label "PET"`, examples: Examples{Texts: texts, Spans: [][]Span{nil, {{Label: "PET", Start: 2, End: 5}}}}},
		{model: "bert-sentences", want: "no weights to tune", examples: Examples{Texts: texts, Pairs: texts}, options: TuneOptions{Weights: HeadWeights}},
		{model: "bert-sentences", want: "Weights must be", options: TuneOptions{Weights: "some"}},
	} {
		expect.Error(t, expect.ErrorOf(tiny(t, c.model).Tune(t.Context(), c.examples, c.options)), c.want)
	}
}

// lines are a table with bars between its cells.
type lines []string

func (l lines) Header() []string { return strings.Split(l[0], "|") }

func (l lines) Rows(context.Context) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for _, line := range l[1:] {
			if !yield(strings.Split(line, "|"), nil) {
				return
			}
		}
	}
}

func TestATablesTextIsFound(t *testing.T) {
	const long = "a sentence that has many letters in it"
	for _, c := range []struct {
		table   lines
		options TableOptions
		want    Examples
	}{
		{lines{"id|who|Body|Team", "0123456789abcdefabcdefabcdef|Ada King|" + long + "| sales ", "2|Bo Li|unlabelled|"}, TableOptions{Label: "team"},
			Examples{Texts: []string{long}, Labels: []string{"sales"}, Columns: map[string]string{"text": "Body", "label": "Team"}}},
		{lines{"query|passage|y", "where is my new card then|" + long + "|0,5"}, TableOptions{Label: "y", Scores: true},
			Examples{Texts: []string{"where is my new card then"}, Pairs: []string{long}, Scores: [][]float32{{0.5}}, Columns: map[string]string{"text": "query", "text_pair": "passage", "label": "y"}}},
		{lines{"note|text|y", long + "|hi|a"}, TableOptions{Label: "y"},
			Examples{Texts: []string{"hi"}, Labels: []string{"a"}, Columns: map[string]string{"text": "text", "label": "y"}}},
	} {
		if got := must(ReadTable(t.Context(), c.table, c.options))(t); !reflect.DeepEqual(got, c.want) {
			t.Errorf("got %+v, want %+v", got, c.want)
		}
	}
	for want, options := range map[string]TableOptions{
		"no column of the table holds sentences": {Label: "c"},
		`"team"`:                                 {Label: "team"},
		"neither a label nor pairs":              {Texts: []string{"a"}},
		`row 1: the score "x"`:                   {Texts: []string{"a"}, Label: "c", Scores: true},
	} {
		expect.Error(t, expect.ErrorOf(ReadTable(t.Context(), lines{"a|b|c", "1|2|x"}, options)), want)
	}
}
