package operations

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// This file has the functions of the module tf on tensors of any kind. Those of tf.math are listed without "math.".

// unlessIntegers is like, except for whole numbers, which TensorFlow treats otherwise than Keras.
func unlessIntegers(class, signature string, operands []string, run func(a *arguments) *tensor) row {
	r := own(signature, run)
	r.translate = func(a *arguments) string {
		if a.promoted(operands...)[0].DType().IsInteger() {
			return ""
		}
		return class
	}
	return r
}

// keepingIntegers is for a reduction whose result has the dtype of its operand.
func keepingIntegers(class, signature string, reduce func(*tensor, ...int) *tensor) row {
	return unlessIntegers(class, signature, []string{"x"}, func(a *arguments) *tensor { return reduce(a.x(), a.axes()...) })
}

func ofOne(f func(x *tensor) *tensor) row {
	return own("x", func(a *arguments) *tensor { return f(a.x()) })
}

func ofTwo(f func(x, y *tensor) *tensor) row {
	return own("x y", func(a *arguments) *tensor {
		pair := a.promoted("x", "y")
		return f(pair[0], pair[1])
	})
}

// likeEach adds a function of one signature for each word "function=Class" of a list.
func likeEach(table map[string]row, signature, list string) {
	for name, class := range pairs(list) {
		table[name] = like(class, signature)
	}
}

const tfReduction = "input_tensor>x axis=None keepdims=False"

