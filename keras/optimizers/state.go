package optimizers

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/tf"
)

// State collects the variables of an optimizer. Files hold them in the order
// of their making. If one cannot be made, it is nil and [Build] fails.
type State struct {
	settings Common
	weights  []*tf.Variable
	known    map[*tf.Variable]bool

	variables []*tf.Variable
	scratch   []*tf.Variable // what a fused kernel needs and files do not hold
	err       error

	iterations, rate       *tf.Variable
	schedule               Schedule
	averages, accumulators Slots
	decay                  func(w *tf.Variable) float64
	update                 Update
	scaler                 *scaler // set in a LossScaleOptimizer alone
}

// Slots maps each weight to a variable of the optimizer.
type Slots map[*tf.Variable]*tf.Variable

// Weights lists the variables that the optimizer trains.
func (s *State) Weights() []*tf.Variable { return slices.Clone(s.weights) }

// Add makes a variable.
func (s *State) Add(name string, initial *tf.Tensor) *tf.Variable {
	v := s.newVariable(name, initial, nil)
	s.variables = append(s.variables, v)
	return v
}

// AddSlots makes, for each weight, a variable of its shape that is filled with a value.
func (s *State) AddSlots(name string, value float64) Slots {
	slots := Slots{}
	for _, w := range s.weights {
		slots[w] = s.addSlot(w, name, value)
	}
	return slots
}

// addPairs makes two slots for each weight in turn. The second starts at zero.
func (s *State) addPairs(first string, value float64, second string) (Slots, Slots) {
	a, b := Slots{}, Slots{}
	for _, w := range s.weights {
		a[w], b[w] = s.addSlot(w, first, value), s.addSlot(w, second, 0)
	}
	return a, b
}

func (s *State) addSlot(w *tf.Variable, name string, value float64) *tf.Variable {
	return s.addColocated(w, name, tf.Fill([]int(w.Shape()), value, w.DType()))
}

// addColocated makes a variable on the device of w, and closes its initial value.
func (s *State) addColocated(w *tf.Variable, name string, initial *tf.Tensor) *tf.Variable {
	defer initial.Close()
	v := s.newVariable(name, initial, w)
	s.variables = append(s.variables, v)
	return v
}

func (s *State) addScratch() Slots {
	saved := len(s.variables)
	slots := s.AddSlots("scratch", 0)
	s.scratch, s.variables = append(s.scratch, s.variables[saved:]...), s.variables[:saved]
	return slots
}

func (s *State) newVariable(name string, initial *tf.Tensor, beside *tf.Variable) *tf.Variable {
	options := tf.VariableOptions{Name: s.settings.Name + "/" + name, Frozen: true}
	if beside != nil {
		options.Name = s.settings.Name + "/" + beside.Name() + "/" + name
		options.Device = beside.Device()
	}
	v, err := tf.NewVariable(initial, options)
	if s.err == nil {
		s.err = err
	}
	if beside != nil && err == nil {
		notes.SetWeightOf(v, beside)
	}
	return v
}

func invalid(format string, args ...any) error { return tf.Errorf(tf.InvalidArgument, format, args...) }

func isNil(optimizer Optimizer) bool { return optimizer == nil || reflect.ValueOf(optimizer).IsNil() }

// Build makes the optimizer's variables for a list of weights. Once built, an
// optimizer serves those weights and no others.
func Build(optimizer Optimizer, weights []*tf.Variable) error {
	state, err := stateFor(optimizer, weights)
	if err != nil {
		return err
	}
	// Restoring the saved variables of a run that diverged must leave no NaN behind.
	for _, v := range state.inner().scratch {
		if err := v.MoveTo(notes.WeightOf(v).Device()); err != nil {
			return err
		}
		zeros := tf.Zeros(v.DType(), v.Shape()...)
		err := v.Assign(nil, zeros)
		if zeros.Close(); err != nil {
			return err
		}
	}
	return nil
}

