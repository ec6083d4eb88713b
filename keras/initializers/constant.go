package initializers

import (
	"fmt"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Zeros fills with 0.
type Zeros struct {
	_ compat.Growable

	_ struct{} `keras:"dtype,ignore"`
}

// Initialize returns the value.
func (Zeros) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return Constant{}.Initialize(seed, shape, dtype)
}

// Ones fills with 1.
type Ones struct {
	_ compat.Growable

	_ struct{} `keras:"dtype,ignore"`
}

// Initialize returns the value.
func (Ones) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return Constant{Value: 1}.Initialize(seed, shape, dtype)
}

// Constant fills with one number.
type Constant struct {
	_ compat.Growable

	Value float64  `keras:"value"`
	_     struct{} `keras:"dtype,ignore"`
}

// Initialize returns the value.
func (c Constant) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return Values{Tensor: tf.Scalar(c.Value)}.Initialize(seed, shape, dtype)
}

// Values gives a tensor, such as pretrained embeddings, cast and broadcast to
// fit. In a file it is Keras's Constant.
type Values struct {
	_ compat.Growable

	Tensor *tf.Tensor
}

// Initialize returns the value.
func (v Values) Initialize(_ int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return initialize(v, shape, 0, func(v Values) *tf.Tensor {
		return tidy(func(s *tf.Scope) *tf.Tensor { return v.Tensor.In(s).Cast(dtype).BroadcastTo(dims(shape)) })
	})
}

func dims(shape tf.Shape) *tf.Tensor { return tf.Constant([]int(shape), tf.Int64) }

func encodeValues(i Initializer) (config.Dict, error) {
	array, err := config.EncodeArray(i.(interface{ tensor() *tf.Tensor }).tensor().Cast(tf.Float64))
	return config.Dict{"value": array}, err
}

func (v Values) tensor() *tf.Tensor { return v.Tensor }

func decodeConstant(settings config.Dict) (Initializer, error) {
	if _, isList := config.Unwrap(settings["value"]).([]any); !isList {
		return config.DecodeValue[Constant](settings)
	}
	var array struct {
		Value any      `keras:"value"`
		_     struct{} `keras:"dtype,ignore"`
	}
	if err := config.Decode(settings, &array); err != nil {
		return nil, err
	}
	tensor := config.DecodeLists(array.Value).Cast(tf.Float64)
	if err := tensor.Err(); err != nil {
		return nil, fmt.Errorf(`setting "value": %w`, err)
	}
	return Values{Tensor: tensor}, nil
}

// Identity gives a matrix with Gain on its diagonal.
type Identity struct {
	_ compat.Growable

	Gain float64  `keras:"gain,default=1"` // 1 by default
	_    struct{} `keras:"dtype,ignore"`
}

// Initialize returns the value.
func (i Identity) Initialize(_ int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	if shape.Rank() != 2 {
		return maths.Invalid("the identity initializer needs a matrix, got shape %v", shape)
	}
	return initialize(i, shape, 2, func(i Identity) *tf.Tensor {
		on, off := tf.Constant(1, dtype).Mul(i.Gain), tf.Constant(0, dtype).Mul(i.Gain)
		return op.OneHot(tf.Range(0, shape[0], 1), tf.Constant(shape[1], tf.Int32), on, off)
	})
}
