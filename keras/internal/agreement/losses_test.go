package agreement

import (
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/standin"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
)

func checkLoss(t *testing.T, label string, loss losses.Loss, b batch, xla bool) {
	if standin.Active() {
		drillLoss(t, label, loss, b)
		return
	}
	text := encode(t, loss)
	want := ask(t, "loss", args{"config": text, "batch": b})
	compute := func(loss losses.Loss, scale float64) stepBody {
		return func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return withGradient(s, in[1], func(x *tf.Tensor) *tf.Tensor {
				return losses.Compute(loss, in[0], b.Head.Apply(x), in[2], in[3]).Mul(scale)
			})
		}
	}
	compare := func(way string, got []*tf.Tensor) {
		reference.Near(t, label+", "+way, got[0], want.Value, tolerance)
		reference.Near(t, label+", "+way+", gradient", got[1], want.Gradient, tolerance)
	}
	compare("eager", run(t, false, b.tensors(), compute(loss, 1)))
	compare("traced", run(t, true, b.tensors(), compute(decode[losses.Loss](t, want.Config), 1)))
	if xla {
		// The gradient is that of a sine, which would magnify the last bit of a loss in the hundreds.
		scaled := compute(loss, 1/(1+float64(must(tf.Value[float32](want.Value.Abs().Max())))))
		if got, ran := checkXLA(t, "losses", text, b, scaled); ran {
			reference.NearEach(t, label+", XLA", got, run(t, false, b.tensors(), scaled), tolerance)
		}
	}
}

func TestLosses(t *testing.T) {
	reduce := func(r losses.Reduction) losses.Common { return losses.Common{Reduction: r} }
	for _, c := range []struct {
		loss losses.Loss
		task task
	}{
		{losses.MeanSquaredError{}, regression},
		{losses.MeanSquaredError{Common: reduce(losses.Sum)}, regression},
		{losses.MeanSquaredError{Common: reduce(losses.None)}, regression},
		{losses.MeanSquaredError{Common: reduce(losses.WeightedMean)}, regression},
		{losses.MeanAbsoluteError{}, regression},
		{losses.MeanAbsolutePercentageError{}, regression},
		{losses.MeanSquaredLogarithmicError{}, regression},
		{losses.Huber{Delta: 0.7}, regression},
		{losses.LogCosh{}, regression},
		{losses.CosineSimilarity{}, regression},
		{losses.Poisson{}, binary},
		{losses.KLDivergence{}, categorical},
		{losses.Hinge{}, logits(binary)},
		{losses.SquaredHinge{}, regression},
		{losses.CategoricalHinge{}, logits(categorical)},
		{losses.BinaryCrossentropy{}, binary},
		{losses.BinaryCrossentropy{}, probabilities(binary)},
		{losses.BinaryCrossentropy{FromLogits: true, LabelSmoothing: 0.2}, logits(binary)},
		{losses.CategoricalCrossentropy{}, categorical},
		{losses.CategoricalCrossentropy{LabelSmoothing: 0.1}, probabilities(categorical)},
		{losses.CategoricalCrossentropy{FromLogits: true, LabelSmoothing: 0.1}, logits(categorical)},
		{losses.SparseCategoricalCrossentropy{}, sparseColumn},
		{losses.SparseCategoricalCrossentropy{LabelSmoothing: 0.2}, probabilities(sparse)},
		{losses.SparseCategoricalCrossentropy{FromLogits: true, IgnoreClass: new(0), LabelSmoothing: 0.1}, logits(sparse)},
		{losses.BinaryFocalCrossentropy{}, binary},
		{losses.BinaryFocalCrossentropy{BalanceClasses: true, Alpha: 0.3, FromLogits: true, LabelSmoothing: 0.1}, logits(binary)},
		{losses.CategoricalFocalCrossentropy{Alpha: []float64{1, 2, 3, 4}, LabelSmoothing: 0.1}, categorical},
		{losses.SparseCategoricalFocalCrossentropy{FromLogits: true, Gamma: new(1.5), IgnoreClass: new(1)}, logits(sparse)},
		{losses.CategoricalGeneralizedCrossEntropy{Q: 0.7}, sparse},
		{losses.Dice{Axes: []int{-1}}, binary},
		{losses.Tversky{Alpha: new(0.2), Axes: []int{-1}}, binary},
	} {
		t.Run(losses.Name(c.loss), func(t *testing.T) {
			for _, v := range variants {
				checkLoss(t, v.name, c.loss, v.batch(c.task, 1), v.meetsXLA(variants))
			}
		})
	}
}

func TestLossesOfSpecialShapes(t *testing.T) {
	checkLoss(t, "dice of all", losses.Dice{}, binary(1, 3, 2), true)
	checkLoss(t, "classes first", losses.CategoricalCrossentropy{FromLogits: true, Axis: new(1)}, logits(binary)(1, 3, 2, 5), true)
	checkLoss(t, "one output", losses.MeanSquaredError{}, variants[1].batch(logits(oneLabel), 1), true)
	checkLoss(t, "one label", losses.BinaryCrossentropy{}, oneLabel(1, 6), true)

	saturated := categorical(1, 6)
	saturated.X = saturated.X.Mul(20)
	checkLoss(t, "saturated softmax", losses.CategoricalCrossentropy{}, saturated, true)

	for _, v := range variants[:2] {
		b := v.batch(logits(sparse), 1)
		b.X = b.X.Div(b.X.Norm(1, tf.KeepDims))
		checkLoss(t, "circle", losses.Circle{Gamma: 2}, b, true)

		b.YTrue, b.X = whole(1, 3, 9, 3).Add(1).Mul(tf.FromSlice([]int32{1, 1, 0})), normal(2, 9, 5, 4)
		checkLoss(t, "CTC", losses.CTC{}, b, true)
	}
}

func TestMismatchedTargetsAreNamed(t *testing.T) {
	p := activations.Softmax.Apply(normal(1, 5, 4))
	for want, loss := range map[string]*tf.Tensor{
		"use the sparse form":      losses.Compute(losses.CategoricalCrossentropy{}, whole(1, 4, 5), p, nil, nil),
		"use the categorical form": losses.Compute(losses.SparseCategoricalCrossentropy{}, p, p, nil, nil),
		"Reduction":                losses.Compute(losses.Hinge{Common: losses.Common{Reduction: "max"}}, p, p, nil, nil),
		"the loss is nil":          losses.Compute(nil, p, p, nil, nil),
	} {
		if err := loss.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
