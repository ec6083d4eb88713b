package graph

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

var nameCounter = regexp.MustCompile(`_\d+$`)

// ClassName is layers.ClassName, with Keras's two names for a model.
func ClassName(layer layers.Layer) string {
	if o, ok := layer.(*operations.Operation); ok {
		return o.Class
	}
	switch g := Of(layer); {
	case g == nil:
		return layers.ClassName(layer)
	case g.Sequential:
		return "Sequential"
	}
	return "Functional"
}

// stemOf returns the name that a node's operation gets if it has none.
func stemOf(n *engine.Node) string {
	switch n.Payload.(type) {
	case symbolic.Applied:
		return naming.SnakeCase(ClassName(LayerOf(n)))
	case symbolic.Input:
		return "input_layer"
	case symbolic.Mask:
		return "mask"
	}
	return naming.SnakeCase(n.Op)
}

// assignNames leaves the layers as they are, since another model may share them.
func (g *Graph) assignNames() error {
	type entry struct {
		key         any
		given, stem string
	}
	var entries []entry
	for _, t := range g.Inputs {
		input, _ := PortOf(t).Node.Payload.(symbolic.Input)
		entries = append(entries, entry{PortOf(t), input.Name, "input_layer"})
	}
	for _, layer := range g.Layers {
		entries = append(entries, entry{layer, layers.BaseOf(layer).Name, naming.SnakeCase(ClassName(layer))})
	}
	for _, n := range g.Nodes {
		if LayerOf(n) == nil {
			entries = append(entries, entry{n, "", stemOf(n)})
		}
	}
	var names naming.Set
	g.names = make(map[any]string, len(entries))
	for _, e := range entries {
		if e.given == "" {
			continue
		}
		if g.names[e.key] = names.Take(e.given); g.names[e.key] != e.given {
			return invalid("the name %q is used twice in the model", e.given)
		}
	}
	for _, e := range entries {
		if e.given == "" {
			g.names[e.key] = names.Take(e.stem)
		}
	}
	return nil
}

func (g *Graph) nameOf(n *engine.Node) string { return g.names[OperationOf(n)] }

// LayerName returns the name that a layer has in this graph.
func (g *Graph) LayerName(layer layers.Layer) string { return g.names[layer] }

// SourceName returns the name of the input or operation that gives a tensor.
func (g *Graph) SourceName(p Port) string { return cmp.Or(g.names[p], g.nameOf(p.Node)) }

// specs describes the inputs or the outputs under their keys. Each is named
// after its source, except that a sole one that nobody named gets the key sole.
func (g *Graph) specs(tensors []*tf.Tensor, sole string) []tf.Spec {
	var names naming.Set
	return xslices.Map(tensors, func(t *tf.Tensor) tf.Spec {
		name := g.SourceName(PortOf(t))
		stem := nameCounter.ReplaceAllString(name, "")
		if len(tensors) == 1 && (stem == stemOf(PortOf(t).Node) || stem == "input_layer" || stem == sole || strings.HasPrefix(stem, "tf_op_layer_")) {
			name = sole
		}
		return tf.Spec{Name: names.Take(name), DType: t.DType(), Shape: t.Shape()}
	})
}
