package control

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Loop describes a While.
type Loop struct {
	Init   []*engine.Tensor
	Limit  *engine.Tensor // the most iterations, as an int32 scalar, or nil
	Shapes []engine.Shape // of the variables, if they differ from those of Init
	// Cond says whether to go on. If it is nil, the loop makes Limit iterations.
	Cond func(s *engine.Scope, vars []*engine.Tensor) *engine.Tensor
	Body func(s *engine.Scope, iteration *engine.Tensor, vars []*engine.Tensor) []*engine.Tensor
}

// While runs a loop and returns its variables.
func While(s *engine.Scope, loop Loop) ([]*engine.Tensor, error) {
	if err := engine.FirstError(loop.Init); err != nil {
		return nil, err
	}
	if engine.AnyFree(loop.Init) {
		return nil, freeControlError()
	}
	if loop.Shapes == nil {
		loop.Shapes = xslices.Map(loop.Init, (*engine.Tensor).Shape)
	}
	if !slices.EqualFunc(loop.Shapes, loop.Init, func(shape engine.Shape, t *engine.Tensor) bool { return base.Covers(shape, t.Shape()) }) {
		return nil, base.Errorf(base.InvalidArgument, "the loop's shapes %v do not describe its variables %v", loop.Shapes, engine.Specs(loop.Init))
	}
	if s = engine.Merge(engine.ScopeOf(s, loop.Init), loop.Limit.Scope()); s.Tracing() {
		return loop.trace(s)
	}
	return loop.run(s)
}

func (loop Loop) run(s *engine.Scope) ([]*engine.Tensor, error) {
	limit := -1
	if limits, ok := loop.Limit.Ints(); ok {
		limit = limits[0]
	}
	vars := xslices.Map(loop.Init, func(t *engine.Tensor) *engine.Tensor { return t.In(s) })
	for i := 0; i != limit; i++ {
		if err := s.Context().Err(); err != nil {
			return nil, base.Wrap(err)
		}
		if loop.Cond != nil {
			if holds, err := engine.Truth(loop.Cond(s, vars)); err != nil || !holds {
				return vars, err
			}
		}
		vars = loop.Body(s, engine.Int32Scalar(i), vars)
		if err := loop.check(vars); err != nil {
			return nil, err
		}
	}
	return vars, nil
}

// check says whether a body's results can be the loop's variables.
func (loop Loop) check(next []*engine.Tensor) error {
	if err := engine.FirstError(next); err != nil {
		return err
	}
	if len(next) != len(loop.Init) {
		return base.Errorf(base.InvalidArgument, "the loop has %d variables, and its body returns %d", len(loop.Init), len(next))
	}
	for i, t := range next {
		if want := (engine.Spec{DType: loop.Init[i].DType(), Shape: loop.Shapes[i]}); t.DType() != want.DType || !want.Shape.Compatible(t.Shape()) {
			return base.Errorf(base.InvalidArgument, "the loop's variable %d is %v, and its body returns %v: "+
				"declare a dimension that changes as unknown in WhileOptions.Shapes", i, want, t.Spec())
		}
	}
	return nil
}

func (loop Loop) trace(s *engine.Scope) ([]*engine.Tensor, error) {
	limit := loop.Limit
	if limit == nil {
		limit = engine.Int32Scalar(-1)
	}
	inputs := append([]*engine.Tensor{engine.Int32Scalar(0), limit}, loop.Init...)
	params := func() []*engine.Tensor {
		params := xslices.Map(inputs, (*engine.Tensor).Like)
		for i, shape := range loop.Shapes {
			params[2+i] = loop.Init[i].LikeWithShape(shape)
		}
		return params
	}
	cond, s, err := subfunction(s, "loop_condition", params(), loop.traceCond)
	if err != nil {
		return nil, err
	}
	body, s, err := subfunction(s, "loop_body", params(), loop.traceBody)
	if err != nil {
		return nil, err
	}
	captures := shareCaptures(cond, body)
	body.Outputs = append(body.Outputs, captures...)
	outputs, err := LoopCall(s, cond.Build(), body.Build(), append(inputs, captures...)).Run()
	if err != nil {
		return nil, err
	}
	return outputs[2:len(inputs)], nil
}

func (loop Loop) traceCond(s *engine.Scope, args []*engine.Tensor) ([]*engine.Tensor, error) {
	withinLimit := engine.Apply(s, "Less", args[:2])
	if loop.Cond == nil {
		return []*engine.Tensor{withinLimit}, nil
	}
	holds := loop.Cond(s, args[2:])
	if err := checkCondition(holds); err != nil {
		return nil, err
	}
	if loop.Limit != nil {
		holds = engine.Apply(s, "LogicalAnd", []*engine.Tensor{withinLimit, holds})
	}
	return []*engine.Tensor{holds}, nil
}

func (loop Loop) traceBody(s *engine.Scope, args []*engine.Tensor) ([]*engine.Tensor, error) {
	next := loop.Body(s, args[0], slices.Clone(args[2:]))
	if err := loop.check(next); err != nil {
		return nil, err
	}
	results := []*engine.Tensor{engine.Apply(s, "AddV2", []*engine.Tensor{args[0], engine.Int32Scalar(1)}), args[1]}
	for i, t := range next {
		if !base.Covers(loop.Shapes[i], t.Shape()) {
			t = engine.Apply(s, "EnsureShape", []*engine.Tensor{t}, engine.Attr{Name: "shape", Value: loop.Shapes[i]})
		}
		results = append(results, t)
	}
	return results, nil
}

// LoopCall returns the While of these functions.
func LoopCall(s *engine.Scope, cond, body *engine.Concrete, inputs []*engine.Tensor) engine.Call {
	return engine.Call{Op: statelessIfPure("While", cond, body), Scope: s, Inputs: inputs, Lists: []int{len(inputs)}, Attrs: []engine.Attr{
		{Name: "cond", Value: cond}, {Name: "body", Value: body}, {Name: "output_shapes", Value: xslices.Map(body.Args(), (*engine.Tensor).Shape)}, {Name: engine.LoopLayoutAttr, Value: len(inputs)},
	}}
}
