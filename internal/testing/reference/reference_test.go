package reference

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/tf"
)

const script = "testdata/echo.py"

func TestEveryDTypeTravels(t *testing.T) {
	tensors := []*tf.Tensor{tf.Scalar("a\x00\xff\x00"), tf.FromSlice([]string{"", "b"}, 2, 1), tf.FromSlice([]string{})}
	for _, dtype := range []tf.DType{tf.Float16, tf.BFloat16, tf.Float32, tf.Float64, tf.Int8, tf.Int64, tf.Uint16, tf.Bool, tf.Complex64} {
		tensors = append(tensors, Normal(1, dtype), Uniform(2, dtype, 0, 9, 2, 3), Normal(3, dtype, 0, 2))
	}
	for _, x := range tensors {
		t.Run(x.DType().String(), func(t *testing.T) {
			t.Parallel()
			var got struct{ Deep map[string][]any }
			Run(t, script, "echo", map[string]any{"deep": map[string]any{"list": []any{1, x}}}, &got)
			Near(t, "echo", got.Deep["list"][1].(*tf.Tensor), x, 0)
		})
	}
}

func TestPythonSeesTheValues(t *testing.T) {
	withEmptyCache(t)
	for range 2 {
		var got struct {
			DType      string
			Sum        int
			Transposed *tf.Tensor
		}
		Call(t, script, "describe", tf.Named{"x": tf.FromSlice([]int16{1, 2, 3, -4}, 2, 2)}, &got)
		if got.DType != "int16" || got.Sum != 2 {
			t.Errorf("got %+v", got)
		}
		Near(t, "transposed", got.Transposed, tf.FromSlice([]int16{1, 3, 2, -4}, 2, 2), 0)
	}
}

func TestNonFiniteFloatsTravel(t *testing.T) {
	type floats struct {
		Values []float64 `json:"values"`
	}
	var got floats
	Run(t, script, "echo", floats{[]float64{math.NaN(), math.Inf(1), math.Inf(-1), 0.1}}, &got)
	if text := fmt.Sprint(got.Values); text != "[NaN +Inf -Inf 0.1]" {
		t.Error(text)
	}
}

type fatalRecorder struct {
	testing.TB
	message string
}

func (r *fatalRecorder) Fatalf(format string, args ...any) {
	r.message = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func (r *fatalRecorder) Fatal(args ...any) { r.Fatalf("failed: %v", args...) }
func (r *fatalRecorder) Skip(args ...any)  { r.Fatalf("skipped: %v", args...) }

func TestAMissingModelFailsOnlyWhereModelsAreExpected(t *testing.T) {
	for folder, want := range map[string]string{"": "skipped", t.TempDir(): "failed"} {
		t.Setenv("TFGOPHER_TEST_MODELS", folder)
		recorder := &fatalRecorder{TB: t}
		var wg sync.WaitGroup
		wg.Go(func() { Model(recorder, "absent") })
		if wg.Wait(); !strings.HasPrefix(recorder.message, want) {
			t.Errorf("with the folder %q: got %q, want the test %s", folder, recorder.message, want)
		}
	}
}

func TestFailuresAreShownAndSurvived(t *testing.T) {
	for function, want := range map[string]string{"fail": `raise ValueError("no good")`, "crash": "exit status 3"} {
		recorder := &fatalRecorder{TB: t}
		var wg sync.WaitGroup
		wg.Go(func() { Run(recorder, script, function, nil, nil) })
		wg.Wait()
		if !strings.Contains(recorder.message, want) {
			t.Errorf("%s gives %q, want %q in it", function, recorder.message, want)
		}
		Run(t, script, "echo", nil, nil)
	}
}

func TestCompareNoticesDifferences(t *testing.T) {
	one := tf.Scalar[float32](1)
	for name, other := range map[string]*tf.Tensor{
		"value": tf.Scalar[float32](1.01), "NaN": tf.Scalar(float32(math.NaN())), "infinity": tf.Scalar(float32(math.Inf(1))),
		"dtype": tf.Scalar(1.0), "shape": tf.FromSlice([]float32{1}), "nil": nil,
	} {
		if Compare(one, other, 1e-3) == nil || Compare(other, one, 1e-3) == nil {
			t.Errorf("another %s passes", name)
		}
	}
}
