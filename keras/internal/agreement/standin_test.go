package agreement

// On the stand-in GPU, whose kernels compute nothing, the harnesses hand their cases
// to these functions and compare no numbers.

import (
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/standin"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// drill fits a Dense layer to the batch in each mode.
func (b batch) drill(t *testing.T, options func() keras.CompileOptions) {
	standin.ForEachMode(t, func(t *testing.T, mode standin.Mode) {
		if !mode.Picks(t) {
			return
		}
		shape := b.X.Shape()
		dense := &layers.Dense{Base: layers.Base{Policy: mode.Policy}, Units: shape.Dim(-1), Activation: b.Head}
		if len(shape) == 1 {
			dense.Units, shape = 1, tf.Shape{shape[0], 1}
		}
		subject := standin.Subject{Compile: options(), X: []*tf.Tensor{b.X.Reshape(shape...)}, Y: []*tf.Tensor{b.YTrue}, OnlyTrains: true}
		stack := []layers.Layer{dense}
		if b.Mask != nil && len(shape) > 2 {
			stack = []layers.Layer{&layers.Masking{}, dense}
		}
		if subject.Model = must(keras.Sequential(keras.Input(shape[1:]...), stack...)); b.Weights != nil {
			subject.Y = append(subject.Y, b.Weights)
		}
		standin.Drill(t, mode, subject)
	})
}

func drillLoss(t *testing.T, label string, loss losses.Loss, b batch) {
	if label == variants[1].name || label == variants[2].name {
		return // the last variant has the ops of both
	}
	standin.AnswerFlags(t, true)
	run(t, true, b.tensors(), func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return withGradient(s, in[1], func(x *tf.Tensor) *tf.Tensor { return losses.Compute(loss, in[0], b.Head.Apply(x), in[2], in[3]) })
	})
	if label != variants[0].name {
		b.drill(t, func() keras.CompileOptions { return keras.CompileOptions{Optimizer: &optimizers.SGD{}, Loss: loss} })
	}
}

func drillMetric(t *testing.T, c metricCase, variants []variant) {
	standin.AnswerFlags(t, true)
	text, fullest := encode(t, c.metric), variants[len(variants)-1]
	check(t, measure(t, decode[metrics.Metric](t, text), true, []batch{fullest.batch(c.task, 1)}).Err())
	b := variants[min(1, len(variants)-1)].batch(c.task, 1)
	b.drill(t, func() keras.CompileOptions {
		var loss losses.Loss = losses.MeanSquaredError{}
		if b.X.Rank() > 1 && b.X.Shape().Dim(-1) > 1 && b.YTrue.Shape().Size() < b.X.Shape().Size() {
			loss = losses.SparseCategoricalCrossentropy{}
		}
		return keras.CompileOptions{Optimizer: &optimizers.SGD{}, Loss: loss, WeightedMetrics: []metrics.Metric{decode[metrics.Metric](t, text)}}
	})
}

// drill needs only the sparse course, which has dense gradients too. So has its model.
func (c course) drill(t *testing.T, config string) {
	if c.rows == nil {
		return
	}
	standin.AnswerFlags(t, true)
	c.steps = c.steps[:1]
	c.take(t, decode[optimizers.Optimizer](t, config), true, false)
	standin.ForEachMode(t, func(t *testing.T, mode standin.Mode) {
		if !mode.Picks(t) {
			return
		}
		model := must(keras.Sequential(keras.InputWith(keras.InputOptions{DType: tf.Int32}, 3),
			&layers.Embedding{Base: layers.Base{Policy: mode.Policy}, InputDim: 5, OutputDim: 4},
			&layers.Dense{Base: layers.Base{Policy: mode.Policy}, Units: 2}))
		standin.Drill(t, mode, standin.Subject{
			Model: model, X: []*tf.Tensor{whole(1, 5, 4, 3)}, Y: []*tf.Tensor{normal(2, 4, 3, 2)}, OnlyTrains: true,
			Compile: keras.CompileOptions{Optimizer: decode[optimizers.Optimizer](t, config), Loss: losses.MeanSquaredError{}},
		})
	})
}
