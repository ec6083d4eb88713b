package operations

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

// This file has the classes that sort, count, or leave out what is not a number.

// without returns x with a value in place of each NaN.
func without(x *tensor, value float64) *tensor {
	if !x.DType().IsFloat() {
		return x
	}
	return tf.Where(x.IsNaN(), value, x)
}

func replacingNaN(value float64) func(*tensor) *tensor {
	return func(x *tensor) *tensor { return without(countable(x), value) }
}

func numbers(x *tensor, axes ...int) *tensor { return x.IsNaN().Not().Cast(x.DType()).Sum(axes...) }

func nanMean(x *tensor, axes ...int) *tensor {
	return without(x, 0).Sum(axes...).Div(numbers(x, axes...))
}

func nanVariance(x *tensor, axes ...int) *tensor {
	kept := append(slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return axis == tf.KeepDims }), tf.KeepDims)
	return tf.Where(x.IsNaN(), 0, x.Sub(nanMean(x, kept...))).Square().Sum(axes...).Div(numbers(x, axes...))
}

func nanExtreme(f func(*tensor, ...int) *tensor, worst float64) definition {
	return reduction(same, func(x *tensor, axes ...int) *tensor {
		if !x.DType().IsFloat() {
			return f(x, axes...)
		}
		return tf.Where(x.IsNaN().All(axes...), math.NaN(), f(without(x, worst), axes...))
	})
}

func nanPosition(f func(*tensor, int) *tensor, worst float64) definition {
	return position(func(x *tensor, axis int) *tensor {
		return tf.Where(floating(x).IsNaN().All(axis), -1, f(without(x, worst), axis))
	})
}

func quantiles(method string, scale float64, skipsNaN bool) definition {
	return definition{operands: "x q", settings: "axis=None " + method + " keepdims=False", run: func(a *arguments) *tensor {
		a.values["method"] = setting(a, "method", "linear")
		return quantile(a, floating(a.tensor("q")).Div(scale), skipsNaN)
	}}
}

func median(skipsNaN bool) definition {
	return shaped("axis=None keepdims=False", func(a *arguments) *tensor {
		a.values["method"] = "midpoint"
		return quantile(a, tf.Scalar[float32](0.5), skipsNaN)
	})
}

func segments(f func(x *tensor, ids, n tf.Operand) *tensor) definition {
	return definition{operands: "data segment_ids", settings: "num_segments=None sorted=False", run: func(a *arguments) *tensor {
		ids := a.tensor("segment_ids")
		if !a.has("num_segments") {
			return f(a.tensor("data"), ids, ids.Max().Add(1))
		}
		return f(a.tensor("data"), ids, setting(a, "num_segments", 0))
	}}
}

