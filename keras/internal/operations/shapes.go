package operations

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

func shaped(settings string, run func(a *arguments) *tensor) definition {
	return definition{operands: "x", settings: settings, run: run}
}

func init() {
	define("numpy", map[string]definition{
		"GetItem":     {operands: "x key", run: getItem},
		"Reshape":     shaped("newshape", func(a *arguments) *tensor { return a.x().ReshapeTo(a.integers("newshape")) }),
		"BroadcastTo": shaped("shape", broadcastTo),
		"Ravel":       unary(func(x *tensor) *tensor { return x.Reshape(-1) }),
		"ExpandDims":  shaped("axis", expandDims),
		"Squeeze":     shaped("axis=None", squeeze),
		"Transpose":   shaped("axes=None", func(a *arguments) *tensor { return a.x().Transpose(setting[[]int](a, "axes", nil)...) }),
		"Swapaxes":    shaped("axis1 axis2", func(a *arguments) *tensor { return a.x().SwapAxes(setting(a, "axis1", 0), setting(a, "axis2", 0)) }),
		"Moveaxis": shaped("source destination", func(a *arguments) *tensor {
			return a.x().MoveAxis(setting(a, "source", 0), setting(a, "destination", 0))
		}),
		"Flip": shaped("axis=None", func(a *arguments) *tensor {
			return a.x().Reverse(setting(a, "axis", xslices.Range(0, a.x().Rank()))...)
		}),
		"Tile":   shaped("repeats", tile),
		"Repeat": shaped("repeats axis=None", repeat),
		"Roll":   shaped("shift axis=None", roll),
		"Sort":   shaped("axis=-1", func(a *arguments) *tensor { return (*tensor).Sort(a.along()) }),
		"Argsort": shaped("axis=-1", func(a *arguments) *tensor {
			return (*tensor).ArgSort(a.along()).Cast(tf.Int32)
		}),
		"Tril":      triangle((*tensor).LessEqual),
		"Triu":      triangle((*tensor).GreaterEqual),
		"ZerosLike": shaped("dtype=None", func(a *arguments) *tensor { return a.cast(a.x().ZerosLike()) }),
		"OnesLike":  shaped("dtype=None", func(a *arguments) *tensor { return a.cast(a.x().OnesLike()) }),
		"FullLike": {operands: "x fill_value", settings: "dtype=None", run: func(a *arguments) *tensor {
			zeros := a.cast(a.x().ZerosLike())
			return zeros.Add(a.tensor("fill_value").Cast(zeros.DType()))
		}},
		"Array":       shaped("dtype=None", func(a *arguments) *tensor { return a.cast(a.x()) }),
		"Diff":        {operands: "a", settings: "n=1 axis=-1", run: diff},
		"Pad":         {operands: "x constant_values=None", settings: "pad_width mode=constant", signature: "x pad_width mode=constant constant_values=None", run: pad},
		"Concatenate": {operands: "xs", settings: "axis=0", run: func(a *arguments) *tensor { return tf.Concat(setting(a, "axis", 0), a.list("xs")...) }},
		"Stack":       shaped("axis=0", func(a *arguments) *tensor { return tf.Stack(setting(a, "axis", 0), a.list("x")...) }),
		"Hstack":      joined(1, same),
		"Split":       {operands: "x", settings: "indices_or_sections axis=0", runMany: split},
		"Take": {operands: "x indices", settings: "axis=None", run: func(a *arguments) *tensor {
			x, axis := a.along()
			return x.Gather(wrapped(a.tensor("indices"), x, axis), axis)
		}},
		"TakeAlongAxis": {operands: "x indices", settings: "axis=None", run: func(a *arguments) *tensor {
			x, axis := a.along()
			return x.TakeAlongAxis(wrapped(a.tensor("indices"), x, axis), axis)
		}},
	})
	declare("keras.ops", map[string]row{"hstack": adjusted("Concatenate", "xs", func(a *arguments) { // Keras's class takes no vectors
		a.values["axis"] = min(a.list("xs")[0].Rank()-1, 1)
	})})
	define("core", map[string]definition{
		"Cast": shaped("dtype", func(a *arguments) *tensor { return a.cast(a.x()) }),
		"ConvertToTensor": shaped("dtype=None sparse=None ragged=None", func(a *arguments) *tensor {
			only(a, "sparse", false)
			only(a, "ragged", false)
			return a.cast(a.x())
		}),
		"StopGradient": {operands: "variable", run: func(a *arguments) *tensor { return a.tensor("variable").StopGradient() }},
		"Unstack":      {operands: "x", settings: "num=None axis=0", runMany: func(a *arguments) []*tensor { return a.x().Unstack(setting(a, "axis", 0)) }},
	})
}

// wrapped makes negative indices count from the end of an axis.
func wrapped(indices, x *tensor, axis int) *tensor {
	indices = indices.Cast(tf.Int32)
	return tf.Where(indices.Less(0), indices.Add(x.DynamicDim(axis)), indices)
}

func getItem(a *arguments) *tensor {
	if mask, ok := a.values["key"].(*tensor); ok && mask.DType() == tf.Bool {
		return a.x().BooleanMask(mask)
	}
	keys, several := a.values["key"].([]any)
	if !several {
		keys = []any{a.values["key"]}
	}
	indices := make([]tf.Index, len(keys))
	for i, key := range keys {
		switch object, _ := key.(config.Dict); {
		case key == nil:
			indices[i] = tf.NewAxis
		case object["class_name"] == "__ellipsis__":
			indices[i] = tf.Ellipsis
		case object["class_name"] == "__slice__":
			span := config.Object(object, "config")
			indices[i] = tf.Span(a.position(span["start"]), a.position(span["stop"])).Step(a.position(span["step"]))
		default:
			indices[i] = tf.At(a.position(key))
		}
	}
	return a.x().Slice(indices...)
}

