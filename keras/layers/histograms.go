package layers

import (
	"github.com/tfgopher/tfgopher/tf"
)

// AutoContrast stretches each channel of each image over the whole value range, also outside training.
type AutoContrast struct {
	Base
	ValueRange ValueRange `keras:"value_range,omitzero"`
	// DataFormat is only stored: as in Keras, the second and third axes are taken for the spatial ones.
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	imageKeys
}

// Build implements [Layer].
func (l *AutoContrast) Build(b *Builder) error {
	b.imageInput()
	return nil
}

// Call implements [Layer].
func (l *AutoContrast) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(ChannelsLast.onImages(widen(inputs[0].Cast(c.DType())), l.ValueRange.stretch).Cast(c.DType()))
}

// stretch leaves a channel of one value as it is.
func (r ValueRange) stretch(x *tf.Tensor) *tf.Tensor {
	low, high := r.bounds()
	darkest := x.Min(1, 2, tf.KeepDims)
	spread := x.Max(1, 2, tf.KeepDims).Sub(darkest)
	varies := spread.Greater(0)
	return tf.Where(varies, x.Sub(darkest).Div(tf.Where(varies, spread, 1)).Mul(high-low).Add(low), x)
}

// histograms counts how often each bin of each group occurs, as [groups, bins]. A place is group*bins + bin.
func histograms(places *tf.Tensor, groups tf.Operand, bins int, dtype tf.DType) *tf.Tensor {
	flat := places.Reshape(-1)
	return flat.OnesLike().SegmentSum(flat, tf.Constant(groups, tf.Int32).Mul(bins)).Reshape(-1, bins).Cast(dtype)
}

// Equalization spreads the values of each channel evenly over the value range, in training.
// As in Keras, the images of a batch are counted together.
type Equalization struct {
	Base
	Bins       int        `keras:"bins,default=256,min=1,max=1000000"`
	ValueRange ValueRange `keras:"value_range,omitzero"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	imageKeys
}

// Build implements [Layer].
func (l *Equalization) Build(b *Builder) error {
	b.imageInput()
	return nil
}

// Call implements [Layer].
func (l *Equalization) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return new(augmentation).apply(c, l.DataFormat, inputs[0], l.change)
}

func (l *Equalization) change(x *tf.Tensor, _ imageSampler) *tf.Tensor {
	return l.ValueRange.asLevels(x, func(x *tf.Tensor) *tf.Tensor {
		bins := x.Mul(float64(l.Bins-1)/maxLevel).Clip(0, l.Bins-1).Cast(tf.Int32)
		places := positions(x, 3).Mul(l.Bins).Add(bins)
		upTo := histograms(places, x.DynamicDim(3), l.Bins, tf.Float64).CumSum(1)
		all := upTo.Max(1, tf.KeepDims)
		darkest := tf.Where(upTo.Greater(0), upTo, all).Min(1, tf.KeepDims)
		table := upTo.Sub(darkest).Mul(maxLevel).DivNoNaN(all.Sub(darkest)).Round().Cast(x.DType())
		return tf.Where(all.Greater(darkest).Reshape(-1), table.Reshape(-1).Gather(places, 0), x)
	})
}

// ContrastLimitedAdaptiveHistogramEqualization equalizes each tile of each image, also outside training.
// It blends the tiles where they meet, and keeps the images' dtype.
type ContrastLimitedAdaptiveHistogramEqualization struct {
	Base
	// ClipLimit is how many times the mean a value's count may be. At 0 there is no limit.
	ClipLimit  *float64   `keras:"clip_limit,default=4"`
	TileGrid   [2]int     `keras:"tile_grid_size,default=8,min=1,max=1000000"` // the number of tiles down and across
	ValueRange ValueRange `keras:"value_range,omitzero"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	imageKeys
}

// Build implements [Layer].
func (l *ContrastLimitedAdaptiveHistogramEqualization) Build(b *Builder) error {
	b.imageInput()
	return nil
}

// Call implements [Layer].
func (l *ContrastLimitedAdaptiveHistogramEqualization) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(l.DataFormat.onImages(inputs[0].Cast(tf.Float32), func(x *tf.Tensor) *tf.Tensor {
		return l.ValueRange.asLevels(x, l.equalize)
	}).Cast(inputs[0].DType()))
}

func (l *ContrastLimitedAdaptiveHistogramEqualization) equalize(x *tf.Tensor) *tf.Tensor {
	const bins = maxLevel + 1
	levels := x.Clip(0, maxLevel).Cast(tf.Int32)
	place := func(levels, tileRow, tileColumn *tf.Tensor) *tf.Tensor {
		tile := positions(x, 0).Mul(l.TileGrid[0]).Add(tileRow).Mul(l.TileGrid[1]).Add(tileColumn)
		return tile.Mul(x.DynamicDim(3)).Add(positions(x, 3)).Mul(bins).Add(levels)
	}

	// The tiles have one size, so the last ones reach into a reflection of the image.
	var tileSize [2]*tf.Tensor
	padded := levels
	for i, count := range l.TileGrid {
		size := x.DynamicDim(1 + i)
		tileSize[i] = size.Add(count - 1).FloorDiv(count)
		padded = padded.Gather(FillReflect.fold(tf.Range(0, tileSize[i].Mul(count), 1), size), 1+i)
	}
	groups := x.DynamicDim(0).Mul(x.DynamicDim(3)).Mul(l.TileGrid[0] * l.TileGrid[1])
	counts := histograms(place(padded, positions(padded, 1).FloorDiv(tileSize[0]), positions(padded, 2).FloorDiv(tileSize[1])), groups, bins, tf.Float32)
	area := tileSize[0].Mul(tileSize[1]).Cast(tf.Float32)
	if *l.ClipLimit > 0 {
		kept := counts.Minimum(area.Mul(*l.ClipLimit / bins))
		counts = kept.Add(counts.Sub(kept).Mean(1, tf.KeepDims))
	}
	black := counts.Slice(tf.From(0), tf.To(1))
	tables := counts.CumSum(1).Sub(black).Mul(maxLevel).DivNoNaN(area.Sub(black)).Clip(0, maxLevel).Reshape(-1)

	// neighbours gives the two tiles whose centres each row or column lies between, and the share of the second.
	neighbours := func(i int) (first, second, share *tf.Tensor) {
		at := positions(x, 1+i).Cast(tf.Float32).Div(tileSize[i].Cast(tf.Float32)).Sub(0.5)
		before := at.Floor().Cast(tf.Int32)
		return before.Maximum(0), before.Add(1).Minimum(l.TileGrid[i] - 1), at.Sub(at.Floor())
	}
	above, below, down := neighbours(0)
	left, right, across := neighbours(1)
	along := func(row *tf.Tensor) *tf.Tensor {
		return blend(tables.Gather(place(levels, row, left), 0), tables.Gather(place(levels, row, right), 0), across)
	}
	return blend(along(above), along(below), down).EnsureShape(x.Shape())
}
