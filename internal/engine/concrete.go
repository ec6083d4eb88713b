package engine

import (
	"fmt"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Concrete is a function of fixed input specs. It is immutable, and safe for
// concurrent use.
type Concrete struct {
	*definition
	bound      []*Tensor // passed as the last arguments of every call
	inputNames []string
}

// A definition is what the Concretes that bind one function share.
type definition struct {
	name    string
	args    []*Tensor // stand for the arguments, in nodes and outputs
	nodes   []*Node
	outputs []*Tensor
	access  access
	xla     bool
	bare    bool

	imported     *importedFunction // nil if traced here
	registration registration
}

var (
	functionSerial atomic.Uint64
	notInName      = regexp.MustCompile(`[^A-Za-z0-9_]+`)
)

func uniqueName(name string) string {
	return fmt.Sprintf("__tfgopher_%s_%d", notInName.ReplaceAllString(name, "_"), functionSerial.Add(1))
}

func (d *definition) setNodes(nodes []*Node) {
	d.nodes = nodes
	for _, n := range nodes {
		d.access = max(d.access, n.access())
	}
}

// Name returns the function's name, which is unique in the process.
func (d *definition) Name() string { return d.name }

// Args returns the tensors that stand for the inputs, and then for the captures.
func (d *definition) Args() []*Tensor { return slices.Clip(d.args) }

// Nodes returns the function's ops, in an order in which they can run.
func (d *definition) Nodes() []*Node { return slices.Clip(d.nodes) }

// Results returns the tensors that the function returns.
func (d *definition) Results() []*Tensor { return slices.Clip(d.outputs) }

// Outputs describes the results.
func (d *definition) Outputs() []Spec { return Specs(d.outputs) }

// XLA reports whether the function must be compiled.
func (d *definition) XLA() bool { return d.xla }

// Stateful reports whether a call reads or changes state.
func (d *definition) Stateful() bool { return d.access != pure }

// ChangesState reports whether a call has an effect beside its results.
func (d *definition) ChangesState() bool { return d.access == writes }

// InputCount returns how many of the arguments a caller gives.
func (c *Concrete) InputCount() int { return len(c.args) - len(c.bound) }

// Inputs describes those arguments.
func (c *Concrete) Inputs() []Spec {
	specs := Specs(c.args[:c.InputCount()])
	for i, name := range c.inputNames {
		specs[i].Name = name
	}
	return specs
}

// Captures returns the tensors that follow the inputs in every call.
func (c *Concrete) Captures() []*Tensor { return slices.Clip(c.bound) }

// WithCaptures returns the function with other tensors in place of its captures.
func (c *Concrete) WithCaptures(captures []*Tensor) *Concrete {
	return &Concrete{definition: c.definition, bound: captures, inputNames: c.inputNames}
}

// WithInputNames returns the function with names for all its inputs.
func (c *Concrete) WithInputNames(names []string) *Concrete {
	return &Concrete{definition: c.definition, bound: c.bound, inputNames: names[:min(len(names), c.InputCount())]}
}

// Check says whether the function can be called on these inputs.
func (c *Concrete) Check(inputs []*Tensor) error {
	if err := FirstError(inputs); err != nil {
		return err
	}
	if want := c.InputCount(); len(inputs) != want {
		return base.Errorf(base.InvalidArgument, "the function takes %d inputs %v, got %d", want, c.Inputs(), len(inputs))
	}
	for i, input := range inputs {
		if want := c.args[i].v; input.v.dtype != want.dtype || !want.shape.Compatible(input.v.shape) {
			label := fmt.Sprint(i)
			if name := c.Inputs()[i].Name; name != "" {
				label = fmt.Sprintf("%q", name)
			}
			return base.Errorf(base.InvalidArgument, "input %s must be %v, got %v", label, c.args[i].Spec(), input.Spec())
		}
	}
	return nil
}

// CallOp returns the op that calls the function on args, which include the captures.
func (c *Concrete) CallOp(s *Scope, args []*Tensor) Call {
	attrs := []Attr{{"f", c}, {"Tout", xslices.Map(c.outputs, (*Tensor).DType)}}
	if c.xla {
		attrs = append(attrs, Attr{"_XlaMustCompile", true})
	}
	return Call{Op: "StatefulPartitionedCall", Scope: s, Inputs: args, Lists: []int{len(args)}, Attrs: attrs}
}
