package modelfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/hdf5"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/tf"
)

// OptimizerPath and InnerOptimizerPath are the places of an optimizer and of the one that it wraps.
const (
	OptimizerPath      = "optimizer"
	InnerOptimizerPath = "optimizer/inner_optimizer"
)

// A Place is where a file keeps some variables: those of one layer, or of an optimizer.
type Place struct {
	Path      string // such as "layers/dense_1"
	Name      string // of the layer
	Variables []*tf.Variable
	Adapter   *anatomy.Adapter // the layer's LoRA, which the file holds merged into its kernel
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

// IsLegacy reports whether the file lists its weights by layer, for ReadLegacy, and not by place.
func (f *File) IsLegacy() bool { return f.legacy }

// Has reports whether the file keeps variables at a path.
func (f *File) Has(path string) bool { return f.groups[keyOf(path)] != nil }

// Read adds the weights of a model's layers to values. The file must have no others.
func (f *File) Read(places []Place, values Values) error {
	unused := maps.Clone(f.groups)
	for i, place := range places {
		values.restart(place.Adapter, int64(i))
		delete(unused, keyOf(place.Path))
		datasets, err := f.datasets(place.Path)
		if err == nil {
			err = values.read(place.Variables, datasets)
		}
		if err != nil {
			return fmt.Errorf("layer %q (at %s): %w", place.Name, place.Path, err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(unused)) {
		isState := strings.Contains(key, "optimizer") || strings.Contains(key, "metrics/")
		if !isState && len(unused[key].Children()) > 0 {
			return fmt.Errorf("it has weights at %.200q, for which the model has no layer", key[1:])
		}
	}
	return nil
}

// restart makes an adapter add nothing to a kernel that it was merged into. Keras sets
// both matrices to zero, where neither has a gradient; with A drawn again, training can go on.
func (values Values) restart(a *anatomy.Adapter, seed int64) {
	if a != nil {
		values[a.A], values[a.B] = initializers.HeUniform{}.Initialize(seed, a.A.Shape(), a.A.DType()), tf.Zeros(a.B.DType(), a.B.Shape()...)
	}
}

// datasets lists the values at a path, which are named 0, 1 and so on.
func (f *File) datasets(path string) (list []*hdf5.Object, err error) {
	group := f.groups[keyOf(path)]
	if group == nil {
		return nil, nil
	}
	if named, err := group.Child(idfWeights); err == nil && len(group.Children()) == 1 {
		return []*hdf5.Object{named}, nil
	}
	for i := range group.Children() {
		dataset, err := group.Child(strconv.Itoa(i))
		if err != nil {
			return nil, err
		}
		list = append(list, dataset)
	}
	return list, nil
}

// A mismatch is the error for values that are sound, but belong to other variables.
type mismatch struct{ error }

func (values Values) read(variables []*tf.Variable, datasets []*hdf5.Object) error {
	if len(variables) != len(datasets) {
		return mismatch{fmt.Errorf("it has %d variables, and the file has %d for it", len(variables), len(datasets))}
	}
	for i, v := range variables {
		value, err := readTensor(datasets[i], v)
		if err != nil {
			return err
		}
		if old := values[v]; old != nil {
			old.Close()
		}
		values[v] = value
	}
	return nil
}

func readTensor(dataset *hdf5.Object, v *tf.Variable) (*tf.Tensor, error) {
	stored, shape, err := dataset.Describe()
	if err != nil {
		return nil, err
	}
	if !slices.Equal(shape, v.Shape()) {
		return nil, mismatch{fmt.Errorf("%s has the shape %v, and the file has %v for it", v.Name(), v.Shape(), append(tf.Shape{}, shape...))}
	}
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
	flat := tf.FromBytes(dtype, array.Data, v.Shape().Size())
	defer flat.Close()
	shaped := flat.Reshape(shape...)
	defer shaped.Close()
	value := shaped.Cast(v.DType())
	return value, value.Err()
}
