package plot

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// Graph writes a model in Graphviz's DOT language: a box for each use of a
// layer or a plain op, and an arrow with its shape for each tensor. A nested
// model is one box.
func Graph(w io.Writer, model *keras.Model) error {
	if model == nil {
		return invalid("the model is nil")
	}
	lines := []string{"digraph model {", "  node [shape=box];"}
	inputs, ids := model.Inputs(), map[*engine.Node]int{}
	var pending []*engine.Node
	// idOf declares the box that gives a tensor, when it first sees it.
	idOf := func(t *tf.Tensor) int {
		node, _ := symbolic.Producer(t)
		if _, seen := ids[node]; !seen {
			ids[node] = len(ids)
			lines = append(lines, fmt.Sprintf("  n%d [label=%s];", ids[node], quote(describe(node)...)))
			if !slices.Contains(inputs, t) {
				pending = append(pending, node)
			}
		}
		return ids[node]
	}
	arrow := func(t *tf.Tensor, to string) {
		from := idOf(t)
		lines = append(lines, fmt.Sprintf("  n%d -> %s [label=%s];", from, to, quote(" "+t.Shape().String())))
	}
	for _, t := range inputs {
		idOf(t)
	}
	for i, t := range model.Outputs() {
		lines = append(lines, fmt.Sprintf("  output%d [shape=plaintext];", i))
		arrow(t, fmt.Sprintf("output%d", i))
	}
	for i := 0; i < len(pending); i++ {
		for _, t := range bridge.Wrap(pending[i].Inputs) {
			if symbolic.Is(t) {
				arrow(t, fmt.Sprintf("n%d", ids[pending[i]]))
			}
		}
	}
	_, err := io.WriteString(w, strings.Join(append(lines, "}\n"), "\n"))
	return err
}

func describe(node *engine.Node) []string {
	switch payload := node.Payload.(type) {
	case symbolic.Input:
		return []string{payload.Name, "Input"}
	case symbolic.Mask:
		return []string{"mask"}
	case symbolic.Applied:
		layer := payload.Layer.(layers.Layer)
		return []string{layers.BaseOf(layer).Name, layers.ClassName(layer)}
	}
	return []string{node.Op}
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// quote makes a label of the lines that are not empty.
func quote(lines ...string) string {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	for i, line := range lines {
		lines[i] = escaper.Replace(printable(line))
	}
	return `"` + strings.Join(lines, `\n`) + `"`
}
