package control

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Step maps a state and one row of each input to the next state and the row's results.
type Step func(s *engine.Scope, state, x []*engine.Tensor) (next, y []*engine.Tensor)

// Scan runs step over the first axis of xs, and stacks its results.
func Scan(s *engine.Scope, init, xs []*engine.Tensor, reverse bool, step Step) (final, ys []*engine.Tensor, err error) {
	all := slices.Concat(init, xs)
	if err := engine.FirstError(all); err != nil {
		return nil, nil, err
	}
	if engine.AnyFree(all) {
		return nil, nil, freeControlError()
	}
	rows := -1
	for _, x := range xs {
		if count := x.Shape().Dim(0); x.Shape().Rank() == 0 || count >= 0 && rows >= 0 && count != rows {
			return nil, nil, base.Errorf(base.InvalidArgument, "the tensors to loop over must have first axes of one length, got %v", engine.Specs(xs))
		}
		rows = max(rows, x.Shape().Dim(0))
	}
	s = engine.ScopeOf(s, all)
	switch {
	case len(xs) == 0:
		return nil, nil, base.Errorf(base.InvalidArgument, "there is no tensor to loop over")
	case s.Tracing():
		return traceScan(s, init, xs, rows, reverse, step)
	case rows == 0:
		return emptyScan(s, init, xs, step)
	}
	return runScan(s, init, xs, rows, reverse, step)
}

func runScan(s *engine.Scope, state, xs []*engine.Tensor, rows int, reverse bool, step Step) (final, ys []*engine.Tensor, err error) {
	columns, err := xslices.TryMap(xs, func(x *engine.Tensor) ([]*engine.Tensor, error) {
		return engine.Call{Op: "Unpack", Scope: s, Inputs: []*engine.Tensor{x}, Attrs: []engine.Attr{{Name: "num", Value: rows}}}.Run()
	})
	if err != nil {
		return nil, nil, err
	}
	loop := Loop{Init: state, Shapes: xslices.Map(state, (*engine.Tensor).Shape)}
	state = xslices.Map(state, func(t *engine.Tensor) *engine.Tensor { return t.In(s) })
	var results [][]*engine.Tensor
	for i := range rows {
		row := i
		if reverse {
			row = rows - 1 - i
		}
		var y []*engine.Tensor
		state, y = step(s, state, xslices.Map(columns, func(column []*engine.Tensor) *engine.Tensor { return column[row] }))
		if err := loop.check(state); err != nil {
			return nil, nil, err
		}
		if i == 0 {
			results = xslices.Map(y, func(*engine.Tensor) []*engine.Tensor { return make([]*engine.Tensor, rows) })
		} else if len(y) != len(results) {
			return nil, nil, base.Errorf(base.InvalidArgument, "the step returned %d results and then %d", len(results), len(y))
		}
		for k := range y {
			results[k][row] = y[k]
		}
	}
	ys = xslices.Map(results, func(parts []*engine.Tensor) *engine.Tensor {
		return engine.Call{Op: "Pack", Scope: s, Inputs: parts, Lists: []int{rows}}.One()
	})
	return state, ys, engine.FirstError(ys)
}

func rowOf(x *engine.Tensor) engine.Spec {
	if x.Shape() == nil {
		return x.Spec()
	}
	return engine.Spec{DType: x.DType(), Shape: x.Shape()[1:]}
}

// emptyScan traces the step, since only that can tell the specs of no results.
func emptyScan(s *engine.Scope, init, xs []*engine.Tensor, step Step) (final, ys []*engine.Tensor, err error) {
	var specs []engine.Spec
	probe, err := engine.Trace("step", slices.Concat(engine.Specs(init), xslices.Map(xs, rowOf)), func(s *engine.Scope, args []*engine.Tensor) ([]*engine.Tensor, error) {
		_, y := step(s, args[:len(init):len(init)], args[len(init):])
		specs = engine.Specs(y)
		return nil, engine.FirstError(y)
	})
	if err != nil {
		return nil, nil, err
	}
	engine.CloseAll(probe.Captures())
	ys = xslices.Map(specs, func(row engine.Spec) *engine.Tensor {
		return engine.Zeros(s, engine.Spec{DType: row.DType, Shape: append(engine.Shape{0}, row.Shape...)})
	})
	return init, ys, engine.FirstError(ys)
}

