package layers

import (
	"github.com/tfgopher/tfgopher/tf"
)

// RandomPerspective moves the corners of some images, as if they were seen from the side, in training.
type RandomPerspective struct {
	Base
	Factor        Interval      `keras:"factor,default=1,scalar,min=0,max=1"` // what the probability is drawn from; {x} is {0, x}
	Scale         *float64      `keras:"scale,default=1,min=0,max=1"`         // at 1, a corner's coordinates change by up to half
	FillValue     float64       `keras:"fill_value"`
	Interpolation Interpolation `keras:"interpolation,default=bilinear,oneof=nearest|bilinear"`
	Seed          *int64        `keras:"seed"`
	DataFormat    DataFormat    `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomPerspective) Build(b *Builder) error { return l.prepare(b, l.Seed, l.Factor) }

// Call implements [Layer].
func (l *RandomPerspective) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], func(x *tf.Tensor, d imageSampler) *tf.Tensor {
		// The corners of a unit square go to (0, 0), (right, 0), (0, bottom) and (farX, farY). The warp is the way back.
		moved := func() *tf.Tensor { return d.between(1-*l.Scale/2, 1+*l.Scale/2) }
		right, bottom, farX, farY := moved(), moved(), moved(), moved()
		depth := farX.Div(right).Add(farY.Div(bottom)).Sub(1)
		xx, yy := depth.Div(farX), depth.Div(farY)
		height, width := extentOf(x)
		tiltX, tiltY := xx.Sub(right.Reciprocal()).DivNoNaN(width.Sub(1)), yy.Sub(bottom.Reciprocal()).DivNoNaN(height.Sub(1))
		return d.sometimes(l.Factor, warp(x, FillConstant.with(l.FillValue, l.Interpolation), xx, 0, 0, 0, yy, 0, tiltX, tiltY), x)
	})
}

// RandomElasticTransform shifts the pixels of some images by smooth noise, in training.
// As in Keras, a pixel moves as far down as it moves to the right.
type RandomElasticTransform struct {
	Base
	Factor        Interval      `keras:"factor,default=1,scalar,min=0,max=1"` // what the probability is drawn from; {x} is {0, x}
	Scale         Interval      `keras:"scale,default=1,scalar,min=0,max=1"`  // the strength, one for each batch; {x} is {0, x}
	FillMode      FillMode      `keras:"fill_mode,default=reflect,oneof=reflect|wrap|constant|nearest|mirror"`
	FillValue     float64       `keras:"fill_value"`
	Interpolation Interpolation `keras:"interpolation,default=bilinear,oneof=nearest|bilinear"`
	ValueRange    ValueRange    `keras:"value_range,omitzero"`
	Seed          *int64        `keras:"seed"`
	DataFormat    DataFormat    `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomElasticTransform) Build(b *Builder) error {
	return l.prepare(b, l.Seed, l.Factor, l.Scale)
}

// Call implements [Layer].
func (l *RandomElasticTransform) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], func(x *tf.Tensor, d imageSampler) *tf.Tensor {
		height, width := extentOf(x)
		scale := d.forBatch(l.Scale.bounds(0))
		sigma, reach := height.Minimum(width).Mul(scale).Mul(0.05), height.Maximum(width).Mul(scale).Mul(0.1)
		noise := d.random.Normal(d.scope, tf.ShapeOf(sizesOf(x, 0, 1, 2)...), x.DType())
		shift := blurMatrix(x, 1, sigma).MatMul(noise).MatMul(blurMatrix(x, 2, sigma)).Mul(sigma.Mul(reach)).ExpandDims(-1)
		moved := l.sample(x, shift.Add(positions(x, 1).Cast(x.DType())), shift.Add(positions(x, 2).Cast(x.DType())))
		return l.ValueRange.clip(d.sometimes(l.Factor, moved, x))
	})
}

// blurMatrix blurs along an axis of x by multiplication, since the width of a convolution could not be random.
func blurMatrix(x *tf.Tensor, axis int, sigma *tf.Tensor) *tf.Tensor {
	places := positions(x, axis).Reshape(-1).Cast(x.DType())
	distances := places.ExpandDims(1).Sub(places).Abs()
	weights := tf.Where(distances.LessEqual(sigma.Floor().Mul(3)), bellCurve(distances, sigma), 0)
	return weights.Div(weights.Slice(tf.At(0)).Sum().Mul(2).Sub(1))
}

// sample reads images at places between their pixels.
func (l *RandomElasticTransform) sample(x, rows, columns *tf.Tensor) *tf.Tensor {
	at := func(rows, columns *tf.Tensor) *tf.Tensor {
		rows, columns = rows.Cast(tf.Int32), columns.Cast(tf.Int32)
		row, column := l.FillMode.fold(rows, x.DynamicDim(1)), l.FillMode.fold(columns, x.DynamicDim(2))
		pixels := gatherPixels(x, positions(x, 0), row, column)
		if l.FillMode != FillConstant {
			return pixels
		}
		return tf.Where(row.Equal(rows).And(column.Equal(columns)), pixels, l.FillValue)
	}
	if l.Interpolation == Nearest {
		return at(rows.Round(), columns.Round())
	}
	top, left := rows.Floor(), columns.Floor()
	along := func(row *tf.Tensor) *tf.Tensor { return blend(at(row, left), at(row, left.Add(1)), columns.Sub(left)) }
	return blend(along(top), along(top.Add(1)), rows.Sub(top))
}

// fold brings positions that lie beyond an axis of some size onto it.
func (m FillMode) fold(positions, size *tf.Tensor) *tf.Tensor {
	switch m {
	case FillWrap:
		return positions.Mod(size)
	case FillReflect:
		place := positions.Mod(size.Mul(2))
		return place.Minimum(size.Mul(2).Sub(1).Sub(place))
	case FillMirror:
		period := size.Mul(2).Sub(2).Maximum(1)
		place := positions.Mod(period)
		return place.Minimum(period.Sub(place))
	}
	return positions.Minimum(size.Sub(1)).Maximum(0)
}

// gatherPixels makes a batch like x from its pixels. The indices broadcast to [batch, height, width, 1].
func gatherPixels(x, images, rows, columns *tf.Tensor) *tf.Tensor {
	numbers := images.Mul(x.DynamicDim(1)).Add(rows).Mul(x.DynamicDim(2)).Add(columns)
	return flattenAxes(x, 0, 3).Gather(numbers.Squeeze(-1), 0).EnsureShape(x.Shape())
}
