package operations

import (
	"cmp"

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

// tensorOf converts a tensor, an array, or nested lists of numbers, and reports whether it came with a dtype.
func tensorOf(value any) (t *tf.Tensor, typed bool) {
	if t, ok := value.(*tf.Tensor); ok {
		return t, true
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
