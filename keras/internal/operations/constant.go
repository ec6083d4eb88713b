package operations

import (
	"cmp"
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

// IsArray reports whether a value of a config is a NumPy array or a tensor.
func IsArray(value any) bool {
	object, _ := value.(config.Dict)
	return object["class_name"] == "__numpy__" || object["class_name"] == "__tensor__"
}

// DecodeArray returns the tensor for a value of which IsArray is true.
func DecodeArray(value any) *tf.Tensor {
	t, _ := tensorOf(value)
	return t
}

// textsOf converts a string or a list of them. A config has the string "NaN" for that number.
func textsOf(value any) (*tf.Tensor, bool) {
	texts, err := config.DecodeValue[[]string](value)
	if err != nil || len(texts) == 0 || value == nil || slices.Contains(texts, "NaN") || slices.Contains(asList(value), nil) {
		return nil, false
	}
	if _, single := value.(string); single {
		return tf.Scalar(texts[0]), true
	}
	return tf.FromSlice(texts), true
}

func asList(value any) []any {
	items, _ := value.([]any)
	return items
}

// tensorOf converts a tensor, an array, or nested lists of numbers, and reports whether it came with a dtype.
func tensorOf(value any) (t *tf.Tensor, typed bool) {
	if t, ok := value.(*tf.Tensor); ok {
		return t, true
	}
	if texts, ok := textsOf(value); ok {
		return texts, false
	}
	if holds[*tf.Tensor](value) { // a list, which TensorFlow stacks
		items, _ := value.([]any)
		return tf.Stack(0, promote(items)...), true
	}
	if !IsArray(value) {
		return config.DecodeLists(value), false
	}
	dtype, err := config.DecodeValue[tf.DType](config.Object(value.(config.Dict), "config")["dtype"])
	if err != nil {
		return tf.Failed(err), true
	}
	t = config.DecodeLists(value)
	return t.Cast(cmp.Or(dtype, t.DType())), true
}
