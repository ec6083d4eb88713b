package lite

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

func init() {
	define("Reshape Squeeze ExpandDims EnsureShape", func(_ *graph, n *engine.Node) emitter {
		if !areConstants(n.Inputs[1:]...) || n.Inputs[0].Shape().Size() != n.Outputs[0].Shape().Size() {
			return nil
		}
		return one(func(b *builder) value { return b.value(n.Inputs[0]) })
	})
	for ops, r := range map[string]rule{
		"Transpose": lowerTranspose, "ConcatV2 Pack": lowerJoin, "Split SplitV Unpack": lowerSplit, "Slice": lowerSlice,
		"StridedSlice": lowerStridedSlice, "Tile BroadcastTo": lowerTile, "GatherV2 ResourceGather": lowerGather,
	} {
		define(ops, func(g *graph, n *engine.Node) emitter {
			if n.Outputs[0].DType() == engine.Uint8 { // LiteRT takes those for quantized numbers.
				return nil
			}
			return r(g, n)
		})
	}
	defineFloat("Pad PadV2 MirrorPad", lowerPad)
}

func lowerTranspose(_ *graph, n *engine.Node) emitter {
	order, ok := intsOf(n.Inputs[1])
	if !ok || !slices.Equal(slices.Sorted(slices.Values(order)), xslices.Range(0, len(n.Inputs[0].Shape()))) {
		return nil
	}
	return one(func(b *builder) value { return b.transpose(b.value(n.Inputs[0]), order) })
}

func (b *builder) transpose(x value, order []int) value {
	shape := xslices.Pick(x.shape, order)
	if slices.IsSorted(slices.DeleteFunc(slices.Clone(order), func(axis int) bool { return x.shape[axis] == 1 })) {
		return x.as(shape)
	}
	return b.op(tflite.OpTranspose, nil, shape, x, b.ints(order...))
}

func lowerJoin(_ *graph, n *engine.Node) emitter {
	parts, shape := n.Inputs, n.Outputs[0].Shape()
	axis, ok := (n.Int("axis")+len(shape))%max(len(shape), 1), true
	if n.Op == "ConcatV2" {
		parts = parts[:len(parts)-1]
		axis, ok = axisOf(n.Inputs[len(parts)], len(shape))
	}
	if !ok {
		return nil
	}
	return one(func(b *builder) value {
		values := xslices.Map(parts, func(part *engine.Tensor) value {
			if n.Op == "Pack" {
				return b.value(part).as(slices.Concat(shape[:axis], []int{1}, shape[axis+1:]))
			}
			return b.value(part)
		})
		if len(values) == 1 {
			return values[0]
		}
		return b.op(tflite.OpConcatenation, &tflite.ConcatenationOptions{Axis: int32(axis)}, shape, values...)
	})
}

func lowerSplit(_ *graph, n *engine.Node) emitter {
	x := n.Inputs[0]
	if n.Op == "Split" {
		x = n.Inputs[1]
	}
	rank := len(x.Shape())
	axis, ok := (n.Int("axis")+rank)%max(rank, 1), true
	switch n.Op {
	case "Split":
		axis, ok = axisOf(n.Inputs[0], rank)
	case "SplitV":
		axis, ok = axisOf(n.Inputs[2], rank)
		ok = ok && n.Inputs[1].IsConstant()
	}
	if !ok {
		return nil
	}
	return func(b *builder) []value {
		whole, begin := value{tensor: b.shaped(b.value(x)), shape: x.Shape()}, make([]int, rank)
		return xslices.Map(n.Outputs, func(output *engine.Tensor) value {
			size := slices.Clone(x.Shape())
			size[axis] = output.Shape().Size() / (x.Shape().Size() / size[axis])
			defer func() { begin[axis] += size[axis] }()
			return b.slice(whole, begin, size)
		})
	}
}

