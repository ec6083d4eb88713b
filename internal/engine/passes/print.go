package passes

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Print returns a line for each of the function's ops, and one for its results, such as
//
//	t2 = MatMul(t0, t1) transpose_b=true
//	return t2
//
// The arguments have the first numbers. Attributes that are types, counts or zero are left out.
func Print(c *engine.Concrete) string {
	numbers := map[engine.ID]int{}
	name := func(t *engine.Tensor) string {
		if _, ok := numbers[t.ID()]; !ok && t.IsConstant() {
			return t.Spec().String()
		} else if !ok {
			numbers[t.ID()] = len(numbers)
		}
		return fmt.Sprint("t", numbers[t.ID()])
	}
	list := func(tensors []*engine.Tensor) string { return strings.Join(xslices.Map(tensors, name), ", ") }
	for i, arg := range c.Args() {
		numbers[arg.ID()] = i
	}
	var text strings.Builder
	for _, n := range c.Nodes() {
		if len(n.Outputs) > 0 {
			text.WriteString(list(n.Outputs) + " = ")
		}
		fmt.Fprintf(&text, "%s(%s)", n.Op, list(n.Inputs))
		for _, attr := range n.Attrs {
			switch value := attr.Value.(type) {
			case *engine.Concrete:
				fmt.Fprintf(&text, " %s=%s", attr.Name, value.Name())
			case bool, float32, string, []int, []string:
				if !reflect.ValueOf(value).IsZero() {
					fmt.Fprintf(&text, " %s=%v", attr.Name, value)
				}
			}
		}
		text.WriteString("\n")
	}
	return text.String() + "return " + list(c.Results())
}
