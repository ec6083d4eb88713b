package engine

import (
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/engine/windowguard"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Concrete is a function of fixed input specs. It is immutable, and safe for
// concurrent use.
type Concrete struct {
	*definition
	bound      []*Tensor // passed as the last arguments of every call
	inputNames []string
	closed     atomic.Bool
	plan       plan
	lock       VariableLock
	lockOnce   sync.Once
}

// A definition is what the Concretes that bind one function share.
type definition struct {
	name    string
	args    []*Tensor // stand for the arguments, in nodes and outputs
	nodes   []*Node
	outputs []*Tensor
	access  access
	xla     bool
	extent  Extent // of the loop whose body it is, if that is known
	bare    bool   // only the runtime reads it, so its results need no nodes of their own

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

func newConcrete(name string, args []*Tensor, nodes []*Node, outputs []*Tensor) *Concrete {
	d := &definition{name: uniqueName(name), args: slices.Clone(args), outputs: outputs}
	d.setNodes(prune(nodes, outputs))
	return &Concrete{definition: d}
}

func (d *definition) setNodes(nodes []*Node) {
	d.nodes = nodes
	for _, n := range nodes {
		d.access = max(d.access, n.access())
	}
}

// free returns the tensors that the function uses and neither takes, makes nor embeds.
func (d *definition) free() []*Tensor {
	known := map[*value]bool{}
	for _, arg := range d.args {
		known[arg.v] = true
	}
	var free []*Tensor
	use := func(tensors []*Tensor) {
		for _, t := range tensors {
			if !known[t.v] && !t.isEmbedded() {
				known[t.v], free = true, append(free, t)
			}
		}
	}
	for _, n := range d.nodes {
		use(n.Inputs)
		for _, output := range n.Outputs {
			known[output.v] = true
		}
	}
	use(d.outputs)
	return free
}

// captureFree makes the free tensors the last arguments, and returns them.
func (d *definition) captureFree() []*Tensor {
	free := d.free()
	d.args = append(d.args, free...)
	return free
}

// Name returns the function's name, which is unique in the process.
func (c *Concrete) Name() string { return c.name }

// Inputs describes the arguments that a caller gives.
func (c *Concrete) Inputs() []Spec {
	specs := Specs(c.args[:len(c.args)-len(c.bound)])
	for i, name := range c.inputNames {
		specs[i].Name = name
	}
	return specs
}

// Outputs describes the results.
func (c *Concrete) Outputs() []Spec { return Specs(c.outputs) }

// Captures returns the tensors that follow the inputs in every call.
func (c *Concrete) Captures() []*Tensor { return c.bound }

// Nodes returns the function's ops, in an order in which they can run.
func (c *Concrete) Nodes() []*Node { return c.nodes }

// ChangesState reports whether a call has an effect beside its results.
func (c *Concrete) ChangesState() bool { return c.access == writes }

// Close frees the function's kernels and drops its captures. Running calls finish.
func (c *Concrete) Close() {
	if c == nil || c.closed.Swap(true) {
		return
	}
	CloseAll(c.bound)
	c.plan.close()
	if c.imported == nil {
		c.unregister()
	}
}

// Call runs the function: natively, unless its ops must be seen one by one by a
// trace or a tape. The results outlive the context of s.
func (c *Concrete) Call(s *Scope, inputs []*Tensor) ([]*Tensor, error) {
	if err := c.Check(inputs); err != nil {
		return nil, err
	}
	if s = ScopeOf(s, inputs); s != nil && s.err != nil {
		return nil, s.err
	}
	args := append(append(make([]*Tensor, 0, len(c.args)), inputs...), c.bound...)
	if !s.Tracing() && !c.ChangesState() {
		defer c.VariableLock().RLock().Unlock()
	}
	switch {
	case anyFree(inputs):
		return nil, Errorf(InvalidArgument, "a function cannot be called on a model's symbolic tensors: call it in a layer")
	case s.Tracing() && c.xla && !s.Taping():
		return c.callNode(s, args)
	case s.Tracing() || s.Taping() || c.mayAbortOn(inputs) || s.timesOpsOf(c):
		return c.runOpByOp(s, args)
	}
	outputs, err := c.runNatively(s, args, false)
	if err == nil {
		return outputs, nil
	}
	if _, emptyBatch := windowguard.Refused(err); emptyBatch && !c.ChangesState() && c.opaque() == nil {
		return c.runOpByOp(s, args)
	}
	return nil, c.locate(err, args, func() error { return c.rehearse(s, args) })
}

func (c *Concrete) runOpByOp(s *Scope, args []*Tensor) ([]*Tensor, error) {
	outputs, err := c.replay(s, args)
	for _, output := range outputs {
		output.scope = output.scope.withoutContext()
	}
	return outputs, err
}

// Check says whether the function can be called on these inputs.
func (c *Concrete) Check(inputs []*Tensor) error {
	if c.closed.Load() {
		return errFunctionClosed()
	}
	if err := FirstError(inputs); err != nil {
		return err
	}
	if want := len(c.args) - len(c.bound); len(inputs) != want {
		return Errorf(InvalidArgument, "the function takes %d inputs %v, got %d", want, c.Inputs(), len(inputs))
	}
	for i, input := range inputs {
		if want := c.args[i].v; input.v.dtype != want.dtype || !want.shape.Compatible(input.v.shape) {
			label := fmt.Sprint(i)
			if name := c.Inputs()[i].Name; name != "" {
				label = fmt.Sprintf("%q", name)
			}
			return Errorf(InvalidArgument, "input %s must be %v, got %v", label, c.args[i].Spec(), input.Spec())
		}
	}
	return nil
}

func (c *Concrete) callNode(s *Scope, args []*Tensor) ([]*Tensor, error) {
	return Call{Op: "StatefulPartitionedCall", Scope: s, Inputs: args, Lists: []int{len(args)}, Attrs: []Attr{
		{"f", c}, {"Tout", xslices.Map(c.outputs, (*Tensor).DType)}, {"_XlaMustCompile", true},
	}}.Run()
}

// WithCaptures returns the function with other tensors in place of its captures.
// It borrows them and the definition, so it is not closed.
func (c *Concrete) WithCaptures(captures []*Tensor) *Concrete {
	return &Concrete{definition: c.definition, bound: captures, inputNames: c.inputNames}
}
