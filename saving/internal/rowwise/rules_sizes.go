package rowwise

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// sizeRules are those of the ops that read sizes, or make an axis from them.
var sizeRules = map[opinfo.Axes]func(n *node) []*fact{
	opinfo.Shape: func(n *node) []*fact {
		return xslices.Map(xslices.Range(0, len(n.inputs)), func(i int) *fact { return n.holding(i, n.inputs[i].dims) })
	},
	opinfo.Size:        single(func(n *node) *fact { return n.holding(0, []size{product(n.inputs[0].dims...)}) }),
	opinfo.Rank:        single(func(n *node) *fact { return n.holding(0, []size{{factor: len(n.inputs[0].dims)}}) }),
	opinfo.Reshape:     single(reshape),
	opinfo.Tile:        single(tile),
	opinfo.Fill:        single(func(n *node) *fact { return n.spread(n.inputs[1], n.inputs[0]) }),
	opinfo.BroadcastTo: single(func(n *node) *fact { return n.spread(n.inputs[0], n.inputs[1]) }),
	opinfo.SpaceToBatch: single(func(n *node) *fact {
		return n.rebatch(func(s, block size) (size, bool) { return product(s, block), true })
	}),
	opinfo.BatchToSpace: single(func(n *node) *fact { return n.rebatch(size.over) }),
}

func single(rule func(n *node) *fact) func(n *node) []*fact {
	return func(n *node) []*fact { return []*fact{rule(n)} }
}

// holding returns an output that has these sizes of the corresponding input as its values.
func (n *node) holding(i int, sizes []size) *fact {
	if n.inputs[i].dims == nil || n.inferred[i].static().Size() != len(sizes) {
		return nil
	}
	return &fact{dtype: n.outputTypes[i], dims: n.inferred[i].dims, elements: sizes}
}

// reshape keeps the rows apart if the sizes before them still multiply to the same.
func reshape(n *node) *fact {
	x, dims := n.inputs[0], slices.Clone(n.inputs[1].elements)
	if x.dims == nil || dims == nil || x.countsRows() {
		return nil
	}
	if free := slices.Index(dims, size{factor: -1}); free >= 0 {
		dims[free] = one
		dims[free], _ = product(x.dims...).over(product(dims...))
	}
	output := &fact{dtype: x.dtype, dims: dims}
	from, to := x.axis(), output.axis()
	if from < 0 && to < 0 {
		return output
	}
	if from < 0 || to < 0 {
		return nil
	}
	var divides, fits bool
	output.outer, divides = product(product(x.dims[:from]...), x.outer).over(product(dims[:to]...))
	if _, fits = dims[to].over(product(output.outer, batch)); !divides || !fits {
		return nil
	}
	return output
}

func tile(n *node) *fact {
	x, counts := n.inputs[0], n.inputs[1].elements
	if x.dims == nil || len(counts) != len(x.dims) || x.countsRows() {
		return nil
	}
	output := &fact{dtype: x.dtype, dims: slices.Clone(x.dims), outer: one}
	for axis, count := range counts {
		if output.dims[axis] = product(x.dims[axis], count); axis == x.axis() {
			output.outer = product(x.outer, count)
		}
	}
	return output
}

// spread broadcasts x to a shape.
func (n *node) spread(x, shape *fact) *fact {
	if shape.elements == nil {
		return nil
	}
	blank := &fact{dtype: x.dtype, dims: shape.elements, outer: one}
	if x.axis() >= 0 {
		blank.outer = x.outer
	}
	operands := []*fact{x, blank}
	aligned := broadcasting(operands, len(blank.dims))
	if aligned == nil || aligned.apply(operands, &fact{dims: slices.Repeat([]size{unknown}, len(blank.dims))}) == nil || x.axis() >= 0 && blank.axis() != aligned[0][x.axis()] {
		return nil
	}
	return blank
}

// rebatch is the rule of the ops that move blocks of an image to or from the front of the first axis.
func (n *node) rebatch(scale func(s, block size) (size, bool)) *fact {
	x, block := n.inputs[0], n.inputs[1]
	if x.axis() != 0 || block.elements == nil || !block.shared() || !n.inputs[2].shared() || n.rank() == 0 {
		return nil
	}
	output := &fact{dtype: x.dtype, dims: slices.Clone(n.inferred[0].dims)}
	var ok bool
	output.dims[0], _ = scale(x.dims[0], product(block.elements...))
	if output.outer, ok = scale(x.outer, product(block.elements...)); !ok || !output.dims[0].hasBatch() {
		return nil
	}
	return output
}
