// Package symbolic declares what made a symbolic tensor: the payloads that
// package layers leaves on nodes, and that package keras assembles into models.
// A node with no payload is a plain op.
package symbolic

import (
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
)

// Input marks an input of a model.
type Input struct{ Name string }

// Mask marks the mask that the node's one input carries when the model runs.
type Mask struct{}

// Applied marks one use of a layer.
type Applied struct {
	Layer  any // a layers.Layer
	Inputs []*tf.Tensor
	Args   map[string]any

	// Nesting is how a file arranged Inputs as positional arguments: lists and
	// objects around their indices. It is nil for a use that was written in Go.
	Nesting []any
	// ErasesMasks takes the masks off the operands for the layers that run later,
	// as Keras 3's MultiHeadAttention does. Only a file sets it.
	ErasesMasks bool
}

// New returns the outputs of a new node, which has a payload in place of an op.
func New(payload any, inputs []*tf.Tensor, outputs []tf.Spec) []*tf.Tensor {
	return bridge.Wrap(engine.Symbolic(payload, bridge.Unwrap(inputs), bridge.UnwrapSpecs(outputs)))
}

// Producer returns the node that made a symbolic tensor, and which of its outputs the tensor is.
func Producer(t *tf.Tensor) (*engine.Node, int) { return (*engine.Tensor)(t).Producer() }

// Is reports whether t stands for a value of a model that is being put together.
func Is(t *tf.Tensor) bool { return (*engine.Tensor)(t).IsFree() }

// Replace returns the inputs and arguments with f(t) in place of each tensor.
// It visits the inputs, then the arguments in the order of their names, and leaves nil alone.
func Replace(inputs []*tf.Tensor, args map[string]any, f func(*tf.Tensor) *tf.Tensor) ([]*tf.Tensor, map[string]any) {
	each := func(ts []*tf.Tensor) []*tf.Tensor {
		ts = slices.Clone(ts)
		for i, t := range ts {
			if t != nil {
				ts[i] = f(t)
			}
		}
		return ts
	}
	inputs = each(inputs)
	if len(args) == 0 {
		return inputs, nil
	}
	replaced := make(map[string]any, len(args))
	for _, name := range slices.Sorted(maps.Keys(args)) {
		switch value := args[name].(type) {
		case nil:
		case *tf.Tensor:
			if value != nil {
				replaced[name] = f(value)
			}
		case []*tf.Tensor:
			replaced[name] = each(value)
		default:
			replaced[name] = value
		}
	}
	return inputs, replaced
}

// Tensors lists the tensors among the inputs and arguments, in the order of Replace.
func Tensors(inputs []*tf.Tensor, args map[string]any) (all []*tf.Tensor) {
	Replace(inputs, args, func(t *tf.Tensor) *tf.Tensor {
		all = append(all, t)
		return t
	})
	return all
}
