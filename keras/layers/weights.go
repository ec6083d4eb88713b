package layers

import (
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Variables returns the weights of the layer and of the layers in it, each once, in Keras's order.
func (b *Base) Variables() []*tf.Variable {
	all, _ := weightsOf(b)
	return variablesOf(all)
}

// TrainableVariables returns those of Variables that training changes.
func (b *Base) TrainableVariables() []*tf.Variable {
	_, trainable := weightsOf(b)
	return variablesOf(trainable)
}

func weightsOf(roots ...*Base) (all, trainable []weight) {
	order, frozen := walk(roots...)
	seen := map[*tf.Variable]bool{}
	for _, m := range order {
		for _, w := range m.Weights {
			if seen[w.Variable] {
				continue
			}
			seen[w.Variable], all = true, append(all, w)
			if !frozen[m] && w.Variable.Trainable() && w.Variable.DType().IsFloat() {
				trainable = append(trainable, w)
			}
		}
	}
	return all, trainable
}

func variablesOf(weights []weight) []*tf.Variable {
	return xslices.Map(weights, func(w weight) *tf.Variable { return w.Variable })
}

// StateVariables returns the variables that are not weights: recurrent state and the state of random numbers.
func (b *Base) StateVariables() (variables []*tf.Variable) {
	order, _ := walk(b)
	for _, m := range order {
		variables = append(variables, m.stateVariables()...)
	}
	return variables
}

// Weights returns the present values of Variables, all from between the same two steps of training.
func (b *Base) Weights() ([]*tf.Tensor, error) {
	values := stepwise.Read(b.Variables())
	return values, tensorlist.FirstFailure(values)
}

// SetWeights assigns values to Variables, between two steps of training. If one does not fit, none is assigned.
func (b *Base) SetWeights(values []*tf.Tensor) error {
	variables := b.Variables()
	if len(values) != len(variables) {
		return invalid("want %d weights, got %d", len(variables), len(values))
	}
	if err := tensorlist.FirstFailure(values); err != nil {
		return err
	}
	for i, spec := range tensorlist.Specs(values) {
		if v := variables[i]; spec.DType != v.DType() || !spec.Shape.Equal(v.Shape()) {
			return invalid("want %v %v for weight %d (%s), got %v %v", v.DType(), v.Shape(), i, naming.Printable(v.Name()), spec.DType, spec.Shape)
		}
	}
	return stepwise.Assign(variables, values)
}

// ResetState sets the state of stateful recurrent layers back to zero.
func (b *Base) ResetState() error {
	defer stepwise.LockOf(b.StateVariables()).Lock().Unlock()
	order, _ := walk(b)
	for _, m := range order {
		for _, v := range m.States {
			if err := assignAndFree(v, tf.Zeros(v.DType(), v.Shape()...)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Initialize makes a run repeatable from one seed: it draws the weights of the
// layers that are not frozen again, and calls Reseed. Without it, weights start
// from a random seed.
func (b *Base) Initialize(seed int64) error {
	if b.built() == nil {
		return invalid("the layer has no weights to initialize before it is built")
	}
	defer stepwise.LockOf(slices.Concat(b.Variables(), b.StateVariables())).Own().Unlock()
	seeds := rand.New(rand.NewPCG(uint64(seed), 1))
	order, frozen := walk(b)
	for _, m := range order {
		for _, w := range m.Weights {
			next := seeds.Int64()
			if frozen[m] || w.Adapted || w.borrowed {
				continue
			}
			if err := w.initialize(next); err != nil {
				return err
			}
		}
	}
	return b.Reseed(seed)
}

// largeWeight is the number of elements from which a weight is not held twice while it is drawn again.
const largeWeight = 1 << 22

func (w weight) initialize(seed int64) error {
	v, shape := w.Variable, w.Variable.Shape()
	if !isBuiltIn(w.Initializer) {
		return v.Assign(nil, w.Initializer.Initialize(seed, shape, w.DType))
	}
	// Given values may have been closed since. The other initializers have succeeded once, and need only memory.
	given := reflect.Indirect(reflect.ValueOf(w.Initializer)).Type() == reflect.TypeFor[initializers.Values]()
	if shape.Size() >= largeWeight && !given {
		if err := op.AssignVariableOp(nil, v.Handle(nil), tf.Zeros(w.DType, 0)); err != nil {
			return err
		}
	}
	return assignAndFree(v, w.Initializer.Initialize(seed, shape, w.DType))
}

// Reseed restarts the random numbers of dropout and the like, and a model's
// shuffling, from one seed. A layer with a seed of its own restarts from that.
func (b *Base) Reseed(seed int64) error {
	defer stepwise.LockOf(b.StateVariables()).Lock().Unlock()
	seeds := rand.New(rand.NewPCG(uint64(seed), 2))
	order, _ := walk(b)
	for _, m := range order {
		for i, random := range m.Randoms {
			fresh, err := tf.NewRandom(valueOr(m.seeds[i], seeds.Int64()))
			if err != nil {
				return err
			}
			err = assignAndFree(random.State(), fresh.State().Read(nil))
			_ = fresh.State().Close()
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func assignAndFree(v *tf.Variable, value *tf.Tensor) error {
	defer value.Close()
	return v.Assign(nil, value)
}
