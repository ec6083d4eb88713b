package agreement

import (
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/tf"
)

// batch has the predictions Head(X). Weights and Mask may be nil.
type batch struct {
	YTrue   *tf.Tensor           `json:"y_true"`
	X       *tf.Tensor           `json:"x"`
	Head    activations.Function `json:"head"`
	Weights *tf.Tensor           `json:"weights"`
	Mask    *tf.Tensor           `json:"mask"`
}

// task makes a batch with the given leading axes and 4 classes or outputs.
type task func(seed int64, dims ...int) batch

func scores(seed int64, dims []int) *tf.Tensor { return normal(seed+100, append(dims, 4)...).Mul(1.5) }

func regression(seed int64, dims ...int) batch {
	return batch{YTrue: normal(seed, append(dims, 4)...), X: scores(seed, dims), Head: activations.Linear}
}

func binary(seed int64, dims ...int) batch {
	return batch{YTrue: whole(seed, 2, append(dims, 4)...).Cast(tf.Float32), X: scores(seed, dims), Head: activations.Sigmoid}
}

func oneLabel(seed int64, dims ...int) batch {
	return batch{YTrue: whole(seed, 2, dims...), X: normal(seed, append(dims, 1)...), Head: activations.Sigmoid}
}

func sparse(seed int64, dims ...int) batch {
	return batch{YTrue: whole(seed, 4, dims...), X: scores(seed, dims), Head: activations.Softmax}
}

func sparseColumn(seed int64, dims ...int) batch {
	b := sparse(seed, dims...)
	b.YTrue = b.YTrue.ExpandDims(-1).Cast(tf.Float32)
	return b
}

func categorical(seed int64, dims ...int) batch {
	b := sparse(seed, dims...)
	b.YTrue = b.YTrue.OneHot(4, tf.Float32)
	return b
}

func classes(seed int64, dims ...int) batch {
	return batch{YTrue: whole(seed, 4, dims...), X: whole(seed+1, 4, dims...).Cast(tf.Float32), Head: activations.Linear}
}

func logits(of task) task {
	return func(seed int64, dims ...int) batch {
		b := of(seed, dims...)
		b.Head = activations.Linear
		return b
	}
}

// probabilities gives predictions that have no logits behind them.
func probabilities(of task) task {
	return func(seed int64, dims ...int) batch {
		b := of(seed, dims...)
		b.X, b.Head = tf.FromSlice(must(tf.Values[float32](b.Head.Apply(b.X))), b.X.Shape()...), activations.Linear
		return b
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// variant is a way to shape, weigh and mask a batch.
type variant struct {
	name             string
	dims             []int
	weighted, masked bool
}

var variants = []variant{
	{"plain", []int{9}, false, false},
	{"weighted", []int{9}, true, false},
	{"masked", []int{5, 3}, false, true},
	{"weighted and masked", []int{5, 3}, true, true},
}

// meetsXLA reports whether XLA gets the variant: in a short run only the last, which has the most ops.
func (v variant) meetsXLA(among []variant) bool {
	return reference.Full() || v.name == among[len(among)-1].name
}

func (v variant) batch(of task, seed int64) batch {
	b := of(seed, v.dims...)
	if v.weighted {
		b.Weights = reference.Uniform(seed+2, tf.Float32, 0.2, 3, v.dims...)
	}
	if v.masked {
		b.Mask = whole(seed+3, 3, v.dims...).Greater(0)
	}
	return b
}

func (b batch) tensors() []*tf.Tensor { return []*tf.Tensor{b.YTrue, b.X, b.Weights, b.Mask} }
