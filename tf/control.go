package tf

import (
	"math"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/control"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

func coreBranch(branch func(s *Scope) []*Tensor) control.Branch {
	if branch == nil {
		return nil
	}
	return func(s *engine.Scope) []*engine.Tensor { return coreTensors(branch((*Scope)(s))) }
}

// Cond returns what then returns if the bool scalar condition is true, and
// otherwise what otherwise returns. Both must give the same data types.
//
// If the condition is symbolic, both are traced and only the chosen one runs. Like
// every body of control flow, they may use tensors and variables from outside, and
// their own tensors may leave them only as results.
func Cond(s *Scope, condition *Tensor, then, otherwise func(s *Scope) []*Tensor) ([]*Tensor, error) {
	return publicTensors(control.Cond(s.core(), condition.core(), coreBranch(then), coreBranch(otherwise)))
}

// Switch is like [Cond] for the branch at an int32 scalar index. An index that is
// out of range picks the last branch.
func Switch(s *Scope, index *Tensor, branches ...func(s *Scope) []*Tensor) ([]*Tensor, error) {
	return publicTensors(control.Switch(s.core(), index.core(), xslices.Map(branches, coreBranch)))
}

// WhileOptions configures [While].
type WhileOptions struct {
	// MaxIterations, if not 0, ends the loop after that many. XLA needs it to
	// compile the loop's gradient.
	MaxIterations int
	// Shapes declares the shapes of the variables, with [Unknown] for a dimension
	// that the body changes. By default they are those of the initial values.
	Shapes []Shape
}

// While starts with the variables init, replaces them with what body returns for
// as long as condition returns true, and returns their last values.
func While(s *Scope, init []*Tensor, condition func(s *Scope, vars []*Tensor) *Tensor,
	body func(s *Scope, vars []*Tensor) []*Tensor, options WhileOptions,
) ([]*Tensor, error) {
	if condition == nil || body == nil {
		return nil, Errorf(InvalidArgument, "a loop needs a condition and a body")
	}
	loop := control.Loop{
		Init: coreTensors(init), Shapes: xslices.Recast[engine.Shape](options.Shapes),
		Cond: func(s *engine.Scope, vars []*engine.Tensor) *engine.Tensor {
			return condition((*Scope)(s), xslices.Recast[*Tensor](vars)).core()
		},
		Body: func(s *engine.Scope, _ *engine.Tensor, vars []*engine.Tensor) []*engine.Tensor {
			return coreTensors(body((*Scope)(s), xslices.Recast[*Tensor](vars)))
		},
	}
	if limit := options.MaxIterations; limit < 0 || limit > math.MaxInt32 {
		return nil, Errorf(InvalidArgument, "MaxIterations must be from 0 to %d, got %d", math.MaxInt32, limit)
	} else if limit > 0 {
		loop.Limit = engine.Int32Scalar(limit)
	}
	return publicTensors(control.While(s.core(), loop))
}

// ScanOptions configures [Scan].
type ScanOptions struct {
	_ compat.Growable

	// Reverse goes from the last row to the first. Each result stays at the row
	// that it came from.
	Reverse bool
}

// Scan calls step on each row of xs, along their first axis, with the state that
// the step before returned, starting from init. It returns the last state, and the
// steps' ys stacked. The state keeps its shapes.
func Scan(s *Scope, init, xs []*Tensor, step func(s *Scope, state, x []*Tensor) (next, y []*Tensor),
	options ScanOptions,
) (final, ys []*Tensor, err error) {
	if step == nil {
		return nil, nil, Errorf(InvalidArgument, "the step is nil")
	}
	state, stacked, err := control.Scan(s.core(), coreTensors(init), coreTensors(xs), options.Reverse,
		func(s *engine.Scope, state, x []*engine.Tensor) ([]*engine.Tensor, []*engine.Tensor) {
			next, y := step((*Scope)(s), xslices.Recast[*Tensor](state), xslices.Recast[*Tensor](x))
			return coreTensors(next), coreTensors(y)
		})
	return xslices.Recast[*Tensor](state), xslices.Recast[*Tensor](stacked), err
}

// Map calls f on each row of xs, along their first axis, and stacks the results.
func Map(s *Scope, xs []*Tensor, f func(s *Scope, x []*Tensor) []*Tensor) ([]*Tensor, error) {
	if f == nil {
		return nil, Errorf(InvalidArgument, "the function to map is nil")
	}
	_, ys, err := Scan(s, nil, xs, func(s *Scope, _, x []*Tensor) (next, y []*Tensor) { return nil, f(s, x) }, ScanOptions{})
	return ys, err
}
