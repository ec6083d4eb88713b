package modelfile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/formats/hdf5"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// A storedValue is what a file has for one variable, not yet read.
type storedValue struct {
	path  string
	shape tf.Shape
	read  func() (*tf.Tensor, error)
}

func storedDataset(dataset *hdf5.Object) (storedValue, error) {
	stored, shape, err := dataset.Describe()
	value := storedValue{path: dataset.Path(), shape: append(tf.Shape{}, shape...)}
	value.read = func() (*tf.Tensor, error) {
		dtype, err := tf.ParseDType(string(stored))
		if stored == hdf5.Opaque16 {
			dtype = tf.BFloat16
		} else if err != nil || dtype == tf.String {
			return nil, fmt.Errorf("%s: want numbers, got %s", dataset.Path(), stored)
		}
		array, err := dataset.Read()
		if err != nil {
			return nil, err
		}
		flat := tf.FromBytes(dtype, array.Data, value.shape.Size())
		defer flat.Close()
		shaped := flat.Reshape(shape...)
		return shaped, shaped.Err()
	}
	return value, err
}

// Values are what a file has for variables.
type Values map[*tf.Variable]*tf.Tensor

// Assign gives each variable its value, between two steps.
func (values Values) Assign() error {
	list := slices.Collect(maps.Keys(values))
	return stepwise.Assign(list, xslices.Map(list, func(v *tf.Variable) *tf.Tensor { return values[v] }))
}

// Close frees the values.
func (values Values) Close() {
	for _, value := range values {
		value.Close()
	}
}

// set takes over a value.
func (values Values) set(v *tf.Variable, value *tf.Tensor) error {
	if old := values[v]; old != nil {
		old.Close()
	}
	values[v] = value
	return value.Err()
}

// A mismatch is the error for values that are sound, but belong to other variables.
type mismatch struct{ error }

func (values Values) read(variables []*tf.Variable, stored []storedValue) error {
	if len(variables) != len(stored) {
		return mismatch{fmt.Errorf("it has %d variables, and the file has %d for it", len(variables), len(stored))}
	}
	stored = withoutCuDNN(variables, stored)
	for i, v := range variables {
		if !slices.Equal(stored[i].shape, v.Shape()) {
			return mismatch{fmt.Errorf("%s has the shape %v, and the file has %v for it", v.Name(), v.Shape(), stored[i].shape)}
		}
		value, err := stored[i].read()
		if err != nil {
			return err
		}
		err = values.set(v, value.Cast(v.DType()))
		if value.Close(); err != nil {
			return err
		}
	}
	return nil
}
