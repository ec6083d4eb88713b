package layers

import (
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

// Margins are the amounts before and after: one pair for each spatial axis, or
// one pair for all of them.
type Margins [][2]int

const maxPadding = 1 << 20

// ZeroPadding2D puts zeros around images.
type ZeroPadding2D struct {
	Base
	Padding    Margins    `keras:"padding,default=1"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`

	zeroPadding
}

// Build implements [Layer].
func (l *ZeroPadding2D) Build(b *Builder) error { return l.build(b, 2) }

// ZeroPadding1D is like [ZeroPadding2D], for sequences.
type ZeroPadding1D ZeroPadding2D

// Build implements [Layer].
func (l *ZeroPadding1D) Build(b *Builder) error { return (*ZeroPadding2D)(l).build(b, 1) }

// ZeroPadding3D is like [ZeroPadding2D], for volumes.
type ZeroPadding3D ZeroPadding2D

// Build implements [Layer].
func (l *ZeroPadding3D) Build(b *Builder) error { return (*ZeroPadding2D)(l).build(b, 3) }

func (l *ZeroPadding2D) build(b *Builder, n int) (err error) {
	l.widths, err = l.Padding.forAllAxes(b, l.DataFormat, n)
	return err
}

type zeroPadding struct{ widths [][2]int }

// Call implements [Layer].
func (l *zeroPadding) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(inputs[0].Pad(l.widths, tf.PadOptions{}))
}

// Cropping1D cuts off the ends of sequences.
type Cropping1D struct {
	Base
	Cropping Margins `keras:"cropping,default=1"`

	cropping
}

// Build implements [Layer].
func (l *Cropping1D) Build(b *Builder) (err error) {
	l.widths, err = l.Cropping.forAllAxes(b, ChannelsLast, 1)
	return err
}

// Cropping2D cuts off the borders of images.
type Cropping2D struct {
	Base
	Cropping   Margins    `keras:"cropping,default=0"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`

	cropping
}

// Build implements [Layer].
func (l *Cropping2D) Build(b *Builder) (err error) {
	l.widths, err = l.Cropping.forAllAxes(b, l.DataFormat, 2)
	return err
}

// Cropping3D cuts off the borders of volumes.
type Cropping3D struct {
	Base
	Cropping   Margins    `keras:"cropping,default=1"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`

	cropping
}

// Build implements [Layer].
func (l *Cropping3D) Build(b *Builder) (err error) {
	l.widths, err = l.Cropping.forAllAxes(b, l.DataFormat, 3)
	return err
}

type cropping struct {
	widths [][2]int
	// mayEmpty is for a layer from a file, since Keras 2 could crop an axis to a size of 0.
	mayEmpty bool
}

func (l *cropping) allowEmpty() { l.mayEmpty = true }

// Call implements [Layer].
func (l *cropping) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x := inputs[0]
	kept := make([]tf.Index, len(l.widths))
	for axis, width := range l.widths {
		size := x.Shape()[axis]
		if left := size - width[0] - width[1]; size > 0 && (left < 0 || left == 0 && !l.mayEmpty) {
			return nil, invalid("cropping %v leaves nothing of axis %d of shape %v", width, axis, x.Shape())
		}
		if kept[axis] = tf.From(width[0]); width[1] > 0 {
			kept[axis] = tf.Span(width[0], -width[1])
		}
	}
	return one(x.Slice(kept...))
}

// forAllAxes checks the input, and adds empty margins for its batch and channels.
func (m Margins) forAllAxes(b *Builder, format DataFormat, n int) ([][2]int, error) {
	b.spatialInput(n)
	outside := func(pair [2]int) bool { return min(pair[0], pair[1]) < 0 || max(pair[0], pair[1]) > maxPadding }
	if len(m) != 1 && len(m) != n || slices.ContainsFunc(m, outside) {
		return nil, invalid("want one pair of margins from 0 to %d, or one for each of %d spatial axes, got %v", maxPadding, n, m)
	}
	widths := make([][2]int, n+2)
	for i, axis := range format.spatialAxes(n) {
		widths[axis] = m[i%len(m)]
	}
	return widths, nil
}

// paddingClass converts the setting under key, for which Keras has a bare pair
// with one spatial axis, and else a pair for each.
func paddingClass[T any, P interface {
	*T
	Layer
}](key string, n int) class {
	encode := func(layer Layer) (config.Dict, error) {
		settings, err := config.Encode(layer)
		if pairs, _ := settings[key].([]any); len(pairs) == 1 && n == 1 {
			settings[key] = pairs[0]
		} else if len(pairs) == 1 {
			settings[key] = slices.Repeat(pairs, n)
		}
		return settings, err
	}
	decode := func(settings config.Dict) (Layer, error) {
		if pair, ok := settings[key]; ok && n == 1 {
			settings = maps.Clone(settings)
			settings[key] = []any{pair}
		}
		layer := P(new(T))
		if crops, ok := any(layer).(interface{ allowEmpty() }); ok {
			crops.allowEmpty()
		}
		return layer, config.Decode(settings, layer)
	}
	return class{Value: P(new(T)), Encode: encode, Decode: decode}
}
