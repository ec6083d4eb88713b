package layers

import (
	"github.com/tfgopher/tfgopher/tf"
)

// repertoire lists the changes that RandAugment and AugMix choose from. The last four are those that AugMix can leave out.
func repertoire(strength Interval, pixels ValueRange, interpolation Interpolation) []imageChange {
	low, high := strength.bounds(0)
	factor := Interval{low, high}
	return []imageChange{
		(&RandomShear{XFactor: factor, YFactor: factor, FillMode: FillReflect, Interpolation: interpolation}).change,
		(&RandomTranslation{HeightFactor: factor, WidthFactor: factor, FillMode: FillReflect, Interpolation: interpolation}).change,
		(&RandomRotation{Factor: factor, FillMode: FillReflect, Interpolation: interpolation}).change,
		(&RandomPosterization{Factor: []int{max(1, int(8*high))}, ValueRange: pixels}).change,
		(&Solarization{AdditionFactor: factor, ThresholdFactor: factor, ValueRange: pixels}).change,
		func(x *tf.Tensor, _ imageSampler) *tf.Tensor { return pixels.stretch(x) },
		(&Equalization{Bins: maxLevel + 1, ValueRange: pixels}).change,
		(&RandomBrightness{Factor: factor, ValueRange: pixels}).change,
		(&RandomColorDegeneration{Factor: factor, ValueRange: pixels}).change,
		(&RandomContrast{Factor: factor, ValueRange: pixels}).change,
		(&RandomSharpness{Factor: factor, ValueRange: pixels}).change,
	}
}

// choose makes one of the changes to the whole batch, and computes no other.
func (d imageSampler) choose(x *tf.Tensor, changes []imageChange) *tf.Tensor {
	branches := make([]func(*tf.Scope) []*tf.Tensor, len(changes))
	for i, change := range changes {
		branches[i] = func(s *tf.Scope) []*tf.Tensor {
			return []*tf.Tensor{change(x, imageSampler{s, d.random, x}).EnsureShape(x.Shape())}
		}
	}
	changed, err := tf.Switch(d.scope, d.random.Integers(d.scope, []int{}, 0, len(changes), tf.Int32), branches...)
	if err != nil {
		return tf.Failed(err)
	}
	return changed[0]
}

// RandAugment makes some changes to each batch in training, chosen at random among shear, translation, rotation,
// posterization, solarization, stretching, equalization, brightness, colour, contrast and sharpness.
type RandAugment struct {
	Base
	NumOps        *int          `keras:"num_ops,default=2,min=0,max=32"`        // how many
	Factor        Interval      `keras:"factor,default=0.5,scalar,min=0,max=1"` // the factor of each; {x} is {0, x}
	Interpolation Interpolation `keras:"interpolation,default=bilinear,oneof=nearest|bilinear"`
	ValueRange    ValueRange    `keras:"value_range,omitzero"`
	Seed          *int64        `keras:"seed"`
	DataFormat    DataFormat    `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandAugment) Build(b *Builder) error { return l.prepare(b, l.Seed, l.Factor) }

// Call implements [Layer].
func (l *RandAugment) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], func(x *tf.Tensor, d imageSampler) *tf.Tensor {
		for range *l.NumOps {
			x = d.choose(x, repertoire(l.Factor, l.ValueRange, l.Interpolation))
		}
		return x
	})
}

// AugMix blends each batch with several changed versions of itself, in training. Each version
// comes from a chain of the changes that [RandAugment] has.
type AugMix struct {
	Base
	NumChains  int      `keras:"num_chains,default=3,min=1,max=32"`
	ChainDepth int      `keras:"chain_depth,default=3,min=1,max=32"`
	Factor     Interval `keras:"factor,default=0.3,scalar,min=0,max=1"` // the factor of each change; {x} is {0, x}
	Alpha      float64  `keras:"alpha,default=1,min=0"`                 // of the shares' distributions
	// BasicOps leaves out brightness, colour, contrast and sharpness. It is Keras's all_ops=False.
	BasicOps      bool          `keras:"all_ops,not"`
	Interpolation Interpolation `keras:"interpolation,default=bilinear,oneof=nearest|bilinear"`
	ValueRange    ValueRange    `keras:"value_range,omitzero"`
	Seed          *int64        `keras:"seed"`
	DataFormat    DataFormat    `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *AugMix) Build(b *Builder) error { return l.prepare(b, l.Seed, l.Factor) }

// Call implements [Layer].
func (l *AugMix) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	changes := repertoire(l.Factor, l.ValueRange, l.Interpolation)
	if l.BasicOps {
		changes = changes[:len(changes)-4]
	}
	changes = append(changes, func(x *tf.Tensor, _ imageSampler) *tf.Tensor { return x })
	return l.apply(c, l.DataFormat, inputs[0], func(x *tf.Tensor, d imageSampler) *tf.Tensor {
		shares, chains := d.dirichlet(l.Alpha, l.NumChains), make([]*tf.Tensor, l.NumChains)
		for i := range chains {
			chains[i] = x
			for range l.ChainDepth {
				chains[i] = d.choose(chains[i], changes)
			}
			chains[i] = chains[i].Mul(shares.Slice(tf.At(i)))
		}
		return l.ValueRange.clip(blend(x, tf.AddN(chains...), d.dirichlet(l.Alpha, 2).Slice(tf.At(0))))
	})
}
