package pretrained

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const defaultBatchSize = 32

// DatasetOptions are the settings of [Model.Dataset].
type DatasetOptions struct {
	_ compat.Growable

	BatchSize int   // 32 by default
	Seed      int64 // decides the order, which differs in each epoch
}

// Dataset returns shuffled batches of the network's inputs and targets, for Fit and Evaluate of [Model.Keras].
// Texts of like length go in a batch together. These losses suit the targets:
//
//	Examples               Loss
//	for an embedding       losses.Contrastive
//	Labels                 losses.SparseCategoricalCrossentropy, with FromLogits
//	Scores                 losses.BinaryCrossentropy with FromLogits, or losses.MeanSquaredError
//	Spans of entities      as for Labels, and an IgnoreClass of -1
//	Spans of answers       as for Labels, and an Axis of 1
func (m *Model) Dataset(ctx context.Context, examples Examples, options DatasetOptions) (*data.Dataset, error) {
	if err := m.trainable(); err != nil {
		return nil, err
	}
	if options.BatchSize < 0 {
		return nil, invalid("BatchSize must not be negative, got %d", options.BatchSize)
	}
	set, err := m.trainingSetOf(ctx, examples)
	if err != nil {
		return nil, err
	}
	ds, _ := set.dataset(cmp.Or(options.BatchSize, defaultBatchSize), options.Seed)
	return ds, nil
}

// sortedBatches is how many batches' worth of shuffled samples are sorted by length together. More would
// leave less padding, and make the batches of each epoch more alike.
const sortedBatches = 50

// dataset also returns its number of batches.
func (set *trainingSet) dataset(batchSize int, seed int64) (*data.Dataset, int) {
	sizes := xslices.Map(slices.Collect(slices.Chunk(set.sizes(), set.perUnit)), slices.Max)
	batchSize = min(batchSize, len(sizes))
	groupByLength := func(_ *tf.Scope, element []*tf.Tensor) ([]*tf.Tensor, error) {
		units, err := tf.Values[int64](element[0])
		if err != nil {
			return nil, err
		}
		random := rand.New(rand.NewPCG(uint64(seed), uint64(units[0])))
		slices.SortStableFunc(units, func(a, b int64) int { return sizes[a] - sizes[b] })
		batches := slices.Collect(slices.Chunk(units, batchSize))
		random.Shuffle(len(units)/batchSize, func(i, j int) { batches[i], batches[j] = batches[j], batches[i] })
		return []*tf.Tensor{tf.FromSlice(slices.Concat(batches...))}, nil
	}
	numbers := tf.FromSlice(xslices.Map(xslices.Range(0, len(sizes)), func(unit int) int64 { return int64(unit) }))
	ds := data.FromTensors(numbers).Shuffle(len(sizes), seed).Batch(sortedBatches * batchSize).Map(groupByLength).Unbatch().Batch(batchSize).Map(set.element)
	return ds, (len(sizes) + batchSize - 1) / batchSize
}

// element turns the numbers of some units into their batch.
func (set *trainingSet) element(s *tf.Scope, numbers []*tf.Tensor) ([]*tf.Tensor, error) {
	units, err := tf.Values[int64](numbers[0])
	if err != nil {
		return nil, err
	}
	var chosen []int
	for _, unit := range units {
		chosen = append(chosen, xslices.Range(int(unit)*set.perUnit, int(unit+1)*set.perUnit)...)
	}
	inputs, err := set.batch(s.Context(), chosen)
	if err != nil {
		return nil, err
	}
	own := append(inputs, set.targets(chosen, inputs[0].Shape().Dim(1)))
	defer tensorlist.CloseAll(own)
	return xslices.Map(own, func(t *tf.Tensor) *tf.Tensor { return t.In(s) }), nil
}
