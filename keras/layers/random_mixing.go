package layers

import (
	"github.com/tfgopher/tfgopher/tf"
)

// mixing is what the layers that make each image from several have in common.
type mixing struct{ augmentation }

// A mixture is new images, and the shares that the old ones have in them.
type mixture struct {
	images *tf.Tensor
	// Each image has one source and one share in each of these.
	sources, shares []*tf.Tensor
}

func (m *mixing) prepare(b *Builder, seed *int64, factors ...Interval) error {
	if inputs := b.Inputs(); len(inputs) != 2 {
		return m.augmentation.prepare(b, seed, factors...)
	} else if !inputs[1].DType.IsFloat() {
		return invalid("want labels that can be mixed, such as one-hot floats, got %v", inputs[1])
	}
	b.Rank(0, 4)
	b.Rank(1, 2)
	return m.prepareDraws(b, seed, factors)
}

// apply mixes images, and their labels alike if there are any.
func (m *mixing) apply(c *Call, format DataFormat, inputs []*tf.Tensor, mix func(x *tf.Tensor, d imageSampler) mixture) ([]*tf.Tensor, error) {
	var made mixture
	outputs, err := m.augmentation.apply(c, format, inputs[0], func(x *tf.Tensor, d imageSampler) *tf.Tensor {
		made = mix(x, d)
		return made.images
	})
	if err != nil || len(inputs) == 1 || !c.Training() {
		return append(outputs, inputs[1:]...), err
	}
	labels, parts := widen(inputs[1]), make([]*tf.Tensor, len(made.sources))
	for i, source := range made.sources {
		parts[i] = labels.Gather(source.Reshape(-1), 0).Mul(made.shares[i].Reshape(-1, 1).Cast(labels.DType()))
	}
	return append(outputs, tf.AddN(parts...).Cast(inputs[1].DType()).EnsureShape(labels.Shape())), nil
}

// pairs mixes each image with a partner, of which it gets a share.
func pairs(x *tf.Tensor, d imageSampler, share *tf.Tensor, join func(partners *tf.Tensor) *tf.Tensor) mixture {
	order := d.random.Permutation(d.scope, x.DynamicDim(0))
	return mixture{join(x.Gather(order, 0).EnsureShape(x.Shape())), []*tf.Tensor{positions(x, 0), order}, []*tf.Tensor{share.Neg().Add(1), share}}
}

// MixUp blends each image with another of its batch, in training. With labels of
// shape [batch, classes] as a second input, it returns those too, mixed in the same shares.
type MixUp struct {
	Base
	Alpha      float64    `keras:"alpha,default=0.2,min=0"` // of the shares' beta distribution: the smaller, the more one image prevails
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	mixing
}

// Build implements [Layer].
func (l *MixUp) Build(b *Builder) error { return l.prepare(b, l.Seed) }

// Call implements [Layer].
func (l *MixUp) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs, func(x *tf.Tensor, d imageSampler) mixture {
		share := d.beta(l.Alpha)
		return pairs(x, d, share, func(partners *tf.Tensor) *tf.Tensor { return blend(x, partners, share) })
	})
}

// CutMix pastes a box from another image of the batch into each, in training. It mixes labels as [MixUp] does.
type CutMix struct {
	Base
	Factor     Interval   `keras:"factor,default=1,scalar,min=0,max=1"` // what each batch's Alpha is drawn from; {x} is {0, x}
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	mixing
}

// Build implements [Layer].
func (l *CutMix) Build(b *Builder) error { return l.prepare(b, l.Seed, l.Factor) }

// Call implements [Layer].
func (l *CutMix) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs, func(x *tf.Tensor, d imageSampler) mixture {
		area := d.beta(d.forBatch(l.Factor.bounds(0)).Add(1e-6))
		side := area.Sqrt()
		return pairs(x, d, area, func(partners *tf.Tensor) *tf.Tensor { return tf.Where(d.box(side, side), partners, x) })
	})
}

// Mosaic makes each image from corners of itself and of three others of the batch, in training.
// It mixes labels as [MixUp] does.
type Mosaic struct {
	Base
	// Offset is where the four meet, as a share of the height and of the width. The default is {0.25, 0.75}, and {x} is {0, x}.
	Offset     Interval   `keras:"offset,scalar,omitzero,min=0,max=1"`
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	mixing
}

// Build implements [Layer].
func (l *Mosaic) Build(b *Builder) error {
	if l.Offset == nil {
		l.Offset = Interval{0.25, 0.75}
	}
	if len(l.Offset) == 2 && l.Offset[0] > l.Offset[1] {
		return invalid("want the smaller Offset first, got %v", l.Offset)
	}
	return l.prepare(b, l.Seed, l.Offset)
}

// Call implements [Layer].
func (l *Mosaic) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs, func(x *tf.Tensor, d imageSampler) mixture {
		// split gives each row or column its place in its source, and says whether it lies before the cut.
		split := func(axis int) (places, before, share *tf.Tensor) {
			size := x.DynamicDim(axis)
			cut := d.between(l.Offset.bounds(0)).Mul(size.Cast(x.DType())).Round()
			places = positions(x, axis).Sub(cut.Cast(tf.Int32))
			return places.Mod(size), places.Less(0), cut.Div(size.Cast(x.DType()))
		}
		rows, above, top := split(1)
		columns, beside, left := split(2)
		bottom, right := top.Neg().Add(1), left.Neg().Add(1)
		from := []*tf.Tensor{positions(x, 0), d.below(x.DynamicDim(0)), d.below(x.DynamicDim(0)), d.below(x.DynamicDim(0))}
		sources := tf.Where(above, tf.Where(beside, from[0], from[1]), tf.Where(beside, from[2], from[3]))
		return mixture{gatherPixels(x, sources, rows, columns), from, []*tf.Tensor{top.Mul(left), top.Mul(right), bottom.Mul(left), bottom.Mul(right)}}
	})
}
