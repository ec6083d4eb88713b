package optimizers

import (
	"math"
	"reflect"

	"github.com/tfgopher/tfgopher/tf"
)

func fixedRate(rate Rate) (float64, error) {
	value := math.NaN()
	if v := reflect.ValueOf(rate); v.CanFloat() {
		value = v.Float()
	} else if v.CanInt() {
		value = float64(v.Int())
	}
	if !(value >= 0) || math.IsInf(value, 1) {
		return 0, invalid("a learning rate must be a Schedule or a finite number from 0 up, got %v (%[1]T)", rate)
	}
	return value, nil
}

// rateAt returns the learning rate after a count of steps.
func (s *State) rateAt(scope *tf.Scope, steps *tf.Tensor) *tf.Tensor {
	if s.schedule != nil {
		return s.schedule.Rate(steps.Cast(tf.Float32))
	}
	return s.rate.Read(scope)
}

// LearningRate returns the rate that a built optimizer will use next.
func LearningRate(optimizer Optimizer) (float64, error) {
	state, err := built(optimizer)
	if err != nil {
		return 0, err
	}
	state = state.inner()
	return tf.Value[float64](state.rateAt(nil, state.iterations.Read(nil)).Cast(tf.Float64))
}

// SetLearningRate changes the rate of a built optimizer, also for steps that
// are already traced. It fails if a [Schedule] sets the rate.
func SetLearningRate(optimizer Optimizer, rate float64) error {
	state, err := built(optimizer)
	if err != nil {
		return err
	}
	if _, err := fixedRate(rate); err != nil {
		return err
	}
	if state = state.inner(); state.schedule != nil {
		return tf.Errorf(tf.FailedPrecondition, "the learning rate follows a %T and cannot be set; give the optimizer a number instead", state.schedule)
	}
	return state.rate.Assign(nil, rate)
}

// Steps returns how many steps a built optimizer has taken.
func Steps(optimizer Optimizer) (int64, error) {
	state, err := built(optimizer)
	if err != nil {
		return 0, err
	}
	return tf.Value[int64](state.inner().iterations.Read(nil))
}
