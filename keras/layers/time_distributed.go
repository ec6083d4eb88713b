package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// TimeDistributed applies one layer to each step of [batch, steps, ...].
type TimeDistributed struct {
	Base
	Layer Layer `keras:"layer,required"`

	MaskQuirks
}

// Build implements [Layer].
func (l *TimeDistributed) Build(b *Builder) error {
	step := b.Input()
	if b.RankAtLeast(0, 3); b.Err() != nil {
		return b.Err()
	}
	step.Shape = slices.Delete(slices.Clone(step.Shape), 1, 2)
	b.Sublayer("layer", l.Layer, step)
	return nil
}

// Call implements [Layer].
func (l *TimeDistributed) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	xs := inputs[:1:1]
	if mask := c.Mask(0); mask.Rank() > 2 { // a mask of whole steps is not the layer's concern
		xs = append(xs, mask)
	}
	if !l.mixesSamples(c) {
		return one(splitSteps(l.step(c, xslices.Map(xs, mergeSteps)), inputs[0]))
	}
	xs = xslices.Map(xs, func(x *tf.Tensor) *tf.Tensor { return x.SwapAxes(0, 1) })
	_, ys, err := scanSteps(c.Scope(), nil, xs, true, func(s *tf.Scope, _, x []*tf.Tensor) (next, y []*tf.Tensor) {
		return nil, []*tf.Tensor{l.step(c.In(s), x)}
	})
	if err != nil {
		return nil, err
	}
	return one(ys[0].SwapAxes(0, 1))
}

// OutputMasks implements [Masker].
func (l *TimeDistributed) OutputMasks(c *Call, _ []*tf.Tensor) []*tf.Tensor {
	return []*tf.Tensor{l.outputMask(c)}
}

func (l *TimeDistributed) step(c *Call, x []*tf.Tensor) *tf.Tensor {
	outputs, err := c.ApplyWith(l.Layer, Args{"mask": x[1:]}, x[0])
	if err == nil && l.Layer.base().built().activity != nil { // Keras leaves out the layer's own penalty
		c.pass.losses = c.pass.losses[:len(c.pass.losses)-len(outputs)]
	}
	return sole(l.Layer, outputs, err)
}

// mixesSamples reports whether the result would change if all steps formed one batch.
func (l *TimeDistributed) mixesSamples(c *Call) bool {
	order, _ := walk(l.Layer.base())
	hasStatistics := func(w weight) bool { return w.Frozen && !w.Adapted }
	return slices.ContainsFunc(order, func(m *built) bool {
		return len(m.States) > 0 || m.activity != nil && m != order[0] || c.Training() && slices.ContainsFunc(m.Weights, hasStatistics)
	})
}
