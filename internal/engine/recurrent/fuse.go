package recurrent

import (
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Fuse returns a copy of a function with kernels in place of its recurrent layers, or says why there is none.
// The copy takes a [Ticket] after the function's inputs, and borrows its captures.
func Fuse(c *engine.Concrete) (*engine.Concrete, error) {
	if !mayHaveLayer(c) {
		return nil, errors.New("it has no recurrent layer")
	}
	if !Enabled() {
		return nil, errors.New("the kernels are off, or there is a GPU")
	}
	var f *fuser
	ticketAt, fused := c.InputCount(), c.Edit()
	params := slices.Insert(xslices.Map(c.Args(), (*engine.Tensor).Like), ticketAt, engine.Placeholder(engine.Spec{DType: engine.Int64, Shape: engine.Shape{}}))
	traced, err := engine.TraceOptions{Name: fused.Name}.Record(params, func(s *engine.Scope, args []*engine.Tensor) ([]*engine.Tensor, error) {
		f = newFuser(args[ticketAt])
		return f.replay(s, c, slices.Concat(args[:ticketAt], args[ticketAt+1:]))
	})
	if err != nil {
		return nil, err
	}
	if engine.CloseAll(traced.Captures); f.fused == 0 || len(traced.Captures) > 0 {
		return nil, errors.New("none of its loops is a standard recurrent cell")
	}
	fused.Args, fused.Nodes, fused.Outputs = traced.Args, traced.Nodes, traced.Outputs
	return fused.Build(), nil
}

// mayHaveLayer spares most functions from being traced again.
func mayHaveLayer(c *engine.Concrete) bool {
	return !c.XLA() && slices.ContainsFunc(c.Nodes(), func(n *engine.Node) bool {
		if _, marked := n.Payload.(mark); marked {
			return true
		}
		if n.Traits().Control == opinfo.While && slices.ContainsFunc(n.Callees(), hasTanh) {
			return true
		}
		return n.Traits().Control.RunsFunctions() && slices.ContainsFunc(n.Callees(), mayHaveLayer)
	})
}

func hasTanh(c *engine.Concrete) bool {
	return slices.ContainsFunc(c.Nodes(), func(n *engine.Node) bool { return n.Op == "Tanh" || slices.ContainsFunc(n.Callees(), hasTanh) })
}

// A fuser copies the nodes of one body.
type fuser struct {
	ticket  *engine.Tensor
	fused   int
	trained map[*Layer]bool // the marked layers that have a backward pass
	forward map[forwardPass][]*engine.Tensor
	stacks  map[engine.ID]*engine.Tensor // the tensors from which the lists of fused loops are made
}

func newFuser(ticket *engine.Tensor) *fuser {
	return &fuser{ticket: ticket, trained: map[*Layer]bool{}, forward: map[forwardPass][]*engine.Tensor{}, stacks: map[engine.ID]*engine.Tensor{}}
}

func (f *fuser) replay(s *engine.Scope, c *engine.Concrete, args []*engine.Tensor) ([]*engine.Tensor, error) {
	for _, n := range c.Nodes() {
		if m, ok := n.Payload.(mark); ok && m.backward {
			f.trained[m.layer] = true
		}
	}
	return c.ReplayWith(s, args, func(n *engine.Node, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
		outputs, err := f.copy(s, n, inputs)
		if err == nil {
			err = engine.FirstError(outputs)
		}
		return outputs, err
	})
}

func (f *fuser) copy(s *engine.Scope, n *engine.Node, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
	b := builder{s.On(n), f.ticket}
	if m, ok := n.Payload.(mark); ok {
		f.fused++
		return f.replaceMarked(b, m, inputs), nil
	}
	switch {
	case n.Op == "IdentityN": // it would keep all of its inputs from being pruned
		return inputs, nil
	case n.Op == "TensorListStack" && f.stacks[unwrapped(inputs[0]).ID()] != nil:
		return []*engine.Tensor{f.stacks[unwrapped(inputs[0]).ID()]}, nil
	case isWellFormed(n):
		return f.copyControl(b, n, inputs)
	}
	if before := shortcut(n.Op, inputs); before != nil {
		return []*engine.Tensor{before}, nil
	}
	return n.Rerun(s, inputs)
}

func (f *fuser) copyControl(b builder, n *engine.Node, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
	kind := n.Traits().Control
	if kind == opinfo.While {
		if outputs := f.replaceLoop(b, n, inputs); outputs != nil {
			f.fused++
			return outputs, nil
		}
	}
	switch {
	case !slices.ContainsFunc(n.Callees(), mayHaveLayer):
		return n.Rerun(b.scope, inputs)
	case kind == opinfo.Call:
		return f.replay(b.scope, n.Callees()[0], inputs)
	case kind == opinfo.While:
		return f.copyLoop(b.scope, n, inputs)
	}
	return f.copyChoice(b.scope, n, inputs)
}
