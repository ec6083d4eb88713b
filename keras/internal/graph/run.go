package graph

import (
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// Run computes the outputs from real or traced inputs, which it first fits to the graph's.
func (g *Graph) Run(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	values := make(map[Port]*tf.Tensor, len(g.Nodes)+len(inputs))
	for i, t := range g.Inputs {
		x := conform(inputs[i], g.InputSpecs[i])
		if x.Err() != nil {
			return nil, x.Err()
		}
		values[PortOf(t)] = x
	}
	value := func(t *tf.Tensor) *tf.Tensor {
		if !symbolic.Is(t) {
			return t
		}
		return values[PortOf(t)]
	}
	// A model's Policy changes the dtypes of its layers' outputs after plain ops and outputs have got theirs.
	asWired := func(t *tf.Tensor) *tf.Tensor {
		x := value(t)
		if x.DType() == t.DType() {
			return x
		}
		return keepingMask(x.Cast(t.DType()), x)
	}
	for _, n := range g.Nodes {
		var outputs []*tf.Tensor
		var err error
		switch payload := n.Payload.(type) {
		case symbolic.Applied:
			operands, args := symbolic.Replace(payload.Inputs, payload.Args, value)
			outputs, err = c.ApplyWith(LayerOf(n), args, operands...)
			if payload.ErasesMasks && err == nil {
				for _, p := range InputPorts(n) {
					// Keras erases the mask of a copy if it had to cast.
					if x := values[p]; layers.MaskOf(x) != nil && x.DType() == outputs[0].DType() {
						values[p] = layers.WithMask(x, nil)
					}
				}
			}
		case symbolic.Mask:
			if outputs = []*tf.Tensor{layers.MaskOf(value((*tf.Tensor)(n.Inputs[0])))}; outputs[0] == nil {
				err = invalid("the model uses the mask of a tensor that has none in this call")
			}
		default:
			var results []*engine.Tensor
			results, err = n.Rerun((*engine.Scope)(c.Scope()), bridge.Unwrap(xslices.Map(bridge.Wrap(n.Inputs), asWired)))
			outputs = bridge.Wrap(results)
		}
		if err != nil {
			return nil, err
		}
		if len(outputs) != len(n.Outputs) {
			return nil, invalid("%q gave %d outputs when the model was made, and now gives %d", g.nameOf(n), len(n.Outputs), len(outputs))
		}
		for i, y := range outputs {
			values[Port{n, i}] = y
		}
	}
	return xslices.Map(g.Outputs, asWired), nil
}
