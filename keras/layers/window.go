package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf/nn"
)

// A Size has one value for each spatial axis, or one value for all of them.
type Size []int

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

// spatialInput requires one input, with n axes besides the batch and the channels.
func (b *Builder) spatialInput(n int) {
	b.Input()
	b.Rank(0, n+2)
}

// spread returns one value of a setting for each of n axes. After an error they are 1.
func (b *Builder) spread(setting string, size Size, n int) []int {
	if len(size) != 1 && len(size) != n {
		b.fail(invalid("want one value for %s, or one for each of %d spatial axes, got %v", setting, n, size))
		size = Size{1}
	}
	return slices.Repeat(size, n/len(size))
}
