// Package graphdef walks and builds TensorFlow's graph messages. It runs nothing.
package graphdef

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// An Index finds a graph's nodes and functions by name.
type Index struct {
	Nodes     map[string]*tfpb.NodeDef
	Functions map[string]*tfpb.FunctionDef
}

// NewIndex indexes graph.
func NewIndex(graph *tfpb.GraphDef) *Index {
	x := &Index{map[string]*tfpb.NodeDef{}, map[string]*tfpb.FunctionDef{}}
	for _, node := range graph.GetNode() {
		x.Nodes[node.Name] = node
	}
	for _, function := range graph.GetLibrary().GetFunction() {
		x.Functions[function.GetSignature().GetName()] = function
	}
	return x
}

// SplitName splits a tensor's name, such as "dense/add:1", into its node and
// output. A name with no number, and a control input, stand for output 0.
func SplitName(tensor string) (node string, output int) {
	node, number, found := strings.Cut(strings.TrimPrefix(tensor, "^"), ":")
	output, err := strconv.Atoi(number)
	if found && err != nil {
		return tensor, 0
	}
	return node, output
}

// TensorName is the inverse of [SplitName].
func TensorName(node string, output int) string { return node + ":" + strconv.Itoa(output) }

// Canonical spells a tensor's name with its output number.
func Canonical(tensor string) string { return TensorName(SplitName(tensor)) }

// Needed returns the nodes that run to compute roots when the fed tensors are given.
func (x *Index) Needed(roots, fed []string) []*tfpb.NodeDef {
	given, seen := map[string]bool{}, map[string]bool{}
	for _, tensor := range fed {
		given[Canonical(tensor)] = true
	}
	var needed []*tfpb.NodeDef
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		name, output := SplitName(queue[0])
		if node := x.Nodes[name]; node != nil && !seen[name] && !given[TensorName(name, output)] {
			seen[name] = true
			needed = append(needed, node)
			queue = append(queue, node.Input...)
		}
	}
	return needed
}

// Callees returns the functions that nodes call, directly or not, each once.
func (x *Index) Callees(nodes ...*tfpb.NodeDef) []*tfpb.FunctionDef {
	var callees []*tfpb.FunctionDef
	seen := map[string]bool{}
	for queue := slices.Clone(nodes); len(queue) > 0; queue = queue[1:] {
		for _, name := range namesIn(queue[0]) {
			if function := x.Functions[name]; function != nil && !seen[name] {
				seen[name] = true
				callees = append(callees, function)
				queue = append(queue, function.NodeDef...)
			}
		}
	}
	return callees
}

// Closure returns the function called name, followed by all that it calls.
func (x *Index) Closure(name string) []*tfpb.FunctionDef {
	return x.Callees(&tfpb.NodeDef{Op: name})
}

// Recursive returns the name of a function that nodes reach and that calls itself, directly or not, or "".
func (x *Index) Recursive(nodes []*tfpb.NodeDef) string {
	return x.recursive(nodes, map[string]bool{})
}

// recursive notes in finished, for each function that it has entered, whether it has left it.
func (x *Index) recursive(nodes []*tfpb.NodeDef, finished map[string]bool) string {
	for _, node := range nodes {
		for _, name := range namesIn(node) {
			left, entered := finished[name]
			if x.Functions[name] == nil || left {
				continue
			}
			if entered {
				return name
			}
			finished[name] = false
			if found := x.recursive(x.Functions[name].NodeDef, finished); found != "" {
				return found
			}
			finished[name] = true
		}
	}
	return ""
}

// namesIn returns each name in node that may be a function's.
func namesIn(node *tfpb.NodeDef) []string {
	names := []string{node.Op}
	for _, attr := range node.Attr {
		if function := attr.GetFunc(); function != nil {
			names = append(names, function.Name)
		}
		for _, function := range attr.GetList().GetFunc() {
			names = append(names, function.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Walk yields nodes and then the nodes of functions.
func Walk(nodes []*tfpb.NodeDef, functions []*tfpb.FunctionDef) iter.Seq[*tfpb.NodeDef] {
	return func(yield func(*tfpb.NodeDef) bool) {
		bodies := [][]*tfpb.NodeDef{nodes}
		for _, function := range functions {
			bodies = append(bodies, function.NodeDef)
		}
		for _, body := range bodies {
			for _, node := range body {
				if !yield(node) {
					return
				}
			}
		}
	}
}

// Ops counts the ops of nodes and functions by type. A call by a function's name is no op.
func (x *Index) Ops(nodes []*tfpb.NodeDef, functions []*tfpb.FunctionDef) map[string]int {
	counts := map[string]int{}
	for node := range Walk(nodes, functions) {
		counts[node.Op]++
	}
	maps.DeleteFunc(counts, func(op string, _ int) bool { return x.Functions[op] != nil })
	return counts
}

// ClearDevices removes the device pins of graph, which name another machine's devices.
func ClearDevices(graph *tfpb.GraphDef) {
	for node := range Walk(graph.GetNode(), graph.GetLibrary().GetFunction()) {
		node.Device = ""
	}
}

// ForgetShapes makes functions accept inputs of any shape.
func ForgetShapes(functions []*tfpb.FunctionDef) {
	for _, function := range functions {
		delete(function.Attr, "_input_shapes")
		for _, arg := range function.ArgAttr {
			delete(arg.GetAttr(), "_output_shapes")
		}
		for _, node := range function.NodeDef {
			delete(node.Attr, "_output_shapes")
		}
	}
}