func init() {
	table := map[string]row{
		"truediv divide": unlessIntegers("Divide", "x>x1 y>x2", []string{"x1", "x2"}, func(a *arguments) *tensor {
			pair := a.promoted("x1", "x2")
			dtype := tf.Float32
			if pair[0].DType().Size() > 2 {
				dtype = tf.Float64
			}
			return pair[0].Cast(dtype).Div(pair[1].Cast(dtype))
		}),
		"div": unlessIntegers("Divide", "x>x1 y>x2", []string{"x1", "x2"}, func(a *arguments) *tensor {
			pair := a.promoted("x1", "x2")
			return pair[0].FloorDiv(pair[1])
		}),
		"__operators__.eq": like("Equal", "self>x1 other>x2"), "__operators__.ne": like("NotEqual", "self>x1 other>x2"),
		"scalar_mul":         like("Multiply", "scalar>x1 x>x2"),
		"squared_difference": ofTwo(func(x, y *tensor) *tensor { return x.SquaredDifference(y) }),
		"multiply_no_nan":    ofTwo(func(x, y *tensor) *tensor { return x.MulNoNaN(y) }),
		"xlogy":              ofTwo(op.Xlogy), "xdivy": ofTwo(op.Xdivy), "truncatediv": ofTwo(op.TruncateDiv), "truncatemod": ofTwo(op.TruncateMod),
		"reciprocal_no_nan": ofOne(func(x *tensor) *tensor { return x.OnesLike().DivNoNaN(x) }),
		"digamma":           ofOne((*tensor).Digamma), "lgamma": ofOne((*tensor).Lgamma),
		"atan2":         like("Arctan2", "y>x1 x>x2"),
		"add_n":         own("inputs", func(a *arguments) *tensor { return tf.AddN(a.list("inputs")...) }),
		"clip_by_value": like("Clip", "t>x clip_value_min>x_min clip_value_max>x_max"),
		"clip_by_norm": own("t>x clip_norm axes>axis=None", func(a *arguments) *tensor {
			pair := a.promoted("x", "clip_norm")
			return pair[0].ClipByNorm(pair[1], a.axes()...)
		}),

		"reduce_mean":           keepingIntegers("Mean", tfReduction, (*tensor).Mean),
		"reduce_sum":            keepingIntegers("Sum", tfReduction, (*tensor).Sum),
		"reduce_prod":           keepingIntegers("Prod", tfReduction, (*tensor).Prod),
		"reduce_euclidean_norm": own(tfReduction, norm),
		"norm linalg.norm":      own("tensor>x ord=euclidean axis=None keepdims=None", norm),
		"count_nonzero": own("input>x axis=None keepdims=None dtype=int64", func(a *arguments) *tensor {
			return a.cast(a.x().NotEqual(0).Cast(tf.Int64).Sum(a.axes()...))
		}),
		"argmax": own("input>x axis=None output_type>dtype=int64", func(a *arguments) *tensor { return a.cast(a.x().ArgMax(setting(a, "axis", 0))) }),
		"argmin": own("input>x axis=None output_type>dtype=int64", func(a *arguments) *tensor { return a.cast(a.x().ArgMin(setting(a, "axis", 0))) }),
		"cumsum": scan((*tensor).CumSum, 0), "cumprod": scan((*tensor).CumProd, 1),
		"top_k nn.top_k": like("TopK", "input>x k=1 sorted>_=True index_type==int32"),
		"sort":           own("values>x axis=-1 direction=ASCENDING", func(a *arguments) *tensor { return ordered(a, (*tensor).Sort, (*tensor).Neg) }),
		"argsort": own("values>x axis=-1 direction=ASCENDING stable>_=False", func(a *arguments) *tensor {
			return ordered(a, (*tensor).ArgSort, same).Cast(tf.Int32)
		}),

		"matmul linalg.matmul": own("a b transpose_a=False transpose_b=False adjoint_a=False adjoint_b=False a_is_sparse>_=False b_is_sparse>_=False "+
			"output_type==None grad_a>_=False grad_b>_=False", func(a *arguments) *tensor {
			pair := a.promoted("a", "b")
			return flipped(a, pair[0], "a").MatMul(flipped(a, pair[1], "b"))
		}),
		"linalg.matvec": own("a b transpose_a=False adjoint_a=False a_is_sparse>_=False b_is_sparse>_=False", func(a *arguments) *tensor {
			pair := a.promoted("a", "b")
			return flipped(a, pair[0], "a").MatMul(pair[1].ExpandDims(-1)).Squeeze(-1)
		}),
		"linalg.matrix_transpose matrix_transpose": own("a>x name>_=matrix_transpose conjugate==False", func(a *arguments) *tensor { return a.x().SwapAxes(-1, -2) }),
		"tensordot linalg.tensordot":               like("Tensordot", "a>x1 b>x2 axes"),
		"einsum linalg.einsum":                     like("Einsum", "equation>subscripts *inputs>*operands"),
		"linalg.band_part matrix_band_part": own("input>x num_lower num_upper", func(a *arguments) *tensor {
			return a.x().BandPart(setting(a, "num_lower", 0), setting(a, "num_upper", 0))
		}),
		"linalg.diag_part": own("input>x name>_=diag_part k==0 padding_value>_=0 align>_=RIGHT_LEFT", func(a *arguments) *tensor { return a.x().DiagPart() }),
		"linalg.diag": own("diagonal>x name>_=diag k==0 num_rows==-1 num_cols==-1 padding_value==0 align>_=RIGHT_LEFT", func(a *arguments) *tensor {
			return a.x().Diag()
		}),
		"linalg.trace":                  ofOne((*tensor).Trace),
		"linalg.inv matrix_inverse":     like("Inv", "input>x adjoint==False"),
		"linalg.det matrix_determinant": like("Det", "input>x"),
		"linalg.cross":                  like("Cross", "a>x1 b>x2"),
		"unsorted_segment_sum": own("data segment_ids num_segments", func(a *arguments) *tensor {
			return a.tensor("data").SegmentSum(a.tensor("segment_ids"), a.position(a.values["num_segments"]))
		}),

		"cast":              like("Cast", "x dtype"),
		"to_float":          ofOne(func(x *tensor) *tensor { return x.Cast(tf.Float32) }),
		"to_int32":          ofOne(func(x *tensor) *tensor { return x.Cast(tf.Int32) }),
		"to_int64":          ofOne(func(x *tensor) *tensor { return x.Cast(tf.Int64) }),
		"convert_to_tensor": own("value dtype=None dtype_hint>_=None", constant),
		"constant":          own("value dtype=None shape=None", constant),
		"identity":          like("Copy", "input>x"),
		"ensure_shape":      own("x shape", func(a *arguments) *tensor { return a.x().EnsureShape(a.sizes("shape")) }),
		"stop_gradient":     like("StopGradient", "input>variable"),
		"zeros_like":        like("ZerosLike", "input>x dtype=None"),
		"ones_like":         like("OnesLike", "input>x dtype=None"),
		"zeros":             filled("shape dtype=float32", 0),
		"ones":              filled("shape dtype=float32", 1),
		"fill":              own("dims value", func(a *arguments) *tensor { return op.Fill(a.in(a.integers("dims")), a.tensor("value")) }),
		"eye linalg.eye":    own("num_rows>N num_columns>M=None batch_shape==None dtype=float32", eye),
		"range":             own("start limit>stop=None delta>step=1 dtype=None", arange),
		"linspace": own("start stop num name>_=None axis==0", func(a *arguments) *tensor {
			pair := a.promoted("start", "stop")
			return tf.Linspace(floating(pair[0]), floating(pair[1]), a.count("num"))
		}),
		"shape": own("input>x out_type>dtype=None", func(a *arguments) *tensor { return a.cast(a.x().DynamicShape()) }),
		"size":  own("input>x out_type>dtype=None", func(a *arguments) *tensor { return a.cast(a.x().DynamicSize()) }),
		"rank":  own("input>x", func(a *arguments) *tensor { return op.Rank(a.x()) }),

		"__operators__.getitem": like("GetItem", "tensor>x slice_spec>key var>_=None"),
		"reshape":               like("Reshape", "tensor>x shape>newshape"),
		"broadcast_to":          like("BroadcastTo", "input>x shape"),
		"expand_dims":           like("ExpandDims", "input>x axis"),
		"squeeze":               like("Squeeze", "input>x axis=None"),
		"transpose":             like("Transpose", "a>x perm>axes=None conjugate==False"),
		"reverse":               own("tensor>x axis", func(a *arguments) *tensor { return a.x().Reverse(a.axes()...) }),
		"tile":                  like("Tile", "input>x multiples>repeats"),
		"repeat":                like("Repeat", "input>x repeats axis=None"),
		"roll":                  like("Roll", "input>x shift axis"),
		"concat":                like("Concatenate", "values>xs axis"),
		"stack":                 like("Stack", "values>x axis=0"),
		"unstack":               like("Unstack", "value>x num=None axis=0"),
		"split": adjusted("Split", "value>x num_or_size_splits>indices_or_sections axis=0 num>_=None", func(a *arguments) {
			if _, listed := a.plain(a.values["indices_or_sections"]).([]any); listed {
				a.values["indices_or_sections"] = splitPoints(setting[[]int](a, "indices_or_sections", nil))
			}
		}),
		"pad": adjusted("Pad", "tensor>x paddings>pad_width mode=CONSTANT constant_values=0", func(a *arguments) {
			if a.values["mode"] = strings.ToLower(setting(a, "mode", "")); a.values["mode"] != "constant" {
				delete(a.values, "constant_values")
			}
		}),
		"slice": own("input_>x begin size", func(a *arguments) *tensor { return op.Slice(a.x(), a.integers("begin"), a.integers("size")) }),
		"strided_slice": own("input_>x begin end strides=None begin_mask=0 end_mask=0 ellipsis_mask=0 new_axis_mask=0 shrink_axis_mask=0 var>_=None",
			stridedSlice),
		"gather": own("params>x indices validate_indices>_=None axis=None batch_dims=0", func(a *arguments) *tensor {
			batch := setting(a, "batch_dims", 0)
			return op.GatherV2(a.x(), a.tensor("indices"), tf.Constant(setting(a, "axis", batch), tf.Int32), op.GatherV2BatchDims(batch))
		}),
		"gather_nd": own("params>x indices batch_dims==0", func(a *arguments) *tensor { return a.x().GatherND(a.tensor("indices")) }),
		"boolean_mask": own("tensor>x mask axis=None", func(a *arguments) *tensor {
			only(a, "axis", 0)
			return a.x().BooleanMask(truth(a.tensor("mask")))
		}),
		"tensor_scatter_nd_update": like("ScatterUpdate", "tensor>inputs indices updates"),
		"meshgrid":                 like("Meshgrid", "*args>*x indexing=xy"),
		"scatter_nd":               like("Scatter", "indices updates>values shape"),
		"one_hot":                  own("indices>x depth on_value=None off_value=None axis=None dtype=None", oneHot),
		"sequence_mask": own("lengths>x maxlen=None dtype=bool", func(a *arguments) *tensor {
			lengths := a.x().Cast(tf.Int32)
			size := cmp.Or(a.position(a.values["maxlen"]), tf.Operand(lengths.Max()))
			return a.cast(lengths.ExpandDims(-1).Greater(tf.Range(a.in(tf.Scalar[int32](0)), size, 1)))
		}),
		"reverse_sequence": own("input>x seq_lengths seq_axis=None batch_axis=None", func(a *arguments) *tensor {
			return op.ReverseSequence(a.x(), a.tensor("seq_lengths"), setting(a, "seq_axis", 0), op.ReverseSequenceBatchDim(setting(a, "batch_axis", 0)))
		}),
		"where":           {signature: "condition x=None y=None", run: where, sameInV1: func(a *arguments) bool { return !choosesRows(a) }},
		"compat.v1.where": {signature: "condition x=None y=None", run: whereV1},
	}
	likeEach(table, "x", `negative=Negative abs=Absolute sign=Sign square=Square sqrt=Sqrt rsqrt=Rsqrt reciprocal=Reciprocal exp=Exp expm1=Expm1
		log=Log log1p=Log1p sin=Sin cos=Cos tan=Tan sinh=Sinh cosh=Cosh tanh=Tanh asin=Arcsin acos=Arccos atan=Arctan asinh=Arcsinh
		acosh=Arccosh atanh=Arctanh erf=Erf erfc=Erfc erfinv=Erfinv floor=Floor ceil=Ceil round=Round rint=Round is_nan=Isnan is_inf=Isinf
		is_finite=Isfinite logical_not=LogicalNot sigmoid=Sigmoid log_sigmoid=LogSigmoid nn.sigmoid=Sigmoid nn.tanh=Tanh`)
	likeEach(table, "x>x1 y>x2", `add=Add __operators__.add=Add subtract=Subtract multiply=Multiply realdiv=Divide divide_no_nan=DivideNoNan
		div_no_nan=DivideNoNan floordiv=FloorDivide floor_div=FloorDivide floormod=Mod mod=Mod pow=Power maximum=Maximum minimum=Minimum
		equal=Equal not_equal=NotEqual less=Less less_equal=LessEqual greater=Greater greater_equal=GreaterEqual logical_and=LogicalAnd
		logical_or=LogicalOr logical_xor=LogicalXor`)
	likeEach(table, tfReduction, `reduce_max=Max reduce_min=Min reduce_std=Std reduce_variance=Var
		reduce_all=All reduce_any=Any reduce_logsumexp=Logsumexp`)
	declare("tf", table)
}

