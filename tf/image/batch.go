package image

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
)

// The axes of both an image and a batch, counted from the end.
const (
	heightAxis  = -3
	widthAxis   = -2
	channelAxis = -1
)

// checked returns x if it is an image or a batch, and a failed tensor otherwise.
func checked(caller string, x *tf.Tensor) *tf.Tensor {
	if x.Rank() != 3 && x.Rank() != 4 {
		return check.Refuse(x, "%s needs shape [height, width, channels] or [batch, height, width, channels], got %v", caller, x.Shape())
	}
	return x
}

func withChannels(caller string, x *tf.Tensor, want int) *tf.Tensor {
	x = checked(caller, x)
	if got := x.Shape().Dim(channelAxis); got != want && got != tf.Unknown {
		return check.Refuse(x, "%s needs %d channel(s), got shape %v", caller, want, x.Shape())
	}
	return x
}

// asBatch returns x with a batch axis.
func asBatch(caller string, x *tf.Tensor) *tf.Tensor {
	if x = checked(caller, x); x.Rank() == 3 {
		return x.ExpandDims(0)
	}
	return x
}

// unbatchLike drops the batch axis of y if asBatch added one to x.
func unbatchLike(x, y *tf.Tensor) *tf.Tensor {
	if x.Rank() == 3 {
		return y.Squeeze(0)
	}
	return y
}

// pixels converts a size or a position to an int32 scalar.
func pixels(v tf.Operand) *tf.Tensor { return tf.ShapeOf(v).Reshape() }

// factor converts a scalar setting to the dtype that it is applied in.
func factor(v tf.Operand, dtype tf.DType) *tf.Tensor {
	if t, ok := v.(*tf.Tensor); ok {
		return t.Cast(dtype)
	}
	return tf.Constant(v, dtype)
}
