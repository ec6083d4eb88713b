package keras

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// Summary returns a table of the layers, with their output shapes, their
// numbers of parameters and what feeds them, followed by the totals.
func (m *Model) Summary() string {
	if err := m.unmade(); err != nil {
		return err.Error() + "\n"
	}
	g := m.graph
	shapes, sources := map[any][]string{}, map[any][]string{}
	for _, n := range g.Nodes {
		operation := graph.OperationOf(n)
		for _, y := range bridge.Wrap(n.Outputs) {
			shapes[operation] = append(shapes[operation], y.Shape().String())
		}
		for _, p := range graph.InputPorts(n) {
			sources[operation] = append(sources[operation], naming.Printable(g.SourceName(p)))
		}
	}

	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	row := func(cells ...string) { _, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) }
	row("Layer", "Class", "Output shape", "Parameters", "Connected to")
	for _, x := range g.Inputs {
		row(naming.Printable(g.SourceName(graph.PortOf(x))), "InputLayer", x.Shape().String(), "0", "-")
	}
	for _, layer := range g.Layers {
		row(naming.Printable(g.LayerName(layer)), naming.Printable(graph.ClassName(layer)), strings.Join(slices.Compact(shapes[layer]), ", "),
			withCommas(parameters(layers.BaseOf(layer).Variables())), strings.Join(sources[layer], ", "))
	}
	total, trainable := parameters(m.Variables()), parameters(m.TrainableVariables())
	row()
	row("Total parameters:", withCommas(total))
	row("Trainable:", withCommas(trainable))
	row("Not trainable:", withCommas(total-trainable))
	_ = table.Flush()
	return text.String()
}

func parameters(variables []*tf.Variable) (n int) {
	for _, v := range variables {
		n += v.Shape().Size()
	}
	return n
}

func withCommas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
