package operations

import (
	"cmp"
	"maps"
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
)

// keras2Functions has the class for each function that Keras 2 records in a
// TFOpLambda, by the last part of its name.
var keras2Functions = pairs(`add=Add bias_add=Add subtract=Subtract multiply=Multiply truediv=TrueDivide divide=Divide realdiv=Divide
	divide_no_nan=DivideNoNan floordiv=FloorDivide floor_div=FloorDivide floormod=Mod pow=Power maximum=Maximum minimum=Minimum
	squared_difference=SquaredDifference eq=Equal equal=Equal ne=NotEqual not_equal=NotEqual less=Less less_equal=LessEqual
	greater=Greater greater_equal=GreaterEqual logical_and=LogicalAnd logical_or=LogicalOr logical_not=LogicalNot matmul=Matmul
	negative=Negative abs=Absolute sign=Sign square=Square sqrt=Sqrt rsqrt=Rsqrt reciprocal=Reciprocal exp=Exp expm1=Expm1 log=Log
	log1p=Log1p sin=Sin cos=Cos tan=Tan tanh=Tanh erf=Erf floor=Floor ceil=Ceil round=Round sigmoid=Sigmoid relu=Relu relu6=Relu6
	elu=Elu selu=Selu silu=Silu gelu=Gelu softplus=Softplus softsign=Softsign leaky_relu=LeakyRelu softmax=Softmax
	log_softmax=LogSoftmax l2_normalize=Normalize reduce_sum=Sum reduce_mean=Mean reduce_max=Max reduce_min=Min reduce_prod=Prod
	reduce_std=Std reduce_variance=Var reduce_all=All reduce_any=Any reduce_logsumexp=Logsumexp norm=Norm cumsum=Cumsum
	clip_by_value=Clip where=Where cast=Cast convert_to_tensor=ConvertToTensor identity=Copy stop_gradient=StopGradient
	zeros_like=ZerosLike ones_like=OnesLike reshape=Reshape expand_dims=ExpandDims squeeze=Squeeze transpose=Transpose
	reverse=Flip tile=Tile repeat=Repeat roll=Roll pad=Pad concat=Concatenate stack=Stack unstack=Unstack split=Split gather=Take
	one_hot=OneHot depth_to_space=DepthToSpace space_to_depth=SpaceToDepth broadcast_to=BroadcastTo shape=Shape getitem=GetItem`)

// keras2Parameters has Keras's names for TensorFlow's parameters, by class or for all.
var keras2Parameters = pairs(`y=x2 b=x2 bias=x2 Where.x=x1 clip_value_min=x_min clip_value_max=x_max Reshape.shape=newshape perm=axes
	multiples=repeats paddings=pad_width num_or_size_splits=indices_or_sections depth=num_classes slice_spec=key
	LeakyRelu.alpha=negative_slope out_type=dtype keep_dims=keepdims`)

// keras2Defaults are the values at which a parameter that Keras lacks has no effect.
var keras2Defaults = config.Dict{"data_format": "NHWC", "conjugate": false, "transpose_a": false, "transpose_b": false,
	"adjoint_a": false, "adjoint_b": false, "a_is_sparse": false, "b_is_sparse": false, "exclusive": false, "reverse": false}

// FromKeras2 returns the class and the named arguments for a call of one of
// TensorFlow's functions. The call's first argument stays as it is.
func FromKeras2(function string, kwargs config.Dict) (class string, renamed config.Dict, err error) {
	class, ok := keras2Functions[function[strings.LastIndex(function, ".")+1:]]
	if !ok {
		return "", nil, unimplemented("the function tf.%.100s is not implemented; put the call in a layer of your own, in Python and in Go", function)
	}
	// These defaults differ from those of Keras.
	renamed = maps.Clone(map[string]config.Dict{"Gelu": {"approximate": false}, "Take": {"axis": 0}, "Cumsum": {"axis": 0}}[class])
	if renamed == nil {
		renamed = config.Dict{}
	}
	for name, value := range kwargs {
		_, isText := value.(string)
		_, isBool := value.(bool)
		if name != "name" && value != nil && (!isText && !isBool || keras2Defaults[name] != value) {
			renamed[cmp.Or(keras2Parameters[class+"."+name], keras2Parameters[name], name)] = config.Untuple(value)
		}
	}
	switch class {
	case "Pad":
		renamed["mode"] = strings.ToLower(cmp.Or(config.Text(renamed, "mode"), "constant"))
		if renamed["mode"] != "constant" {
			delete(renamed, "constant_values")
		}
	case "Split":
		if _, listed := renamed["indices_or_sections"].([]any); listed {
			var sizes []int
			sizes, err = config.DecodeValue[[]int](renamed["indices_or_sections"])
			renamed["indices_or_sections"] = splitPoints(sizes)
		}
	case "Normalize":
		if renamed["axis"] == nil || renamed["epsilon"] != nil {
			err = unimplemented("tf.%s is implemented with an axis and the default epsilon alone", function)
		}
		renamed["epsilon"] = 1e-6
	}
	return class, renamed, err
}
