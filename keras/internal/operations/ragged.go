package operations

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Keras 2 has layers for the methods and properties of ragged tensors. Here such a tensor, with one ragged
// axis, can pass from one operation to another: as a value it is a dict of its two parts, and in a model
// it is the first of two outputs, which has the second under this key.
type splitsNote struct{}

func newRagged(values, splits *tensor) config.Dict {
	return config.Dict{"class_name": "RaggedTensor", "flat_values": values, "row_splits": splits.Cast(tf.Int64)}
}

// IsRagged reports whether a value stands for a ragged tensor.
func IsRagged(value any) bool {
	object, _ := value.(config.Dict)
	_, hasValues := object["flat_values"].(*tensor)
	_, hasSplits := object["row_splits"].(*tensor)
	return hasValues && hasSplits
}

func splitsOf(t *tensor) *tensor {
	splits, _ := (*engine.Tensor)(t).Note(splitsNote{}).(*tensor)
	return splits
}

// withRagged puts dicts in the place of the symbolic tensors that stand for ragged ones.
func withRagged(tree any) any {
	return config.MapLeaves(tree, func(t *tensor) any {
		if splitsOf(t) == nil {
			return t
		}
		return config.Dict{"class_name": "RaggedTensor", "flat_values": t, "row_splits": splitsOf(t)}
	})
}

var errRagged = unimplemented("a ragged tensor can only be made dense, taken apart, or reduced along its rows")

// RefuseRagged returns an error if any of the symbolic tensors stands for a ragged one.
func RefuseRagged(tensors []*tf.Tensor) error {
	if slices.ContainsFunc(tensors, func(t *tensor) bool { return splitsOf(t) != nil }) {
		return errRagged
	}
	return nil
}

func readProperty(settings config.Dict, args []any, _ config.Dict) (*Function, []any, config.Dict, error) {
	return readFunctionCall(config.Dict{"function": "RaggedTensor." + config.Text(settings, "attr_name")}, args, nil)
}

func readMethod(settings config.Dict, args []any, kwargs config.Dict) (*Function, []any, config.Dict, error) {
	name := "RaggedTensor." + config.Text(settings, "attr_name")
	return readFunctionCall(config.Dict{"function": name}, append(args, config.List(kwargs, "args")...), config.Object(kwargs, "kwargs"))
}

func readClassMethod(settings config.Dict, args []any, kwargs config.Dict) (*Function, []any, config.Dict, error) {
	if len(args) == 1 {
		args = asList(args[0])
	}
	name := config.Text(settings, "cls_symbol") + "." + config.Text(settings, "method_name")
	return readFunctionCall(config.Dict{"function": name}, args, config.Object(kwargs, "kwargs"))
}

// RaggedProperties are the members of a ragged tensor that are not called.
var RaggedProperties = []string{"values", "flat_values", "row_splits"}

type ragged struct{ values, splits *tensor }

func (r ragged) starts() *tensor  { return r.splits.Slice(tf.To(-1)) }
func (r ragged) limits() *tensor  { return r.splits.Slice(tf.From(1)) }
func (r ragged) lengths() *tensor { return r.limits().Sub(r.starts()) }
func (r ragged) rows() *tensor    { return r.splits.DynamicDim(0).Sub(1).Cast(tf.Int64) }

// rowIDs gives the row of each value.
func (r ragged) rowIDs() *tensor {
	places := tf.Range(0, r.values.DynamicDim(0), 1).Cast(tf.Int64)
	return op.UpperBound(r.limits().ExpandDims(0), places.ExpandDims(0), op.UpperBoundOutType(tf.Int64)).Squeeze(0)
}

func (a *arguments) ragged(name string) ragged {
	if !IsRagged(a.values[name]) {
		failed := a.fail("want a ragged tensor: sparse ones are not implemented")
		return ragged{failed, failed}
	}
	parts := a.values[name].(config.Dict)
	return ragged{parts["flat_values"].(*tensor), parts["row_splits"].(*tensor)}
}

func member(parameters string, f func(a *arguments, r ragged) *tensor) row {
	return own("self "+parameters, func(a *arguments) *tensor { return f(a, a.ragged("self")) })
}

func part(f func(ragged) *tensor) row {
	return member("", func(_ *arguments, r ragged) *tensor { return f(r) })
}

func makingRagged(signature string, f func(a *arguments) (values, splits *tensor)) row {
	return row{signature: signature, givesRagged: true, run: func(a *arguments) any { return newRagged(f(a)) }}
}

// splitsFor returns where rows of some lengths begin, and where the last one ends.
func splitsFor(lengths *tensor) *tensor {
	return lengths.Cast(tf.Int64).CumSum(0).Pad([][2]int{{1, 0}}, tf.PadOptions{})
}

// splitsForIDs is splitsFor, from the row of each value.
func splitsForIDs(ids *tensor, rows tf.Operand) *tensor {
	return splitsFor(ids.OnesLike().SegmentSum(ids, rows))
}

