package engine

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Step maps a state and one row of each input to the next state and the row's results.
type Step func(s *Scope, state, x []*Tensor) (next, y []*Tensor)

// Scan runs step over the first axis of xs, and stacks its results.
func Scan(s *Scope, init, xs []*Tensor, reverse bool, step Step) (final, ys []*Tensor, err error) {
	all := slices.Concat(init, xs)
	if err := FirstError(all); err != nil {
		return nil, nil, err
	}
	if anyFree(all) {
		return nil, nil, freeControlError()
	}
	rows := -1
	for _, x := range xs {
		if count := x.Shape().Dim(0); x.Shape().Rank() == 0 || count >= 0 && rows >= 0 && count != rows {
			return nil, nil, Errorf(InvalidArgument, "the tensors to loop over must have first axes of one length, got %v", Specs(xs))
		}
		rows = max(rows, x.Shape().Dim(0))
	}
	s = ScopeOf(s, all)
	switch {
	case len(xs) == 0:
		return nil, nil, Errorf(InvalidArgument, "there is no tensor to loop over")
	case s.Tracing():
		return traceScan(s, init, xs, rows, reverse, step)
	case rows == 0:
		return emptyScan(s, init, xs, step)
	}
	return runScan(s, init, xs, rows, reverse, step)
}

func runScan(s *Scope, state, xs []*Tensor, rows int, reverse bool, step Step) (final, ys []*Tensor, err error) {
	columns, err := xslices.TryMap(xs, func(x *Tensor) ([]*Tensor, error) {
		return Call{Op: "Unpack", Scope: s, Inputs: []*Tensor{x}, Attrs: []Attr{{"num", rows}}}.Run()
	})
	if err != nil {
		return nil, nil, err
	}
	loop := Loop{Init: state, Shapes: xslices.Map(state, (*Tensor).Shape)}
	state = xslices.Map(state, func(t *Tensor) *Tensor { return t.In(s) })
	var results [][]*Tensor
	for i := range rows {
		row := i
		if reverse {
			row = rows - 1 - i
		}
		var y []*Tensor
		state, y = step(s, state, xslices.Map(columns, func(column []*Tensor) *Tensor { return column[row] }))
		if err := loop.check(state); err != nil {
			return nil, nil, err
		}
		if i == 0 {
			results = xslices.Map(y, func(*Tensor) []*Tensor { return make([]*Tensor, rows) })
		} else if len(y) != len(results) {
			return nil, nil, Errorf(InvalidArgument, "the step returned %d results and then %d", len(results), len(y))
		}
		for k := range y {
			results[k][row] = y[k]
		}
	}
	ys = xslices.Map(results, func(parts []*Tensor) *Tensor {
		return Call{Op: "Pack", Scope: s, Inputs: parts, Lists: []int{rows}}.One()
	})
	return state, ys, FirstError(ys)
}

func rowOf(x *Tensor) Spec {
	if x.Shape() == nil {
		return x.Spec()
	}
	return Spec{DType: x.DType(), Shape: x.Shape()[1:]}
}

// emptyScan traces the step, since only that can tell the specs of no results.
func emptyScan(s *Scope, init, xs []*Tensor, step Step) (final, ys []*Tensor, err error) {
	var specs []Spec
	probe, err := Trace("step", slices.Concat(Specs(init), xslices.Map(xs, rowOf)), func(s *Scope, args []*Tensor) ([]*Tensor, error) {
		_, y := step(s, args[:len(init):len(init)], args[len(init):])
		specs = Specs(y)
		return nil, FirstError(y)
	})
	if err != nil {
		return nil, nil, err
	}
	probe.Close()
	ys = xslices.Map(specs, func(row Spec) *Tensor {
		return filler(s, Spec{DType: row.DType, Shape: append(Shape{0}, row.Shape...)})
	})
	return init, ys, FirstError(ys)
}

// traceScan traces the step by itself first, because the loop needs a list for
// each result before its body exists.
func traceScan(s *Scope, init, xs []*Tensor, rows int, reverse bool, step Step) (final, ys []*Tensor, err error) {
	params := slices.Concat(xslices.Map(init, like), xslices.Map(xslices.Map(xs, rowOf), symbolicValue))
	body, s, err := subfunction(s, "step", params, func(s *Scope, args []*Tensor) ([]*Tensor, error) {
		next, y := step(s, args[:len(init):len(init)], args[len(init):])
		return slices.Concat(next, y), Loop{Init: init, Shapes: xslices.Map(init, (*Tensor).Shape)}.check(next)
	})
	if err != nil {
		return nil, nil, err
	}
	captures, results := body.captureFree(), Specs(body.outputs[len(init):])
	count := Int32Scalar(rows)
	if rows < 0 {
		count = apply(s, "GatherV2", []*Tensor{apply(s, "Shape", xs[:1]), Int32Scalar(0), Int32Scalar(0)})
	}
	sources := xslices.Map(xs, func(x *Tensor) *Tensor {
		return apply(s, "TensorListFromTensor", []*Tensor{x, ElementShape(rowOf(x).Shape)})
	})
	lists := xslices.Map(results, func(row Spec) *Tensor {
		return apply(s, "TensorListReserve", []*Tensor{ElementShape(row.Shape), count}, Attr{"element_dtype", row.DType})
	})
	vars, err := While(s, Loop{Init: slices.Concat(init, lists), Limit: count, Body: func(s *Scope, row *Tensor, vars []*Tensor) []*Tensor {
		if reverse {
			row = apply(s, "Sub", []*Tensor{apply(s, "Sub", []*Tensor{count, Int32Scalar(1)}), row})
		}
		args := slices.Clone(vars[:len(init)])
		for i, x := range xs {
			args = append(args, apply(s, "TensorListGetItem", []*Tensor{sources[i], row, ElementShape(rowOf(x).Shape)}, Attr{"element_dtype", x.DType()}))
		}
		next, err := body.replay(s, append(args, captures...))
		if err != nil {
			return []*Tensor{Failed(err)}
		}
		for i := len(init); i < len(next); i++ {
			next[i] = apply(s, "TensorListSetItem", []*Tensor{vars[i], row, next[i]})
		}
		return next
	}})
	if err != nil {
		return nil, nil, err
	}
	for i, row := range results {
		ys = append(ys, apply(s, "TensorListStack", []*Tensor{vars[len(init)+i], ElementShape(row.Shape)},
			Attr{"element_dtype", row.DType}, Attr{"num_elements", rows}))
	}
	return vars[:len(init):len(init)], ys, FirstError(ys)
}

// ElementShape returns a shape as the ops on tensor lists take it.
func ElementShape(shape Shape) *Tensor {
	if shape == nil {
		return Int32Scalar(-1)
	}
	return Int32s(shape...)
}

// filler returns zeros of a spec, with no elements along unknown dimensions.
func filler(s *Scope, spec Spec) *Tensor {
	zero := FromBytes(spec.DType, nil, make([]byte, spec.DType.Size()))
	if spec.DType == String {
		zero = FromStrings(nil, []string{""})
	}
	return apply(s, "Fill", []*Tensor{Int32s(xslices.Map(spec.Shape, func(dim int) int { return max(dim, 0) })...), zero})
}
