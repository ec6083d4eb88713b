package metrics

import (
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
)

// totals holds the variables of a built-in metric.
type totals struct {
	variables []*tf.Variable
	_         struct{} `keras:"dtype,only=float32|null"`
}

// Variables lists the totals.
func (t *totals) Variables() []*tf.Variable { return slices.Clone(t.variables) }

func (*totals) takesMasks() bool { return false }

// total names a variable and gives its shape.
type total struct {
	name  string
	shape tf.Shape
}

func shaped(shape tf.Shape, names ...string) []total {
	all := make([]total, len(names))
	for i, name := range names {
		all[i] = total{name, shape}
	}
	return all
}

// maxTotalSize bounds a variable, since settings from a file decide its shape.
const maxTotalSize = 1 << 27

func (t *totals) build(dtype tf.DType, wanted ...total) error {
	if t.variables != nil {
		if !slices.EqualFunc(t.variables, wanted, func(v *tf.Variable, w total) bool { return v.Shape().Equal(w.shape) }) {
			return invalid("the metric was built for predictions of another shape; use a new one")
		}
		return nil
	}
	var variables []*tf.Variable
	for _, w := range wanted {
		if w.shape.Size() > maxTotalSize {
			return invalid("the metric's %s would have the shape %v, past the limit of %d elements", w.name, w.shape, maxTotalSize)
		}
		v, err := tf.NewVariable(tf.Zeros(dtype, w.shape...), tf.VariableOptions{Name: w.name, Frozen: true})
		if err != nil {
			return err
		}
		variables = append(variables, v)
	}
	t.variables = variables
	return nil
}

func errNotBuilt() error {
	return tf.Errorf(tf.FailedPrecondition, "the metric is not built yet: call its Build with the specs of the targets and predictions; "+
		"a model measures with copies of the metrics that it was compiled with, so read theirs from the logs of Fit or Evaluate")
}

// add adds an amount to each variable, or to none if one has failed.
func (t *totals) add(s *tf.Scope, amounts ...*tf.Tensor) error {
	if t.variables == nil {
		return errNotBuilt()
	}
	if err := tensorlist.FirstError(amounts); err != nil {
		return err
	}
	var errs []error
	for i, v := range t.variables {
		errs = append(errs, v.AssignAdd(s, amounts[i]))
	}
	return errors.Join(errs...)
}

// result computes a formula of the totals.
func (t *totals) result(s *tf.Scope, formula func(totals []*tf.Tensor) *tf.Tensor) *tf.Tensor {
	if t.variables == nil {
		return tf.Failed(errNotBuilt())
	}
	values := make([]*tf.Tensor, len(t.variables))
	for i, v := range t.variables {
		values[i] = v.Read(s)
	}
	return formula(values)
}
