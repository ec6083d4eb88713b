package keras

import (
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// inFile returns the graph as a file has it: it starts at inputs of its own, and
// calls of keras.ops stand for plain ops and masks. One op may become several,
// which can change the order of the layers.
func (g *graph) inFile(sequential bool) *graph {
	file := &graph{names: maps.Clone(g.names)}
	twins, given := map[port]*tf.Tensor{}, map[port]bool{}
	for _, t := range g.inputs {
		twin := newInput("", t.Spec())
		file.inputs, twins[portOf(t)], given[portOf(twin)] = append(file.inputs, twin), twin, true
		file.names[portOf(twin)] = g.names[portOf(t)]
	}
	twin := func(t *tf.Tensor) *tf.Tensor {
		if !symbolic.Is(t) {
			return t
		}
		return twins[portOf(t)]
	}
	for _, n := range g.nodes {
		var outputs []*tf.Tensor
		switch use := n.Payload.(type) {
		case symbolic.Applied:
			use.Inputs, use.Args = symbolic.Replace(use.Inputs, use.Args, twin)
			outputs = operations.Wire(layerOf(n), use, bridge.Wrap(n.Outputs))
		case symbolic.Mask:
			outputs = []*tf.Tensor{maskInFile(twin((*tf.Tensor)(n.Inputs[0])), (*tf.Tensor)(n.Outputs[0]))}
		default:
			outputs = operations.FromPlain(n, xslices.Map(bridge.Wrap(n.Inputs), twin))
		}
		for i, y := range outputs {
			twins[port{n, i}] = y
		}
	}
	file.outputs = xslices.Map(g.outputs, twin)
	reached, _ := file.collectNodes(given) // it cannot fail where g's did not
	file.orderLayers(given, reached)
	if sequential {
		first := func(layer layers.Layer) int { return slices.Index(xslices.Map(file.nodes, layerOf), layer) }
		slices.SortFunc(file.layers, func(a, b layers.Layer) int { return first(a) - first(b) })
	}
	file.nameOperations()
	return file
}

func (g *graph) nameOperations() {
	var names naming.Set
	for _, name := range g.names {
		names.Take(name)
	}
	for _, layer := range g.layers {
		if g.names[layer] == "" {
			g.names[layer] = names.Take(naming.SnakeCase(className(layer)))
		}
	}
}

// maskInFile computes the mask of x with keras.ops, if the layer that gave x makes one.
func maskInFile(x, like *tf.Tensor) *tf.Tensor {
	node := portOf(x).node
	use, _ := node.Payload.(symbolic.Applied)
	var mask []*tf.Tensor
	switch layer := use.Layer.(type) {
	case *layers.Embedding:
		mask, _ = operations.Apply("NotEqual", nil, use.Inputs[0], 0)
	case *layers.Masking:
		if mask, _ = operations.Apply("NotEqual", nil, use.Inputs[0], tf.Constant(layer.MaskValue, x.DType())); mask != nil {
			mask, _ = operations.Apply("Any", config.Dict{"axis": -1}, mask[0])
		}
	}
	if mask == nil {
		reason := tf.Errorf(tf.Unimplemented, "a Keras file can hold MaskOf only for the output of an Embedding or a Masking")
		mask = operations.Wire(operations.Unsaved("Mask", reason), symbolic.Applied{Inputs: []*tf.Tensor{x}}, []*tf.Tensor{like})
	}
	return mask[0]
}
