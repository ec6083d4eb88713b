package operations

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
	"github.com/tfgopher/tfgopher/tf/op"
)

// This file has the rarer classes that make, join, split and rearrange tensors.

// joined concatenates along an axis, once raise has given each part enough of them.
func joined(axis int, raise func(*tensor) *tensor) definition {
	return definition{operands: "xs", run: func(a *arguments) *tensor { return tf.Concat(axis, xslices.Map(a.list("xs"), raise)...) }}
}

func atLeastMatrix(x *tensor) *tensor {
	for range 2 - x.Rank() {
		x = x.ExpandDims(0)
	}
	return x
}

func splitAlong(axis int) definition {
	return definition{operands: "x", settings: "indices_or_sections", runMany: func(a *arguments) []*tensor {
		a.values["axis"] = axis
		if axis == 1 && a.x().Rank() == 1 {
			a.values["axis"] = 0
		}
		return split(a)
	}}
}

// spaced is for numbers at equal distances, in the scale that to and from convert to and from.
func spaced(settings string, to, from func(a *arguments, x *tensor) *tensor) definition {
	return definition{operands: "start stop", settings: settings, run: func(a *arguments) *tensor {
		ends, n := a.promoted("start", "stop"), a.count("num")
		start, stop := to(a, floating(ends[0])).ExpandDims(-1), to(a, floating(ends[1])).ExpandDims(-1)
		steps := n
		if setting(a, "endpoint", true) {
			steps = max(n-1, 1)
		}
		share := tf.Range(0, n, 1).Cast(start.DType()).Div(steps)
		return a.cast(from(a, start.Add(stop.Sub(start).Mul(share))).MoveAxis(-1, setting(a, "axis", 0)))
	}}
}

func linear(_ *arguments, x *tensor) *tensor { return x }

