package engine

import (
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/graphguards"
)

func runEagerly(n *Node, s *Scope, count int) ([]*Tensor, error) {
	if n.MakesReference() {
		return nil, errors.New("it makes a TensorFlow 1 reference, which exists only in a trace; use a tf.Variable")
	}
	if n.Traits().DecodesImages {
		attrs := []Attr{{"pattern", graphguards.WebPPattern}, {"rewrite", graphguards.WebPRewrite}}
		contents := Apply(s.WithoutTapes(), "StaticRegexReplace", n.Inputs[:1], attrs...)
		defer contents.Close()
		if contents.Err() != nil {
			return nil, contents.Err()
		}
		n.Inputs = slices.Concat([]*Tensor{contents}, n.Inputs[1:])
	}
	if err := HoldAll(n.Inputs); err != nil {
		return nil, err
	}
	defer ReleaseAll(n.Inputs)
	in, err := ContextFor(s, n.Inputs)
	if err != nil {
		return nil, err
	}
	callees := n.Callees()
	for _, callee := range callees {
		if err := callee.register(in, nil); err != nil {
			return nil, err
		}
	}
	// A plain kernel cannot be stopped, so it is not worth watching the context for.
	interruptible := len(callees) > 0 || n.op.def.IsStateful && n.Op != "ReadVariableOp"
	call := NativeCall{Name: n.Op, Attrs: n.Attrs, Interruptible: interruptible, ExecuteOptions: libtf.ExecuteOptions{Outputs: count}}
	// Preparing is a good part of a small op's cost. A prepared call may hold on to its operands, so none may be large.
	call.Repeated = !interruptible && len(n.Inputs) > 0 && !slices.ContainsFunc(n.Inputs, func(t *Tensor) bool { return t.v.native != nil })
	var outputs []*Tensor
	if n.slidesOverNothing() {
		outputs, err = n.zeroResult(s)
	} else {
		outputs, err = call.Execute(in, s, s, n.Inputs)
		NoteCall(n.Inputs, outputs, func(int) bool { return n.ChangesState() })
	}
	if err == nil && s.Taping() && anyDifferentiable(outputs) {
		n.Inputs, n.Outputs, n.lists = borrowAll(n.Inputs), borrowAll(outputs), slices.Clone(n.lists)
		s.record(n, nil)
	}
	return outputs, err
}

// HoldAll keeps the values alive through a call that races with Close.
func HoldAll(tensors []*Tensor) error {
	for i, t := range tensors {
		if !t.v.retain() {
			ReleaseAll(tensors[:i])
			return &libtf.StatusError{Code: int(base.FailedPrecondition), Message: "an operand is closed"}
		}
	}
	return nil
}

// ReleaseAll undoes [HoldAll].
func ReleaseAll(tensors []*Tensor) {
	for _, t := range tensors {
		t.v.release()
	}
}
