package reference

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/tftest"
)

// Near is [tftest.AllCloseWith] with a label, and with one number for both tolerances.
func Near(t testing.TB, label string, got, want *tf.Tensor, tol float64) {
	t.Helper()
	if err := Compare(got, want, tol); err != nil {
		t.Errorf("%s: %v", label, err)
	}
}

// Compare is like [Near], but returns the difference.
func Compare(got, want *tf.Tensor, tol float64) error {
	if err := tftest.Compare(got, want, tftest.Tolerance{Absolute: tol, Relative: tol}); err != nil {
		return fmt.Errorf("%w (the tolerance is %g)", err, tol)
	}
	return nil
}

func appendSingle(b []byte, f float64) []byte {
	return order.AppendUint32(b, math.Float32bits(float32(f)))
}
func appendDouble(b []byte, f float64) []byte { return order.AppendUint64(b, math.Float64bits(f)) }

var (
	order        = binary.NativeEndian
	floatWriters = map[tf.DType]func([]byte, float64) []byte{
		tf.Float32: appendSingle, tf.Complex64: appendSingle, tf.Float64: appendDouble, tf.Complex128: appendDouble,
		tf.Float16:  func(b []byte, f float64) []byte { return order.AppendUint16(b, uint16(tf.NewF16(float32(f)))) },
		tf.BFloat16: func(b []byte, f float64) []byte { return order.AppendUint16(b, uint16(tf.NewBF16(float32(f)))) },
	}
)

// Normal returns standard normal values that depend on the seed alone. With no
// dims it is a scalar.
func Normal(seed int64, dtype tf.DType, dims ...int) *tf.Tensor {
	return draw(seed, dtype, dims, (*rand.Rand).NormFloat64)
}

// Uniform returns values in [low, high) that depend on the seed alone, rounded down
// for an integer dtype. With no dims it is a scalar.
func Uniform(seed int64, dtype tf.DType, low, high float64, dims ...int) *tf.Tensor {
	return draw(seed, dtype, dims, func(r *rand.Rand) float64 { return low + (high-low)*r.Float64() })
}

func draw(seed int64, dtype tf.DType, dims []int, next func(*rand.Rand) float64) *tf.Tensor {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	size := dtype.Size()
	for _, dim := range dims {
		size *= dim
	}
	write, inexact := floatWriters[dtype]
	data := make([]byte, 0, size)
	for len(data) < size {
		switch {
		case inexact:
			data = write(data, next(r))
		case dtype == tf.Bool:
			data = append(data, byte(r.IntN(2)))
		default:
			data = binary.LittleEndian.AppendUint64(data, uint64(int64(math.Floor(next(r)))))[:len(data)+dtype.Size()]
		}
	}
	return tf.FromBytes(dtype, data, dims...)
}

// NearEach is [Near] for two lists.
func NearEach(t *testing.T, label string, got, want []*tf.Tensor, tolerance float64) {
	t.Helper()
	if err := CompareEach(label, got, want, tolerance); err != nil {
		t.Error(err)
	}
}

// CompareEach is like [NearEach], but returns the first difference.
func CompareEach(label string, got, want []*tf.Tensor, tolerance float64) error {
	if len(got) != len(want) {
		return fmt.Errorf("%s: got %d tensors, want %d", label, len(got), len(want))
	}
	for i := range got {
		if err := Compare(got[i], want[i], tolerance); err != nil {
			return fmt.Errorf("%s %d: %w", label, i, err)
		}
	}
	return nil
}
