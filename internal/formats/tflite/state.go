package tflite

import (
	"fmt"
	"slices"
)

// statefulOps change a variable, a table or a generator of random numbers.
var statefulOps = []Builtin{OpAssignVariable, OpHashtableImport, OpRandomUniform, OpRandomStandardNormal, OpMultinomial}

// StateOf names an operator or a tensor through which one run of a subgraph affects the next,
// or returns "". What only fills variables and tables before the first run does not count. The model must be valid.
func (m *Model) StateOf(subgraph int) string {
	seen := map[int]bool{subgraph: true}
	for queue := []int{subgraph}; len(queue) > 0; queue = queue[1:] {
		g := m.Subgraphs[queue[0]]
		for _, op := range g.Operators {
			if slices.Contains(statefulOps, op.Code) {
				return op.Code.String()
			}
			for _, input := range op.Inputs {
				if input != Omitted && g.Tensors[input].Variable {
					return fmt.Sprintf("the tensor %q of %v", g.Tensors[input].Name, op.Code)
				}
			}
			for _, callee := range op.Callees() {
				if op.Code != OpCallOnce && !seen[callee] {
					seen[callee], queue = true, append(queue, callee)
				}
			}
		}
	}
	return ""
}
