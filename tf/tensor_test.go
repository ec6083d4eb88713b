package tf_test

import (
	"bytes"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// roundTrip passes values through a kernel, both few enough to stay in Go's memory
// and too many.
func roundTrip[T tf.Element](t *testing.T, dtype tf.DType, values ...T) {
	t.Helper()
	for _, repeats := range []int{0, 1, 5000} {
		want := slices.Repeat(values, repeats)
		x := op.Identity(tf.FromSlice(want, repeats, len(values)))
		got, err := tf.Values[T](x)
		if err != nil || !slices.Equal(got, want) || x.DType() != dtype || !x.Shape().Equal(tf.Shape{repeats, len(values)}) {
			t.Errorf("%v repeated %d times came back as %v (%v)", dtype, repeats, x, err)
		}
	}
	if parsed, err := tf.ParseDType(strings.ToUpper(dtype.String())); parsed != dtype {
		t.Errorf("the name of %v parses as %v (%v)", dtype, parsed, err)
	}
}

func TestEveryDTypeRoundTrips(t *testing.T) {
	roundTrip(t, tf.Float16, tf.NewF16(0.1), tf.NewF16(-65504))
	roundTrip(t, tf.BFloat16, tf.NewBF16(0.1), tf.NewBF16(3e38))
	roundTrip[float32](t, tf.Float32, math.MaxFloat32, math.SmallestNonzeroFloat32)
	roundTrip(t, tf.Float64, math.Pi, math.Inf(-1))
	roundTrip[int8](t, tf.Int8, math.MinInt8, math.MaxInt8)
	roundTrip[int16](t, tf.Int16, math.MinInt16, math.MaxInt16)
	roundTrip[int32](t, tf.Int32, math.MinInt32, math.MaxInt32)
	roundTrip[int64](t, tf.Int64, math.MinInt64, math.MaxInt64)
	roundTrip[uint8](t, tf.Uint8, 0, math.MaxUint8)
	roundTrip[uint16](t, tf.Uint16, 0, math.MaxUint16)
	roundTrip[uint32](t, tf.Uint32, 0, math.MaxUint32)
	roundTrip[uint64](t, tf.Uint64, 0, math.MaxUint64)
	roundTrip(t, tf.Bool, true, false, true)
	roundTrip[complex64](t, tf.Complex64, 1+2i, -3i)
	roundTrip(t, tf.Complex128, 1+2i, -3i)
	roundTrip(t, tf.String, "", "a\x00b", "\xff\xfe", strings.Repeat("long", 100))
}

func TestHalfFloatsRoundAsTensorFlowDoes(t *testing.T) {
	values := []float32{0, 1, 1.00390625, 1.01171875, -0.1, 65519, 65520, 3.4e38, 1e-7, float32(math.Inf(1))}
	x := tf.FromSlice(values)
	for _, dtype := range []tf.DType{tf.Float16, tf.BFloat16} {
		got, _ := tf.Constant(values, dtype).Bytes()
		want, err := x.Cast(dtype).Bytes()
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("%v: got %x, want %x (%v)", dtype, got, want, err)
		}
	}
}

func TestAllocationsDoNotGrowWithSize(t *testing.T) {
	count := func(size int) float64 {
		numbers, texts := make([]float32, size), slices.Repeat([]string{"text"}, size)
		return testing.AllocsPerRun(5, func() {
			_, _ = tf.Values[float32](tf.FromSlice(numbers))
			_, _ = tf.Values[string](tf.FromSlice(texts))
		})
	}
	if small, large := count(2000), count(200_000); large > small+2 {
		t.Errorf("%v allocations for 2,000 elements and %v for 200,000", small, large)
	}
}

