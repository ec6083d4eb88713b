package layers

import (
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

// Masking masks, and sets to zero, each step whose features all equal MaskValue.
type Masking struct {
	Base
	MaskValue float64 `keras:"mask_value"`
}

// Build implements [Layer].
func (l *Masking) Build(b *Builder) error {
	b.Input()
	b.RankAtLeast(0, 2)
	return nil
}

// Call implements [Layer].
func (l *Masking) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	keep := inputs[0].NotEqual(l.MaskValue).Any(-1)
	return one(attachMask(tf.Where(keep.ExpandDims(-1), inputs[0], 0), keep))
}

// Identity returns its inputs.
type Identity struct {
	Base
}

// Build implements [Layer].
func (l *Identity) Build(b *Builder) error {
	b.RankAtLeast(0, 0)
	return nil
}

// Call implements [Layer].
func (l *Identity) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) { return inputs, nil }

// ActivityRegularization returns its input, and adds a penalty on it, per sample, to the loss.
type ActivityRegularization struct {
	Base
	L1 float64 `keras:"l1,min=0"` // the factor of the sum of magnitudes
	L2 float64 `keras:"l2,min=0"` // the factor of the sum of squares

	// Keras 2 repeats L1 and L2 here.
	_ struct{} `keras:"activity_regularizer,ignore"`
}

// Build implements [Layer].
func (l *ActivityRegularization) Build(b *Builder) error {
	if b.Input(); l.ActivityRegularizer != nil {
		return invalid("it takes L1 and L2, not an ActivityRegularizer")
	}
	b.made.activity = regularizers.L1L2{L1: l.L1, L2: l.L2}
	return nil
}

// Call implements [Layer].
func (l *ActivityRegularization) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return inputs, nil
}

func init() {
	registry.Add([]class{
		{Value: &Masking{}}, {Value: &Identity{}}, {Value: &ActivityRegularization{}},
	}...)
}
