package base

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// ExecutionOrder sorts nodes after their inputs, and otherwise as they were written.
func ExecutionOrder(nodes []*tfpb.NodeDef) ([]*tfpb.NodeDef, error) {
	waiting := make(map[string]int, len(nodes))
	for _, node := range nodes {
		waiting[node.GetName()] = 0
	}
	consumers := map[string][]*tfpb.NodeDef{}
	for _, node := range nodes {
		for _, input := range node.GetInput() {
			source, _, isOutput := strings.Cut(strings.TrimPrefix(input, "^"), ":")
			if _, isNode := waiting[source]; isNode && (isOutput || strings.HasPrefix(input, "^")) {
				waiting[node.GetName()]++
				consumers[source] = append(consumers[source], node)
			}
		}
	}
	ordered := slices.DeleteFunc(slices.Clone(nodes), func(node *tfpb.NodeDef) bool { return waiting[node.GetName()] > 0 })
	for i := 0; i < len(ordered); i++ {
		for _, consumer := range consumers[ordered[i].GetName()] {
			if waiting[consumer.GetName()]--; waiting[consumer.GetName()] == 0 {
				ordered = append(ordered, consumer)
			}
		}
	}
	if len(ordered) != len(nodes) {
		return nil, fmt.Errorf("it has a cycle, as the loops of TensorFlow 1 do")
	}
	return ordered, nil
}

// FunctionNames returns each place in a node that may name a function.
func FunctionNames(node *tfpb.NodeDef) []*string {
	names := []*string{&node.Op}
	for _, attr := range node.GetAttr() {
		for _, ref := range append(slices.Clone(attr.GetList().GetFunc()), attr.GetFunc()) {
			if ref != nil {
				names = append(names, &ref.Name)
			}
		}
	}
	return names
}