func TestGoValuesTakeATypeOnlyIfTheyFit(t *testing.T) {
	for _, c := range []struct {
		value tf.Operand
		dtype tf.DType
		want  string
	}{
		{2, 0, "int32[] 2"}, {0.5, 0, "float32[] 0.5"}, {int64(2), 0, "int64[] 2"}, {tf.Shape{1, 2}, 0, "int32[2] [1 2]"},
		{2.0, tf.Uint8, "uint8[] 2"}, {-128, tf.Int8, "int8[] -128"}, {2, tf.Complex64, "complex64[] (2+0i)"},
		{uint64(math.MaxUint64), 0, "uint64[] 18446744073709551615"}, {[]string{"a"}, 0, `string[1] ["a"]`},
		{0.5, tf.Int32, "does not fit"}, {128, tf.Int8, "does not fit"}, {-1, tf.Uint64, "does not fit"},
		{1 << 40, 0, "does not fit"}, {math.NaN(), tf.Int64, "does not fit"}, {"1", tf.Float32, "does not fit"},
		{1, tf.Bool, "does not fit"}, {[][]int{{1}}, 0, "cannot be an operand"}, {nil, 0, "nil"},
		{tf.Scalar(1.0), tf.Float32, "no silent casts"}, {&tf.Variable{}, 0, "Read"},
	} {
		if got := tf.Constant(c.value, c.dtype).String(); !strings.Contains(got, c.want) {
			t.Errorf("Constant(%v, %v) is %s, want %s", c.value, c.dtype, got, c.want)
		}
	}
}

func TestImpossibleShapesAreErrors(t *testing.T) {
	for name, x := range map[string]*tf.Tensor{
		"too few":      tf.FromSlice([]float32{1, 2, 3}, 2, 2),
		"negative":     tf.FromBytes(tf.Float32, nil, -4),
		"two free":     tf.FromSlice([]float32{1}, -1, -1),
		"overflow":     tf.FromBytes(tf.Float32, nil, 1<<40, 1<<40, 0),
		"rank 300":     tf.FromSlice([]float32{1}, slices.Repeat([]int{1}, 300)...),
		"string bytes": tf.FromBytes(tf.String, make([]byte, 24)),
	} {
		if !errors.Is(x.Err(), tf.InvalidArgument) {
			t.Errorf("%s: got %v", name, x)
		}
	}
}

func TestPrintingShortensLargeTensors(t *testing.T) {
	if got, want := tf.Range(0, 1000, 1).String(), "int32[1000] [0 1 2 … 997 998 999]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func thisLine() int {
	_, _, line, _ := runtime.Caller(1)
	return line
}

func TestErrorsNameTheOpAndTheLine(t *testing.T) {
	x := tf.Ones(tf.Float32, 2, 3)
	eager, eagerLine := x.MatMul(x), thisLine()
	tracedLine := 0
	product := func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		y, line := in[0].MatMul(in[0]), thisLine()
		tracedLine = line
		return []*tf.Tensor{y.Sum()}, nil
	}
	_, whileTracing := tf.NewFunction(product, tf.FunctionOptions{}).Call(nil, x)
	anyMatrix := []tf.Spec{{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, tf.Unknown}}}
	_, whileRunning := tf.NewFunction(product, tf.FunctionOptions{Inputs: anyMatrix}).Call(nil, x)
	_, passedOn := tf.Values[float32](eager.Add(1).Sum())
	for err, line := range map[error]int{passedOn: eagerLine, whileTracing: tracedLine, whileRunning: tracedLine} {
		failure, ok := errors.AsType[*tf.Error](err)
		if !ok || failure.Op != "MatMul" || failure.Line != line || !strings.HasSuffix(failure.File, "tensor_test.go") ||
			!errors.Is(err, tf.InvalidArgument) || !strings.Contains(err.Error(), "float32[2, 3], float32[2, 3]") {
			t.Errorf("got %v, want MatMul at line %d", err, line)
		}
	}
	if eager.Shape() != nil || eager.DType() != 0 || x.Add(x).Err() != nil {
		t.Errorf("a failed tensor has the spec %v, or spoils later ops", eager.Spec())
	}
}

func TestAnEagerOpCrossesCgoOnce(t *testing.T) {
	x := tf.Scalar[float32](1)
	if err := x.Add(x).Err(); err != nil {
		t.Fatal(err)
	}
	fewest := int64(math.MaxInt64) // the collector's cleanups cross too, at any time
	for range 20 {
		before := runtime.NumCgoCall()
		x.Add(x)
		fewest = min(fewest, runtime.NumCgoCall()-before)
	}
	if allocations := testing.AllocsPerRun(100, func() { x.Add(x) }); fewest != 1 || allocations > 6 {
		t.Errorf("an addition makes %d cgo calls and %v allocations", fewest, allocations)
	}
}
