package layers

import (
	"cmp"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
)

// AdaptiveMaxPooling2D takes the largest values of windows whose sizes it
// chooses so that images get the size Output. The input's size must be known.
type AdaptiveMaxPooling2D struct {
	Base
	Output     Size       `keras:"output_size,required,scalar,min=1,max=1048576"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`

	adaptivePooling
}

// Build implements [Layer].
func (l *AdaptiveMaxPooling2D) Build(b *Builder) error { return l.build(b, 2, largest) }

// AdaptiveMaxPooling1D is like [AdaptiveMaxPooling2D], for sequences.
type AdaptiveMaxPooling1D AdaptiveMaxPooling2D

// Build implements [Layer].
func (l *AdaptiveMaxPooling1D) Build(b *Builder) error {
	return (*AdaptiveMaxPooling2D)(l).build(b, 1, largest)
}

// AdaptiveMaxPooling3D is like [AdaptiveMaxPooling2D], for volumes.
type AdaptiveMaxPooling3D AdaptiveMaxPooling2D

// Build implements [Layer].
func (l *AdaptiveMaxPooling3D) Build(b *Builder) error {
	return (*AdaptiveMaxPooling2D)(l).build(b, 3, largest)
}

// AdaptiveAveragePooling1D is like [AdaptiveMaxPooling2D], and takes means over sequences.
type AdaptiveAveragePooling1D AdaptiveMaxPooling2D

// Build implements [Layer].
func (l *AdaptiveAveragePooling1D) Build(b *Builder) error {
	return (*AdaptiveMaxPooling2D)(l).build(b, 1, average)
}

// AdaptiveAveragePooling2D is like [AdaptiveMaxPooling2D], and takes means over images.
type AdaptiveAveragePooling2D AdaptiveMaxPooling2D

// Build implements [Layer].
func (l *AdaptiveAveragePooling2D) Build(b *Builder) error {
	return (*AdaptiveMaxPooling2D)(l).build(b, 2, average)
}

// AdaptiveAveragePooling3D is like [AdaptiveMaxPooling2D], and takes means over volumes.
type AdaptiveAveragePooling3D AdaptiveMaxPooling2D

// Build implements [Layer].
func (l *AdaptiveAveragePooling3D) Build(b *Builder) error {
	return (*AdaptiveMaxPooling2D)(l).build(b, 3, average)
}

func (l *AdaptiveMaxPooling2D) build(b *Builder, n int, kind reduction) error {
	b.spatialInput(n)
	l.adaptivePooling = adaptivePooling{kind, l.DataFormat.spatialAxes(n), b.spread("Output", l.Output, n)}
	return nil
}

// maxPooledAxis bounds the table of positions, since a file may claim any size for its input.
const maxPooledAxis = 1 << 24

type adaptivePooling struct {
	kind        reduction
	axes, sizes []int
}

// Call implements [Layer].
func (l *adaptivePooling) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x := inputs[0].Cast(c.DType())
	for i, axis := range l.axes {
		from := x.Shape().Dim(axis)
		if from < 1 {
			return nil, cmp.Or(x.Err(), invalid("axis %d must have a known size above 0, got shape %v", axis, x.Shape()))
		}
		if from > maxPooledAxis {
			return nil, invalid("axis %d of %v is past the limit of %d", axis, x.Shape(), maxPooledAxis)
		}
		x = l.poolAxis(x, axis, from, l.sizes[i])
	}
	return one(x)
}

// poolAxis gathers the windows side by side. Shorter ones repeat their last
// element, which changes no maximum and has no share in a mean.
func (l *adaptivePooling) poolAxis(x *tf.Tensor, axis, from, to int) *tf.Tensor {
	bounds := func(i int) (start, stop int) { return i * from / to, ((i+1)*from + to - 1) / to }
	width := 0
	for i := range to {
		start, stop := bounds(i)
		width = max(width, stop-start)
	}
	positions, shares := make([]int, to*width), make([]float64, to*width)
	for i := range to {
		start, stop := bounds(i)
		for j := range width {
			positions[i*width+j] = min(start+j, stop-1)
			if start+j < stop {
				shares[i*width+j] = 1 / float64(stop-start)
			}
		}
	}
	windows := x.Gather(tf.Constant(positions, tf.Int32).Reshape(to, width), axis)
	if l.kind == largest {
		return windows.Max(axis + 1)
	}
	aligned := append([]int{to, width}, slices.Repeat([]int{1}, x.Rank()-axis-1)...)
	return windows.Mul(tf.Constant(shares, x.DType()).Reshape(aligned...)).Sum(axis + 1)
}
