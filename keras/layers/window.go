package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// A Size has one value for each spatial axis, or one value for all of them.
type Size []int

// spread returns one value for each of n axes.
func (s Size) spread(setting string, n int) ([]int, error) {
	if len(s) != 1 && len(s) != n {
		return nil, invalid("want one value for %s, or one for each of %d spatial axes, got %v", setting, n, s)
	}
	return slices.Repeat(s, n/len(s)), nil
}

// Padding says how a window treats the borders of its input.
type Padding string

// The ways to pad.
const (
	Valid  Padding = "valid"  // the window stays inside the input
	Same   Padding = "same"   // the output's size is the input's divided by the stride
	Causal Padding = "causal" // no output depends on a later step; for Conv1D
)

func (p Padding) mode() nn.Padding {
	switch p {
	case Same:
		return nn.Same
	case Causal:
		return nn.Causal
	}
	return nn.Valid
}

// Interpolation is a way to compute pixels that lie between those of an image.
type Interpolation string

// Keras 3 reads the first five, and only Keras 2 the others.
const (
	Nearest       Interpolation = "nearest"
	Bilinear      Interpolation = "bilinear"
	Bicubic       Interpolation = "bicubic"
	Lanczos3      Interpolation = "lanczos3"
	Lanczos5      Interpolation = "lanczos5"
	Area          Interpolation = "area"
	Gaussian      Interpolation = "gaussian"
	MitchellCubic Interpolation = "mitchellcubic"
)

var resizeMethods = map[Interpolation]image.Method{
	Nearest: image.Nearest, Bilinear: image.Bilinear, Bicubic: image.Bicubic, Lanczos3: image.Lanczos3,
	Lanczos5: image.Lanczos5, Area: image.Area, Gaussian: image.Gaussian, MitchellCubic: image.MitchellCubic,
}

func (i Interpolation) method() image.Method { return resizeMethods[i] }

func (f DataFormat) channelAxis() int {
	if f == ChannelsFirst {
		return 1
	}
	return -1
}

// spatialAxes lists them for a batch that has n.
func (f DataFormat) spatialAxes(n int) []int {
	if f == ChannelsFirst {
		return xslices.Range(2, n+2)
	}
	return xslices.Range(1, n+1)
}

// toLast moves the channels last, and fromLast moves them back.
func (f DataFormat) toLast(x *tf.Tensor) *tf.Tensor {
	if f == ChannelsFirst {
		return x.MoveAxis(1, -1)
	}
	return x
}

func (f DataFormat) fromLast(x *tf.Tensor) *tf.Tensor {
	if f == ChannelsFirst {
		return x.MoveAxis(-1, 1)
	}
	return x
}

// spatialInput requires one input, with n axes besides the batch and the channels.
func (b *Builder) spatialInput(n int) {
	b.Input()
	b.Rank(0, n+2)
}

// spread is Size.spread with the error kept in the builder.
func (b *Builder) spread(setting string, size Size, n int) []int {
	values, err := size.spread(setting, n)
	if err != nil {
		b.fail(err)
		return slices.Repeat([]int{1}, n)
	}
	return values
}
