package layers

import (
	"math"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
)

// A FlipMode says which way images are mirrored.
type FlipMode string

// As in Keras 3, HorizontalAndVertical mirrors an image both ways or not at all.
const (
	Horizontal            FlipMode = "horizontal"
	Vertical              FlipMode = "vertical"
	HorizontalAndVertical FlipMode = "horizontal_and_vertical"
)

// RandomFlip mirrors each image with probability one half, in training.
type RandomFlip struct {
	Base
	Mode       FlipMode   `keras:"mode,default=horizontal_and_vertical,oneof=horizontal|vertical|horizontal_and_vertical"`
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomFlip) Build(b *Builder) error { return l.prepare(b, l.Seed) }

// Call implements [Layer].
func (l *RandomFlip) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	axes := map[FlipMode][]int{Horizontal: {2}, Vertical: {1}, HorizontalAndVertical: {1, 2}}[l.Mode]
	return l.apply(c, l.DataFormat, inputs[0], func(x *tf.Tensor, d imageSampler) *tf.Tensor {
		return tf.Where(d.bernoulli(0.5), x.Reverse(axes...), x)
	})
}

// RandomCrop cuts a part out of images in training, at one place for the whole
// batch. Unless they are both higher and wider than that, the place is fixed
// and the part is resized. As in Keras 3, it changes nothing outside training, unless the model's
// later layers need the cropped size: then it resizes the largest part in the middle that has its proportions.
type RandomCrop struct {
	Base
	Height     int        `keras:"height,required,min=1,max=1000000"`
	Width      int        `keras:"width,required,min=1,max=1000000"`
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation

	alwaysResizes bool // as in Keras 2
}

// Build implements [Layer].
func (l *RandomCrop) Build(b *Builder) error { return l.prepare(b, l.Seed) }

// Call implements [Layer].
func (l *RandomCrop) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if (l.alwaysResizes || c.declaredShapes) && !c.Training() {
		return one(l.DataFormat.onImages(inputs[0].Cast(c.DType()), func(x *tf.Tensor) *tf.Tensor {
			return resizeBilinear(cropToAspectRatio(x, l.Height, l.Width), l.Height, l.Width)
		}))
	}
	return l.apply(c, l.DataFormat, inputs[0], func(x *tf.Tensor, _ imageSampler) *tf.Tensor {
		wanted := tf.ShapeOf(l.Height, l.Width)
		spare := imageSize(x).Sub(wanted)
		drawn := l.random.Uniform(c.Scope(), []int{2}, tf.Float64).Mul(spare.Add(1).Cast(tf.Float64)).Cast(tf.Int32)
		fits, centered := spare.Greater(0).All(), centerOffset(x, largestBox(x, l.Height, l.Width))
		corner, size := tf.Where(fits, drawn, centered), tf.Where(fits, wanted, imageSize(x).Sub(centered).Minimum(wanted))
		if !compiling(c.Scope()) {
			return resizeBilinear(cropBox(x, corner, size), l.Height, l.Width)
		}
		box := gatherBox(x, corner, size)
		if x.Shape().Dim(1) > l.Height && x.Shape().Dim(2) > l.Width {
			return box.EnsureShape(tf.Shape{tf.Unknown, l.Height, l.Width, tf.Unknown})
		}
		return resizeBilinear(box, l.Height, l.Width)
	})
}

// gatherBox is cropBox for XLA, which would compile again for each corner of a slice.
func gatherBox(x, corner, size *tf.Tensor) *tf.Tensor {
	for i := range 2 {
		x = x.Gather(tf.Range(0, size.Slice(tf.At(i)), 1).Add(corner.Slice(tf.At(i))), 1+i)
	}
	return x
}

// A FillMode says what lies beyond the edge of an image.
type FillMode string

// The ways to continue the pixels a b c.
const (
	FillReflect  FillMode = "reflect"  // c b a
	FillWrap     FillMode = "wrap"     // a b c
	FillNearest  FillMode = "nearest"  // c c c
	FillConstant FillMode = "constant" // the layer's FillValue
	FillMirror   FillMode = "mirror"   // b a b, in RandomElasticTransform alone
)

func (m FillMode) with(value float64, interpolation Interpolation) image.TransformOptions {
	fills := map[FillMode]image.Fill{FillReflect: image.FillReflect, FillWrap: image.FillWrap, FillNearest: image.FillNearest, FillConstant: image.FillConstant}
	return image.TransformOptions{Nearest: interpolation == Nearest, Fill: fills[m], FillValue: value}
}

// warp fills each pixel (x, y) from (xx*x + xy*y + dx, yx*x + yy*y + dy). The
// terms, in that order, are numbers or what an imageSampler has drawn. Two more, g and h,
// divide both by g*x + h*y + 1.
func warp(x *tf.Tensor, options image.TransformOptions, terms ...tf.Operand) *tf.Tensor {
	zeros := tf.Fill(tf.ShapeOf(x.DynamicDim(0), 1, 1, 1), 0, x.DType())
	var columns []*tf.Tensor
	for _, term := range append(terms, 0, 0)[:8] {
		columns = append(columns, zeros.Add(term))
	}
	return image.Transform(x, tf.Concat(1, columns...).Reshape(-1, 8).Cast(tf.Float32), options).EnsureShape(x.Shape())
}

