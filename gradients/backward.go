package gradients

import (
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
)

// A Rule computes the gradients of an op's inputs from those of its outputs. It
// returns one for each input, with lists flattened; a nil or missing one means
// that none flows there. It need compute only those that [Backward.Needs].
type Rule func(b *Backward) []*tf.Tensor

// A Backward is what a [Rule] knows of the op that it differentiates.
type Backward struct {
	node            *engine.Node
	scope           *engine.Scope
	inputs, outputs []*engine.Tensor
	grads           []*tf.Tensor
	needs           []bool

	sparse Gradient // if it has indices, the first result holds only those rows
}

func (b *Backward) tensor(from []*engine.Tensor, what string, i int) *tf.Tensor {
	if i < 0 || i >= len(from) {
		return b.Fail("there is no %s %d", what, i)[0]
	}
	return (*tf.Tensor)(from[i].Borrow(b.scope))
}

// Input returns one of the op's inputs.
func (b *Backward) Input(i int) *tf.Tensor { return b.tensor(b.inputs, "input", i) }

// Inputs returns all of the op's inputs.
func (b *Backward) Inputs() []*tf.Tensor { return bridge.Wrap(borrowIn(b.scope, b.inputs)) }

// Output returns one of the op's outputs.
func (b *Backward) Output(i int) *tf.Tensor { return b.tensor(b.outputs, "output", i) }

// Outputs returns all of the op's outputs.
func (b *Backward) Outputs() []*tf.Tensor { return bridge.Wrap(borrowIn(b.scope, b.outputs)) }

// HasGrad reports whether a gradient reached an output.
func (b *Backward) HasGrad(i int) bool { return i >= 0 && i < len(b.grads) && b.grads[i] != nil }

// Grad returns the gradient of an output, or zeros if none reached it.
func (b *Backward) Grad(i int) *tf.Tensor {
	if b.HasGrad(i) {
		return b.grads[i]
	}
	return (*tf.Tensor)(zeroGradient((*engine.Tensor)(b.Output(i))))
}

// Needs reports whether anyone wants the gradient of an input.
func (b *Backward) Needs(i int) bool { return i >= 0 && i < len(b.needs) && b.needs[i] }

// Scope returns the scope of the backward pass.
func (b *Backward) Scope() *tf.Scope { return (*tf.Scope)(b.scope) }

// Fail returns a rule's result for an op that it cannot differentiate.
func (b *Backward) Fail(format string, args ...any) []*tf.Tensor {
	return tensors{tf.Failed(tf.Errorf(tf.Unimplemented, "the gradient of "+b.node.Op+": "+format, args...))}
}

// Int returns an attribute of the op, or zero if it has none of that name and type.
func (b *Backward) Int(name string) int { return b.node.Int(name) }

// Ints is like [Backward.Int] for a list.
func (b *Backward) Ints(name string) []int { return append([]int(nil), b.node.Ints(name)...) }

// Float is like [Backward.Int] for a float.
func (b *Backward) Float(name string) float32 { return b.node.Float(name) }

// Floats is like [Backward.Int] for a list of floats.
func (b *Backward) Floats(name string) []float32 {
	return append([]float32(nil), b.node.Floats(name)...)
}

// Bool is like [Backward.Int] for a bool.
func (b *Backward) Bool(name string) bool { return b.node.Bool(name) }

// Str is like [Backward.Int] for a string.
func (b *Backward) Str(name string) string { return b.node.Str(name) }

// DType is like [Backward.Int] for a data type.
func (b *Backward) DType(name string) tf.DType { return tf.DType(b.node.Type(name)) }

// like runs another op, with those of this op's attributes that it also has.
func (b *Backward) like(opType string, inputs ...*tf.Tensor) []*tf.Tensor {
	call := engine.Call{Op: opType, Scope: b.scope, Inputs: bridge.Unwrap(inputs), Attrs: b.node.AttrsFor(opType)}
	def, err := engine.OpDef(opType)
	if err != nil {
		return tensors{tf.Failed(err)}
	}
	return bridge.Wrap(call.Fixed(len(def.GetOutputArg())))
}
