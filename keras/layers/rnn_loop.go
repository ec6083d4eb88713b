package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A sequence is the work of one cell. Its tensors have the steps first and the batch second.
type sequence struct {
	x, mask *tf.Tensor // the mask may be nil
	state   []*tf.Tensor

	unroll, zeroHidden, noCuDNN bool
	wantsOutputs, wantsState    bool
	rolled                      bool // not unrolled even if it is short
}

// sequenceResult is what a cell makes of a sequence. What was not wanted may be absent.
type sequenceResult struct {
	outputs, last *tf.Tensor
	state         []*tf.Tensor
}

// A sequenceRunner is a cell that does better with a whole sequence than step by step.
type sequenceRunner interface {
	runSequence(c *Call, in sequence) (sequenceResult, error)
}

// A stepFunction returns the next state, whose first tensor is the step's output.
type stepFunction func(s *tf.Scope, x, state []*tf.Tensor) []*tf.Tensor

func runCell(c *Call, cell Layer, in sequence) (sequenceResult, error) {
	made := cell.base().built()
	inner, err := c.enter(made, nil, nil)
	if err != nil {
		return sequenceResult{}, err
	}
	asCell := func(x *tf.Tensor) *tf.Tensor { return x.Cast(inner.DType()) }
	in.state = xslices.Map(in.state, asCell)
	// A user's cell that embeds one of ours has the method too, but a Call of its own.
	if whole, ok := made.effective.(sequenceRunner); ok && made.effective != made.owner {
		in.x = asCell(in.x)
		return whole.runSequence(inner, in)
	}
	in.state = slices.Insert(in.state, 0, zerosFor(in.x.SwapAxes(0, 1), 1, tf.Shape{cell.(Cell).OutputSize()}, inner.DType()))
	out, err := in.run(c.Scope(), []*tf.Tensor{in.x}, func(s *tf.Scope, x, state []*tf.Tensor) []*tf.Tensor {
		next, err := c.In(s).ApplyWith(cell, nil, slices.Concat(x, state[1:])...)
		if err == nil && !slices.EqualFunc(next, state, func(a, b *tf.Tensor) bool { return a.Shape().Compatible(b.Shape()) }) {
			err = blame(cell, invalid("want an output and a state like %v, got %v", tensorlist.Specs(state), tensorlist.Specs(next)))
		}
		if err != nil {
			return slices.Repeat([]*tf.Tensor{tf.Failed(err)}, len(state))
		}
		return next
	})
	if err == nil {
		out.state = out.state[1:]
	}
	return out, err
}

// run takes the steps over the rows of xs. A hidden step keeps the state.
func (in sequence) run(s *tf.Scope, xs []*tf.Tensor, step stepFunction) (out sequenceResult, err error) {
	if in.mask != nil {
		xs, step = append(xs, in.mask), skipMasked(step)
	}
	stacked := 0
	if in.wantsOutputs {
		stacked = 1
	}
	state, ys, err := in.scan(s, xs, step, stacked)
	if err != nil {
		return out, err
	}
	out = sequenceResult{last: state[0], state: state}
	if in.wantsOutputs {
		out.outputs = ys[0]
	}
	return in.zeroMaskedOutputs(out), nil
}

func skipMasked(step stepFunction) stepFunction {
	return func(s *tf.Scope, x, state []*tf.Tensor) []*tf.Tensor {
		next, counts := step(s, x[:len(x)-1], state), x[len(x)-1]
		for i := range next {
			next[i] = selectRows(counts, next[i], state[i])
		}
		return next
	}
}

// zeroMaskedOutputs zeroes the outputs before a sample's first step that counts, or all hidden ones.
func (in sequence) zeroMaskedOutputs(out sequenceResult) sequenceResult {
	if in.mask == nil {
		return out
	}
	shown := in.mask
	if !in.zeroHidden {
		shown = in.mask.Cast(tf.Int32).CumSum(0).Greater(0)
	}
	out.last = whereUnmasked(shown.Slice(tf.At(-1)), out.last)
	if in.wantsOutputs {
		out.outputs = splitSteps(whereUnmasked(shown.Reshape(-1), mergeSteps(out.outputs)), shown)
	}
	return out
}

// selectRows is faster than tf.Where with a broadcast.
func selectRows(rows, a, b *tf.Tensor) *tf.Tensor { return op.Select(rows, a, b) }

func whereUnmasked(rows, x *tf.Tensor) *tf.Tensor {
	return selectRows(rows, x, x.ZerosLike())
}

// unrollLimit is the greatest length that is unrolled unasked. Beyond it, tracing takes too long.
const unrollLimit = 128

// scan returns the last state, and the first tensors of every step's state, stacked.
func (in sequence) scan(s *tf.Scope, xs []*tf.Tensor, step stepFunction, stacked int) (state, ys []*tf.Tensor, err error) {
	steps := in.x.Shape().Dim(0)
	unroll := in.unroll || !in.rolled && steps <= unrollLimit && taping(s, xs...) && !compiling(s)
	return scanSteps(s, in.state, xs, unroll, func(s *tf.Scope, state, x []*tf.Tensor) (next, y []*tf.Tensor) {
		next = step(s, x, state)
		return next, next[:stacked]
	})
}

// scanSteps is tf.Scan, with the choice to trace each step by itself if their number is known.
func scanSteps(s *tf.Scope, state, xs []*tf.Tensor, unroll bool, step func(s *tf.Scope, state, x []*tf.Tensor) (next, y []*tf.Tensor)) (final, ys []*tf.Tensor, err error) {
	if err := tensorlist.FirstFailure(slices.Concat(state, xs)); err != nil {
		return nil, nil, err
	}
	steps := xs[0].Shape().Dim(0)
	if !unroll || steps < 1 {
		return tf.Scan(s, state, xs, step, tf.ScanOptions{})
	}
	rows := make([][]*tf.Tensor, steps)
	for _, x := range xs {
		for t, row := range op.Unpack(x, steps) {
			rows[t] = append(rows[t], row)
		}
	}
	for t := range rows {
		state, rows[t] = step(s, state, rows[t])
		if err := tensorlist.FirstFailure(slices.Concat(state, rows[t])); err != nil {
			return nil, nil, err
		}
	}
	for i := range rows[0] {
		column := make([]*tf.Tensor, steps)
		for t, row := range rows {
			column[t] = row[i]
		}
		ys = append(ys, tf.Stack(0, column...))
	}
	return state, ys, nil
}

// compiling reports whether XLA will compile the ops. It is slow on unrolled loops, and has no cuDNN.
func compiling(s *tf.Scope) bool { return (*engine.Scope)(s).Compiling() }

// taping reports whether a gradient may be asked of what is computed from the tensors in a scope.
func taping(s *tf.Scope, ts ...*tf.Tensor) bool {
	return (*engine.Scope)(s).Taping() || (*engine.Scope)(tf.ScopeOf(ts...)).Taping()
}
