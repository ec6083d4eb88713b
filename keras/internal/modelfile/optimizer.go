package modelfile

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/hdf5"
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/tf"
)

// InWeightOrder returns an optimizer's variables as if it had been built for
// the weights in the order given. Its slots come in runs, each of which goes
// through the weights that it was built for.
func InWeightOrder(variables, builtFor, wanted []*tf.Variable) []*tf.Variable {
	before, after := positions(builtFor), positions(wanted)
	variables = slices.Clone(variables)
	for start := 0; start < len(variables); {
		end := start + 1
		for ; end < len(variables); end++ {
			last, next := notes.WeightOf(variables[end-1]), notes.WeightOf(variables[end])
			if last == nil || next == nil || before[next] < before[last] {
				break
			}
		}
		slices.SortStableFunc(variables[start:end], func(a, b *tf.Variable) int {
			return cmp.Compare(after[notes.WeightOf(a)], after[notes.WeightOf(b)])
		})
		start = end
	}
	return variables
}

func positions(variables []*tf.Variable) map[*tf.Variable]int {
	index := make(map[*tf.Variable]int, len(variables))
	for i, v := range variables {
		index[v] = i
	}
	return index
}

// ReadOptimizer adds the state of an optimizer to values, if the file has any.
// State that belongs to other weights is left out, and skipped says why.
func (f *File) ReadOptimizer(variables []*tf.Variable, values Values) (skipped, err error) {
	var datasets []*hdf5.Object
	if f.legacy {
		datasets, err = f.legacyOptimizer()
	} else {
		datasets, err = f.datasets(OptimizerPath)
	}
	if err != nil || len(datasets) == 0 {
		return nil, err
	}
	// A .weights.h5 file names no version.
	if parseVersion(f.Version).major == 2 || f.Version == "" && len(datasets) == len(variables)-1 {
		variables, datasets = asInKeras2(variables, datasets)
	}
	state := Values{}
	if err = state.read(variables, datasets); err == nil {
		maps.Copy(values, state)
		return nil, nil
	}
	state.Close()
	switch {
	case !errors.As(err, &mismatch{}):
		return nil, err
	case slices.ContainsFunc(datasets, func(d *hdf5.Object) bool { return !isScalar(d) }):
		return err, nil
	}
	return nil, nil // it was saved before it was built
}

func isScalar(dataset *hdf5.Object) bool {
	_, shape, _ := dataset.Describe()
	return len(shape) == 0
}

// asInKeras2 pairs variables with values. Keras 2 keeps the learning rate in the config alone.
func asInKeras2(variables []*tf.Variable, datasets []*hdf5.Object) ([]*tf.Variable, []*hdf5.Object) {
	variables = slices.DeleteFunc(slices.Clone(variables), func(v *tf.Variable) bool { return strings.HasSuffix(v.Name(), "/learning_rate") })
	if len(variables) == 1 { // SGD has slots there even without momentum
		return variables, datasets[:1]
	}
	if path := datasets[0].Path(); strings.HasSuffix(path, "/0") || strings.HasSuffix(path, "/iteration:0") {
		return variables, datasets
	}
	// Before 2.11, the first slots of all weights come before the second ones.
	rank, count := map[*tf.Variable]int{}, map[*tf.Variable]int{}
	for _, v := range variables {
		if w := notes.WeightOf(v); w != nil {
			count[w]++
			rank[v] = count[w]
		}
	}
	slices.SortStableFunc(variables, func(a, b *tf.Variable) int { return cmp.Compare(rank[a], rank[b]) })
	// Before 2.4, Adam has a placeholder for each slot of AMSGrad.
	if strings.HasPrefix(variables[0].Name(), "Adam/") && len(datasets) == len(variables)+len(count) {
		datasets = datasets[:len(variables)]
	}
	return variables, datasets
}
