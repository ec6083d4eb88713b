package tftest_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/tftest"
)

func TestCompareNamesEachKindOfDifference(t *testing.T) {
	one, closed := tf.Scalar(1.0), tf.Scalar(1.0)
	closed.Close()
	for want, pair := range map[string][2]*tf.Tensor{
		"is 1.5, want 1":              {tf.Scalar(1.5), one},
		"is NaN, want 1":              {tf.Scalar(math.NaN()), one},
		"is 1, want +Inf":             {one, tf.Scalar(math.Inf(1))},
		"is -Inf, want +Inf":          {tf.Scalar(math.Inf(-1)), tf.Scalar(math.Inf(1))},
		"is (1+2i), want (1+3i)":      {tf.Scalar[complex64](1 + 2i), tf.Scalar[complex64](1 + 3i)},
		"is -1000, want -1001":        {tf.Scalar[int16](-1000), tf.Scalar[int16](-1001)},
		"is 255, want 254":            {tf.Scalar[uint8](255), tf.Scalar[uint8](254)},
		"is true, want false":         {tf.Scalar(true), tf.Scalar(false)},
		`at [1], is "b", want "c"`:    {tf.FromSlice([]string{"a", "b"}), tf.FromSlice([]string{"a", "c"})},
		"2 of 3 values of float16[3]": {tf.FromSlice([]float32{1, 2, 9}).Cast(tf.Float16), tf.Ones(tf.Float16, 3)},
		"got float32[], want float64": {tf.Scalar[float32](1), one},
		"got float64[1], want":        {tf.FromSlice([]float64{1}), one},
		"nil":                         {nil, one},
		"closed":                      {one, closed},
		"no good":                     {tf.Failed(errors.New("no good")), one},
	} {
		loose := tftest.Tolerance{Absolute: 0.1, Relative: 0.1}
		expect.Error(t, tftest.Compare(pair[0], pair[1], loose), want)
		if cmp.Diff(pair[0], pair[1], tftest.EquateTensors(loose)) == "" {
			t.Errorf("go-cmp sees no difference in the case %q", want)
		}
	}
	expect.Error(t, tftest.Compare(one, one, tftest.Tolerance{Relative: math.NaN()}), "0 or more")
}

func TestEqualTensorsNeedNoTolerance(t *testing.T) {
	values := func() []*tf.Tensor {
		return []*tf.Tensor{tf.FromSlice([]float64{math.NaN(), math.Inf(1), 0.1}), tf.Zeros(tf.Int8, 0, 2), tf.Scalar("a"), tf.Scalar(1i), nil}
	}
	if diff := cmp.Diff(values(), values(), tftest.EquateTensors(tftest.Tolerance{})); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(tf.Scalar(1.25), tf.Scalar(1.5), tftest.EquateTensors(tftest.Tolerance{})); !strings.Contains(diff, "1.25") {
		t.Errorf("the values are not in %s", diff)
	}
}

type failureRecorder struct {
	testing.TB
	failed bool
}

func (r *failureRecorder) Error(...any) { r.failed = true }

func TestAllCloseAllowsForTheRoundingOfTheDType(t *testing.T) {
	for dtype, step := range map[tf.DType]float64{tf.BFloat16: 1.0 / 128, tf.Float16: 1.0 / 1024, tf.Float32: 1e-6, tf.Complex64: 1e-6, tf.Float64: 1e-11} {
		one := tf.Ones(dtype)
		tftest.AllClose(t, tf.Scalar(1+step).Cast(dtype), one)
		r := &failureRecorder{TB: t}
		if tftest.AllClose(r, tf.Scalar(1+30*step).Cast(dtype), one); !r.failed {
			t.Errorf("a large error in %v passes", dtype)
		}
	}
	r := &failureRecorder{TB: t}
	if tftest.AllClose(r, nil, nil); !r.failed {
		t.Error("nil passes")
	}
}
