package rowwise

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// foldIntegers follows the arithmetic that a graph does on shapes. It returns nil for any other node.
func (n *node) foldIntegers() []*fact {
	if n.traits.Axes == opinfo.Mixes || len(n.inputs) == 0 || opinfo.HasState(n.op) ||
		slices.ContainsFunc(n.inputs, func(f *fact) bool { return f.elements == nil }) ||
		slices.ContainsFunc(n.inferred, func(f *fact) bool { return !isSmallInteger(f.dtype, f.static()) }) {
		return nil
	}
	var results [][]size
	if !slices.ContainsFunc(n.inputs, func(f *fact) bool { _, ok := f.constants(); return !ok }) {
		results = n.compute(n.inputs)
	} else if result := n.multiplySizes(); result != nil {
		results = [][]size{result}
	} else {
		results = n.moveSizes()
	}
	outputs := slices.Clone(n.inferred)
	for i, inferred := range outputs {
		if i >= len(results) || results[i] == nil || len(results[i]) != inferred.static().Size() {
			return nil
		}
		outputs[i] = &fact{dtype: inferred.dtype, dims: inferred.dims, elements: results[i]}
	}
	return outputs
}

func (n *node) multiplySizes() []size {
	x, count := n.inputs[0], n.inferred[0].static().Size()
	switch n.def.Op {
	case "Cast":
		if x.dtype != tf.Bool && n.outputTypes[0] != tf.Bool {
			return x.elements
		}
	case "Prod":
		if axes, ok := n.inputs[1].constants(); ok && len(x.dims) == 1 && len(axes) == 1 {
			return []size{product(x.elements...)}
		}
	case "Mul", "FloorDiv":
		y, results := n.inputs[1], make([]size, count)
		for i := range results {
			if len(x.dims) > 1 || len(y.dims) > 1 {
				return nil
			}
			left, right, exact := x.elements[i%len(x.elements)], y.elements[i%len(y.elements)], true
			if results[i] = product(left, right); n.def.Op == "FloorDiv" {
				results[i], exact = left.over(right)
			}
			if !exact && (left.hasBatch() || right.hasBatch()) {
				return nil
			}
		}
		return results
	}
	return nil
}

// moveSizes runs an op that only moves elements, with a serial number in place of each.
func (n *node) moveSizes() [][]size {
	var moved func(i int) bool
	switch n.traits.Axes {
	case opinfo.Reshape, opinfo.ExpandDims, opinfo.Squeeze, opinfo.Unpack, opinfo.Slice, opinfo.StridedSlice, opinfo.Gather, opinfo.SplitV:
		moved = func(i int) bool { return i == 0 }
	case opinfo.Pack, opinfo.Concat, opinfo.Split:
		moved = func(i int) bool { return i != n.position(axisInputs...) }
	default:
		return nil
	}
	var table []size
	inputs := slices.Clone(n.inputs)
	for i, input := range inputs {
		if moved(i) {
			serials := sizesOf(append([]int{}, xslices.Range(len(table), len(table)+len(input.elements))...))
			inputs[i], table = &fact{dtype: input.dtype, dims: input.dims, elements: serials}, append(table, input.elements...)
		}
		if _, ok := inputs[i].constants(); !ok || input.dtype == tf.Bool {
			return nil
		}
	}
	results := n.compute(inputs)
	for _, result := range results {
		for i, serial := range result {
			result[i] = table[serial.factor]
		}
	}
	return results
}
