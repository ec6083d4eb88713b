package agreement

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A mistake is a call that aborts TensorFlow, and a part of the error that it
// must give instead.
type mistake struct {
	want string
	call func(s *tf.Scope) error
}

func abortingMistakes() []mistake {
	floats := func(s *tf.Scope, dims ...int) *tf.Tensor { return tf.Ones(tf.Float32, dims...).In(s) }
	variable, _ := tf.NewVariable(floats(nil, 3, 2), tf.VariableOptions{})
	strides := []int{1, 1, 1, 1}
	return []mistake{
		{"-2", func(*tf.Scope) error { return tf.FromBytes(tf.Float32, nil, -2, 3).Err() }},
		{"", func(*tf.Scope) error { return tf.FromBytes(tf.Float32, nil, 1<<32, 1<<32).Err() }},
		{"", func(*tf.Scope) error { return tf.FromSlice([]float32{1}, slices.Repeat([]int{1}, 300)...).Err() }},
		{"axis 5 is out of range", func(s *tf.Scope) error { return floats(s, 2).DynamicDim(5).Err() }},
		{"input must have rank 4", func(s *tf.Scope) error {
			return op.Conv2D(floats(s, 4, 4, 1), floats(s, 2, 2, 1, 1), strides, "SAME").Err()
		}},
		{"input must have rank 4", func(s *tf.Scope) error {
			return op.Conv2DBackpropFilter(floats(s, 4, 4, 1), tf.ShapeOf(2, 2, 1, 1), floats(s, 1, 4, 4, 1), strides, "SAME").Err()
		}},
		{"seq_len_max is 9", func(s *tf.Scope) error {
			state, peephole := floats(s, 1, 2), floats(s, 2)
			i, _, _, _, _, _, _ := op.BlockLSTMV2(tf.Scalar[int64](9), floats(s, 3, 1, 4), state, state, floats(s, 6, 8), peephole, peephole, peephole, floats(s, 8))
			return i.Err()
		}},
		{"need updates whose shape starts with [2, 2]", func(s *tf.Scope) error {
			return tf.ScatterND(tf.Zeros(tf.Int32, 2, 2, 1), floats(s, 2), []int{3}).Err()
		}},
		{"more than 254 axes", func(s *tf.Scope) error { return floats(s, slices.Repeat([]int{1}, 254)...).ExpandDims(0).Err() }},
		{"more than 254 axes", func(s *tf.Scope) error { return floats(s).Reshape(slices.Repeat([]int{1}, 255)...).Err() }},
		{"image has no elements", func(s *tf.Scope) error { return image.EncodePNG(floats(s, 0, 2, 3)).Err() }},
		{"fft_length must be at least 1", func(s *tf.Scope) error { return floats(s, 4).RFFT().IRFFT(0).Err() }},
		{"cannot come from the empty shape", func(s *tf.Scope) error {
			return nn.ConvTranspose(floats(s, 1, 0, 2), floats(s, 3, 2, 2), nn.ConvOptions{}).Err()
		}},
		{"holds float32, not float64", func(s *tf.Scope) error {
			return op.ResourceGather(s, variable.Handle(s), tf.ShapeOf(0), tf.Float64).Err()
		}},
		{"holds float32, not float64", func(s *tf.Scope) error {
			return op.ResourceApplyGradientDescent(s, variable.Handle(s), tf.Scalar(0.1), tf.Ones(tf.Float64, 3, 2))
		}},
	}
}

func TestMistakesThatAbortTensorFlowAreErrors(t *testing.T) {
	runInChildren(t, func() []attempt {
		var attempts []attempt
		for i, m := range abortingMistakes() {
			judge := func(err error) error {
				if !errors.Is(err, tf.InvalidArgument) || !strings.Contains(err.Error(), m.want) {
					return fmt.Errorf("got %w, want an invalid argument that says %s", err, m.want)
				}
				return nil
			}
			traced := tf.NewFunction(func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) { return nil, m.call(s) }, tf.FunctionOptions{})
			attempts = append(attempts,
				attempt{fmt.Sprint("mistake ", i), func() error { return judge(m.call(nil)) }},
				attempt{fmt.Sprint("traced mistake ", i), func() error {
					_, err := traced.Call(nil)
					return judge(err)
				}})
		}
		return attempts
	})
}

func TestAnEmptyBatchGoesThroughATracedNetwork(t *testing.T) {
	runInChildren(t, func() []attempt {
		network := use("", func(x, kernel *tf.Tensor) *tf.Tensor {
			return nn.MaxPool(nn.Conv(x, kernel, nn.ConvOptions{}), nn.PoolOptions{})
		}, tf.Zeros(tf.Float32, 0, 6, 6, 2), tf.Ones(tf.Float32, 3, 3, 2, 4))
		return []attempt{{"with its gradients", func() error {
			results, err := network.trace(true)
			// oneDNN's convolution gets the other sizes of an empty batch wrong.
			if err == nil && results[0].Shape().Dim(0) != 0 {
				return fmt.Errorf("got shape %v", results[0].Shape())
			}
			return err
		}}}
	})
}
