package engine

import (
	"slices"
)

// loopLayoutAttr marks a While whose first two inputs are a counter and the most
// iterations it may make, or -1. Python's gradient relies on that layout.
const loopLayoutAttr = "_num_original_outputs"

// A Branch builds the results of one arm of a condition.
type Branch func(s *Scope) []*Tensor

// Cond runs one of two branches.
func Cond(s *Scope, condition *Tensor, then, otherwise Branch) ([]*Tensor, error) {
	if condition.Err() == nil && (condition.DType() != Bool || !condition.Shape().Compatible(Shape{})) {
		return nil, Errorf(InvalidArgument, "a condition must be a bool scalar, got %v", condition.Spec())
	}
	return branch(s, ifKind, condition, []Branch{then, otherwise})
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
		if first := functions[0]; !slices.Equal(mapSlice(c.outputs, (*Tensor).DType), mapSlice(first.outputs, (*Tensor).DType)) {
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
	shapes := mapSlice(branches[0].outputs, (*Tensor).Shape)
	for _, other := range branches[1:] {
		for i := range shapes {
			shapes[i] = shapes[i].widen(other.outputs[i].Shape())
		}
	}
	call := Call{Scope: s, Inputs: append([]*Tensor{selector}, args...), Lists: []int{len(args)}, Attrs: []Attr{
		{"Tout", mapSlice(branches[0].outputs, (*Tensor).DType)}, {"output_shapes", shapes},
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

// A Loop describes a While.
type Loop struct {
	Init   []*Tensor
	Limit  *Tensor // the most iterations, as an int32 scalar, or nil
	Shapes []Shape // of the variables, if they differ from those of Init
	// Cond says whether to go on. If it is nil, the loop makes Limit iterations.
	Cond func(s *Scope, vars []*Tensor) *Tensor
	Body func(s *Scope, iteration *Tensor, vars []*Tensor) []*Tensor
}

// While runs a loop and returns its variables.
func While(s *Scope, loop Loop) ([]*Tensor, error) {
	if err := FirstError(loop.Init); err != nil {
		return nil, err
	}
	if anyFree(loop.Init) {
		return nil, freeControlError()
	}
	if loop.Shapes == nil {
		loop.Shapes = mapSlice(loop.Init, (*Tensor).Shape)
	}
	if !slices.EqualFunc(loop.Shapes, loop.Init, func(shape Shape, t *Tensor) bool { return shape.covers(t.Shape()) }) {
		return nil, Errorf(InvalidArgument, "the loop's shapes %v do not describe its variables %v", loop.Shapes, Specs(loop.Init))
	}
	if s = merge(ScopeOf(s, loop.Init), loop.Limit.Scope()); s.Tracing() {
		return loop.trace(s)
	}
	return loop.run(s)
}

func (loop Loop) run(s *Scope) ([]*Tensor, error) {
	limit := -1
	if limits, ok := loop.Limit.Ints(); ok {
		limit = limits[0]
	}
	vars := mapSlice(loop.Init, func(t *Tensor) *Tensor { return t.In(s) })
	for i := 0; i != limit; i++ {
		if err := s.Context().Err(); err != nil {
			return nil, Wrap(err)
		}
		if loop.Cond != nil {
			if holds, err := truth(loop.Cond(s, vars)); err != nil || !holds {
				return vars, err
			}
		}
		vars = loop.Body(s, Int32Scalar(i), vars)
		if err := loop.check(vars); err != nil {
			return nil, err
		}
	}
	return vars, nil
}

// check says whether a body's results can be the loop's variables.
func (loop Loop) check(next []*Tensor) error {
	if err := FirstError(next); err != nil {
		return err
	}
	if len(next) != len(loop.Init) {
		return Errorf(InvalidArgument, "the loop has %d variables, and its body returns %d", len(loop.Init), len(next))
	}
	for i, t := range next {
		if want := (Spec{DType: loop.Init[i].DType(), Shape: loop.Shapes[i]}); t.DType() != want.DType || !want.Shape.Compatible(t.Shape()) {
			return Errorf(InvalidArgument, "the loop's variable %d is %v, and its body returns %v: "+
				"declare a dimension that changes as unknown in WhileOptions.Shapes", i, want, t.Spec())
		}
	}
	return nil
}

func (loop Loop) trace(s *Scope) ([]*Tensor, error) {
	limit := loop.Limit
	if limit == nil {
		limit = Int32Scalar(-1)
	}
	inputs := append([]*Tensor{Int32Scalar(0), limit}, loop.Init...)
	params := func() []*value {
		values := mapSlice(inputs, like)
		for i, shape := range loop.Shapes {
			values[2+i].shape = shape
		}
		return values
	}
	cond, s, err := subfunction(s, "loop_condition", params(), loop.traceCond)
	if err != nil {
		return nil, err
	}
	body, s, err := subfunction(s, "loop_body", params(), loop.traceBody)
	if err != nil {
		return nil, err
	}
	captures := shareCaptures([]*Concrete{cond, body})
	body.outputs = append(body.outputs, captures...)
	outputs, err := loopCall(s, cond, body, append(inputs, captures...)).Run()
	if err != nil {
		return nil, err
	}
	return outputs[2:len(inputs)], nil
}

func (loop Loop) traceCond(s *Scope, args []*Tensor) ([]*Tensor, error) {
	withinLimit := apply(s, "Less", args[:2])
	if loop.Cond == nil {
		return []*Tensor{withinLimit}, nil
	}
	holds := loop.Cond(s, args[2:])
	if holds.Err() == nil && (holds.DType() != Bool || !holds.Shape().Compatible(Shape{})) {
		return nil, Errorf(InvalidArgument, "a condition must be a bool scalar, got %v", holds.Spec())
	}
	if loop.Limit != nil {
		holds = apply(s, "LogicalAnd", []*Tensor{withinLimit, holds})
	}
	return []*Tensor{holds}, nil
}

func (loop Loop) traceBody(s *Scope, args []*Tensor) ([]*Tensor, error) {
	next := loop.Body(s, args[0], slices.Clone(args[2:]))
	if err := loop.check(next); err != nil {
		return nil, err
	}
	results := []*Tensor{apply(s, "AddV2", []*Tensor{args[0], Int32Scalar(1)}), args[1]}
	for i, t := range next {
		if !loop.Shapes[i].covers(t.Shape()) {
			t = apply(s, "EnsureShape", []*Tensor{t}, Attr{"shape", loop.Shapes[i]})
		}
		results = append(results, t)
	}
	return results, nil
}

func loopCall(s *Scope, cond, body *Concrete, inputs []*Tensor) Call {
	return Call{Op: statelessIfPure("While", cond, body), Scope: s, Inputs: inputs, Lists: []int{len(inputs)}, Attrs: []Attr{
		{"cond", cond}, {"body", body}, {"output_shapes", mapSlice(body.args, (*Tensor).Shape)}, {loopLayoutAttr, len(inputs)},
	}}
}
