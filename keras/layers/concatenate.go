package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// Concatenate joins its inputs along one axis. They agree in all others.
type Concatenate struct {
	Base
	Axis *int `keras:"axis,default=-1"`

	axis int // never negative
}

// Build implements [Layer].
func (l *Concatenate) Build(b *Builder) error {
	axes := b.resolveAxes(0, []int{*l.Axis})
	if b.Err() != nil {
		return b.Err()
	}
	l.axis = axes[0]
	inputs := b.Inputs()
	want := slices.Clone(inputs[0].Shape)
	want[l.axis] = tf.Unknown
	for i, input := range inputs {
		if b.RankAtLeast(i, 0); !input.Shape.Compatible(want) {
			return invalid("the inputs may differ only along axis %d, got shapes %v and %v", l.axis, inputs[0].Shape, input.Shape)
		}
	}
	return nil
}

// Call implements [Layer].
func (l *Concatenate) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(tf.Concat(l.axis, commonDType(c, inputs)...))
}

// OutputMasks implements [Masker].
func (l *Concatenate) OutputMasks(_ *Call, inputs []*tf.Tensor) []*tf.Tensor {
	if !slices.ContainsFunc(inputs, func(x *tf.Tensor) bool { return MaskOf(x) != nil }) {
		return nil
	}
	last := inputs[0].Rank() - 1
	masks := make([]*tf.Tensor, len(inputs))
	for i, x := range inputs {
		switch masks[i] = MaskOf(x); {
		case masks[i] == nil:
			masks[i] = tf.Fill(tf.ShapeOf(sizesOf(x, xslices.Range(0, last)...)...), true, tf.Bool)
		case masks[i].Rank() > last:
			masks[i] = masks[i].Any(-1)
		}
	}
	if l.axis == last {
		return []*tf.Tensor{fold(masks, (*tf.Tensor).Or)}
	}
	return []*tf.Tensor{tf.Concat(l.axis, masks...)}
}
