package rowwise

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// axisInputs are the names that ops give to an input which is their axis.
var axisInputs = []string{"axis", "concat_dim", "split_dim"}

// inserts is the rule of an op that adds an axis to some of its inputs.
func (n *node) inserts(axis int, inputs ...int) alignment {
	aligned := alignment{}
	for _, i := range inputs {
		if rank := len(n.inputs[i].dims); axis < -rank-1 || axis > rank {
			return nil
		}
		aligned[i] = inserting(n.inputs[i], axis)
	}
	return aligned
}

func expandDims(n *node) alignment {
	if axis, ok := n.inputs[1].constants(); ok && len(axis) == 1 {
		return n.inserts(axis[0], 0)
	}
	return nil
}

func squeeze(n *node) alignment {
	axes := n.attr("squeeze_dims").GetList().GetI()
	if len(axes) == 0 {
		return nil // It would drop the rows' axis of a request with one row.
	}
	return alignment{0: dropping(n.inputs[0], xslices.Map(axes, func(axis int64) int { return int(axis) })...)}
}

func transpose(n *node) alignment {
	return given(n.inputs[1], func(order []int) alignment {
		targets := slices.Repeat([]int{consumed}, len(order))
		for target, axis := range order {
			if axis = fromStart(axis, len(order)); axis >= 0 && axis < len(order) {
				targets[axis] = target
			}
		}
		return alignment{0: targets}
	})
}

func joinsOrSplits(n *node) alignment {
	return given(n.inputs[n.position(axisInputs...)], func(axis []int) alignment {
		aligned := alignment{}
		for i, name := range n.inputNames {
			if name == "values" || name == "value" {
				aligned[i] = inPlace(n.inputs[i], axis...)
			}
		}
		return aligned
	})
}

func slice(n *node) alignment {
	x, begins, sizes := n.inputs[0], n.inputs[1].elements, n.inputs[2].elements
	if len(begins) != len(x.dims) || len(sizes) != len(x.dims) {
		return nil
	}
	targets := inPlace(x)
	for axis, dim := range x.dims {
		if whole := begins[axis] == (size{}) && (sizes[axis] == dim || sizes[axis] == size{factor: -1}); !whole {
			if targets[axis] = consumed; sizes[axis].hasBatch() {
				return nil
			}
		}
	}
	n.checked(2)
	return alignment{0: targets}
}

func stridedSlice(n *node) alignment {
	x, begins, ends, strides := n.inputs[0], n.inputs[1].elements, n.inputs[2].elements, n.inputs[3].elements
	if begins == nil || len(ends) != len(begins) || len(strides) != len(begins) {
		return nil
	}
	has := func(mask string, i int) bool { return n.int(mask+"_mask")>>i&1 == 1 }
	skipped := len(x.dims) // by an ellipsis, which is at the end if there is none
	for i := range begins {
		if !has("ellipsis", i) && !has("new_axis", i) {
			skipped--
		}
	}
	var targets []int
	next := 0
	keep := func(count int) { targets, next = append(targets, xslices.Range(next, next+count)...), next+count }
	for i := range begins {
		axis := len(targets)
		whole := axis < len(x.dims) && strides[i] == one && (has("begin", i) || begins[i] == size{}) && (has("end", i) || ends[i] == x.dims[axis])
		switch {
		case skipped < 0:
			return nil
		case has("ellipsis", i):
			keep(skipped)
			skipped = 0
		case has("new_axis", i):
			next++
		case has("shrink_axis", i):
			targets = append(targets, consumed)
		case whole:
			keep(1)
		case ends[i].hasBatch():
			return nil
		default:
			targets, next = append(targets, consumed), next+1
		}
	}
	keep(skipped)
	n.checked(2)
	return alignment{0: targets}
}

func pad(n *node) alignment {
	targets, paddings := inPlace(n.inputs[0]), n.inputs[1].elements
	if len(paddings) != 2*len(targets) {
		return nil
	}
	for i, padding := range paddings {
		if padding != (size{}) {
			targets[i/2] = consumed
		}
	}
	return alignment{0: targets}
}

func gather(n *node) alignment {
	params, indices := n.inputs[0], n.inputs[1]
	batched := fromStart(n.int("batch_dims"), len(indices.dims))
	if len(n.inputs) == 2 { // The first axis of a tensor or variable.
		if batched != 0 {
			return nil
		}
		return alignment{1: inPlace(indices)}
	}
	axes, ok := n.inputs[2].constants()
	if !ok || len(axes) != 1 {
		return nil
	}
	axis := fromStart(axes[0], len(params.dims))
	if batched < 0 || batched > min(axis, len(indices.dims)) || axis >= len(params.dims) {
		return nil
	}
	after := axis + len(indices.dims) - batched
	return alignment{
		0: slices.Concat(xslices.Range(0, axis), []int{consumed}, xslices.Range(after, after+len(params.dims)-axis-1)),
		1: slices.Concat(xslices.Range(0, batched), xslices.Range(axis, after)),
	}
}
