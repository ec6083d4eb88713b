package layers

import "github.com/tfgopher/tfgopher/tf"

// A Policy gives the dtype of a layer's weights and the dtype that it computes in.
type Policy string

// The mixed policies keep weights in float32 and compute in 16 bits.
const (
	Float32       Policy = "float32"
	Float64       Policy = "float64"
	Float16       Policy = "float16"
	BFloat16      Policy = "bfloat16"
	MixedFloat16  Policy = "mixed_float16"
	MixedBFloat16 Policy = "mixed_bfloat16"
)

// dtypes returns the dtypes of the weights and of the maths.
func (p Policy) dtypes() (weights, compute tf.DType, err error) {
	switch p {
	case "", Float32:
		return tf.Float32, tf.Float32, nil
	case MixedFloat16:
		return tf.Float32, tf.Float16, nil
	case MixedBFloat16:
		return tf.Float32, tf.BFloat16, nil
	}
	// Keras gives layers such as lookups the name of an integer or string dtype.
	dtype, err := tf.ParseDType(string(p))
	if err != nil {
		return 0, 0, invalid("unknown policy %q: want the name of a dtype, %s or %s", p, MixedFloat16, MixedBFloat16)
	}
	return dtype, dtype, nil
}

// widen casts 16-bit floats to float32, for sums that would lose too much in fewer bits.
func widen(x *tf.Tensor) *tf.Tensor {
	if x.DType() == tf.Float16 || x.DType() == tf.BFloat16 {
		return x.Cast(tf.Float32)
	}
	return x
}
