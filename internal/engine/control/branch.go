package control

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Branch builds the results of one arm of a condition.
type Branch func(s *engine.Scope) []*engine.Tensor

// Cond runs one of two branches.
func Cond(s *engine.Scope, condition *engine.Tensor, then, otherwise Branch) ([]*engine.Tensor, error) {
	if err := checkCondition(condition); err != nil {
		return nil, err
	}
	return branch(s, opinfo.If, condition, []Branch{then, otherwise})
}

// checkCondition leaves a failed tensor to the op that takes it.
func checkCondition(condition *engine.Tensor) error {
	if condition.Err() == nil && (condition.DType() != engine.Bool || !condition.Shape().Compatible(engine.Shape{})) {
		return base.Errorf(base.InvalidArgument, "a condition must be a bool scalar, got %v", condition.Spec())
	}
	return nil
}

// Switch runs the branch at index, or the last one if there is none there.
func Switch(s *engine.Scope, index *engine.Tensor, branches []Branch) ([]*engine.Tensor, error) {
	if index.Err() == nil && (index.DType() != engine.Int32 || !index.Shape().Compatible(engine.Shape{})) {
		return nil, base.Errorf(base.InvalidArgument, "the index of a branch must be an int32 scalar, got %v", index.Spec())
	}
	return branch(s, opinfo.Case, index, branches)
}

func freeControlError() error {
	return base.Errorf(base.InvalidArgument, "control flow cannot go between layers: put it in a layer")
}

func branch(s *engine.Scope, kind opinfo.Control, selector *engine.Tensor, branches []Branch) ([]*engine.Tensor, error) {
	switch {
	case selector.Err() != nil:
		return nil, selector.Err()
	case selector.IsFree():
		return nil, freeControlError()
	case len(branches) == 0 || slices.ContainsFunc(branches, func(b Branch) bool { return b == nil }):
		return nil, base.Errorf(base.InvalidArgument, "a branch is missing")
	}
	if s = engine.Merge(s, selector.Scope()); !selector.IsSymbolic() {
		chosen, err := engine.Choose(selector, kind, len(branches))
		if err != nil {
			return nil, err
		}
		outputs := branches[chosen](s)
		return outputs, engine.FirstError(outputs)
	}
	var bodies []*engine.Builder
	for _, build := range branches {
		b, outer, err := subfunction(s, "branch", nil, func(s *engine.Scope, _ []*engine.Tensor) ([]*engine.Tensor, error) { return build(s), nil })
		if err != nil {
			return nil, err
		}
		bodies, s = append(bodies, b), outer
		if first := bodies[0]; !slices.Equal(xslices.Map(b.Outputs, (*engine.Tensor).DType), xslices.Map(first.Outputs, (*engine.Tensor).DType)) {
			return nil, base.Errorf(base.InvalidArgument, "the branches must return the same data types, got %v and %v", engine.Specs(first.Outputs), engine.Specs(b.Outputs))
		}
	}
	captures := shareCaptures(bodies...)
	return BranchCall(s, kind, selector, xslices.Map(bodies, (*engine.Builder).Build), captures).Run()
}

// subfunction traces a body inside the open trace. It also returns the scope for
// the node that will run the body, which has the tapes that its ops were under.
func subfunction(s *engine.Scope, name string, params []*engine.Tensor, body engine.Body) (*engine.Builder, *engine.Scope, error) {
	g, outputs, err := s.Subgraph(params, body)
	if err != nil {
		return nil, nil, err
	}
	g.Close()
	return g.Builder(name, outputs), engine.Merge(s, g.OuterTapes()), nil
}

// shareCaptures gives each function, as its last arguments, what any of them
// captures, and returns those tensors.
func shareCaptures(functions ...*engine.Builder) []*engine.Tensor {
	var captures []*engine.Tensor
	seen := map[engine.ID]bool{}
	for _, b := range functions {
		for _, t := range b.Free() {
			if !seen[t.ID()] {
				captures, seen[t.ID()] = append(captures, t), true
			}
		}
	}
	for _, b := range functions {
		b.Args = append(b.Args, captures...)
	}
	return captures
}

// statelessIfPure returns the op to use: Python and the optimizer treat the plain
// forms as having effects.
func statelessIfPure(op string, functions ...*engine.Concrete) string {
	if slices.ContainsFunc(functions, (*engine.Concrete).Stateful) {
		return op
	}
	return "Stateless" + op
}

// BranchCall returns the If or Case that runs one of the branches on args.
func BranchCall(s *engine.Scope, kind opinfo.Control, selector *engine.Tensor, branches []*engine.Concrete, args []*engine.Tensor) engine.Call {
	shapes := xslices.Map(branches[0].Results(), (*engine.Tensor).Shape)
	for _, other := range branches[1:] {
		for i := range shapes {
			shapes[i] = base.Widen(shapes[i], other.Results()[i].Shape())
		}
	}
	call := engine.Call{Scope: s, Inputs: append([]*engine.Tensor{selector}, args...), Lists: []int{len(args)}, Attrs: []engine.Attr{
		{Name: "Tout", Value: xslices.Map(branches[0].Results(), (*engine.Tensor).DType)}, {Name: "output_shapes", Value: shapes},
	}}
	if kind == opinfo.If {
		call.Op = statelessIfPure("If", branches...)
		call.Attrs = append(call.Attrs, engine.Attr{Name: "then_branch", Value: branches[0]}, engine.Attr{Name: "else_branch", Value: branches[1]})
	} else {
		call.Op = statelessIfPure("Case", branches...)
		call.Attrs = append(call.Attrs, engine.Attr{Name: "branches", Value: branches})
	}
	return call
}