func (b *builder) slice(x value, begin, size []int) value {
	if slices.Equal(size, x.shape) {
		return x
	}
	return b.op(tflite.OpSlice, nil, size, x, b.ints(begin...), b.ints(size...))
}

func lowerSlice(_ *graph, n *engine.Node) emitter {
	begin, ok := intsOf(n.Inputs[1])
	whole, size := n.Inputs[0].Shape(), n.Outputs[0].Shape()
	if !ok || !n.Inputs[2].IsConstant() || len(begin) != len(whole) || len(size) != len(whole) {
		return nil
	}
	for axis := range begin {
		if begin[axis] < 0 || begin[axis]+size[axis] > whole[axis] {
			return nil
		}
	}
	return one(func(b *builder) value { return b.slice(b.value(n.Inputs[0]), begin, size) })
}

// A selection has the first index, the step and the count for each axis.
type selection struct{ begin, stride, size []int }

// selectionOf resolves the masks of a StridedSlice that shape inference has accepted.
func selectionOf(n *engine.Node, begin, end, strides []int) selection {
	shape := n.Inputs[0].Shape()
	s := selection{make([]int, len(shape)), slices.Repeat([]int{1}, len(shape)), slices.Clone(shape)}
	has := func(mask string, i int) bool { return n.Int(mask)>>i&1 == 1 }
	axis := 0
	for i, stride := range strides {
		if has("ellipsis_mask", i) {
			axis = len(shape)
			for later := i + 1; later < len(strides); later++ {
				if !has("new_axis_mask", later) {
					axis--
				}
			}
			continue
		} else if has("new_axis_mask", i) {
			continue
		}
		length := shape[axis]
		first, last := 0, length
		if stride < 0 {
			first, last = length-1, -1
		}
		low, high := min(first, last), max(first, last)
		resolve := func(index int) int {
			if index < 0 {
				index += length
			}
			return min(max(index, low), high)
		}
		if !has("begin_mask", i) || has("shrink_axis_mask", i) {
			first = resolve(begin[i])
		}
		if !has("end_mask", i) {
			last = resolve(end[i])
		}
		s.begin[axis], s.size[axis] = first, 1
		if step := max(stride, -stride); !has("shrink_axis_mask", i) {
			s.stride[axis], s.size[axis] = stride, (max(last-first, first-last)+step-1)/step
		}
		axis++
	}
	return s
}

func lowerStridedSlice(_ *graph, n *engine.Node) emitter {
	begin, _ := intsOf(n.Inputs[1])
	end, _ := intsOf(n.Inputs[2])
	strides, _ := intsOf(n.Inputs[3])
	if !areConstants(n.Inputs[1:]...) || !all(strides, func(stride int) bool { return stride != 0 && max(stride, -stride) < 1<<20 }) {
		return nil
	}
	s := selectionOf(n, begin, end, strides)
	if sizeOf(s.size) != n.Outputs[0].Shape().Size() {
		return nil
	}
	return one(func(b *builder) value {
		x := b.value(n.Inputs[0])
		if all(s.stride, func(stride int) bool { return stride == 1 }) {
			return b.slice(x, s.begin, s.size)
		}
		options, stop := &tflite.StridedSliceOptions{}, make([]int, len(s.size))
		for axis, stride := range s.stride {
			if stop[axis] = min(s.begin[axis]+s.size[axis]*stride, x.shape[axis]); stop[axis] < 0 {
				options.EndMask |= 1 << axis
			}
		}
		return b.op(tflite.OpStridedSlice, options, s.size, x, b.ints(s.begin...), b.ints(stop...), b.ints(s.stride...))
	})
}

func lowerTile(_ *graph, n *engine.Node) emitter {
	in, out := n.Inputs[0].Shape(), n.Outputs[0].Shape()
	if !n.Inputs[1].IsConstant() || len(out) < len(in) {
		return nil
	}
	in = slices.Concat(slices.Repeat([]int{1}, len(out)-len(in)), []int(in))
	counts := make([]int, len(out))
	for axis := range out {
		if counts[axis] = out[axis] / in[axis]; n.Op == "BroadcastTo" && in[axis] != 1 && in[axis] != out[axis] {
			return nil
		}
	}
	return one(func(b *builder) value { return b.repeat(b.value(n.Inputs[0]).as(in), counts) })
}

