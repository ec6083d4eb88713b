package engine

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Backpropagator returns the dense gradient of each source, or nil where there
// is none. Package gradients supplies it.
type Backpropagator func(tape *Tape, targets, seeds, sources []*Tensor) ([]*Tensor, error)

// ControlGradient returns the gradients of the inputs of a traced condition or
// loop. grads has nil for an output that none reached.
//
// The backward pass needs values from inside the forward functions. Nothing has
// run yet, so the node is rewritten to return them too. No value is wrapped in an
// optional, whose types TensorFlow cannot infer across branches.
func ControlGradient(n *Node, s *Scope, grads []*Tensor, needs []bool, backpropagate Backpropagator) ([]*Tensor, error) {
	if !s.Tracing() || s.trace.open == nil {
		return nil, Errorf(FailedPrecondition, "the gradient of a traced %s must be taken inside its trace", n.Op)
	}
	if controlKindOf(n.Op) == whileKind {
		return loopGradient(n, s, grads, needs, backpropagate)
	}
	return choiceGradient(n, s, grads, needs, backpropagate)
}

// An adjoint is a fresh copy of a branch or loop body, and its backward pass. The
// backward graph refers straight to the forward one's values.
type adjoint struct {
	scope    *Scope // of the trace, with no tape
	tape     *Tape
	forward  *graph
	outputs  []*Tensor
	backward *graph
	results  []*Tensor // a gradient or nil for each source
}

// newAdjoint replays f under a tape of its own, on arguments like these.
func newAdjoint(s *Scope, f *Concrete, args []*Tensor) (*adjoint, error) {
	a := &adjoint{scope: s.WithoutTapes()}
	var err error
	a.forward, a.outputs, err = s.trace.record(a.scope, xslices.Map(args, like), func(s *Scope, params []*Tensor) ([]*Tensor, error) {
		a.tape = NewTape(s)
		return f.replay(a.tape.Scope(), params)
	})
	return a, err
}

// differentiate traces the backward pass from some outputs, with seeds like these,
// to some arguments.
func (a *adjoint) differentiate(outputs []int, seeds []*Tensor, args []int, backpropagate Backpropagator) (err error) {
	a.backward, _, err = a.scope.trace.record(a.scope, xslices.Map(seeds, like), func(_ *Scope, seeds []*Tensor) (_ []*Tensor, err error) {
		a.results, err = backpropagate(a.tape, xslices.Pick(a.outputs, outputs), seeds, xslices.Pick(a.forward.params, args))
		return nil, err
	})
	return err
}

// within adds the ops of build to a graph that is not the open one.
func (g *graph) within(build func() []*Tensor) ([]*Tensor, error) {
	enclosing := g.trace.open
	g.trace.open = g
	defer func() { g.trace.open = enclosing }()
	built := build()
	if err := FirstError(built); err != nil {
		return nil, err
	}
	return xslices.TryMap(built, g.admit)
}

// zerosFor returns the gradient of zeros for an argument of the forward function.
func (a *adjoint) zerosFor(arg int) *Tensor {
	return ZeroGradient(a.forward.params[arg].Borrow(a.scope))
}

func (a *adjoint) close() {
	a.tape.Close()
	a.forward.closed, a.backward.closed = true, true
}

// positions returns the i below count for which chosen holds.
func positions(count int, chosen func(i int) bool) []int {
	var found []int
	for i := range count {
		if chosen(i) {
			found = append(found, i)
		}
	}
	return found
}

// standIns returns arguments for a function that ignores them.
func standIns(tensors []*Tensor) []*Tensor {
	return xslices.Map(tensors, func(t *Tensor) *Tensor { return &Tensor{v: like(t)} })
}

// become makes n the node of a call that has more outputs, and returns the new ones.
func (n *Node) become(call Call) ([]*Tensor, error) {
	next := &Node{Op: call.Op, Inputs: call.Inputs, lists: call.Lists}
	if _, err := next.prepare(call.Attrs); err != nil {
		return nil, opError(next, err)
	}
	n.Op, n.op, n.Inputs, n.lists, n.Attrs = next.Op, next.op, next.Inputs, next.lists, next.Attrs
	n.Outputs = slices.Clip(n.Outputs)
	return n.produce(n.Outputs[0].v.graph, nil, controlOutputs(n)[len(n.Outputs):]), nil
}
