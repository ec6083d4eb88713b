// Package graph holds a model's functional graph: the layers and plain ops that lie
// between its symbolic inputs and outputs, in Keras's order and under unique names.
// It runs them on real or traced tensors, and knows nothing of training or files.
package graph

import (
	"cmp"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A Graph is the part of the symbolic tensors that lies between a model's inputs and outputs.
type Graph struct {
	Inputs, Outputs         []*tf.Tensor
	InputSpecs, OutputSpecs []tf.Spec // under the keys of an export
	Sequential              bool

	// The nestings are the lists and dicts in which a file had the inputs and
	// outputs, around their indices. They are nil for a model that was built in Go.
	InputNesting, OutputNesting any

	// Nodes has each node after those that feed it, and none for the inputs. Its
	// payload says whether it is a layer, a mask or a plain op: see package symbolic.
	Nodes []*engine.Node

	// Layers is in Keras's order, which is also that of the weights.
	Layers []layers.Layer

	// names has a unique name for the operation of each node, and for the port of each input.
	names map[any]string
}

// A Port identifies a symbolic tensor.
type Port struct {
	Node  *engine.Node
	Index int
}

// PortOf returns the port of a symbolic tensor.
func PortOf(t *tf.Tensor) Port {
	node, index := symbolic.Producer(t)
	return Port{node, index}
}

// LayerOf returns the layer that a node applies, or nil.
func LayerOf(n *engine.Node) layers.Layer {
	applied, _ := n.Payload.(symbolic.Applied)
	layer, _ := applied.Layer.(layers.Layer)
	return layer
}

// OperationOf returns what all uses of a layer have in common: the layer. Any other node stands for itself.
func OperationOf(n *engine.Node) any {
	if layer := LayerOf(n); layer != nil {
		return layer
	}
	return n
}

// InputPorts lists the symbolic tensors that a node takes.
func InputPorts(n *engine.Node) (ports []Port) {
	for _, t := range bridge.Wrap(n.Inputs) {
		if symbolic.Is(t) {
			ports = append(ports, PortOf(t))
		}
	}
	return ports
}

// New returns the graph that computes the outputs from the inputs.
func New(inputs, outputs []*tf.Tensor) (*Graph, error) {
	if len(inputs) == 0 || len(outputs) == 0 {
		return nil, invalid("a model needs inputs and outputs, got %d and %d", len(inputs), len(outputs))
	}
	for _, t := range slices.Concat(inputs, outputs) {
		if t != nil && t.Err() != nil {
			return nil, t.Err()
		}
		if !symbolic.Is(t) {
			return nil, invalid("the inputs and outputs of a model must come from keras.Input, got %v", t)
		}
	}
	given := map[Port]bool{}
	for i, t := range inputs {
		if given[PortOf(t)] {
			return nil, invalid("input %d is given twice", i)
		}
		given[PortOf(t)] = true
	}
	g := &Graph{Inputs: slices.Clone(inputs), Outputs: slices.Clone(outputs)}
	reached, err := g.collectNodes(given)
	if err != nil {
		return nil, err
	}
	g.orderLayers(given, reached)
	if err := g.assignNames(); err != nil {
		return nil, err
	}
	g.InputSpecs, g.OutputSpecs = g.specs(g.Inputs, "input"), g.specs(g.Outputs, "output")
	return g, nil
}

// Of returns the graph of a layer that is a model, or nil.
func Of(layer layers.Layer) *Graph {
	if layer == nil {
		return nil
	}
	if model := anatomy.Of(layers.BaseOf(layer)).Model; model != nil && model.Layer == layer {
		return model.Graph.(*Graph)
	}
	return nil
}

func invalid(format string, args ...any) error { return tf.Errorf(tf.InvalidArgument, format, args...) }

// collectNodes searches depth first from the outputs, with a stack of its own
// since a chain may be long. It returns the order in which it reached the operations.
func (g *Graph) collectNodes(given map[Port]bool) (reached map[any]int, err error) {
	type visit struct {
		node    *engine.Node
		pending []Port
	}
	stack := []visit{{}}
	for _, t := range g.Outputs {
		stack[0].pending = append(stack[0].pending, PortOf(t))
	}
	reached = map[any]int{}
	seen := map[*engine.Node]bool{}
	for len(stack) > 0 {
		top := &stack[len(stack)-1]
		if len(top.pending) == 0 {
			if top.node != nil {
				g.Nodes = append(g.Nodes, top.node)
			}
			stack = stack[:len(stack)-1]
			continue
		}
		next := top.pending[0]
		top.pending = top.pending[1:]
		if given[next] || seen[next.Node] {
			continue
		}
		if input, ok := next.Node.Payload.(symbolic.Input); ok {
			return nil, invalid("the outputs depend on an input %q of shape %v that is not among the model's inputs",
				input.Name, (*tf.Tensor)(next.Node.Outputs[0]).Shape())
		}
		seen[next.Node] = true
		if _, ok := reached[OperationOf(next.Node)]; !ok {
			reached[OperationOf(next.Node)] = len(reached)
		}
		stack = append(stack, visit{next.Node, InputPorts(next.Node)})
	}
	return reached, nil
}

// orderLayers sorts as Keras does: the farthest from the outputs first, and then as they were reached.
// It also puts the nodes in the order in which Keras runs them, which a shared layer with state can tell.
func (g *Graph) orderLayers(given map[Port]bool, reached map[any]int) {
	nodeDepth, depth := map[*engine.Node]int{}, map[any]int{}
	met := map[*engine.Node]int{}
	deepen := func(n *engine.Node, depth int) {
		if _, ok := met[n]; !ok {
			met[n] = len(met)
		}
		nodeDepth[n] = max(nodeDepth[n], depth)
	}
	for _, n := range slices.Backward(g.Nodes) {
		operation := OperationOf(n)
		known, seen := depth[operation]
		if layer := LayerOf(n); layer != nil && !seen {
			g.Layers = append(g.Layers, layer)
		}
		deepen(n, known)
		depth[operation] = nodeDepth[n]
		for _, p := range InputPorts(n) {
			if !given[p] {
				deepen(p.Node, depth[operation]+1)
			}
		}
	}
	slices.SortFunc(g.Nodes, func(a, b *engine.Node) int {
		return cmp.Or(cmp.Compare(nodeDepth[b], nodeDepth[a]), cmp.Compare(met[a], met[b]))
	})
	slices.SortFunc(g.Layers, func(a, b layers.Layer) int {
		return cmp.Or(cmp.Compare(depth[b], depth[a]), cmp.Compare(reached[a], reached[b]))
	})
}