// repeat tiles x. Where that is broadcasting, XNNPACK does it as a product with ones.
func (b *builder) repeat(x value, counts []int) value {
	shape := slices.Clone(x.shape)
	for axis, count := range counts {
		shape[axis] *= count
	}
	switch {
	case sizeOf(counts) == 1:
		return x
	case b.typeOf(x) == tflite.Float32 && slices.Equal(shape, broadcast(x.shape, counts)):
		return b.mul(x, b.floats(counts, slices.Repeat([]float32{1}, sizeOf(counts))...))
	}
	return b.op(tflite.OpTile, nil, shape, x, b.ints(counts...))
}

func lowerPad(_ *graph, n *engine.Node) emitter {
	edges, ok := intsOf(n.Inputs[1])
	in := n.Inputs[0].Shape()
	if !ok || len(in) == 0 || slices.Min(edges) < 0 {
		return nil
	}
	for i, edge := range edges {
		if n.Op == "MirrorPad" && edge >= in[i/2] {
			return nil
		}
	}
	return one(func(b *builder) value {
		x, amounts, shape := b.value(n.Inputs[0]), b.ints(edges...).as([]int{len(in), 2}), n.Outputs[0].Shape()
		switch n.Op {
		case "PadV2":
			return b.op(tflite.OpPadv2, nil, shape, x, amounts, b.value(n.Inputs[2]))
		case "MirrorPad":
			mode := map[string]tflite.MirrorPadMode{"REFLECT": tflite.MirrorPadReflect, "SYMMETRIC": tflite.MirrorPadSymmetric}[n.Str("mode")]
			return b.op(tflite.OpMirrorPad, &tflite.MirrorPadOptions{Mode: mode}, shape, x, amounts)
		}
		return b.op(tflite.OpPad, nil, shape, x, amounts)
	})
}

// lowerGather takes indices that a call gives only in a model that stands alone. LiteRT checks them
// against the table's bytes with arithmetic that can overflow, and TensorFlow checks them exactly.
func lowerGather(g *graph, n *engine.Node) emitter {
	table, indices := n.Inputs[0], n.Inputs[1]
	spec, axis := table.Spec(), 0
	var ok bool
	if n.Op == "ResourceGather" {
		spec, ok = table.Held()
		ok = ok && g.areFixed(table) && spec.Shape.Size() > 0 && spec.DType == n.Outputs[0].DType()
	} else {
		axis, ok = axisOf(n.Inputs[2], len(spec.Shape))
	}
	if !ok || n.Int("batch_dims") != 0 || indices.DType() != engine.Int32 && indices.DType() != engine.Int64 {
		return nil
	}
	known, constant := intsOf(indices)
	if !g.standalone && !constant || !all(known, func(index int) bool { return index >= 0 && index < spec.Shape[axis] }) {
		return nil
	}
	return one(func(b *builder) value {
		var from value
		if n.Op == "ResourceGather" {
			read := engine.Apply(b.scope, "ReadVariableOp", []*engine.Tensor{b.compute(table)}, engine.Attr{Name: "dtype", Value: spec.DType})
			from = b.constant(types[spec.DType], spec.Shape, b.bytesOf(read, engine.Placeholder(spec)))
		} else {
			from = b.value(table)
		}
		count := []int{indices.Shape().Size()}
		shape := slices.Concat([]int(spec.Shape[:axis]), count, []int(spec.Shape[axis+1:]))
		return b.op(tflite.OpGather, &tflite.GatherOptions{Axis: int32(axis)}, shape, from, b.value(indices).as(count))
	})
}
