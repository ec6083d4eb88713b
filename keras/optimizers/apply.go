package optimizers

import (
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/tf"
)

// Apply takes one step, and builds the optimizer first if need be. Weights
// whose gradient is absent are left alone. A layer's weight is then held to
// its constraint.
func Apply(s *tf.Scope, optimizer Optimizer, grads []gradients.Gradient, weights []*tf.Variable) error {
	if len(grads) != len(weights) {
		return invalid("got %d gradients for %d weights", len(grads), len(weights))
	}
	state, err := stateFor(optimizer, weights)
	if err != nil || len(weights) == 0 {
		return err
	}
	var present []gradAndVar
	for i, g := range grads {
		if g.Values == nil {
			continue
		}
		if err := checkGradient(g, weights[i]); err != nil {
			return err
		}
		g.Values, g.Rows = g.Values.Cast(weights[i].DType()), weights[i].Shape().Dim(0)
		present = append(present, gradAndVar{weights[i], g})
	}
	if len(present) == 0 {
		return invalid("none of the %d weights has a gradient", len(weights))
	}
	if state.scaler != nil {
		return state.scaler.apply(s, present)
	}
	return state.apply(s, present)
}

// checkGradient comes before any assignment, so that a bad step changes nothing.
func checkGradient(g gradients.Gradient, w *tf.Variable) error {
	if err := g.Values.Err(); err != nil {
		return err
	}
	want := slices.Clone(w.Shape())
	if g.Indices != nil {
		if err := g.Indices.Err(); err != nil {
			return err
		}
		if len(want) == 0 || g.Indices.Rank() > 1 {
			return invalid("the indices of shape %v do not pick rows of %q, of shape %v", g.Indices.Shape(), w.Name(), want)
		}
		want[0] = g.Indices.Shape().Dim(0)
	}
	if !g.Values.Shape().Compatible(want) {
		return invalid("the gradient of %q has the shape %v, expected %v", w.Name(), g.Values.Shape(), want)
	}
	return nil
}

func mapValues(all []gradAndVar, f func(values *tf.Tensor) *tf.Tensor) []gradAndVar {
	mapped := slices.Clone(all)
	for i := range mapped {
		mapped[i].g.Values = f(mapped[i].g.Values)
	}
	return mapped
}

func densify(all []gradAndVar) []gradAndVar {
	dense := make([]gradAndVar, len(all))
	for i, each := range all {
		dense[i] = gradAndVar{each.w, gradients.Gradient{Values: each.g.Dense()}}
	}
	return dense
}

func (s *State) apply(scope *tf.Scope, all []gradAndVar) error {
	for _, each := range all {
		if each.g.Indices != nil {
			if err := updateInPlace(scope, each.w); err != nil {
				return err
			}
		}
	}
	c := s.settings
	if c.LossScale != 0 {
		all = mapValues(all, func(g *tf.Tensor) *tf.Tensor { return g.Div(c.LossScale) })
	}
	steps := s.iterations.Read(scope)
	rate, updates := s.rateAt(scope, steps), steps
	var err error
	if c.AccumulationSteps > 0 {
		updates = steps.FloorDiv(c.AccumulationSteps)
		due := steps.Add(1).Mod(c.AccumulationSteps).Equal(0)
		err = s.accumulate(scope, due, densify(all), func(scope *tf.Scope, mean []gradAndVar) error {
			return s.updateStep(scope, mean, rate, updates)
		})
	} else {
		err = s.updateStep(scope, all, rate, updates)
	}
	if err == nil && c.EMA {
		err = s.moveAverages(scope, updates)
	}
	if err != nil {
		return err
	}
	for _, each := range all {
		if constraint := notes.Constraint(each.w); constraint != nil {
			if err := each.w.Assign(scope, constraint.Constrain(each.w.Read(scope))); err != nil {
				return err
			}
		}
	}
	return s.iterations.AssignAdd(scope, 1)
}

// accumulate adds up gradients, and hands their mean to update when that is due.
func (s *State) accumulate(scope *tf.Scope, due *tf.Tensor, all []gradAndVar, update func(*tf.Scope, []gradAndVar) error) error {
	for _, each := range all {
		if err := s.accumulators[each.w].AssignAdd(scope, each.g.Values); err != nil {
			return err
		}
	}
	return when(scope, due, func(scope *tf.Scope) error {
		mean := slices.Clone(all)
		for i, each := range mean {
			mean[i].g.Values = s.accumulators[each.w].Read(scope).Div(s.settings.AccumulationSteps)
		}
		for _, w := range s.weights {
			if err := s.accumulators[w].Assign(scope, s.accumulators[w].Read(scope).ZerosLike()); err != nil {
				return err
			}
		}
		return update(scope, mean)
	})
}

