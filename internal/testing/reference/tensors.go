package reference

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/tf"
)

// Near marks the test as failed unless got and want have one dtype and shape, and
// each |got-want| is at most tol*(1+|want|). NaNs equal each other. The parts of
// complex numbers are compared singly; integers, bools and strings must be equal.
func Near(t testing.TB, label string, got, want *tf.Tensor, tol float64) {
	t.Helper()
	if err := Compare(got, want, tol); err != nil {
		t.Errorf("%s: %v", label, err)
	}
}

// Compare is like [Near], but returns the difference.
func Compare(got, want *tf.Tensor, tol float64) error {
	if got == nil || want == nil {
		return fmt.Errorf("a tensor is nil: got %v, want %v", got, want)
	}
	g, err := tensorToWire(got)
	if err != nil {
		return err
	}
	w, err := tensorToWire(want)
	if err != nil {
		return fmt.Errorf("the wanted value: %w", err)
	}
	if g.DType != w.DType || !slices.Equal(g.Shape, w.Shape) {
		return fmt.Errorf("got %s%v, want %s%v", g.DType, g.Shape, w.DType, w.Shape)
	}
	format, inexact := floatFormats[got.DType()]
	if !inexact {
		if !bytes.Equal(g.Data, w.Data) || !slices.EqualFunc(g.Strings, w.Strings, bytes.Equal) {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return nil
	}
	var wrong, worstAt int
	var worst float64
	for at := 0; at < len(g.Data); at += format.size {
		a, b := format.read(g.Data[at:]), format.read(w.Data[at:])
		distance := math.Abs(a-b) / (1 + math.Abs(b))
		if a == b || distance <= tol || math.IsNaN(a) && math.IsNaN(b) {
			continue
		}
		if wrong++; distance > worst || math.IsNaN(distance) {
			worst, worstAt = distance, at
		}
	}
	if wrong > 0 {
		return fmt.Errorf("%d of %d values of %s%v differ by more than %g; the worst, at %d, is %v, want %v",
			wrong, len(g.Data)/format.size, g.DType, g.Shape, tol,
			worstAt/format.size, format.read(g.Data[worstAt:]), format.read(w.Data[worstAt:]))
	}
	return nil
}

type floatFormat struct {
	size  int
	read  func([]byte) float64
	write func([]byte, float64) []byte
}

var (
	order  = binary.NativeEndian
	single = floatFormat{4,
		func(b []byte) float64 { return float64(math.Float32frombits(order.Uint32(b))) },
		func(b []byte, f float64) []byte { return order.AppendUint32(b, math.Float32bits(float32(f))) }}
	double = floatFormat{8,
		func(b []byte) float64 { return math.Float64frombits(order.Uint64(b)) },
		func(b []byte, f float64) []byte { return order.AppendUint64(b, math.Float64bits(f)) }}
	floatFormats = map[tf.DType]floatFormat{
		tf.Float32: single, tf.Complex64: single, tf.Float64: double, tf.Complex128: double,
		tf.Float16: {2,
			func(b []byte) float64 { return float64(tf.F16(order.Uint16(b)).Float32()) },
			func(b []byte, f float64) []byte { return order.AppendUint16(b, uint16(tf.NewF16(float32(f)))) }},
		tf.BFloat16: {2,
			func(b []byte) float64 { return float64(tf.BF16(order.Uint16(b)).Float32()) },
			func(b []byte, f float64) []byte { return order.AppendUint16(b, uint16(tf.NewBF16(float32(f)))) }},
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
	format, inexact := floatFormats[dtype]
	data := make([]byte, 0, size)
	for len(data) < size {
		switch {
		case inexact:
			data = format.write(data, next(r))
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
