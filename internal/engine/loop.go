package engine

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// loopLayoutAttr marks a While whose first two inputs are a counter and the most
// iterations it may make, or -1. Python's gradient relies on that layout.
const loopLayoutAttr = "_num_original_outputs"

// A Loop describes a While.
type Loop struct {
	Init   []*Tensor
	Limit  *Tensor // the most iterations, as an int32 scalar, or nil
	Shapes []Shape // of the variables, if they differ from those of Init
	Extent Extent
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
		loop.Shapes = xslices.Map(loop.Init, (*Tensor).Shape)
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
	vars := xslices.Map(loop.Init, func(t *Tensor) *Tensor { return t.In(s) })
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
		values := xslices.Map(inputs, like)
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
	cond.extent, body.extent = loop.Extent, loop.Extent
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
	if err := checkCondition(holds); err != nil {
		return nil, err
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
		{"cond", cond}, {"body", body}, {"output_shapes", xslices.Map(body.args, (*Tensor).Shape)}, {loopLayoutAttr, len(inputs)},
	}}
}
