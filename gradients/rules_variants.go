package gradients

import (
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Python packs a ragged tensor, or any other composite, in a variant to pass it through a loop
// or a dataset. Its gradient is packed alike, with the gradients of the values in their place.
var variantRules = ruleSet{
	"RaggedTensorToVariant":   raggedToVariantGrad,
	"RaggedTensorFromVariant": raggedFromVariantGrad,
	"CompositeTensorVariantFromComponents": func(b *Backward) tensors {
		return op.CompositeTensorVariantToComponents(b.Grad(0), b.Str("metadata"), xslices.Map(b.Inputs(), (*tf.Tensor).DType))
	},
	"CompositeTensorVariantToComponents": func(b *Backward) tensors {
		components := b.Outputs()
		for i, component := range components {
			if dtype := component.DType(); dtype.IsFloat() || dtype.IsComplex() || b.HasGrad(i) {
				components[i] = b.Grad(i)
			}
		}
		return tensors{op.CompositeTensorVariantFromComponents(components, b.Str("metadata"))}
	},
}

func raggedToVariantGrad(b *Backward) tensors {
	inputs := b.Inputs()
	last := len(inputs) - 1
	values, rows := inputs[last], tf.Scalar[int64](0)
	if last > 0 {
		rows = inputs[0]
	}
	return append(make(tensors, last), op.RaggedTensorToVariantGradient(b.Grad(0), rows, values.DynamicShape(), values.DType()))
}

func raggedFromVariantGrad(b *Backward) tensors {
	outputs, rank := b.Outputs(), b.Input(0).Rank()
	last := len(outputs) - 1
	if inner := b.Int("input_ragged_rank"); rank == tf.Unknown && inner >= 0 {
		rank = last - inner
	} else if rank == tf.Unknown {
		rank = min(last, 1)
	}
	if rank > 1 {
		return b.Fail("only a scalar or a vector of variants has a gradient")
	}
	return tensors{op.RaggedTensorToVariant(outputs[:last], b.Grad(last), rank == 1)}
}