// warpAroundCenter is warp with the shift that leaves the centre in its place.
func warpAroundCenter(x *tf.Tensor, options image.TransformOptions, xx, xy, yx, yy tf.Operand) *tf.Tensor {
	height, width := extentOf(x)
	cx, cy := width.Sub(1).Mul(0.5), height.Sub(1).Mul(0.5)
	return warp(x, options, xx, xy, cx.Sub(cx.Mul(xx)).Sub(cy.Mul(xy)), yx, yy, cy.Sub(cx.Mul(yx)).Sub(cy.Mul(yy)))
}

func extentOf(x *tf.Tensor) (height, width *tf.Tensor) {
	return x.DynamicDim(1).Cast(x.DType()), x.DynamicDim(2).Cast(x.DType())
}

// RandomRotation turns each image around its centre, in training.
type RandomRotation struct {
	Base
	Factor        Interval      `keras:"factor,required,scalar,min=-1,max=1"` // in full turns, counterclockwise
	FillMode      FillMode      `keras:"fill_mode,default=reflect,oneof=reflect|wrap|constant|nearest"`
	FillValue     float64       `keras:"fill_value"`
	Interpolation Interpolation `keras:"interpolation,default=bilinear,oneof=nearest|bilinear"`
	Seed          *int64        `keras:"seed"`
	DataFormat    DataFormat    `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomRotation) Build(b *Builder) error { return l.prepare(b, l.Seed, l.Factor) }

// Call implements [Layer].
func (l *RandomRotation) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], l.change)
}

func (l *RandomRotation) change(x *tf.Tensor, d imageSampler) *tf.Tensor {
	angle := d.within(l.Factor).Mul(2 * math.Pi)
	cos, sin := angle.Cos(), angle.Sin()
	return warpAroundCenter(x, l.FillMode.with(l.FillValue, l.Interpolation), cos, sin.Neg(), sin, cos)
}

// RandomZoom zooms each image in training: out by a positive share, and in by a negative one.
type RandomZoom struct {
	Base
	HeightFactor  Interval      `keras:"height_factor,required,scalar,min=-1,max=1"`
	WidthFactor   Interval      `keras:"width_factor,scalar,min=-1,max=1"` // nil keeps the proportions
	FillMode      FillMode      `keras:"fill_mode,default=reflect,oneof=reflect|wrap|constant|nearest"`
	FillValue     float64       `keras:"fill_value"`
	Interpolation Interpolation `keras:"interpolation,default=bilinear,oneof=nearest|bilinear"`
	Seed          *int64        `keras:"seed"`
	DataFormat    DataFormat    `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomZoom) Build(b *Builder) error {
	if l.WidthFactor == nil {
		return l.prepare(b, l.Seed, l.HeightFactor)
	}
	return l.prepare(b, l.Seed, l.HeightFactor, l.WidthFactor)
}

// Call implements [Layer].
func (l *RandomZoom) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], func(x *tf.Tensor, d imageSampler) *tf.Tensor {
		down := d.within(l.HeightFactor).Add(1)
		across := down
		if l.WidthFactor != nil {
			across = d.within(l.WidthFactor).Add(1)
		}
		return warpAroundCenter(x, l.FillMode.with(l.FillValue, l.Interpolation), across, 0, 0, down)
	})
}

// RandomTranslation moves each image down and right by shares of its size, in training.
type RandomTranslation struct {
	Base
	HeightFactor  Interval      `keras:"height_factor,default=0,scalar,min=-1,max=1"`
	WidthFactor   Interval      `keras:"width_factor,default=0,scalar,min=-1,max=1"`
	FillMode      FillMode      `keras:"fill_mode,default=reflect,oneof=reflect|wrap|constant|nearest"`
	FillValue     float64       `keras:"fill_value"`
	Interpolation Interpolation `keras:"interpolation,default=bilinear,oneof=nearest|bilinear"`
	Seed          *int64        `keras:"seed"`
	DataFormat    DataFormat    `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomTranslation) Build(b *Builder) error {
	return l.prepare(b, l.Seed, l.HeightFactor, l.WidthFactor)
}

// Call implements [Layer].
func (l *RandomTranslation) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], l.change)
}

func (l *RandomTranslation) change(x *tf.Tensor, d imageSampler) *tf.Tensor {
	height, width := extentOf(x)
	down, right := d.within(l.HeightFactor).Mul(height), d.within(l.WidthFactor).Mul(width)
	return warp(x, l.FillMode.with(l.FillValue, l.Interpolation), 1, 0, right.Neg(), 0, 1, down.Neg())
}

// RandomShear slants each image in training. The two slopes get one random sign.
type RandomShear struct {
	Base
	XFactor       Interval      `keras:"x_factor,default=0,scalar,min=0,max=1"`
	YFactor       Interval      `keras:"y_factor,default=0,scalar,min=0,max=1"`
	FillMode      FillMode      `keras:"fill_mode,default=reflect,oneof=reflect|wrap|constant|nearest"`
	FillValue     float64       `keras:"fill_value"`
	Interpolation Interpolation `keras:"interpolation,default=bilinear,oneof=nearest|bilinear"`
	Seed          *int64        `keras:"seed"`
	DataFormat    DataFormat    `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomShear) Build(b *Builder) error { return l.prepare(b, l.Seed, l.XFactor, l.YFactor) }

// Call implements [Layer].
func (l *RandomShear) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], l.change)
}

func (l *RandomShear) change(x *tf.Tensor, d imageSampler) *tf.Tensor {
	sign := d.sign()
	return warp(x, l.FillMode.with(l.FillValue, l.Interpolation), 1, d.within(l.XFactor).Mul(sign), 0, d.within(l.YFactor).Mul(sign), 1, 0)
}
