package rowwise

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// An alignment says, for each axis of each input, which axis of the output runs along it, so that
// an element of the output depends only on that place on the axis. An input with no entry is a setting.
type alignment map[int][]int

// consumed stands for an axis along which the op works: it sums, slides, cuts or reorders there.
const consumed = -1

// apply returns the fact of an output whose static shape is inferred, or nil if rows may mix in it.
func (aligned alignment) apply(inputs []*fact, inferred *fact) *fact {
	output := &fact{dtype: inferred.dtype, dims: slices.Clone(inferred.dims)}
	sources := make([][]size, len(output.dims)) // the sizes that meet on each axis, after broadcasting
	for i, input := range inputs {
		targets, isData := aligned[i]
		if !isData && input.shared() {
			continue
		}
		if !isData || input.dims == nil || input.countsRows() || len(targets) != len(input.dims) {
			return nil
		}
		for axis, target := range targets {
			dim := input.dims[axis]
			switch {
			case target >= len(sources):
				return nil
			case dim.hasBatch() && (target == consumed || output.outer != size{} && output.outer != input.outer):
				return nil
			case dim.hasBatch():
				output.outer = input.outer
			}
			if target != consumed && dim != one {
				sources[target] = append(sources[target], dim)
			}
		}
	}
	for axis, sizes := range sources {
		isShared := func(s size) bool { return !s.hasBatch() }
		switch {
		case !slices.ContainsFunc(sizes, size.hasBatch):
			if output.dims[axis] == unknown && len(slices.Compact(sizes)) == 1 {
				output.dims[axis] = sizes[0]
			}
		case slices.ContainsFunc(sizes, isShared) || output.dims[axis] != unknown:
			return nil // Each row would meet another part of what is shared.
		default:
			output.dims[axis] = sizes[0]
		}
	}
	return output
}

// inPlace aligns each axis with the same one of the output, except those that are consumed.
func inPlace(f *fact, except ...int) []int {
	targets := xslices.Range(0, len(f.dims))
	for _, axis := range except {
		if axis = fromStart(axis, len(targets)); axis >= 0 && axis < len(targets) {
			targets[axis] = consumed
		}
	}
	return targets
}

// only aligns one axis with an axis of the output.
func only(f *fact, axis, target int) []int {
	targets := slices.Repeat([]int{consumed}, len(f.dims))
	if axis >= 0 && axis < len(targets) {
		targets[axis] = target
	}
	return targets
}

// dropping is inPlace for an op that removes the axes that it consumes.
func dropping(f *fact, axes ...int) []int {
	targets, next := inPlace(f, axes...), 0
	for axis, target := range targets {
		if target != consumed {
			targets[axis], next = next, next+1
		}
	}
	return targets
}

// inserting is inPlace for an op that adds an axis to its output.
func inserting(f *fact, axis int) []int {
	axis = fromStart(axis, len(f.dims)+1)
	return append(xslices.Range(0, axis), xslices.Range(axis+1, len(f.dims)+1)...)
}

// broadcasting aligns the last axes of each input with the last ones of the output.
func broadcasting(inputs []*fact, rank int) alignment {
	aligned := alignment{}
	for i, input := range inputs {
		if len(input.dims) > rank {
			return nil
		}
		aligned[i] = xslices.Range(rank-len(input.dims), rank)
	}
	return aligned
}

func fromStart(axis, rank int) int {
	if axis < 0 {
		return axis + rank
	}
	return axis
}