// scan is a cumulative sum or product, whose neutral element is given.
func scan(f func(*tensor, int) *tensor, neutral int) row {
	return own("x axis=0 exclusive=False reverse=False", func(a *arguments) *tensor {
		x, axis, reverse := a.x(), setting(a, "axis", 0), setting(a, "reverse", false)
		if reverse {
			x = x.Reverse(axis)
		}
		if setting(a, "exclusive", false) {
			x = between(tf.Concat(axis, between(x, axis, nil, 1).ZerosLike().Add(neutral), x), axis, nil, -1)
		}
		if x = f(x, axis); reverse {
			return x.Reverse(axis)
		}
		return x
	})
}

// ordered sorts in either direction. Undo turns what comes of the negated values into the result.
func ordered(a *arguments, sort func(*tensor, int) *tensor, undo func(*tensor) *tensor) *tensor {
	if axis := setting(a, "axis", -1); a.values["direction"] != "DESCENDING" {
		only(a, "direction", "ASCENDING")
		return sort(a.x(), axis)
	}
	return undo(sort(a.x().Neg(), setting(a, "axis", -1)))
}

// flipped returns an operand of a product, transposed if the arguments say so.
func flipped(a *arguments, x *tensor, operand string) *tensor {
	switch adjoint := setting(a, "adjoint_"+operand, false); {
	case adjoint && x.DType().IsComplex():
		return x.Adjoint()
	case adjoint || setting(a, "transpose_"+operand, false):
		return x.SwapAxes(-1, -2)
	}
	return x
}

