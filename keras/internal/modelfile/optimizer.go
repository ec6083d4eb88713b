package modelfile

import (
	"cmp"
	"errors"
	"maps"
	"slices"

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
	var stored []storedValue
	switch {
	case f.saved != nil:
		stored, err = f.saved.optimizerState()
	case f.legacy:
		stored, err = f.legacyOptimizer()
	default:
		stored, err = f.stored(OptimizerPath)
	}
	if err != nil || len(stored) == 0 {
		return nil, err
	}
	// A .weights.h5 file names no version.
	if parseVersion(f.Version).major == 2 || f.Version == "" && len(stored) == len(variables)-1 {
		variables, stored = asInKeras2(variables, stored)
	}
	state := Values{}
	if err = state.read(variables, stored); err == nil {
		maps.Copy(values, state)
		return nil, nil
	}
	state.Close()
	switch {
	case !errors.As(err, &mismatch{}):
		return nil, err
	case slices.ContainsFunc(stored, func(value storedValue) bool { return len(value.shape) > 0 }):
		return err, nil
	}
	return nil, nil // it was saved before it was built
}