func init() {
	define("numpy", map[string]definition{
		"Nansum": reduction(replacingNaN(0), (*tensor).Sum), "Nanprod": reduction(replacingNaN(1), (*tensor).Prod),
		"Nanmean": reduction(floating, nanMean), "Nanvar": reduction(floating, nanVariance),
		"Nanstd": reduction(floating, func(x *tensor, axes ...int) *tensor { return nanVariance(x, axes...).Sqrt() }),
		"Nanmax": nanExtreme((*tensor).Max, math.Inf(-1)), "Nanmin": nanExtreme((*tensor).Min, math.Inf(1)),
		"Nanargmax": nanPosition((*tensor).ArgMax, math.Inf(-1)), "Nanargmin": nanPosition((*tensor).ArgMin, math.Inf(1)),
		"Nancumsum":  cumulative(func(x *tensor, axis int) *tensor { return without(x, 0).CumSum(axis) }),
		"Nancumprod": cumulative(func(x *tensor, axis int) *tensor { return without(x, 1).CumProd(axis) }),

		"Ptp":    reduction(same, func(x *tensor, axes ...int) *tensor { return x.Max(axes...).Sub(x.Min(axes...)) }),
		"Median": median(false), "Percentile": quantiles("method=linear", 100, false),
		"Quantile":  quantiles("method==linear", 1, false), // Keras's class ignores the method that its function follows
		"Nanmedian": median(true), "Nanquantile": quantiles("method=linear", 1, true), "Nanpercentile": quantiles("method=linear", 100, true),
		"Cov": onFloats(covariance),
		"Corrcoef": onFloats(func(x *tensor) *tensor {
			if x.Rank() == 1 {
				return covariance(x).Div(covariance(x))
			}
			spread := covariance(x).DiagPart().Sqrt()
			return covariance(x).Div(spread.ExpandDims(-1).Mul(spread)).Clip(-1, 1)
		}),
		"Trapezoid": {operands: "y", settings: "x=None dx=1.0 axis=-1", run: func(a *arguments) *tensor {
			axis := setting(a, "axis", -1)
			y := floating(a.tensor("y")).MoveAxis(axis, -1)
			widths := a.as("dx", y.DType())
			if a.has("x") {
				x := a.as("x", y.DType())
				if x.Rank() > 1 {
					x = x.MoveAxis(axis, -1)
				}
				widths = between(x, -1, 1, nil).Sub(between(x, -1, nil, -1))
			}
			return between(y, -1, 1, nil).Add(between(y, -1, nil, -1)).Mul(widths).Sum(-1).Div(2)
		}},

		"Digitize": {operands: "x bins", run: func(a *arguments) *tensor { return op.Bucketize(floating(a.x()), setting[[]float32](a, "bins", nil)) }},
		"SearchSorted": {operands: "sorted_sequence values", settings: "side=left", run: func(a *arguments) *tensor {
			pair := a.promoted("sorted_sequence", "values")
			precedes := choice(a, "side", map[string]func(*tensor, tf.Operand) *tensor{"left": (*tensor).Greater, "right": (*tensor).GreaterEqual})
			if precedes == nil {
				return tf.Failed(a.err)
			}
			return precedes(pair[1].ExpandDims(-1), pair[0]).Cast(tf.Int32).Sum(-1)
		}},
		"Bincount": shaped("weights=None minlength=0 sparse==False", func(a *arguments) *tensor {
			x, weights := a.x().Cast(tf.Int32), tf.Zeros(tf.Int32, 0)
			if a.has("weights") {
				weights = a.tensor("weights")
			}
			return op.DenseBincount(x, x.Max().Add(1).Maximum(setting(a, "minlength", 0)), weights)
		}),
		"Histogram": {operands: "x", settings: "bins=10 range==None", runMany: histogram},
		"Unique": {
			operands: "x", runMany: unique,
			settings: "sorted=True return_index=False return_inverse=False return_counts=False axis==None size==None fill_value=None",
		},
		"Nonzero": {operands: "x", runMany: func(a *arguments) []*tensor { return truth(a.x()).ArgWhere().Cast(tf.Int32).Unstack(1) }},
	})
	define("math", map[string]definition{
		"SegmentSum": segments((*tensor).SegmentSum), "SegmentProd": segments((*tensor).SegmentProd),
		"SegmentMax": segments((*tensor).SegmentMax), "SegmentMin": segments((*tensor).SegmentMin),
		"InTopK": {operands: "targets predictions", settings: "k", run: func(a *arguments) *tensor {
			targets, scores := a.tensor("targets").Cast(tf.Int32), a.tensor("predictions")
			rows := scores.ReshapeTo(tf.ShapeOf(-1, scores.DynamicDim(-1)))
			return nn.InTopK(targets.Reshape(-1), rows, setting(a, "k", 1)).ReshapeTo(targets.DynamicShape())
		}},
	})
}