func constant(a *arguments) *tensor {
	x, typed := tensorOf(a.values["value"])
	if !typed && !a.has("dtype") {
		x = promote([]any{a.values["value"]})[0]
	}
	if x.DType() != tf.String {
		x = a.cast(x)
	}
	switch {
	case !a.has("shape"):
		return x
	case x.Shape().Size() == 1:
		return op.Fill(a.in(a.integers("shape")), x.Reshape())
	}
	return x.ReshapeTo(a.integers("shape"))
}

func filled(signature string, value int) row {
	return own(signature, func(a *arguments) *tensor {
		return op.Fill(a.in(a.integers("shape")), tf.Constant(value, tf.Int32).Cast(setting(a, "dtype", tf.Float32)))
	})
}

// offsets returns each column's number less its row's, for a matrix with N rows and M columns.
func offsets(a *arguments) *tensor {
	if !a.has("M") {
		a.values["M"] = a.values["N"]
	}
	upTo := func(name string) *tensor { return tf.Range(a.in(tf.Scalar[int32](0)), a.position(a.values[name]), 1) }
	return upTo("M").Sub(upTo("N").ExpandDims(1))
}

func eye(a *arguments) *tensor {
	return offsets(a).Equal(setting(a, "k", 0)).Cast(setting(a, "dtype", tf.Float32))
}

