package layers

import "github.com/tfgopher/tfgopher/tf"

// GlobalMaxPooling2D reduces each channel of an image to its largest value.
type GlobalMaxPooling2D struct {
	Base
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	KeepDims   bool       `keras:"keepdims"` // keep the spatial axes, with size 1

	globalPooling
}

// Build implements [Layer].
func (l *GlobalMaxPooling2D) Build(b *Builder) error { return l.build(b, 2, largest) }

// GlobalMaxPooling1D is like [GlobalMaxPooling2D], for sequences.
type GlobalMaxPooling1D GlobalMaxPooling2D

// Build implements [Layer].
func (l *GlobalMaxPooling1D) Build(b *Builder) error {
	return (*GlobalMaxPooling2D)(l).build(b, 1, largest)
}

// GlobalMaxPooling3D is like [GlobalMaxPooling2D], for volumes.
type GlobalMaxPooling3D GlobalMaxPooling2D

// Build implements [Layer].
func (l *GlobalMaxPooling3D) Build(b *Builder) error {
	return (*GlobalMaxPooling2D)(l).build(b, 3, largest)
}

// GlobalAveragePooling1D is like [GlobalMaxPooling2D], and takes means over the unmasked steps of sequences.
type GlobalAveragePooling1D GlobalMaxPooling2D

// Build implements [Layer].
func (l *GlobalAveragePooling1D) Build(b *Builder) error {
	return (*GlobalMaxPooling2D)(l).build(b, 1, average)
}

// GlobalAveragePooling2D is like [GlobalMaxPooling2D], and takes means over images.
type GlobalAveragePooling2D GlobalMaxPooling2D

// Build implements [Layer].
func (l *GlobalAveragePooling2D) Build(b *Builder) error {
	return (*GlobalMaxPooling2D)(l).build(b, 2, average)
}

// GlobalAveragePooling3D is like [GlobalMaxPooling2D], and takes means over volumes.
type GlobalAveragePooling3D GlobalMaxPooling2D

// Build implements [Layer].
func (l *GlobalAveragePooling3D) Build(b *Builder) error {
	return (*GlobalMaxPooling2D)(l).build(b, 3, average)
}

// A reduction says what a pool makes of the values in a window.
type reduction int

const (
	largest reduction = iota
	average
)

func (l *GlobalMaxPooling2D) build(b *Builder, n int, kind reduction) error {
	b.spatialInput(n)
	l.globalPooling = globalPooling{kind: kind, axes: l.DataFormat.spatialAxes(n), channelAxis: l.DataFormat.channelAxis()}
	if l.KeepDims {
		l.axes = keepingDims(l.axes)
	}
	return nil
}

type globalPooling struct {
	kind        reduction
	axes        []int
	channelAxis int
}

// Call implements [Layer].
func (l *globalPooling) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if l.kind == largest {
		return one(inputs[0].Max(l.axes...))
	}
	x := widen(inputs[0].Cast(c.DType()))
	if c.Mask(0) == nil || x.Rank() != 3 {
		return one(x.Mean(l.axes...).Cast(c.DType()))
	}
	keep := c.Mask(0).ExpandDims(l.channelAxis)
	return one(tf.Where(keep, x, 0).Sum(l.axes...).Div(keep.Cast(x.DType()).Sum(l.axes...)).Cast(c.DType()))
}
