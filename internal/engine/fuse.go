package engine

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// fuseProducts merges each float32 product with the bias and ReLU that follow it,
// as the graph optimizer would. The fused kernel also keeps the product of a single
// row on the calling thread, where MatMul would wake the pool for it.
func (d *definition) fuseProducts() {
	consumers := map[*value][]*Node{}
	for _, n := range d.nodes {
		for _, input := range n.Inputs {
			consumers[input.v] = append(consumers[input.v], n)
		}
	}
	for _, output := range d.outputs {
		consumers[output.v] = append(consumers[output.v], nil)
	}
	soleConsumer := func(n *Node) *Node {
		if all := consumers[n.Outputs[0].v]; len(all) == 1 {
			return all[0]
		}
		return nil
	}
	replaced := map[*Node]*Node{} // by nil, if it is absorbed
	for _, product := range d.nodes {
		if product.Op != "MatMul" || !addsBias(soleConsumer(product), product) {
			continue
		}
		chain, fusedOps := []*Node{product, soleConsumer(product)}, []string{"BiasAdd"}
		if next := soleConsumer(chain[1]); next != nil && next.Op == "Relu" {
			chain, fusedOps = append(chain, next), append(fusedOps, "Relu")
		}
		last := chain[len(chain)-1]
		fused := &Node{Op: "_FusedMatMul", Inputs: append(slices.Clone(product.Inputs), chain[1].Inputs[1]), Outputs: last.Outputs, lists: []int{1}}
		attrs := []Attr{{"transpose_a", product.Bool("transpose_a")}, {"transpose_b", product.Bool("transpose_b")}, {"fused_ops", fusedOps}}
		if _, err := fused.prepare(attrs); err != nil {
			return // this version of TensorFlow has no such op
		}
		for _, n := range chain {
			replaced[n] = nil
		}
		replaced[last] = fused
	}
	d.nodes = slices.DeleteFunc(xslices.Map(d.nodes, func(n *Node) *Node {
		if fused, ok := replaced[n]; ok {
			return fused
		}
		return n
	}), func(n *Node) bool { return n == nil })
}

// addsBias reports whether n adds a vector to each row of the product.
func addsBias(n, product *Node) bool {
	if n == nil || n.Op != "BiasAdd" && n.Op != "AddV2" || n.Inputs[0].v != product.Outputs[0].v {
		return false
	}
	result, weights := product.Outputs[0], product.Inputs[1]
	return result.DType() == Float32 && weights.Shape().Size() > 0 && n.Inputs[1].Shape().Equal(Shape{result.Shape().Dim(1)})
}