func init() {
	define("numpy", map[string]definition{
		"Linspace": spaced("num=50 endpoint=True retstep==False dtype=None axis=0", linear, linear),
		"Logspace": spaced("num=50 endpoint=True base=10 dtype=None axis=0", linear, func(a *arguments, x *tensor) *tensor { return a.as("base", x.DType()).Pow(x) }),
		"Geomspace": spaced("num=50 endpoint=True dtype=None axis=0", func(_ *arguments, x *tensor) *tensor { return x.Abs().Log() },
			func(a *arguments, x *tensor) *tensor {
				return x.Exp().Mul(a.as("start", x.DType()).Sign().ExpandDims(-1))
			}),
		"Full": {operands: "fill_value", settings: "shape dtype=None", signature: "shape fill_value dtype=None", run: func(a *arguments) *tensor {
			return a.as("fill_value", setting(a, "dtype", tf.Float32)).BroadcastTo(a.integers("shape"))
		}},
		"EmptyLike": shaped("dtype=None", func(a *arguments) *tensor { return a.cast(a.x().ZerosLike()) }),
		"Meshgrid":  {operands: "*x", settings: "indexing=xy", runMany: meshgrid},
		"Vander": shaped("N=None increasing=False", func(a *arguments) *tensor {
			x := a.x()
			powers := tf.Range(a.in(tf.Scalar[int32](0)), x.DynamicDim(0), 1)
			if a.has("N") {
				powers = tf.Range(0, a.count("N"), 1)
			}
			if !setting(a, "increasing", false) {
				powers = powers.Reverse(0)
			}
			return x.ExpandDims(-1).Pow(powers.Cast(x.DType()))
		}),

		"Append": {operands: "x1 x2", settings: "axis=None", run: func(a *arguments) *tensor {
			pair := a.promoted("x1", "x2")
			if !a.has("axis") {
				return tf.Concat(0, pair[0].Reshape(-1), pair[1].Reshape(-1))
			}
			return tf.Concat(setting(a, "axis", 0), pair...)
		}},
		"Vstack":      joined(0, same),
		"Dstack":      joined(2, func(x *tensor) *tensor { return withRank(atLeastMatrix(x), 3) }),
		"ColumnStack": joined(1, func(x *tensor) *tensor { return withRank(x, 2) }),
		"Vsplit":      splitAlong(0), "Hsplit": splitAlong(1), "Dsplit": splitAlong(2),
		"ArraySplit": {operands: "x", settings: "indices_or_sections axis=0", runMany: func(a *arguments) []*tensor {
			n, size := a.count("indices_or_sections"), a.x().Shape().Dim(setting(a, "axis", 0))
			if n == 0 || size == tf.Unknown {
				return []*tensor{a.fail("cannot split shape %v into %d parts", a.x().Shape(), n)}
			}
			return a.x().SplitSizes(xslices.Map(xslices.Range(0, n), func(i int) int { return (size + n - 1 - i) / n }), setting(a, "axis", 0))
		}},

		"Fliplr": unary(func(x *tensor) *tensor { return x.Reverse(1) }),
		"Flipud": unary(func(x *tensor) *tensor { return x.Reverse(0) }),
		"Rot90": {operands: "array", settings: "k=1 axes=0,1", run: func(a *arguments) *tensor {
			x, axes := a.tensor("array"), setting(a, "axes", [2]int{})
			for range setting(a, "k", 1) & 3 {
				x = x.Reverse(axes[1]).SwapAxes(axes[0], axes[1])
			}
			return x
		}},
		"Diagonal": shaped("offset=0 axis1=0 axis2=1", diagonal),
		"Trace":    shaped("offset=0 axis1=0 axis2=1", func(a *arguments) *tensor { return countable(diagonal(a)).Sum(-1) }),
		"Diagflat": shaped("k=0", func(a *arguments) *tensor { return onDiagonal(a, a.x().Reshape(-1)) }),
		"Diag": shaped("k=0", func(a *arguments) *tensor {
			if a.values["offset"] = a.values["k"]; a.x().Rank() == 1 {
				return onDiagonal(a, a.x())
			}
			return diagonal(a)
		}),
		"UnravelIndex": {operands: "indices", settings: "shape", runMany: func(a *arguments) (places []*tensor) {
			rest := a.tensor("indices")
			for _, size := range slices.Backward(setting[[]int](a, "shape", nil)) {
				places, rest = append(places, rest.Mod(max(size, 1))), rest.FloorDiv(max(size, 1))
			}
			slices.Reverse(places)
			return places
		}},
		"View": shaped("dtype=None", func(a *arguments) *tensor {
			if dtype := setting(a, "dtype", a.x().DType()); dtype.Size() == a.x().DType().Size() {
				return a.x().Bitcast(dtype)
			}
			return a.fail("it is implemented for dtypes of the same size alone")
		}),
	})
	define("core", map[string]definition{
		"SaturateCast": shaped("dtype", func(a *arguments) *tensor { return image.SaturateCast(a.x(), setting(a, "dtype", tf.Float32)) }),
		"Slice": {operands: "inputs start_indices", settings: "shape", run: func(a *arguments) *tensor {
			return op.Slice(a.tensor("inputs"), a.integers("start_indices"), a.integers("shape"))
		}},
		"SliceUpdate": {operands: "inputs start_indices updates", run: func(a *arguments) *tensor {
			pair, start := a.promoted("inputs", "updates"), a.integers("start_indices")
			margins := tf.Stack(1, start, pair[0].DynamicShape().Sub(start).Sub(pair[1].DynamicShape()))
			inside := truth(op.Pad(pair[1].OnesLike(), margins))
			return tf.Where(inside, op.Pad(pair[1], margins), pair[0]).EnsureShape(pair[0].Shape())
		}},
		"Scatter": {operands: "indices values", settings: "shape", run: func(a *arguments) *tensor {
			return tf.ScatterND(a.tensor("indices").Cast(tf.Int32), a.tensor("values"), a.integers("shape"))
		}},
		"ScatterUpdate": {operands: "inputs indices updates", settings: "reduction=None", run: func(a *arguments) *tensor {
			pair, indices := a.promoted("inputs", "updates"), a.tensor("indices")
			switch a.values["reduction"] {
			case "add":
				return pair[0].ScatterNDAdd(indices, pair[1])
			case "max":
				return op.TensorScatterMax(pair[0], indices, pair[1])
			case "min":
				return op.TensorScatterMin(pair[0], indices, pair[1])
			}
			only(a, "reduction", "")
			return pair[0].ScatterNDUpdate(indices, pair[1])
		}},
	})
	define("einops", map[string]definition{"Rearrange": {operands: "tensor pattern **axes_lengths", run: rearrange}})

	// Only a Lambda can call these: Keras has no class for them, or one that cannot stand between layers.
	declare("keras.ops", map[string]row{
		"shape":       plainValue("x", shapeAsList),
		"ndim":        plainValue("x", rankOf),
		"dtype":       plainValue("x", func(a *arguments) any { return a.x().DType().String() }),
		"arange":      own("start stop=None step=None dtype=None", arange),
		"size":        ofOne((*tensor).DynamicSize),
		"zeros empty": filled("shape dtype=None", 0), "ones": filled("shape dtype=None", 1),
		"eye": own("N M=None k=0 dtype=None", eye), "identity": own("n>N dtype=None", eye),
		"tri": own("N M=None k=0 dtype=None", func(a *arguments) *tensor {
			return offsets(a).LessEqual(setting(a, "k", 0)).Cast(setting(a, "dtype", tf.Float32))
		}),
		"hanning": cosineWindow(0.5, 0.5, 0), "hamming": cosineWindow(0.54, 0.46, 0), "blackman": cosineWindow(0.42, 0.5, 0.08),
	})
}

