package modelfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/hdf5"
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
		stored, err := f.stored(place.Path)
		if err == nil {
			err = values.read(place.Variables, stored)
		}
		if err != nil {
			return fmt.Errorf("layer %q (at %s): %w", place.Name, place.Path, err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(unused)) {
		isState := strings.Contains(key, "optimizer") || strings.Contains(key, "metrics/")
		if !isState && slices.ContainsFunc(unused[key], func(group *hdf5.Object) bool { return len(group.Children()) > 0 }) {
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

// stored lists the values at a path, which are named 0, 1 and so on, and may lie in several shards.
func (f *File) stored(path string) (list []storedValue, err error) {
	datasets := map[string]*hdf5.Object{}
	for _, group := range f.groups[keyOf(path)] {
		for _, name := range group.Children() {
			if datasets[name], err = group.Child(name); err != nil {
				return nil, err
			}
		}
	}
	if named := datasets[idfWeights]; named != nil && len(datasets) == 1 {
		datasets = map[string]*hdf5.Object{"0": named}
	}
	return xslices.TryMap(xslices.Range(0, len(datasets)), func(i int) (storedValue, error) {
		if dataset := datasets[strconv.Itoa(i)]; dataset != nil {
			return storedDataset(dataset)
		}
		return storedValue{}, fmt.Errorf("the file has %d values for it, and none of them is number %d", len(datasets), i)
	})
}
