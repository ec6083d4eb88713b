package engine

import (
	"regexp"
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

const singleThreaded = "SINGLE_THREADED_EXECUTOR"

// A plan holds the ways to run a function natively, made on its first call.
type plan struct {
	once      sync.Once
	optimized nativeCall // through the graph optimizer, on TensorFlow's threads
	direct    *directCall
	stepUse   stepUse
	err       error
}

func (p *plan) close() {
	p.once.Do(func() { p.err = Errorf(FailedPrecondition, "the function is closed") })
	if p.direct != nil {
		p.direct.close()
	}
}

func (c *Concrete) runNatively(s *Scope, args []*Tensor) ([]*Tensor, error) {
	if err := holdAll(args); err != nil {
		return nil, err
	}
	defer releaseAll(args)
	p := &c.plan
	p.once.Do(func() { p.err = c.makePlan(args) })
	if p.err != nil {
		return nil, p.err
	}
	if p.direct != nil && p.direct.suits(args) {
		return p.direct.run(s, args)
	}
	if err := c.use(); err != nil {
		return nil, err
	}
	defer c.done()
	if p.stepUse != ignoresStep {
		p.stepUse.enter()
		defer p.stepUse.leave()
	}
	return p.optimized.execute(s, s.withoutContext(), args)
}

func (c *Concrete) makePlan(args []*Tensor) error {
	rt, err := start()
	if err != nil {
		return err
	}
	var attrs []Attr
	switch {
	case c.xla:
		attrs = []Attr{{"_XlaMustCompile", true}}
	case len(rt.devices) == 1 && c.synchronous(false):
		attrs = []Attr{{"executor_type", singleThreaded}}
		c.plan.direct = newDirectCall(c, args)
	}
	c.plan.stepUse = c.stepUse()
	call := &c.plan.optimized
	call.name, call.interruptible, call.Outputs = c.name, true, len(c.outputs)
	call.attrs, err = serializeAttrs(attrs...)
	return err
}

var promptStatefulOp = regexp.MustCompile(`^Resource|Variable|^VarIs|Table|^Assert$|^Print|Random|^Empty$`)

// synchronous reports whether no kernel of the function waits for another thread.
// On one thread such a kernel, If for one, would block a thread of the very pool
// that it waits for, and enough of them would deadlock.
func (d *definition) synchronous(inLoop bool) bool {
	if d.xla || d.opaque() != nil {
		return false
	}
	return !slices.ContainsFunc(d.nodes, func(n *Node) bool {
		switch kind := controlKindOf(n.Op); {
		case kind == whileKind, kind == callKind && !inLoop: // calls outside loops are inlined
			return slices.ContainsFunc(n.Callees(), func(c *Concrete) bool { return !c.synchronous(kind == whileKind) })
		case n.op.def.IsStateful && !promptStatefulOp.MatchString(n.Op):
			return true
		}
		return len(n.Callees()) > 0 || n.makesReference() || n.Op == "Switch" || n.Op == "Merge"
	})
}

// makesReference reports whether n has a TensorFlow 1 reference among its outputs.
func (n *Node) makesReference() bool {
	return n.op != nil && slices.ContainsFunc(n.op.def.GetOutputArg(), (*tfpb.OpDef_ArgDef).GetIsRef)
}
