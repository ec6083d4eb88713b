package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A trace is a function being recorded, by one goroutine.
type trace struct {
	name   string
	oracle *oracle
	open   *graph // where ops go now, and nil once the trace is finished
	err    error  // the first failure of an op that has no output to carry it
	xla    bool   // whether the function will be compiled

	capturesLarge bool // whether large constants become hidden arguments
}

// A graph is the body of a function: that of the trace, or a branch or loop in it.
type graph struct {
	trace  *trace
	params []*Tensor
	nodes  []*Node
	outer  *Scope // the tapes of enclosing graphs that its ops were under
	closed bool
}

// A Body builds a function's outputs from its inputs.
type Body func(s *Scope, inputs []*Tensor) ([]*Tensor, error)

// Trace records body, on symbolic inputs, as a function.
func Trace(name string, inputs []Spec, body Body) (*Concrete, error) {
	for i, input := range inputs {
		if !input.DType.Valid() || checkPartial(input.Shape) != nil {
			return nil, Errorf(InvalidArgument, "input %d of %s is %v, which no tensor can be", i, name, input)
		}
	}
	c, err := traceValues(name, xslices.Map(inputs, symbolicValue), body)
	if err == nil {
		c.inputNames = xslices.Map(inputs, func(spec Spec) string { return spec.Name })
	}
	return c, err
}

func traceValues(name string, params []*value, body Body) (*Concrete, error) {
	o, err := newOracle()
	if err != nil {
		return nil, err
	}
	t := &trace{name: name, oracle: o}
	defer func() {
		o.graph.Delete()
		t.oracle, t.open = nil, nil
	}()
	g, outputs, err := t.record(&Scope{trace: t}, params, body)
	if t.err != nil {
		err = t.err
	}
	if err != nil {
		return nil, err
	}
	g.closed = true
	c := newConcrete(name, g.params, g.nodes, outputs)
	c.bound = xslices.Map(c.captureFree(), (*Tensor).Detach)
	return c, FirstError(c.bound)
}

// record runs body with a new graph open. The graph's values stay usable until
// the caller closes it.
func (t *trace) record(s *Scope, params []*value, body Body) (*graph, []*Tensor, error) {
	if t.open == nil && t.oracle == nil {
		return nil, nil, Errorf(FailedPrecondition, "the trace of %s has ended", t.name)
	}
	g, enclosing := &graph{trace: t}, t.open
	t.open = g
	defer func() { t.open = enclosing }()
	inputs := xslices.Map(params, func(v *value) *Tensor {
		v.graph = g
		return &Tensor{v: v, scope: s}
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
		return nil, nil, Errorf(InvalidArgument, "an output of %s: %w", t.name, err)
	}
	return g, outputs, nil
}

func (t *trace) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// admit checks that the graph may use x, and returns a reference for it to keep.
func (g *graph) admit(x *Tensor) (*Tensor, error) {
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
	if x.isConstant() {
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
func (g *graph) noteTapes(s *Scope) error {
	for _, tape := range s.orPlain().tapes {
		switch {
		case !tape.open() || tape.level == g || slices.Contains(g.outer.orPlain().tapes, tape):
		case tape.level == nil:
			return errors.New("a tensor under an eager tape would lose its gradient as a constant of the trace: pass it to the function as an input")
		case !tape.level.closed:
			g.outer = merge(g.outer, &Scope{tapes: []*Tape{tape}})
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
		n.stack = callers()
	}
	values, err := t.oracle.infer(n)
	if err != nil {
		return nil, err
	}
	for _, callee := range n.Callees() {
		for _, d := range callee.withCallees() {
			d.registration.shared.Store(true)
		}
	}
	outputs := n.produce(g, s, values)
	g.nodes = append(g.nodes, n)
	s.record(n, g)
	return outputs, nil
}

// like returns a new symbolic value that can stand for t.
func like(t *Tensor) *value {
	v := symbolicValue(t.Spec())
	v.handleData = t.v.handleData
	return v
}
