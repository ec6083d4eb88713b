package graph

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// InFile returns the graph as a file has it: it starts at inputs of its own, and calls of keras.ops
// stand for plain ops and masks. If it expands, so do their parts for the layers that Keras 3 lacks.
// One op may become several, which can change the order of the layers.
func (g *Graph) InFile(expands bool) *Graph {
	file := &Graph{Sequential: g.Sequential, InputNesting: g.InputNesting, OutputNesting: g.OutputNesting, names: maps.Clone(g.names)}
	t, given := &translation{file: file, expands: expands, twins: map[Port]*tf.Tensor{}, stems: map[layers.Layer]string{}}, map[Port]bool{}
	for _, x := range g.Inputs {
		twin := NewInput("", x.Spec())
		file.Inputs, t.twins[PortOf(x)], given[PortOf(twin)] = append(file.Inputs, twin), twin, true
		file.names[PortOf(twin)] = g.names[PortOf(x)]
	}
	for _, n := range g.Nodes {
		t.owner = g.nameOf(n)
		outputs := t.translate(n)
		// The last part of a layer takes its name, which may be that of an output. An output that has no name needs none.
		isUnnamed := len(g.Outputs) == 1 && PortOf(g.Outputs[0]).Node == n && g.OutputSpecs[0].Name != t.owner
		if last := LayerOf(PortOf(outputs[0]).Node); t.stems[last] == t.owner && file.names[LayerOf(n)] != "" && !isUnnamed {
			file.names[last], file.names[LayerOf(n)] = t.owner, ""
		} else if isUnnamed {
			delete(t.stems, last)
		}
	}
	file.Outputs = xslices.Map(g.Outputs, t.twin)
	reached, _ := file.collectNodes(given) // it cannot fail where g's did not
	file.orderLayers(given, reached)
	if file.Sequential {
		first := func(layer layers.Layer) int { return slices.Index(xslices.Map(file.Nodes, LayerOf), layer) }
		slices.SortFunc(file.Layers, func(a, b layers.Layer) int { return first(a) - first(b) })
	}
	if file.nameOperations(t.stems); expands {
		file.dropSlashes()
	}
	return file
}

// A translation makes the twin of each symbolic tensor for a file.
type translation struct {
	file    *Graph
	expands bool
	twins   map[Port]*tf.Tensor

	owner string                  // the name of the model's node that is being translated
	depth int                     // of composite layers around the present node
	stems map[layers.Layer]string // the owner of each part of such a layer
}

func (t *translation) twin(x *tf.Tensor) *tf.Tensor {
	if !symbolic.Is(x) {
		return x
	}
	if t.twins[PortOf(x)] == nil { // it is a part of a composite layer
		t.translate(PortOf(x).Node)
	}
	return t.twins[PortOf(x)]
}

func (t *translation) translate(n *engine.Node) (outputs []*tf.Tensor) {
	switch use := n.Payload.(type) {
	case symbolic.Applied:
		if composite := operations.CompositeOf(LayerOf(n)); composite != nil && t.expands {
			outputs = t.expand(composite, n)
			break
		}
		use.Inputs, use.Args = symbolic.Replace(use.Inputs, use.Args, t.twin)
		outputs = operations.Wire(LayerOf(n), use, bridge.Wrap(n.Outputs))
	case symbolic.Mask:
		outputs = []*tf.Tensor{maskInFile(t.twin((*tf.Tensor)(n.Inputs[0])), (*tf.Tensor)(n.Outputs[0]))}
	default:
		outputs = operations.FromPlain(n, xslices.Map(bridge.Wrap(n.Inputs), t.twin))
	}
	for i, y := range outputs {
		if t.twins[Port{n, i}] = y; t.depth > 0 && symbolic.Is(y) {
			t.stems[LayerOf(PortOf(y).Node)] = t.owner
		}
	}
	return outputs
}

func (t *translation) expand(composite operations.Composite, n *engine.Node) []*tf.Tensor {
	t.file.Sequential = false
	t.depth++
	defer func() { t.depth-- }()
	use := n.Payload.(symbolic.Applied)
	parts, err := composite.Expand(use)
	for i, y := range parts {
		if y != nil && !symbolic.Is(y) {
			parts[i] = operations.Anchor(y, (*tf.Tensor)(n.Inputs[0]))
		}
	}
	if err = cmp.Or(err, tensorlist.FirstFailure(parts)); err == nil && len(parts) != len(n.Outputs) {
		err = invalid("it gave %d outputs when the model was made, and now gives %d", len(n.Outputs), len(parts))
	}
	if err != nil {
		parts = operations.Wire(operations.Unsaved(ClassName(composite), err), symbolic.Applied{Inputs: use.Inputs}, bridge.Wrap(n.Outputs))
	}
	return xslices.Map(parts, t.twin)
}

func (g *Graph) nameOperations(owners map[layers.Layer]string) {
	var names naming.Set
	for _, name := range g.names {
		names.Take(name)
	}
	for _, layer := range g.Layers {
		if g.names[layer] == "" {
			g.names[layer] = names.Take(strings.TrimPrefix(owners[layer]+"_"+naming.SnakeCase(ClassName(layer)), "_"))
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

// dropSlashes renames what Keras 2 called "conv1/conv", since Keras 3 refuses such a name.
func (g *Graph) dropSlashes() {
	var names naming.Set
	for _, name := range g.names {
		names.Take(name)
	}
	for _, key := range slices.Concat(xslices.Map(g.Inputs, func(t *tf.Tensor) any { return PortOf(t) }), xslices.Map(g.Layers, func(l layers.Layer) any { return l })) {
		if name := g.names[key]; strings.Contains(name, "/") {
			g.names[key] = names.Take(strings.ReplaceAll(name, "/", "_"))
		}
	}
}
