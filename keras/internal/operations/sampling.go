package operations

import (
	"strings"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// This file has the classes that take each element of their result from a place that they compute.

func init() {
	perspective := imageOp("interpolation=bilinear fill_value=0", func(a *arguments, x *tensor) *tensor {
		return project(a, x, homography(a.as("end_points", tf.Float32), a.as("start_points", tf.Float32)), "constant")
	})
	perspective.operands = "images start_points end_points"
	affine := imageOp("interpolation=bilinear fill_mode=constant fill_value=0", func(a *arguments, x *tensor) *tensor {
		return project(a, x, a.as("transform", tf.Float32), setting(a, "fill_mode", ""))
	})
	affine.operands = "images transform"
	define("image", map[string]definition{
		"AffineTransform": affine, "PerspectiveTransform": perspective,
		"MapCoordinates": {operands: "inputs coordinates", settings: "order fill_mode=constant fill_value=0", run: mapCoordinates},
	})
}

// project warps images by transforms of eight numbers each.
func project(a *arguments, x, transforms *tensor, fillMode string) *tensor {
	return op.ImageProjectiveTransformV3(x, transforms.Reshape(-1, 8), tf.ShapeOf(x.DynamicDim(1), x.DynamicDim(2)), a.as("fill_value", tf.Float32),
		strings.ToUpper(setting(a, "interpolation", "")), op.ImageProjectiveTransformV3FillMode(strings.ToUpper(fillMode))).EnsureShape(x.Shape())
}

// homography returns the transforms that take four points to four others.
func homography(from, to *tensor) *tensor {
	from, to = from.Reshape(-1, 4, 2), to.Reshape(-1, 4, 2)
	point := tf.Concat(2, from, between(from, 2, nil, 1).OnesLike())
	zeros := point.ZerosLike()
	above := tf.Stack(2, tf.Concat(2, point, zeros), tf.Concat(2, zeros, point))
	below := to.ExpandDims(3).Mul(from.ExpandDims(2)).Neg()
	return tf.Concat(3, above, below).Reshape(-1, 8, 8).Solve(to.Reshape(-1, 8, 1))
}

// bounced reflects places at 0 and at last, which are not repeated.
func bounced(places, last *tensor) *tensor {
	return places.Add(last).Mod(last.Mul(2).Maximum(1)).Sub(last).Abs()
}

// fillModes move places that lie outside an axis of some size into it.
var fillModes = map[string]func(places, size *tensor) *tensor{
	"constant": clamped, "nearest": clamped,
	"wrap":    func(places, size *tensor) *tensor { return places.Mod(size.Maximum(1)) },
	"mirror":  func(places, size *tensor) *tensor { return bounced(places, size.Sub(1)) },
	"reflect": func(places, size *tensor) *tensor { return bounced(places.Mul(2).Add(1), size.Mul(2)).FloorDiv(2) },
}

func clamped(places, size *tensor) *tensor { return places.Minimum(size.Sub(1)).Maximum(0) }

// maxSampledRank bounds the corners of a cell, which double with each axis.
const maxSampledRank = 6

func mapCoordinates(a *arguments) *tensor {
	x, coordinates, order := a.tensor("inputs"), floating(a.tensor("coordinates")), setting(a, "order", 0)
	inside := choice(a, "fill_mode", fillModes)
	if inside == nil || order < 0 || order > 1 || x.Rank() < 1 || x.Rank() > maxSampledRank || coordinates.Shape().Dim(0) != x.Rank() {
		return a.fail("want the order 0 or 1, and coordinates for each of at most %d axes, got the shapes %v and %v", maxSampledRank, x.Shape(), coordinates.Shape())
	}
	dtype, axes := coordinates.DType(), coordinates.Unstack(0)
	sum := tf.Zeros(dtype)
	for corner := range 1 << (order * len(axes)) {
		var places []*tensor
		weight, valid := tf.Ones(dtype), tf.Scalar(true)
		for axis, exact := range axes {
			place := exact.Round()
			if order == 1 {
				place, weight = exact.Floor(), weight.Mul(exact.Sub(exact.Floor()).Mul(2*(corner>>axis&1)-1).Add(1-corner>>axis&1))
			}
			wanted := place.Cast(tf.Int32).Add(corner >> axis & 1)
			places = append(places, inside(wanted, x.DynamicDim(axis)))
			valid = valid.And(places[axis].Equal(wanted))
		}
		values := x.GatherND(tf.Stack(-1, places...)).Cast(dtype)
		if a.values["fill_mode"] == "constant" {
			values = tf.Where(valid, values, a.as("fill_value", x.DType()).Cast(dtype))
		}
		sum = sum.Add(values.Mul(weight))
	}
	if x.DType().IsInteger() {
		sum = sum.Round()
	}
	return sum.Cast(x.DType())
}
