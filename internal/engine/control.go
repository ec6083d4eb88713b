package engine

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Branch builds the results of one arm of a condition.
type Branch func(s *Scope) []*Tensor

// Cond runs one of two branches.
func Cond(s *Scope, condition *Tensor, then, otherwise Branch) ([]*Tensor, error) {
	if err := checkCondition(condition); err != nil {
		return nil, err
	}
	return branch(s, ifKind, condition, []Branch{then, otherwise})
}

// checkCondition leaves a failed tensor to the op that takes it.
func checkCondition(condition *Tensor) error {
	if condition.Err() == nil && (condition.DType() != Bool || !condition.Shape().Compatible(Shape{})) {
		return Errorf(InvalidArgument, "a condition must be a bool scalar, got %v", condition.Spec())
	}
	return nil
}

// Switch runs the branch at index, or the last one if there is none there.
func Switch(s *Scope, index *Tensor, branches []Branch) ([]*Tensor, error) {
	if index.Err() == nil && (index.DType() != Int32 || !index.Shape().Compatible(Shape{})) {
		return nil, Errorf(InvalidArgument, "the index of a branch must be an int32 scalar, got %v", index.Spec())
	}
	return branch(s, caseKind, index, branches)
}

func freeControlError() error {
	return Errorf(InvalidArgument, "control flow cannot go between layers: put it in a layer")
}

func branch(s *Scope, kind controlKind, selector *Tensor, branches []Branch) ([]*Tensor, error) {
	switch {
	case selector.Err() != nil:
		return nil, selector.Err()
	case selector.IsFree():
		return nil, freeControlError()
	case len(branches) == 0 || slices.ContainsFunc(branches, func(b Branch) bool { return b == nil }):
		return nil, Errorf(InvalidArgument, "a branch is missing")
	}
	if s = merge(s, selector.scope); !selector.IsSymbolic() {
		chosen, err := choose(selector, kind, len(branches))
		if err != nil {
			return nil, err
		}
		outputs := branches[chosen](s)
		return outputs, FirstError(outputs)
	}
	var functions []*Concrete
	for _, build := range branches {
		c, outer, err := subfunction(s, "branch", nil, func(s *Scope, _ []*Tensor) ([]*Tensor, error) { return build(s), nil })
		if err != nil {
			return nil, err
		}
		functions, s = append(functions, c), outer
		if first := functions[0]; !slices.Equal(xslices.Map(c.outputs, (*Tensor).DType), xslices.Map(first.outputs, (*Tensor).DType)) {
			return nil, Errorf(InvalidArgument, "the branches must return the same data types, got %v and %v", first.Outputs(), c.Outputs())
		}
	}
	return choiceCall(s, kind, selector, functions, shareCaptures(functions)).Run()
}

// subfunction traces a body inside the open trace. It also returns the scope for
// the node that will run the body, which has the tapes that its ops were under.
func subfunction(s *Scope, name string, params []*value, body Body) (*Concrete, *Scope, error) {
	g, outputs, err := s.trace.record(s, params, body)
	if err != nil {
		return nil, nil, err
	}
	g.closed = true
	return newConcrete(name, g.params, g.nodes, outputs), merge(s, g.outer), nil
}

// shareCaptures gives each function, as its last arguments, what any of them
// captures, and returns those tensors.
func shareCaptures(functions []*Concrete) []*Tensor {
	var captures []*Tensor
	seen := map[*value]bool{}
	for _, c := range functions {
		for _, t := range c.free() {
			if !seen[t.v] {
				captures, seen[t.v] = append(captures, t), true
			}
		}
	}
	for _, c := range functions {
		c.args = append(c.args, captures...)
	}
	return captures
}

// statelessIfPure returns the op to use: Python and the optimizer treat the plain
// forms as having effects.
func statelessIfPure(op string, functions ...*Concrete) string {
	if slices.ContainsFunc(functions, func(c *Concrete) bool { return c.access != pure }) {
		return op
	}
	return "Stateless" + op
}

func choiceCall(s *Scope, kind controlKind, selector *Tensor, branches []*Concrete, args []*Tensor) Call {
	shapes := xslices.Map(branches[0].outputs, (*Tensor).Shape)
	for _, other := range branches[1:] {
		for i := range shapes {
			shapes[i] = shapes[i].widen(other.outputs[i].Shape())
		}
	}
	call := Call{Scope: s, Inputs: append([]*Tensor{selector}, args...), Lists: []int{len(args)}, Attrs: []Attr{
		{"Tout", xslices.Map(branches[0].outputs, (*Tensor).DType)}, {"output_shapes", shapes},
	}}
	if kind == ifKind {
		call.Op = statelessIfPure("If", branches...)
		call.Attrs = append(call.Attrs, Attr{"then_branch", branches[0]}, Attr{"else_branch", branches[1]})
	} else {
		call.Op = statelessIfPure("Case", branches...)
		call.Attrs = append(call.Attrs, Attr{"branches", branches})
	}
	return call
}