// traceScan traces the step by itself first, because the loop needs a list for
// each result before its body exists.
func traceScan(s *engine.Scope, init, xs []*engine.Tensor, rows int, reverse bool, step Step) (final, ys []*engine.Tensor, err error) {
	params := slices.Concat(xslices.Map(init, (*engine.Tensor).Like), xslices.Map(xslices.Map(xs, rowOf), engine.Placeholder))
	parts, s, err := subfunction(s, "step", params, func(s *engine.Scope, args []*engine.Tensor) ([]*engine.Tensor, error) {
		next, y := step(s, args[:len(init):len(init)], args[len(init):])
		return slices.Concat(next, y), Loop{Init: init, Shapes: xslices.Map(init, (*engine.Tensor).Shape)}.check(next)
	})
	if err != nil {
		return nil, nil, err
	}
	captures, results := parts.TakeFree(), engine.Specs(parts.Outputs[len(init):])
	body := parts.Build()
	count := engine.Int32Scalar(rows)
	if rows < 0 {
		// A slice of int32 stays on the host. A gather would go to a GPU and back.
		first := []*engine.Tensor{engine.Apply(s, "Shape", xs[:1]), engine.Int32s(0), engine.Int32s(1), engine.Int32s(1)}
		count = engine.Apply(s, "StridedSlice", first, engine.Attr{Name: "shrink_axis_mask", Value: 1})
	}
	sources := xslices.Map(xs, func(x *engine.Tensor) *engine.Tensor {
		return engine.Apply(s, "TensorListFromTensor", []*engine.Tensor{x, engine.ElementShape(rowOf(x).Shape)})
	})
	lists := xslices.Map(results, func(row engine.Spec) *engine.Tensor {
		return engine.Apply(s, "TensorListReserve", []*engine.Tensor{engine.ElementShape(row.Shape), count}, engine.Attr{Name: "element_dtype", Value: row.DType})
	})
	vars, err := While(s, Loop{Init: slices.Concat(init, lists), Limit: count, Body: func(s *engine.Scope, row *engine.Tensor, vars []*engine.Tensor) []*engine.Tensor {
		if reverse {
			row = engine.Apply(s, "Sub", []*engine.Tensor{engine.Apply(s, "Sub", []*engine.Tensor{count, engine.Int32Scalar(1)}), row})
		}
		args := slices.Clone(vars[:len(init)])
		for i, x := range xs {
			args = append(args, engine.Apply(s, "TensorListGetItem", []*engine.Tensor{sources[i], row, engine.ElementShape(rowOf(x).Shape)}, engine.Attr{Name: "element_dtype", Value: x.DType()}))
		}
		next, err := body.Replay(s, append(args, captures...))
		if err != nil {
			return []*engine.Tensor{engine.Failed(err)}
		}
		for i := len(init); i < len(next); i++ {
			next[i] = engine.Apply(s, "TensorListSetItem", []*engine.Tensor{vars[i], row, next[i]})
		}
		return next
	}})
	if err != nil {
		return nil, nil, err
	}
	for i, row := range results {
		ys = append(ys, engine.Apply(s, "TensorListStack", []*engine.Tensor{vars[len(init)+i], engine.ElementShape(row.Shape)},
			engine.Attr{Name: "element_dtype", Value: row.DType}, engine.Attr{Name: "num_elements", Value: rows}))
	}
	return vars[:len(init):len(init)], ys, engine.FirstError(ys)
}