// broadcastTo keeps the sizes that the shape leaves unknown, as in the masks that Keras's merges record.
func broadcastTo(a *arguments) *tensor {
	x, shape := a.x(), a.integers("shape")
	if sizes, ok := a.values["shape"].([]any); ok && len(sizes) == x.Rank() && slices.Contains(sizes, nil) {
		shape = tf.Where(shape.Less(0), x.DynamicShape(), shape)
	}
	return x.BroadcastTo(shape)
}

// squeeze keeps an axis whose size is not known yet, or the rank would not be known either.
func squeeze(a *arguments) *tensor {
	x, axes := a.x(), a.axes()
	if axes == nil && x.Rank() > 0 {
		if axes = slices.DeleteFunc(xslices.Range(0, x.Rank()), func(axis int) bool { return x.Shape()[axis] != 1 }); len(axes) == 0 {
			return x
		}
	}
	return x.Squeeze(axes...)
}

func expandDims(a *arguments) *tensor {
	x, axes := a.x(), a.axes()
	for i, axis := range axes {
		if axis < 0 {
			axes[i] += x.Rank() + len(axes)
		}
	}
	slices.Sort(axes)
	for _, axis := range axes {
		x = x.ExpandDims(axis)
	}
	return x
}

func tile(a *arguments) *tensor {
	x, repeats := a.x(), a.integers("repeats")
	given := repeats.Shape().Dim(0)
	for range min(given, maxSizes) - x.Rank() {
		x = x.ExpandDims(0)
	}
	if given >= 0 && given < x.Rank() {
		repeats = tf.Concat(0, tf.Ones(tf.Int32, x.Rank()-given), repeats)
	}
	return op.Tile(x, repeats)
}

func repeat(a *arguments) *tensor {
	x, axis := a.along()
	counts := setting(a, "repeats", []int{1})
	if len(counts) == 1 {
		return x.Repeat(counts[0], axis)
	}
	// Each place of the result takes the first element whose run has not ended by then.
	ends, total := tf.Constant(counts, tf.Int32).CumSum(0), tf.Constant(counts, tf.Int32).Sum()
	places := tf.Range(a.in(tf.Scalar[int32](0)), total, 1)
	return x.Gather(places.ExpandDims(1).GreaterEqual(ends).Cast(tf.Int32).Sum(1), axis)
}

// triangle keeps the elements of matrices whose distance from the diagonal compares so with k.
func triangle(keeps func(*tensor, tf.Operand) *tensor) definition {
	return shaped("k=0", func(a *arguments) *tensor {
		x := a.x()
		a.values["N"], a.values["M"] = x.DynamicDim(-2), x.DynamicDim(-1)
		return tf.Where(keeps(offsets(a), setting(a, "k", 0)), x, x.ZerosLike())
	})
}

func roll(a *arguments) *tensor {
	x, shifts, axes := a.x(), setting(a, "shift", []int{0}), a.axes()
	if axes == nil && len(shifts) == 1 {
		return x.Reshape(-1).Roll(shifts[0], 0).ReshapeTo(x.DynamicShape())
	}
	if len(shifts) != len(axes) {
		return a.fail("want a shift for each of the axes %v, got %v", axes, shifts)
	}
	for i, axis := range axes {
		x = x.Roll(shifts[i], axis)
	}
	return x
}

// between returns a span of one axis.
func between(x *tensor, axis int, start, stop tf.Operand) *tensor {
	if axis < -x.Rank() || axis >= x.Rank() {
		return tf.Failed(tf.Errorf(tf.InvalidArgument, "shape %v has no axis %d", x.Shape(), axis))
	}
	return x.Slice(append(make([]tf.Index, (axis+x.Rank())%x.Rank()), tf.Span(start, stop))...)
}

func diff(a *arguments) *tensor {
	x, axis, n := a.tensor("a"), setting(a, "axis", -1), setting(a, "n", 1)
	if n > maxSizes {
		return a.fail("setting \"n\": it is implemented up to %d, got %d", maxSizes, n)
	}
	for range n {
		x = between(x, axis, 1, nil).Sub(between(x, axis, nil, -1))
	}
	return x
}

func split(a *arguments) (parts []*tensor) {
	x, axis := a.x(), setting(a, "axis", 0)
	if _, listed := config.Unwrap(a.plain(a.values["indices_or_sections"])).([]any); !listed {
		return x.Split(setting(a, "indices_or_sections", 0), axis)
	}
	start := 0
	for _, stop := range setting[[]int](a, "indices_or_sections", nil) {
		parts, start = append(parts, between(x, axis, start, stop)), stop
	}
	return append(parts, between(x, axis, start, nil))
}

var padModes = map[string]tf.PadMode{"constant": tf.PadConstant, "reflect": tf.PadReflect, "symmetric": tf.PadSymmetric}

func pad(a *arguments) *tensor {
	if pair := asList(a.values["pad_width"]); len(pair) == 2 && asList(pair[0]) == nil { // one for all axes
		a.values["pad_width"] = []any{pair}
	}
	x, widths := a.x(), setting[[][2]int](a, "pad_width", nil)
	if len(widths) == 1 {
		widths = slices.Repeat(widths, max(x.Rank(), 0))
	}
	mode, ok := padModes[setting(a, "mode", "constant")]
	if !ok {
		return a.fail("setting \"mode\": want constant, reflect or symmetric, got %s", config.Show(a.values["mode"]))
	}
	options := tf.PadOptions{Mode: mode}
	if mode == tf.PadConstant && a.has("constant_values") {
		options.Value = a.as("constant_values", x.DType())
	}
	return x.Pad(widths, options)
}
