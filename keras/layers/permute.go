package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// Permute reorders the axes of each sample.
type Permute struct {
	Base
	Dims []int `keras:"dims,required"` // the input's axes in their new order, from 1 on
}

// Build implements [Layer].
func (l *Permute) Build(b *Builder) error {
	if !slices.Equal(slices.Sorted(slices.Values(l.Dims)), xslices.Range(1, len(l.Dims)+1)) {
		return invalid("want each axis from 1 to %d once in Dims, got %v", len(l.Dims), l.Dims)
	}
	b.Input()
	b.Rank(0, len(l.Dims)+1)
	return nil
}

// Call implements [Layer].
func (l *Permute) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(inputs[0].Transpose(append([]int{0}, l.Dims...)...))
}
