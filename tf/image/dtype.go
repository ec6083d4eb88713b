package image

import (
	"math"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
)

// valueBits is how many bits of an integer dtype hold a value that is not negative.
var valueBits = map[tf.DType]int{
	tf.Int8: 7, tf.Int16: 15, tf.Int32: 31, tf.Int64: 63,
	tf.Uint8: 8, tf.Uint16: 16, tf.Uint32: 32, tf.Uint64: 64,
}

// integerRange returns an integer dtype's lowest value and its highest plus
// one. Both are exact in a float.
func integerRange(dtype tf.DType) (low, end float64) {
	end = math.Ldexp(1, valueBits[dtype])
	if valueBits[dtype]%8 != 0 {
		low = -end
	}
	return low, end
}

func isReal(dtype tf.DType) bool { return dtype.IsFloat() || valueBits[dtype] > 0 }

// ConvertDType converts pixels to another dtype and to its range: 255 in Uint8
// becomes 1 in Float32. Values beyond an integer dtype's range are clipped.
func ConvertDType(x *tf.Tensor, dtype tf.DType) *tf.Tensor {
	from := x.DType()
	switch {
	case !isReal(from) || !isReal(dtype):
		return check.Refuse(x, "ConvertDType converts integers and floats, not %v to %v", from, dtype)
	case from == dtype || from.IsFloat() && dtype.IsFloat():
		return x.Cast(dtype)
	case dtype.IsFloat():
		_, end := integerRange(from)
		return x.Cast(atLeastFloat32(dtype)).Mul(1 / (end - 1)).Cast(dtype)
	case from.IsFloat():
		_, end := integerRange(dtype)
		return SaturateCast(x.Cast(atLeastFloat32(from)).Mul(end-0.5), dtype)
	}
	return SaturateCast(x.Cast(tf.Float64).Mul(math.Ldexp(1, valueBits[dtype]-valueBits[from])).Floor(), dtype)
}

func atLeastFloat32(dtype tf.DType) tf.DType {
	if dtype == tf.Float64 {
		return dtype
	}
	return tf.Float32
}

// SaturateCast is Cast to an integer dtype, but clips values to its range
// rather than wrap them around. It does not scale. Integers pass through
// Float64, which is exact up to 2⁵³.
func SaturateCast(x *tf.Tensor, dtype tf.DType) *tf.Tensor {
	if !isReal(x.DType()) || valueBits[dtype] == 0 {
		return check.Refuse(x, "SaturateCast converts integers and floats to integers, not %v to %v", x.DType(), dtype)
	}
	low, end := integerRange(dtype)
	if x.DType() == tf.Float32 && valueBits[dtype] <= 16 {
		return x.Clip(low, end-1).Cast(dtype)
	}
	return x.Cast(tf.Float64).Clip(low, math.Nextafter(end, 0)).Cast(dtype)
}

// inFloats applies f to pixels from 0 to 1, and returns x's dtype.
func inFloats(x *tf.Tensor, f func(x *tf.Tensor) *tf.Tensor) *tf.Tensor {
	return ConvertDType(f(ConvertDType(x, atLeastFloat32(x.DType()))), x.DType())
}
