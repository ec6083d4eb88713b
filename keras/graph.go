package keras

import (
	"cmp"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A graph is the part of the symbolic tensors that lies between a model's inputs and outputs.
type graph struct {
	inputs, outputs []*tf.Tensor

	// nodes has each node after those that feed it, and none for the inputs. Its
	// payload says whether it is a layer, a mask or a plain op: see package symbolic.
	nodes []*engine.Node

	// layers is in Keras's order, which is also that of the weights.
	layers []layers.Layer

	// names has a unique name for the operation of each node, and for the port of each input.
	names map[any]string
}

// A port identifies a symbolic tensor.
type port struct {
	node  *engine.Node
	index int
}

func portOf(t *tf.Tensor) port {
	node, index := symbolic.Producer(t)
	return port{node, index}
}

// layerOf returns the layer that a node applies, or nil.
func layerOf(n *engine.Node) layers.Layer {
	applied, _ := n.Payload.(symbolic.Applied)
	layer, _ := applied.Layer.(layers.Layer)
	return layer
}

// operationOf returns what all uses of a layer have in common: the layer. Any other node stands for itself.
func operationOf(n *engine.Node) any {
	if layer := layerOf(n); layer != nil {
		return layer
	}
	return n
}

// feeds lists the symbolic tensors that a node takes.
func feeds(n *engine.Node) (ports []port) {
	for _, t := range bridge.Wrap(n.Inputs) {
		if symbolic.Is(t) {
			ports = append(ports, portOf(t))
		}
	}
	return ports
}

func newGraph(inputs, outputs []*tf.Tensor) (*graph, error) {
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
	given := map[port]bool{}
	for i, t := range inputs {
		if given[portOf(t)] {
			return nil, invalid("input %d is given twice", i)
		}
		given[portOf(t)] = true
	}
	g := &graph{inputs: slices.Clone(inputs), outputs: slices.Clone(outputs)}
	reached, err := g.collectNodes(given)
	if err != nil {
		return nil, err
	}
	g.orderLayers(given, reached)
	return g, g.assignNames()
}

// collectNodes searches depth first from the outputs, with a stack of its own
// since a chain may be long. It returns the order in which it reached the operations.
func (g *graph) collectNodes(given map[port]bool) (reached map[any]int, err error) {
	type visit struct {
		node    *engine.Node
		pending []port
	}
	stack := []visit{{}}
	for _, t := range g.outputs {
		stack[0].pending = append(stack[0].pending, portOf(t))
	}
	reached = map[any]int{}
	seen := map[*engine.Node]bool{}
	for len(stack) > 0 {
		top := &stack[len(stack)-1]
		if len(top.pending) == 0 {
			if top.node != nil {
				g.nodes = append(g.nodes, top.node)
			}
			stack = stack[:len(stack)-1]
			continue
		}
		next := top.pending[0]
		top.pending = top.pending[1:]
		if given[next] || seen[next.node] {
			continue
		}
		if input, ok := next.node.Payload.(symbolic.Input); ok {
			return nil, invalid("the outputs depend on an input %q of shape %v that is not among the model's inputs",
				input.Name, (*tf.Tensor)(next.node.Outputs[0]).Shape())
		}
		seen[next.node] = true
		if _, ok := reached[operationOf(next.node)]; !ok {
			reached[operationOf(next.node)] = len(reached)
		}
		stack = append(stack, visit{next.node, feeds(next.node)})
	}
	return reached, nil
}

// orderLayers sorts as Keras does: the farthest from the outputs first, and then as they were reached.
// It also puts the nodes in the order in which Keras runs them, which a shared layer with state can tell.
func (g *graph) orderLayers(given map[port]bool, reached map[any]int) {
	nodeDepth, depth := map[*engine.Node]int{}, map[any]int{}
	met := map[*engine.Node]int{}
	deepen := func(n *engine.Node, depth int) {
		if _, ok := met[n]; !ok {
			met[n] = len(met)
		}
		nodeDepth[n] = max(nodeDepth[n], depth)
	}
	for _, n := range slices.Backward(g.nodes) {
		operation := operationOf(n)
		known, seen := depth[operation]
		if layer := layerOf(n); layer != nil && !seen {
			g.layers = append(g.layers, layer)
		}
		deepen(n, known)
		depth[operation] = nodeDepth[n]
		for _, p := range feeds(n) {
			if !given[p] {
				deepen(p.node, depth[operation]+1)
			}
		}
	}
	slices.SortFunc(g.nodes, func(a, b *engine.Node) int {
		return cmp.Or(cmp.Compare(nodeDepth[b], nodeDepth[a]), cmp.Compare(met[a], met[b]))
	})
	slices.SortFunc(g.layers, func(a, b layers.Layer) int {
		return cmp.Or(cmp.Compare(depth[b], depth[a]), cmp.Compare(reached[a], reached[b]))
	})
}

// run computes the outputs from real or traced inputs.
func (g *graph) run(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	values := make(map[port]*tf.Tensor, len(g.nodes)+len(inputs))
	for i, t := range g.inputs {
		values[portOf(t)] = inputs[i]
	}
	value := func(t *tf.Tensor) *tf.Tensor {
		if !symbolic.Is(t) {
			return t
		}
		return values[portOf(t)]
	}
	// A model's Policy changes the dtypes of its layers' outputs after plain ops and outputs have got theirs.
	asWired := func(t *tf.Tensor) *tf.Tensor {
		x := value(t)
		if x.DType() == t.DType() {
			return x
		}
		return keepingMask(x.Cast(t.DType()), x)
	}
	for _, n := range g.nodes {
		var outputs []*tf.Tensor
		var err error
		switch payload := n.Payload.(type) {
		case symbolic.Applied:
			operands, args := symbolic.Replace(payload.Inputs, payload.Args, value)
			outputs, err = c.ApplyWith(layerOf(n), args, operands...)
			if payload.ErasesMasks && err == nil {
				for _, p := range feeds(n) {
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
			values[port{n, i}] = y
		}
	}
	return xslices.Map(g.outputs, asWired), nil
}
