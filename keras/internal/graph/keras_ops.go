package graph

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

// InFile returns the graph as a file has it: it starts at inputs of its own, and
// calls of keras.ops stand for plain ops and masks. One op may become several,
// which can change the order of the layers.
func (g *Graph) InFile() *Graph {
	file := &Graph{Sequential: g.Sequential, InputNesting: g.InputNesting, OutputNesting: g.OutputNesting, names: maps.Clone(g.names)}
	twins, given := map[Port]*tf.Tensor{}, map[Port]bool{}
	for _, t := range g.Inputs {
		twin := NewInput("", t.Spec())
		file.Inputs, twins[PortOf(t)], given[PortOf(twin)] = append(file.Inputs, twin), twin, true
		file.names[PortOf(twin)] = g.names[PortOf(t)]
	}
	twin := func(t *tf.Tensor) *tf.Tensor {
		if !symbolic.Is(t) {
			return t
		}
		return twins[PortOf(t)]
	}
	for _, n := range g.Nodes {
		var outputs []*tf.Tensor
		switch use := n.Payload.(type) {
		case symbolic.Applied:
			use.Inputs, use.Args = symbolic.Replace(use.Inputs, use.Args, twin)
			outputs = operations.Wire(LayerOf(n), use, bridge.Wrap(n.Outputs))
		case symbolic.Mask:
			outputs = []*tf.Tensor{maskInFile(twin((*tf.Tensor)(n.Inputs[0])), (*tf.Tensor)(n.Outputs[0]))}
		default:
			outputs = operations.FromPlain(n, xslices.Map(bridge.Wrap(n.Inputs), twin))
		}
		for i, y := range outputs {
			twins[Port{n, i}] = y
		}
	}
	file.Outputs = xslices.Map(g.Outputs, twin)
	reached, _ := file.collectNodes(given) // it cannot fail where g's did not
	file.orderLayers(given, reached)
	if g.Sequential {
		first := func(layer layers.Layer) int { return slices.Index(xslices.Map(file.Nodes, LayerOf), layer) }
		slices.SortFunc(file.Layers, func(a, b layers.Layer) int { return first(a) - first(b) })
	}
	file.nameOperations()
	return file
}

func (g *Graph) nameOperations() {
	var names naming.Set
	for _, name := range g.names {
		names.Take(name)
	}
	for _, layer := range g.Layers {
		if g.names[layer] == "" {
			g.names[layer] = names.Take(naming.SnakeCase(ClassName(layer)))
		}
	}
}

// maskInFile computes the mask of x with keras.ops, if the layer that gave x makes one.
func maskInFile(x, like *tf.Tensor) *tf.Tensor {
	node := PortOf(x).Node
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