func cosineWindow(constant, first, second float64) row {
	return own("x", func(a *arguments) *tensor {
		if a.count("x") == 1 {
			return tf.Ones(tf.Float32, 1)
		}
		angles := tf.Linspace(0, 2*math.Pi, a.count("x"))
		return angles.Mul(2).Cos().Mul(second).Sub(angles.Cos().Mul(first)).Add(constant)
	})
}

func meshgrid(a *arguments) []*tensor {
	vectors := xslices.Map(a.list("*x"), func(x *tensor) *tensor { return x.Reshape(-1) })
	places := xslices.Range(0, len(vectors))
	if len(vectors) > 1 && choice(a, "indexing", map[string]bool{"xy": true, "ij": false}) {
		places[0], places[1] = 1, 0
	}
	shape := tf.ShapeOf(xslices.Map(places, func(i int) tf.Operand { return vectors[i].DynamicDim(0) })...)
	for i, place := range places {
		vectors[i] = withRank(vectors[i], len(vectors)-place).BroadcastTo(shape)
	}
	return vectors
}

func diagonal(a *arguments) *tensor {
	x, first, second := a.x(), setting(a, "axis1", 0), setting(a, "axis2", 1)
	if first < 0 {
		first += x.Rank()
	}
	if second < 0 {
		second += x.Rank()
	}
	others := slices.DeleteFunc(xslices.Range(0, x.Rank()), func(axis int) bool { return axis == first || axis == second })
	x, offset := x.Transpose(append(others, first, second)...), setting(a, "offset", 0)
	return between(between(x, -2, max(-offset, 0), nil), -1, max(offset, 0), nil).DiagPart()
}

func onDiagonal(a *arguments, vector *tensor) *tensor {
	above, below := max(setting(a, "k", 0), 0), max(-setting(a, "k", 0), 0)
	return vector.Diag().Pad([][2]int{{below, above}, {above, below}}, tf.PadOptions{})
}

var axisGroups = regexp.MustCompile(`\w+|\([\w ]*\)|\S`)

// rearrange reads patterns such as "b (h p) c -> b h (p c)".
func rearrange(a *arguments) *tensor {
	x, pattern := a.tensor("tensor"), setting(a, "pattern", "")
	left, right, _ := strings.Cut(pattern, "->")
	groupsOf := func(side string) [][]string {
		return xslices.Map(axisGroups.FindAllString(side, maxSizes), func(group string) []string { return strings.Fields(strings.Trim(group, "()")) })
	}
	from, to := groupsOf(left), groupsOf(right)
	names, order := slices.Concat(from...), slices.Concat(to...)
	if len(from) != x.Rank() || len(names) > maxSizes || !slices.Equal(slices.Sorted(slices.Values(names)), slices.Compact(slices.Sorted(slices.Values(order)))) {
		return a.fail("the pattern %.100q does not fit shape %v", pattern, x.Shape())
	}
	sizes := map[string]*tensor{}
	for name, length := range a.values["**axes_lengths"].(config.Dict) {
		sizes[name] = tf.Constant(a.position(length), tf.Int32).Maximum(1)
	}
	product := func(group []string) tf.Operand {
		size := tf.Scalar[int32](1)
		for _, name := range group {
			if sizes[name] != nil {
				size = size.Mul(sizes[name])
			}
		}
		return size
	}
	for axis, group := range from {
		if open := slices.DeleteFunc(slices.Clone(group), func(name string) bool { return sizes[name] != nil }); len(open) > 1 {
			return a.fail("the pattern %.100q leaves open the sizes of %q", pattern, open)
		} else if len(open) == 1 {
			sizes[open[0]] = x.DynamicDim(axis).FloorDiv(product(group))
		}
	}
	apart := x.ReshapeTo(tf.ShapeOf(xslices.Map(names, func(name string) tf.Operand { return sizes[name] })...))
	moved := apart.Transpose(xslices.Map(order, func(name string) int { return slices.Index(names, name) })...)
	return moved.ReshapeTo(tf.ShapeOf(xslices.Map(to, product)...))
}