func stateFor(optimizer Optimizer, weights []*tf.Variable) (*State, error) {
	if isNil(optimizer) {
		return nil, invalid("the optimizer is nil")
	}
	if i := slices.Index(weights, nil); i >= 0 {
		return nil, invalid("weight %d is nil", i)
	}
	common := optimizer.common()
	if common.state == nil {
		state, err := newState(optimizer, weights)
		if err != nil {
			return nil, fmt.Errorf("optimizer %s: %w", config.SnakeName(optimizer), err)
		}
		common.state = state
	}
	for _, w := range weights {
		if !common.state.known[w] {
			return nil, invalid("the optimizer was built for other variables than %q; use a new optimizer", w.Name())
		}
	}
	return common.state, nil
}

func newState(optimizer Optimizer, weights []*tf.Variable) (*State, error) {
	optimizer, err := config.Resolve(optimizer)
	if err != nil {
		return nil, invalid("%v", err)
	}
	c := *optimizer.common()
	if clips := slices.DeleteFunc([]float64{c.ClipNorm, c.GlobalClipNorm, c.ClipValue}, func(x float64) bool { return x == 0 }); len(clips) > 1 {
		return nil, invalid("only one of ClipNorm, GlobalClipNorm and ClipValue may be set")
	}
	if c.Name == "" {
		c.Name = config.SnakeName(optimizer)
	}
	s := &State{settings: c, weights: slices.Clone(weights), known: map[*tf.Variable]bool{}}
	for _, w := range weights {
		if s.known[w] || !w.DType().IsFloat() {
			return nil, invalid("weights must be floats and be listed once, unlike %q (%v)", w.Name(), w.DType())
		}
		s.known[w] = true
	}
	s.decay = func(*tf.Variable) float64 { return c.WeightDecay }
	s.iterations = s.Add("iteration", tf.Scalar(int64(0)))
	if err := s.addRate(optimizer); err != nil {
		return nil, err
	}
	if c.EMA {
		s.averages = s.AddSlots("average", 0)
	}
	if c.AccumulationSteps > 0 {
		s.accumulators = s.AddSlots("gradient_accumulator", 0)
	}
	s.update, err = optimizer.Init(s)
	return s, errors.Join(s.err, err)
}

func (s *State) addRate(optimizer Optimizer) error {
	rate := Rate(0.0) // a LossScaleOptimizer has one in files, and never uses it
	if _, wraps := optimizer.(*LossScaleOptimizer); !wraps {
		field := reflect.ValueOf(optimizer).Elem().FieldByName("LearningRate")
		if !field.IsValid() {
			return invalid("an optimizer needs a field LearningRate")
		}
		rate = field.Interface()
	}
	if schedule, ok := rate.(Schedule); ok {
		s.schedule = schedule
		return schedule.Rate(tf.Scalar(float32(0))).Err()
	}
	value, err := fixedRate(rate)
	s.rate = s.Add("learning_rate", tf.Scalar(float32(value)))
	return err
}

// inner returns the state that holds the learning rate and the slots.
func (s *State) inner() *State {
	if s.scaler != nil {
		return s.scaler.inner
	}
	return s
}

func built(optimizer Optimizer) (*State, error) {
	if isNil(optimizer) || optimizer.common().state == nil {
		return nil, tf.Errorf(tf.FailedPrecondition, "the optimizer is not built yet: give it to a model's Compile, or call optimizers.Build with its weights")
	}
	return optimizer.common().state, nil
}

// Variables lists the optimizer's variables in Keras's order. It is empty before [Build].
func Variables(optimizer Optimizer) []*tf.Variable {
	state, err := built(optimizer)
	switch {
	case err != nil:
		return nil
	case state.scaler != nil:
		return slices.Concat(state.variables, state.scaler.inner.variables)
	}
	return slices.Clone(state.variables)
}