// histogram gives the counts, and the edges of the bins. The last bin includes its upper edge.
func histogram(a *arguments) []*tensor {
	x, bins := floating(a.x()).Reshape(-1), a.count("bins")
	low, high := x.Min(), x.Max()
	widening := low.Equal(high).Cast(x.DType()).Div(2)
	edges := tf.Linspace(low.Sub(widening), high.Add(widening), bins+1)
	ids := x.ExpandDims(1).GreaterEqual(between(edges, 0, nil, -1)).Cast(tf.Int32).Sum(1).Sub(1)
	return []*tensor{x.OnesLike().SegmentSum(ids, bins), edges}
}

func unique(a *arguments) []*tensor {
	x := a.x().Reshape(-1)
	values, ids := x.Unique()
	if setting(a, "sorted", true) {
		order := values.ArgSort(0)
		values, ids = values.Gather(order, 0), op.InvertPermutation(order).Gather(ids, 0)
	}
	ids = ids.Cast(tf.Int32)
	outputs, n := []*tensor{values}, values.DynamicDim(0)
	if setting(a, "return_index", false) {
		outputs = append(outputs, tf.Range(0, x.DynamicDim(0), 1).SegmentMin(ids, n))
	}
	if setting(a, "return_inverse", false) {
		outputs = append(outputs, ids.ReshapeTo(a.x().DynamicShape()))
	}
	if setting(a, "return_counts", false) {
		outputs = append(outputs, ids.Bincount(n))
	}
	return outputs
}

// covariance has a variable in each row.
func covariance(x *tensor) *tensor {
	centered := x.Sub(x.Mean(-1, tf.KeepDims))
	count := x.DynamicDim(-1).Sub(1).Cast(x.DType())
	if x.Rank() == 1 {
		return centered.Square().Sum().Div(count)
	}
	return centered.MatMul(centered.SwapAxes(-1, -2)).Div(count)
}

// quantile gives the axis of q first, as NumPy does.
func quantile(a *arguments, q *tensor, skipsNaN bool) *tensor {
	x := floating(a.x())
	axes := setting(a, "axis", xslices.Range(0, x.Rank()))
	var kept []int
	for i, axis := range axes {
		if axes[i] = (axis + x.Rank()) % max(x.Rank(), 1); axis < -x.Rank() || axis >= x.Rank() {
			return a.fail("shape %v has no axis %d", x.Shape(), axis)
		}
	}
	var sizes []tf.Operand
	for axis := range x.Rank() {
		if !slices.Contains(axes, axis) {
			kept, sizes = append(kept, axis), append(sizes, x.DynamicDim(axis))
		}
	}
	rows := x.Transpose(slices.Concat(kept, axes)...).ReshapeTo(tf.ShapeOf(append(sizes, -1)...))
	sorted, count := without(rows, math.Inf(1)).Sort(-1), numbers(rows, -1, tf.KeepDims)
	place := count.Sub(1).Maximum(0).Mul(q.Cast(x.DType()).Reshape(-1))
	at := func(place *tensor) *tensor { return sorted.TakeAlongAxis(place.Cast(tf.Int32), -1) }
	low, high := at(place.Floor()), at(place.Ceil())
	y := choice(a, "method", map[string]*tensor{
		"lower": low, "higher": high, "nearest": at(place.Round()), "midpoint": low.Add(high).Div(2),
		"linear": tf.Where(low.Equal(high), low, low.Add(high.Sub(low).Mul(place.Sub(place.Floor())))),
	})
	if y == nil {
		return tf.Failed(a.err)
	}
	undefined := rows.IsNaN().Any(-1, tf.KeepDims)
	if skipsNaN {
		undefined = count.Equal(0)
	}
	y = tf.Where(undefined, math.NaN(), y).MoveAxis(-1, 0)
	for _, axis := range slices.Sorted(slices.Values(axes)) {
		if setting(a, "keepdims", false) {
			y = y.ExpandDims(axis + 1)
		}
	}
	if q.Rank() == 0 {
		return y.Squeeze(0)
	}
	return y
}
