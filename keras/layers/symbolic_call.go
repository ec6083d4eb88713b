package layers

import (
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/tf"
)

// symbolicCall applies a layer to symbolic tensors. It traces the call once to learn
// the dtypes and shapes of the outputs, and which of them have masks.
func symbolicCall(layer Layer, args Args, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	// The model needs references of its own to constants, which the caller may close.
	inputs, args = symbolic.Replace(inputs, args, (*tf.Tensor).Detach)
	operands := symbolic.Tensors(inputs, args)
	if err := tensorlist.FirstFailure(operands); err != nil {
		return nil, err
	}
	var sources, standIns []*tf.Tensor
	for _, t := range operands {
		if !symbolic.Is(t) {
			continue
		}
		sources, standIns = append(sources, t), append(standIns, t)
		if mask := MaskOf(t); mask != nil {
			standIns = append(standIns, mask)
		}
	}

	var outputSpecs, maskSpecs []tf.Spec
	trace, err := bridge.Trace("layer", tensorlist.Specs(standIns), func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		next := func() *tf.Tensor {
			t := in[0]
			in = in[1:]
			return t
		}
		traced, tracedArgs := symbolic.Replace(inputs, args, func(t *tf.Tensor) *tf.Tensor {
			if !symbolic.Is(t) {
				return t
			}
			x := next()
			if MaskOf(t) != nil {
				attachMask(x, next())
			}
			return x
		})
		call := NewCall(s, false)
		call.declaredShapes = true
		outputs, err := call.ApplyWith(layer, tracedArgs, traced...)

		outputSpecs, maskSpecs = tensorlist.Specs(outputs), tensorlist.Specs(xslices.Map(outputs, MaskOf))
		return outputs, err
	})
	if err != nil {
		return nil, err
	}
	trace.Close()

	outputs := symbolic.New(symbolic.Applied{Layer: layer, Inputs: inputs, Args: args}, sources, outputSpecs)
	for i, spec := range maskSpecs {
		if spec.DType != 0 {
			attachMask(outputs[i], symbolic.New(symbolic.Mask{}, outputs[i:i+1], maskSpecs[i:i+1])[0])
		}
	}
	return outputs, nil
}