// when runs an effect only if a condition holds.
func when(scope *tf.Scope, condition *tf.Tensor, effect func(*tf.Scope) error) error {
	var inside error
	_, err := tf.Cond(scope, condition,
		func(scope *tf.Scope) []*tf.Tensor { inside = effect(scope); return nil },
		func(*tf.Scope) []*tf.Tensor { return nil })
	if inside != nil {
		return inside
	}
	return err
}

// updateStep clips, decays and updates.
func (s *State) updateStep(scope *tf.Scope, all []gradAndVar, rate, updates *tf.Tensor) error {
	var steps []*Step
	count := updates.Add(1)
	for _, each := range s.clip(all) {
		dtype := each.w.DType()
		i := slices.IndexFunc(steps, func(step *Step) bool { return step.dtype == dtype })
		if i < 0 {
			i = len(steps)
			steps = append(steps, &Step{
				Scope: scope, LearningRate: rate.Cast(dtype), Number: count.Cast(dtype), count: count, dtype: dtype, first: i == 0,
			})
		}
		steps[i].weights = append(steps[i].weights, each)
	}
	for _, step := range steps {
		if err := s.decayWeights(step); err != nil {
			return err
		}
		if err := s.update(step); err != nil {
			return err
		}
	}
	return nil
}

func (s *State) decayWeights(step *Step) error {
	shares := map[float64]*tf.Tensor{}
	for w := range step.Gradients() {
		decay := s.decay(w)
		if decay == 0 || s.settings.NoDecay != nil && s.settings.NoDecay(w) {
			continue
		}
		if shares[decay] == nil {
			shares[decay] = step.LearningRate.Mul(decay)
		}
		if err := w.AssignSub(step.Scope, w.Read(step.Scope).Mul(shares[decay])); err != nil {
			return err
		}
	}
	return nil
}

func (s *State) clip(all []gradAndVar) []gradAndVar {
	switch c := s.settings; {
	case c.ClipNorm > 0:
		return mapValues(all, func(g *tf.Tensor) *tf.Tensor { return g.ClipByNorm(c.ClipNorm) })
	case c.ClipValue > 0:
		return mapValues(all, func(g *tf.Tensor) *tf.Tensor { return g.Clip(-c.ClipValue, c.ClipValue) })
	case c.GlobalClipNorm > 0:
		var squares []*tf.Tensor
		for _, each := range all {
			squares = append(squares, each.g.Values.Square().Sum().Cast(all[0].w.DType()))
		}
		norm := tf.AddN(squares...).Sqrt()
		// An infinite norm gives NaN, not a silent step of zero.
		scale := norm.Maximum(c.GlobalClipNorm).Reciprocal().Mul(c.GlobalClipNorm).Add(norm.Sub(norm))
		// Keras sums a sparse gradient's repeated rows here, before any squaring.
		return densify(mapValues(all, func(g *tf.Tensor) *tf.Tensor { return g.Mul(scale.Cast(g.DType())) }))
	}
	return all
}

func (s *State) moveAverages(scope *tf.Scope, updates *tf.Tensor) error {
	started := updates.NotEqual(0).Cast(tf.Float64)
	keep := started.Mul(*s.settings.EMAMomentum)
	take := maths.From(1, keep)
	for _, w := range s.weights {
		average := s.averages[w].Read(scope).Mul(keep.Cast(w.DType())).Add(w.Read(scope).Mul(take.Cast(w.DType())))
		if err := s.averages[w].Assign(scope, average); err != nil {
			return err
		}
	}
	if every := s.settings.EMAOverwriteEvery; every > 0 {
		return when(scope, updates.Add(1).Mod(every).Equal(0), s.adoptAverages)
	}
	return nil
}

func (s *State) adoptAverages(scope *tf.Scope) error {
	var errs []error
	for _, w := range s.weights {
		errs = append(errs, w.Assign(scope, s.averages[w].Read(scope)))
	}
	return errors.Join(errs...)
}

// Finalize ends training: with [Common].EMA, the weights take their averages.
// Before the first step it does nothing.
func Finalize(s *tf.Scope, optimizer Optimizer) error {
	if isNil(optimizer) || optimizer.common().state == nil {
		return nil
	}
	state := optimizer.common().state.inner()
	if !state.settings.EMA {
		return nil
	}
	return when(s, state.iterations.Read(s).Greater(0), state.adoptAverages)
}
