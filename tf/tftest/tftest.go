// Package tftest compares tensors in tests.
//
// Two tensors are close if they have one dtype and one shape, and their floats differ
// by no more than a [Tolerance]. Integers, bools and strings must be equal. A NaN equals
// a NaN, and the parts of a complex number are compared singly. A failed, closed or
// symbolic tensor is close to nothing.
package tftest

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/tf"
)

// Tolerance lets a float differ from the wanted one by Absolute + Relative*|want|.
// The zero value asks for equal values.
type Tolerance struct {
	_ compat.Growable

	Absolute, Relative float64
}

// AllClose marks the test as failed unless got and want differ only by rounding. The absolute
// and relative tolerances are 1e-5 for float32, 1e-10 for float64, 4e-3 for float16 and 3e-2 for bfloat16.
func AllClose(t testing.TB, got, want *tf.Tensor) {
	t.Helper()
	rounding := map[tf.DType]float64{tf.Float32: 1e-5, tf.Float64: 1e-10, tf.Float16: 4e-3, tf.BFloat16: 3e-2}[partType(want.DType())]
	AllCloseWith(t, got, want, Tolerance{Absolute: rounding, Relative: rounding})
}

// AllCloseWith is [AllClose] with a tolerance of your own.
func AllCloseWith(t testing.TB, got, want *tf.Tensor, tolerance Tolerance) {
	t.Helper()
	if err := Compare(got, want, tolerance); err != nil {
		t.Error(err)
	}
}

// EquateTensors returns an option with which [cmp.Equal] and [cmp.Diff] compare tensors
// by their values. Without one they panic. Either tensor may count as the wanted one.
func EquateTensors(tolerance Tolerance) cmp.Option {
	return cmp.Comparer(func(a, b *tf.Tensor) bool {
		return a == nil && b == nil || Compare(a, b, tolerance) == nil || Compare(b, a, tolerance) == nil
	})
}
