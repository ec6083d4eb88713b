package operations

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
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
		"Squeeze":     shaped("axis", func(a *arguments) *tensor { return a.x().Squeeze(a.axes()...) }),
		"Transpose":   shaped("axes", func(a *arguments) *tensor { return a.x().Transpose(setting[[]int](a, "axes", nil)...) }),
		"Swapaxes":    shaped("axis1 axis2", func(a *arguments) *tensor { return a.x().SwapAxes(setting(a, "axis1", 0), setting(a, "axis2", 0)) }),
		"Moveaxis": shaped("source destination", func(a *arguments) *tensor {
			return a.x().MoveAxis(setting(a, "source", 0), setting(a, "destination", 0))
		}),
		"Flip": shaped("axis", func(a *arguments) *tensor {
			return a.x().Reverse(setting(a, "axis", xslices.Range(0, a.x().Rank()))...)
		}),
		"Tile":   shaped("repeats", tile),
		"Repeat": shaped("repeats axis", func(a *arguments) *tensor { x, axis := a.along(); return x.Repeat(setting(a, "repeats", 1), axis) }),
		"Roll":   shaped("shift axis", roll),
		"Sort":   shaped("axis", func(a *arguments) *tensor { return (*tensor).Sort(a.along()) }),
		"Argsort": shaped("axis", func(a *arguments) *tensor {
			return (*tensor).ArgSort(a.along()).Cast(tf.Int32)
		}),
		"Tril":      shaped("k", func(a *arguments) *tensor { only(a, "k", 0); return a.x().BandPart(-1, 0) }),
		"Triu":      shaped("k", func(a *arguments) *tensor { only(a, "k", 0); return a.x().BandPart(0, -1) }),
		"ZerosLike": shaped("dtype", func(a *arguments) *tensor { return a.cast(a.x().ZerosLike()) }),
		"OnesLike":  shaped("dtype", func(a *arguments) *tensor { return a.cast(a.x().OnesLike()) }),
		"FullLike": {operands: "x fill_value", settings: "dtype", run: func(a *arguments) *tensor {
			zeros := a.cast(a.x().ZerosLike())
			return zeros.Add(a.tensor("fill_value").Cast(zeros.DType()))
		}},
		"Array":       shaped("dtype", func(a *arguments) *tensor { return a.cast(a.x()) }),
		"Diff":        {operands: "a", settings: "n axis", run: diff},
		"Pad":         {operands: "x constant_values", settings: "pad_width mode", run: pad},
		"Concatenate": {operands: "xs", settings: "axis", run: func(a *arguments) *tensor { return tf.Concat(setting(a, "axis", 0), a.list("xs")...) }},
		"Stack":       shaped("axis", func(a *arguments) *tensor { return tf.Stack(setting(a, "axis", 0), a.list("x")...) }),
		"Hstack": {operands: "xs", run: func(a *arguments) *tensor {
			parts := a.list("xs")
			return tf.Concat(min(parts[0].Rank()-1, 1), parts...)
		}},
		"Split": {operands: "x", settings: "indices_or_sections axis", runMany: split},
		"Take": {operands: "x indices", settings: "axis", run: func(a *arguments) *tensor {
			x, axis := a.along()
			return x.Gather(wrapped(a.tensor("indices"), x, axis), axis)
		}},
		"TakeAlongAxis": {operands: "x indices", settings: "axis", run: func(a *arguments) *tensor {
			x, axis := a.along()
			return x.TakeAlongAxis(wrapped(a.tensor("indices"), x, axis), axis)
		}},
	})
	define("core", map[string]definition{
		"Cast": shaped("dtype", func(a *arguments) *tensor { return a.cast(a.x()) }),
		"ConvertToTensor": shaped("dtype sparse ragged", func(a *arguments) *tensor {
			only(a, "sparse", false)
			only(a, "ragged", false)
			return a.cast(a.x())
		}),
		"StopGradient": {operands: "variable", run: func(a *arguments) *tensor { return a.tensor("variable").StopGradient() }},
		"Unstack":      {operands: "x", settings: "num axis", runMany: func(a *arguments) []*tensor { return a.x().Unstack(setting(a, "axis", 0)) }},
	})
	define("", map[string]definition{"Shape": shaped("dtype", func(a *arguments) *tensor { return a.cast(a.x().DynamicShape()) })})
}

// wrapped makes negative indices count from the end of an axis.
func wrapped(indices, x *tensor, axis int) *tensor {
	indices = indices.Cast(tf.Int32)
	return tf.Where(indices.Less(0), indices.Add(x.DynamicDim(axis)), indices)
}

func getItem(a *arguments) *tensor {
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
	x, repeats := a.x(), setting[[]int](a, "repeats", nil)
	for range len(repeats) - x.Rank() {
		x = x.ExpandDims(0)
	}
	return x.Tile(append(slices.Repeat([]int{1}, max(x.Rank()-len(repeats), 0)), repeats...)...)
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
	only(a, "n", 1)
	x, axis := a.tensor("a"), setting(a, "axis", -1)
	return between(x, axis, 1, nil).Sub(between(x, axis, nil, -1))
}

func split(a *arguments) (parts []*tensor) {
	x, axis := a.x(), setting(a, "axis", 0)
	if _, listed := config.Unwrap(a.values["indices_or_sections"]).([]any); !listed {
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
		options.Value = a.tensor("constant_values").Cast(x.DType())
	}
	return x.Pad(widths, options)
}
