package engine

import (
	"regexp"
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

const singleThreaded = "SINGLE_THREADED_EXECUTOR"

// A plan holds the ways to run a function natively, each made when it is first needed.
type plan struct {
	hoisting sync.Once
	hoisted  *hoisting

	routing   sync.Once
	optimized nativeCall // through the graph optimizer, on TensorFlow's threads
	direct    *directCall
	stepUse   stepUse
	err       error
}

func errFunctionClosed() error { return Errorf(FailedPrecondition, "the function is closed") }

func (p *plan) close() {
	if p.hoisting.Do(func() {}); p.hoisted != nil {
		p.hoisted.close()
	}
	if p.routing.Do(func() { p.err = errFunctionClosed() }); p.direct != nil {
		p.direct.close()
	}
}

// runNatively runs the function once, or with countdown as [Concrete.CountDown] does.
func (c *Concrete) runNatively(s *Scope, args []*Tensor, countdown bool) (outputs []*Tensor, err error) {
	if err := holdAll(args); err != nil {
		return nil, err
	}
	defer releaseAll(args)
	defer func() { noteCall(args, outputs, c.ChangesState()) }()
	p := &c.plan
	p.hoisting.Do(func() {
		if !c.ChangesState() && c.fitsOneThread() {
			p.hoisted = newHoisting(c, args)
		}
	})
	if p.hoisted != nil && !countdown {
		if writes, known := p.hoisted.countWrites(); known {
			return p.hoisted.run(s, args, writes)
		}
	}
	return c.runHeld(s, args, countdown)
}

func (c *Concrete) runHeld(s *Scope, args []*Tensor, countdown bool) ([]*Tensor, error) {
	p := &c.plan
	if p.routing.Do(func() { p.err = c.route(args, countdown) }); p.err != nil {
		return nil, p.err
	}
	rt, err := start()
	if err != nil {
		return nil, err
	}
	in := rt.contextFor(s, args)
	if p.direct != nil && p.direct.countdown == countdown && !p.direct.cost.heavy(c.scaleOf(args)) {
		return p.direct.run(in, s, args)
	}
	if err := c.use(in); err != nil {
		return nil, err
	}
	defer c.done()
	if p.stepUse != ignoresStep {
		p.stepUse.enter(s.Context(), in)
		defer p.stepUse.leave(in)
	}
	if !countdown {
		return p.optimized.execute(in, s, s.withoutContext(), args)
	}
	return nil, eachCount(args, func(args []*Tensor) error {
		_, err := p.optimized.execute(in, s, nil, args)
		return err
	})
}

func (c *Concrete) route(args []*Tensor, countdown bool) (err error) {
	p := &c.plan
	var attrs []Attr
	switch {
	case c.xla:
		attrs = []Attr{{"_XlaMustCompile", true}}
	case c.fitsOneThread():
		cost := c.estimate()
		// A training step has ops that can run side by side, such as the gradients of a layer's input and weights.
		if branches := c.ChangesState() && !cost.loops && cost.outweighsWaking(c.scaleOf(args)); !branches {
			attrs = []Attr{{"executor_type", singleThreaded}}
		}
		if !cost.optimizable && !cost.initializes && cost.constantBytes <= maxDirectConstants {
			p.direct = newDirectCall(c, args, countdown)
		}
	}
	p.stepUse = c.stepUse()
	p.optimized.name, p.optimized.interruptible, p.optimized.Outputs = c.name, true, len(c.outputs)
	p.optimized.attrs, err = serializeAttrs(attrs...)
	return err
}

// fitsOneThread reports whether one thread can run the function's ops in turn.
func (c *Concrete) fitsOneThread() bool {
	devices, _ := Devices() // the call reports the error
	return len(devices) == 1 && c.synchronous(false)
}

var promptStatefulOp = regexp.MustCompile(`^Resource|Variable|^VarIs|Table|^Assert$|^Print|Random|^Empty$|^DisableCopyOnRead$`)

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
