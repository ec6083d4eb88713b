package pretrained

import (
	"math"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

type textAnswers struct {
	recorded
	Texts, Questions          []string
	Outputs, Prompted, Paired [][]float32
	Spans                     [][]Span
	// Inputs are one padded batch, which gives Output and the gradients.
	Inputs map[string][][]int32
	Output []float32
}

func (a textAnswers) batch(m *Model) []*tf.Tensor {
	specs, _ := m.Keras().Specs()
	return xslices.Map(specs, func(spec tf.Spec) *tf.Tensor {
		ids := a.Inputs[idsInput]
		if spec.Name == typesInput && a.Inputs[typesInput] == nil { // some tokenizers give none
			return tf.Zeros(tf.Int32, len(ids), len(ids[0]))
		}
		return matrix(a.Inputs[spec.Name], len(ids[0]))
	})
}

func TestTextFamiliesAgreeWithPyTorch(t *testing.T) {
	eachRecording(t, "text", func(t *testing.T, source string, want textAnswers) {
		m := load(t, source, LoadOptions{Engine: saving.TensorFlow})
		checkTasks(t, m, want)
		inputs := want.batch(m)
		agree(t, "from ids", must(tf.Values[float32](must(m.Keras().Predict(t.Context(), inputs...))(t)))(t), want.Output)
		var mask *tf.Tensor
		if want.Spans != nil {
			mask = inputs[1].Cast(tf.Float32).ExpandDims(2)
		}
		checkGradients(t, m, inputs, mask, want.recorded)
	})
}

func TestTextFamiliesAgreeOnLiteRT(t *testing.T) {
	eachRecording(t, "text", func(t *testing.T, source string, want textAnswers) {
		m := load(t, source, LoadOptions{Engine: saving.LiteRT})
		checkTasks(t, m, want)
		placement := must(m.Signature().Prepare(t.Context(), nil))(t)
		if t.Log(placement); placement.LiteRT < 2*placement.TensorFlow {
			t.Errorf("too little is lowered: %v", placement)
		}
	})
}

func logitsOf(predictions []Prediction) []float32 {
	return slices.Concat(xslices.Map(predictions, func(p Prediction) []float32 { return p.Logits })...)
}

func checkTasks(t *testing.T, m *Model, want textAnswers) {
	t.Helper()
	ctx := t.Context()
	switch m.Task() {
	case Embedding:
		agree(t, "texts", slices.Concat(must(m.Embed(ctx, want.Texts))(t)...), slices.Concat(want.Outputs...))
		prompted := must(m.EmbedWith(ctx, want.Texts[:len(want.Prompted)], EmbedOptions{Prompt: "query: "}))(t)
		agree(t, "prompted", slices.Concat(prompted...), slices.Concat(want.Prompted...))
	case Classification:
		agree(t, "texts", logitsOf(must(m.Classify(ctx, want.Texts))(t)), slices.Concat(want.Outputs...))
		agree(t, "pairs", logitsOf(must(m.ClassifyPairs(ctx, want.Questions, want.Texts))(t)), slices.Concat(want.Paired...))
	case TokenClassification:
		compareSpans(t, must(m.Entities(ctx, want.Texts))(t), want)
	case QuestionAnswering:
		compareSpans(t, slices.Collect(slices.Chunk(must(m.Answer(ctx, want.Questions, want.Texts))(t), 1)), want)
	}
}

func compareSpans(t *testing.T, got [][]Span, want textAnswers) {
	t.Helper()
	for i, text := range want.Texts {
		same := func(a, b Span) bool {
			return a.Label == b.Label && a.Start == b.Start && a.End == b.End && a.Text == text[b.Start:b.End] && math.Abs(float64(a.Score-b.Score)) <= agreement
		}
		if !slices.EqualFunc(got[i], want.Spans[i], same) {
			t.Errorf("in %q:\n got %v\nwant %v", text, got[i], want.Spans[i])
		}
	}
}
