package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A trace is a function being recorded, by one goroutine.
type trace struct {
	name      string
	inference *shapeInference
	open      *Graph // where ops go now, and nil once the trace is finished
	err       error  // the first failure of an op that has no output to carry it
	xla       bool   // whether the function will be compiled
	local     bool   // whether it stays in this process

	capturesLarge bool // whether large constants become hidden arguments
}

// A Graph is the body of a function: that of the trace, or a branch or loop in it.
type Graph struct {
	trace  *trace
	params []*Tensor
	nodes  []*Node
	outer  *Scope // the tapes of enclosing graphs that its ops were under
	closed bool
}

// A Body builds a function's outputs from its inputs.
type Body func(s *Scope, inputs []*Tensor) ([]*Tensor, error)

// TraceOptions are the settings of a trace.
type TraceOptions struct {
	Name string
	XLA  bool
	// CaptureLarge makes large constants hidden arguments.
	CaptureLarge bool
}

// Trace records body, on symbolic inputs, as a function.
func Trace(name string, inputs []Spec, body Body) (*Concrete, error) {
	return TraceOptions{Name: name}.Trace(inputs, body)
}

// Trace is [Trace] with these options.
func (options TraceOptions) Trace(inputs []Spec, body Body) (*Concrete, error) {
	for i, input := range inputs {
		if !base.IsValid(input.DType) || base.CheckPartial(input.Shape) != nil {
			return nil, base.Errorf(base.InvalidArgument, "input %d of %s is %v, which no tensor can be", i, options.Name, input)
		}
	}
	b, err := options.Record(xslices.Map(inputs, Placeholder), body)
	if err != nil {
		return nil, err
	}
	return b.Build().WithInputNames(xslices.Map(inputs, func(spec Spec) string { return spec.Name })), nil
}

// Record traces body on placeholders, and returns the function for its maker to edit and build.
func (options TraceOptions) Record(params []*Tensor, body Body) (*Builder, error) {
	o, err := newShapeInference()
	if err != nil {
		return nil, err
	}
	t := &trace{name: options.Name, xla: options.XLA, capturesLarge: options.CaptureLarge, inference: o}
	defer func() {
		o.graph.Delete()
		t.inference, t.open = nil, nil
	}()
	g, outputs, err := t.record(&Scope{trace: t}, params, body)
	if t.err != nil {
		err = t.err
	}
	if err != nil {
		return nil, err
	}
	g.closed = true
	b := g.Builder(options.Name, outputs)
	b.XLA, b.Captures = options.XLA, xslices.Map(b.TakeFree(), (*Tensor).Detach)
	return b, FirstError(b.Captures)
}

// record runs body with a new graph open. The graph's values stay usable until
// the caller closes it.
func (t *trace) record(s *Scope, params []*Tensor, body Body) (*Graph, []*Tensor, error) {
	if t.open == nil && t.inference == nil {
		return nil, nil, base.Errorf(base.FailedPrecondition, "the trace of %s has ended", t.name)
	}
	g, enclosing := &Graph{trace: t}, t.open
	t.open = g
	defer func() { t.open = enclosing }()
	inputs := xslices.Map(params, func(param *Tensor) *Tensor {
		param.v.graph = g
		return &Tensor{v: param.v, scope: s}
	})
	g.params = borrowAll(inputs)
	outputs, err := body(s, inputs)
	if err == nil {
		err = FirstError(outputs)
	}
	if err != nil {
		return nil, nil, err
	}
	if outputs, err = xslices.TryMap(outputs, g.admit); err != nil {
		return nil, nil, base.Errorf(base.InvalidArgument, "an output of %s: %w", t.name, err)
	}
	return g, outputs, nil
}

func (t *trace) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// admit checks that the graph may use x, and returns a reference for it to keep.
func (g *Graph) admit(x *Tensor) (*Tensor, error) {
	switch v := x.v; {
	case v.isFree():
		return nil, errors.New("it is a model's symbolic tensor, which a traced function cannot use")
	case v.symbolic && v.graph.trace != g.trace:
		return nil, fmt.Errorf("it belongs to the trace of %s: pass tensors to a function as its inputs", v.graph.trace.name)
	case v.symbolic && v.graph.closed:
		return nil, errors.New("it was made in a branch or loop body that has ended: return it from there")
	}
	if err := g.noteTapes(x.scope); err != nil {
		return nil, err
	}
	if x.IsConstant() {
		kept := x.Detach()
		if g.trace.capturesLarge && kept.IsLargeConstant() {
			kept.SetNote(capturedConstant{}, true)
		}
		return kept, kept.Err()
	}
	return x.Borrow(nil), nil
}

// noteTapes remembers which enclosing tapes must record the node that this graph
// will be a body of.
func (g *Graph) noteTapes(s *Scope) error {
	for _, tape := range s.orPlain().tapes {
		switch {
		case !tape.open() || tape.level == g || slices.Contains(g.outer.orPlain().tapes, tape):
		case tape.level == nil:
			return errors.New("a tensor under an eager tape would lose its gradient as a constant of the trace: pass it to the function as an input")
		case !tape.level.closed:
			g.outer = Merge(g.outer, &Scope{tapes: []*Tape{tape}})
		}
	}
	return nil
}

// add appends a node to the open graph.
func (t *trace) add(n *Node, s *Scope) ([]*Tensor, error) {
	g := t.open
	if g == nil {
		return nil, fmt.Errorf("a tensor or scope from the trace of %s is used after it ended: return the tensor from the function", t.name)
	}
	inputs, err := xslices.TryMap(n.Inputs, g.admit)
	if err == nil {
		err = g.noteTapes(s)
	}
	if err != nil {
		return nil, err
	}
	n.Inputs, n.lists = inputs, slices.Clone(n.lists)
	if n.stack == nil {
		n.stack = base.Callers()
	}
	values, err := t.inference.infer(n)
	if err != nil {
		return nil, err
	}
	outputs := n.produce(g, s, values)
	g.append(n)
	s.record(n, g)
	return outputs, nil
}

func (g *Graph) append(n *Node) {
	for _, callee := range n.Callees() {
		for _, d := range callee.withCallees() {
			d.registration.shared.Store(true)
		}
	}
	g.nodes = append(g.nodes, n)
}

// like returns a new symbolic value that can stand for t.
func like(t *Tensor) *value {
	v := symbolicValue(t.Spec())
	v.handleData = t.v.handleData
	return v
}
