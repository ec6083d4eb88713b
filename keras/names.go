package keras

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A namer hands out unique names: dense, dense_1, dense_2.
type namer struct {
	taken map[string]bool
	next  map[string]int
}

func newNamer() namer { return namer{map[string]bool{}, map[string]int{}} }

func (n namer) unique(stem string) string {
	name := stem
	for n.taken[name] {
		n.next[stem]++
		name = fmt.Sprintf("%s_%d", stem, n.next[stem])
	}
	n.taken[name] = true
	return name
}

var (
	wordStart    = regexp.MustCompile(`(.)([A-Z][a-z]+)`)
	upperAtLower = regexp.MustCompile(`([a-z])([A-Z])`)
	nameCounter  = regexp.MustCompile(`_\d+$`)
)

// snakeCase spells a class name as Keras does: Conv2DTranspose is conv2d_transpose.
func snakeCase(class string) string {
	return strings.ToLower(upperAtLower.ReplaceAllString(wordStart.ReplaceAllString(class, "${1}_$2"), "${1}_$2"))
}

// className is layers.ClassName, with Keras's two names for a model.
func className(layer layers.Layer) string {
	model, ok := layer.(*Model)
	switch {
	case isOperation(layer):
		return layer.(*operations.Operation).Class
	case !ok:
		return layers.ClassName(layer)
	case model.sequential:
		return "Sequential"
	}
	return "Functional"
}

// stemOf returns the name that a node's operation gets if it has none.
func stemOf(n *engine.Node) string {
	switch n.Payload.(type) {
	case symbolic.Applied:
		return snakeCase(className(layerOf(n)))
	case symbolic.Input:
		return "input_layer"
	case symbolic.Mask:
		return "mask"
	}
	return snakeCase(n.Op)
}

// assignNames leaves the layers as they are, since another model may share them.
func (g *graph) assignNames() error {
	type entry struct {
		key         any
		given, stem string
	}
	var entries []entry
	for _, t := range g.inputs {
		input, _ := portOf(t).node.Payload.(symbolic.Input)
		entries = append(entries, entry{portOf(t), input.Name, "input_layer"})
	}
	for _, layer := range g.layers {
		entries = append(entries, entry{layer, layers.BaseOf(layer).Name, snakeCase(className(layer))})
	}
	for _, n := range g.nodes {
		if layerOf(n) == nil {
			entries = append(entries, entry{n, "", stemOf(n)})
		}
	}
	names := newNamer()
	g.names = make(map[any]string, len(entries))
	for _, e := range entries {
		if e.given == "" {
			continue
		}
		if g.names[e.key] = names.unique(e.given); g.names[e.key] != e.given {
			return invalid("the name %q is used twice in the model", e.given)
		}
	}
	for _, e := range entries {
		if e.given == "" {
			g.names[e.key] = names.unique(e.stem)
		}
	}
	return nil
}

func (g *graph) nameOf(n *engine.Node) string { return g.names[operationOf(n)] }

// sourceName returns the name of the input or operation that gives a tensor.
func (g *graph) sourceName(p port) string { return cmp.Or(g.names[p], g.nameOf(p.node)) }

// specs describes the inputs or the outputs under their keys. Each is named
// after its source, except that a sole one that nobody named gets the key sole.
func (g *graph) specs(tensors []*tf.Tensor, sole string) []tf.Spec {
	names := newNamer()
	return xslices.Map(tensors, func(t *tf.Tensor) tf.Spec {
		name := g.sourceName(portOf(t))
		stem := nameCounter.ReplaceAllString(name, "")
		if len(tensors) == 1 && (stem == stemOf(portOf(t).node) || stem == "input_layer" || stem == sole) {
			name = sole
		}
		return tf.Spec{Name: names.unique(name), DType: t.DType(), Shape: t.Shape()}
	})
}