func init() {
	const checks = " name>_=None validate>_=True"
	declare("tf.RaggedTensor", map[string]row{
		"from_tensor": makingRagged("tensor>x lengths=None padding=None ragged_rank==1 name>_=None row_splits_dtype==int64", fromTensor),
		"from_row_splits": makingRagged("values row_splits"+checks, func(a *arguments) (_, _ *tensor) {
			return a.tensor("values"), a.tensor("row_splits")
		}),
		"from_row_lengths": makingRagged("values row_lengths"+checks, func(a *arguments) (_, _ *tensor) {
			return a.tensor("values"), splitsFor(a.tensor("row_lengths"))
		}),
		"from_value_rowids": makingRagged("values value_rowids nrows=None"+checks, func(a *arguments) (_, _ *tensor) {
			ids := a.as("value_rowids", tf.Int64)
			if !a.has("nrows") {
				a.values["nrows"] = ids.Max().Add(1).Maximum(0)
			}
			return a.tensor("values"), splitsForIDs(ids, a.as("nrows", tf.Int64))
		}),
		"with_values with_flat_values": makingRagged("self new_values", func(a *arguments) (_, _ *tensor) {
			return a.tensor("new_values"), a.ragged("self").splits
		}),

		"values flat_values": part(func(r ragged) *tensor { return r.values }),
		"row_splits":         part(func(r ragged) *tensor { return r.splits }),
		"row_starts":         part(ragged.starts), "row_limits": part(ragged.limits), "value_rowids": part(ragged.rowIDs),
		"nrows":       member("out_type==None", func(_ *arguments, r ragged) *tensor { return r.rows() }),
		"row_lengths": member("axis==1", func(_ *arguments, r ragged) *tensor { return r.lengths() }),
		"to_tensor":   member("default_value=None name>_=None shape=None", toTensor),
	})
	declare("tf.strings", map[string]row{"split": makingRagged("input>x sep=None maxsplit=-1", func(a *arguments) (_, _ *tensor) {
		x := a.x().EnsureShape(tf.Shape{tf.Unknown})
		places, words, _ := op.StringSplitV2(x, tf.Scalar(setting(a, "sep", "")), op.StringSplitV2Maxsplit(setting(a, "maxsplit", -1)))
		return words, splitsForIDs(places.Slice(tf.All, tf.At(0)), x.DynamicDim(0))
	})})
}

func fromTensor(a *arguments) (values, splits *tensor) {
	x := a.x()
	places := tf.Range(a.in(tf.Scalar[int32](0)), x.DynamicDim(1), 1)
	lengths := x.DynamicDim(1).BroadcastTo(tf.ShapeOf(x.DynamicDim(0)))
	if a.has("lengths") {
		lengths = a.as("lengths", tf.Int32).Clip(0, x.DynamicDim(1))
	} else if a.has("padding") { // a row ends after its last item that is not padding
		filled := x.NotEqual(a.promoted("x", "padding")[1])
		for range x.Rank() - 2 {
			filled = filled.Any(-1)
		}
		lengths = filled.Cast(tf.Int32).Mul(places.Add(1)).Max(1).Maximum(0)
	}
	return x.BooleanMask(lengths.ExpandDims(1).Greater(places)), splitsFor(lengths)
}

func toTensor(a *arguments, r ragged) *tensor {
	width, shape := r.lengths().Max().Maximum(0), a.sizes("shape")
	if len(shape) > 0 && shape[0] != tf.Unknown {
		return a.fail("setting \"shape\": a number of rows is not implemented")
	} else if len(shape) > 1 && shape[1] != tf.Unknown {
		width = a.in(tf.Scalar(int64(shape[1])))
	}
	// The default goes after the values, and every place beyond a row's end takes it from there.
	inner := r.values.DynamicShape().Slice(tf.From(1))
	filler := tf.Zeros(r.values.DType())
	if a.has("default_value") {
		filler = promote([]any{r.values, a.values["default_value"]})[1]
	}
	values := tf.Concat(0, r.values, filler.BroadcastTo(inner).ExpandDims(0))
	places := r.starts().ExpandDims(1).Add(tf.Range(0, width, 1))
	return values.Gather(tf.Where(places.Less(r.limits().ExpandDims(1)), places, r.values.DynamicDim(0).Cast(tf.Int64)), 0)
}

// rowReductions are the functions that reduce the rows of a ragged tensor.
var rowReductions = map[string]func(x *tensor, ids, n tf.Operand) *tensor{
	"tf.reduce_sum": (*tensor).SegmentSum, "tf.reduce_prod": (*tensor).SegmentProd, "tf.reduce_max": (*tensor).SegmentMax, "tf.reduce_min": (*tensor).SegmentMin,
	"tf.reduce_mean": func(x *tensor, ids, n tf.Operand) *tensor { // an empty row gives NaN
		return floating(x).SegmentSum(ids, n).Div(floating(x).OnesLike().SegmentSum(ids, n))
	},
}

// onRagged returns what computes a call of a function that is not a member, with a ragged tensor among its arguments.
func onRagged(f *Function, a *arguments) (*Function, error) {
	reduce := rowReductions[f.name]
	if reduce == nil || !slices.Equal(a.axes(), []int{1}) {
		return nil, errRagged
	}
	return &Function{row: own("", func(a *arguments) *tensor { r := a.ragged("x"); return reduce(r.values, r.rowIDs(), r.rows()) })}, nil
}
