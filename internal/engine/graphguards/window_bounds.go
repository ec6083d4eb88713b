package graphguards

import (
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
)

const maxRank = 5

// Attrs are the attributes of an op.
type Attrs interface {
	Str(name string) string
	Ints(name string) []int
}

// bounds give the least size of each axis, as scale times a size of the filter plus offset.
// No size may be 0, whatever they say.
type bounds struct{ filterAxis, scale, offset [maxRank]int }

func leastSizes(attrs Attrs, kind opinfo.Window) (least bounds) {
	if kind != opinfo.Convolution && kind != opinfo.Pooling || attrs.Str("padding") == "SAME" {
		return least
	}
	at := func(attr string, i, fallback int) int {
		if list := attrs.Ints(attr); i < len(list) {
			return list[i]
		}
		return fallback
	}
	rank, first := min(len(attrs.Ints("strides")), maxRank), 1
	if strings.HasPrefix(attrs.Str("data_format"), "NC") {
		first = 2
	}
	for axis := first; axis < first+rank-2; axis++ {
		padding := at("explicit_paddings", 2*axis, 0) + at("explicit_paddings", 2*axis+1, 0)
		if kind == opinfo.Pooling {
			least.offset[axis] = at("ksize", axis, 1) - padding
			continue
		}
		dilation := at("dilations", axis, 1)
		least.filterAxis[axis], least.scale[axis], least.offset[axis] = axis-first, dilation, 1-dilation-padding
	}
	return least
}

// WindowFits makes the check for an eager op, whose inputs have these shapes.
func WindowFits(attrs Attrs, kind opinfo.Window, shapes [][]int) bool {
	least, images := leastSizes(attrs, kind), shapes[checked[kind]]
	for axis, size := range images[:min(len(images), maxRank)] {
		need := least.offset[axis]
		if at := least.filterAxis[axis]; least.scale[axis] != 0 && at < len(shapes[1]) {
			need += least.scale[axis] * shapes[1][at]
		}
		if size < max(need, 1) {
			return false
		}
	}
	return true
}
