package feed

import (
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/tracecache"
	"github.com/tfgopher/tfgopher/tf"
)

// maxWeightedClass bounds the table that class weights are looked up in.
const maxWeightedClass = 1 << 24

// classTable holds the weight of class i at i+1, between the weights 1 of all lower and higher classes.
type classTable struct {
	weights *tf.Tensor
	inputs  int
}

// WeighClasses adds sample weights to the data of a model with so many inputs and one
// target. The caller calls free when it is done with the adapter.
func (f *Adapter) WeighClasses(weights map[int]float64, inputs int) (free func(), err error) {
	classes := slices.Sorted(maps.Keys(weights))
	lowest, highest := classes[0], classes[len(classes)-1]
	if lowest < 0 || highest > maxWeightedClass {
		return nil, invalid("want classes from 0 to %d in ClassWeights, got %d to %d", maxWeightedClass, lowest, highest)
	}
	table := slices.Repeat([]float32{1}, highest+3)
	for class, weight := range weights {
		table[class+1] = float32(weight)
	}
	f.classes = &classTable{tf.FromSlice(table), inputs}
	if f.stream != nil {
		return func() { f.classes.weights.Close() }, nil
	}
	defer f.classes.weights.Close()
	samples, err := f.classes.weigh(f.arrays)
	if err != nil {
		return nil, err
	}
	f.arrays = append(slices.Clip(f.arrays), samples)
	return func() { samples.Close() }, nil
}

// weigh returns the sample weights of an element, whose targets are class numbers or one-hot.
func (t *classTable) weigh(element []*tf.Tensor) (*tf.Tensor, error) {
	if len(element) != t.inputs+1 {
		return nil, invalid("with ClassWeights, want %d inputs, a target and no sample weights in the data, got %d tensors", t.inputs, len(element))
	}
	out, err := tracecache.Eagerly(nil, func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		classes := in[0]
		if classes.Rank() > 1 && classes.Shape().Dim(-1) == 1 {
			classes = classes.Squeeze(-1)
		} else if classes.Rank() > 1 {
			classes = classes.ArgMax(-1)
		}
		if classes.DType().IsFloat() {
			classes = classes.Round()
		}
		places := classes.Cast(tf.Int64).Add(1).Clip(0, t.weights.Shape()[0]-1)
		return []*tf.Tensor{t.weights.Gather(places, 0)}, nil
	}, element[t.inputs:])
	if err != nil {
		return nil, err
	}
	return out[0], nil
}
