package layers

import "github.com/tfgopher/tfgopher/tf"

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