func arange(a *arguments) *tensor {
	if !a.has("stop") {
		a.values["start"], a.values["stop"] = 0, a.values["start"]
	}
	if !a.has("step") {
		a.values["step"] = 1
	}
	bounds := a.promoted("start", "stop", "step")
	return a.cast(op.Range(bounds[0], bounds[1], bounds[2]))
}

func stridedSlice(a *arguments) *tensor {
	begin := a.integers("begin")
	strides := begin.OnesLike()
	if a.has("strides") {
		strides = a.integers("strides")
	}
	mask := func(name string) int { return setting(a, name+"_mask", 0) }
	return op.StridedSlice(a.x(), begin, a.integers("end"), strides, op.StridedSliceBeginMask(mask("begin")), op.StridedSliceEndMask(mask("end")),
		op.StridedSliceEllipsisMask(mask("ellipsis")), op.StridedSliceNewAxisMask(mask("new_axis")), op.StridedSliceShrinkAxisMask(mask("shrink_axis")))
}

func oneHot(a *arguments) *tensor {
	depth, axis := a.position(a.values["depth"]), setting(a, "axis", -1)
	if !a.has("on_value") && !a.has("off_value") {
		return a.x().OneHot(depth, setting(a, "dtype", tf.Float32)).MoveAxis(-1, axis)
	}
	values := promote([]any{cmp.Or(a.values["on_value"], any(1)), cmp.Or(a.values["off_value"], any(0))})
	return tf.Where(truth(a.x().OneHot(depth, tf.Float32).MoveAxis(-1, axis)), a.cast(values[0]), a.cast(values[1]))
}

func where(a *arguments) any {
	if !a.has("x") && !a.has("y") {
		return a.tensor("condition").ArgWhere()
	}
	pair := a.promoted("x", "y")
	return tf.Where(truth(a.tensor("condition")), pair[0], pair[1])
}

// choosesRows reports whether TensorFlow 1 would take the condition of a where to be one for each row.
func choosesRows(a *arguments) bool {
	return a.has("x") && a.tensor("condition").Rank() == 1 && a.x().Rank() > 1
}

func whereV1(a *arguments) any {
	if choosesRows(a) {
		a.values["condition"] = withRank(a.tensor("condition"), a.x().Rank())
	}
	return where(a)
}

// withRank adds axes of size 1 at the end of x.
func withRank(x *tensor, rank int) *tensor {
	for range rank - x.Rank() {
		x = x.ExpandDims(-1)
	}
	return x
}

// sizes reads a shape in which null stands for an unknown size.
func (a *arguments) sizes(name string) (shape tf.Shape) {
	items, _ := config.Unwrap(a.plain(a.values[name])).([]any)
	for item := range slices.Values(items) {
		size, _ := cmp.Or(a.position(item), tf.Operand(tf.Unknown)).(int)
		shape = append(shape, size)
	}
	return shape
}
