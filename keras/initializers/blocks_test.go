package initializers

import (
	"testing"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

func TestLargeWeightsHaveTheNumbersOfThePlainFormula(t *testing.T) {
	for _, shape := range []tf.Shape{{700, 1001}, {blockSize + 3}, {1, 3 * blockSize}} {
		for _, dtype := range []tf.DType{tf.Float32, tf.BFloat16} {
			want := op.StatelessTruncatedNormal(dims(shape), key(nil, 7), op.StatelessTruncatedNormalDtype(dtype)).Mul(0.3).Add(2.0)
			got := TruncatedNormal{Mean: 2, Stddev: 0.3}.Initialize(7, shape, dtype)
			if same, err := tf.Value[bool](got.Equal(want).All()); !same || !got.Shape().Equal(shape) {
				t.Errorf("%v %v: other numbers, or %v", dtype, shape, err)
			}
		}
	}
}
