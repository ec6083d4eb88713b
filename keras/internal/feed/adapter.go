// Package feed cuts a dataset into the batches of Fit, Evaluate and Predict, as Keras's
// data adapters do. It shuffles whole arrays, adds class weights, and prefetches
// each replica's shard to its device.
package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tfgopher/tfgopher/internal/rowplan"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

const defaultBatchSize = 32

// A Batch is the data of one call of a step function. It is valid until the next one is asked for.
type Batch struct {
	// Tensors are the batch itself, or if Order is set the whole arrays, of which
	// the step takes the rows Order[Start:Start+Size].
	Tensors     []*tf.Tensor
	Order       *tf.Tensor
	Start, Size int
	// Views, if set, turn the numbers in Order into each array's rows.
	Views []rowplan.View
	// Steps is the steps per execution: this batch and the Steps-1 that follow it in Order.
	// Only an Iterator sets it, and 0 stands for 1.
	Steps int

	// A prefetched batch has a shard for each replica of this process, and Tensors are the first one's.
	Shards []Shard
}

// An Adapter cuts data into batches.
type Adapter struct {
	// Shuffle puts whole arrays in a new order for each pass.
	Shuffle bool
	// Replicas, if set, get their rows of each batch ahead of time.
	Replicas []distribute.Replica

	// Either arrays, of which it uses the rows [from, to), or a stream of batches.
	arrays    []*tf.Tensor
	from, to  int
	batchSize int
	stream    *data.Dataset
	plan      *rowplan.Plan // of the stream, if its batches are rows of whole arrays

	classes *classTable // if set, gives the sample weights to add to a batch of the stream
}

// New takes the elements of a dataset for samples if it holds whole arrays or structs,
// or a batch size is given, and otherwise for batches. Input is the model's first, which may fix that size.
func New(ds *data.Dataset, batchSize int, input tf.Spec) (*Adapter, error) {
	if err := ds.Err(); err != nil {
		return nil, err
	}
	if batchSize < 0 {
		return nil, invalid("want a batch size of 1 or more, got %d", batchSize)
	}
	if plan := rowplan.Of(ds).Plan; plan != nil {
		if err := tensorlist.FirstError(plan.Arrays); err != nil {
			return nil, err
		}
	}
	if HasSamples(ds) {
		batchSize = cmp.Or(batchSize, max(input.Shape.Dim(0), 0), defaultBatchSize)
	}
	if arrays, whole := ds.Tensors(); whole {
		return &Adapter{arrays: arrays, to: arrays[0].Shape()[0], batchSize: batchSize}, nil
	}
	if batchSize > 0 {
		ds = ds.Batch(batchSize)
	}
	f := &Adapter{stream: ds}
	if plan := rowplan.Of(ds).Plan; plan != nil && plan.BatchSize > 0 {
		f.plan, f.batchSize = plan, plan.BatchSize
	}
	return f, nil
}

// HasSamples reports whether a dataset's elements are known to be samples, and not batches.
func HasSamples(ds *data.Dataset) bool {
	_, whole := ds.Tensors()
	return whole || ds.Err() == nil && rowplan.Of(ds).Samples
}

// SplitOff moves the last share of the rows to another adapter.
func (f *Adapter) SplitOff(share float64, batchSize int) (*Adapter, error) {
	if f.arrays == nil {
		return nil, invalid("ValidationSplit needs whole arrays, as from data.FromTensors: make them with Dataset.Collect, or give other data as Validation")
	}
	at := int(math.Floor(float64(f.to) * (1 - share)))
	if !(share > 0 && share < 1) || at == 0 || at == f.to {
		return nil, invalid("a ValidationSplit of %v does not divide %d samples into two parts", share, f.to)
	}
	rest := &Adapter{arrays: f.arrays, from: at, to: f.to, batchSize: cmp.Or(batchSize, f.batchSize)}
	f.to = at
	return rest, nil
}

// Steps returns the number of batches in a pass, or 0 if that is unknown.
func (f *Adapter) Steps() int {
	if f.stream != nil {
		n, _ := f.stream.Len()
		return n
	}
	return (f.to-f.from-1)/f.batchSize + 1
}

// Pass goes through the data once, in an order that the seed and the pass's number decide.
func (f *Adapter) Pass(ctx context.Context, seed int64, number int) iter.Seq2[Batch, error] {
	if f.Replicas != nil {
		return f.prefetched(ctx, seed, number)
	}
	return f.onHost(ctx, seed, number)
}

func (f *Adapter) onHost(ctx context.Context, seed int64, number int) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		var err error
		emit := func(b Batch) bool { return yield(b, nil) }
		switch {
		case f.stream == nil:
			err = f.gathered(Batch{Tensors: f.arrays}, f.rows(seed, number), emit)
		case f.plan != nil && f.classes == nil:
			err = f.planned(ctx, number, emit)
		default:
			err = f.streamed(ctx, number, emit)
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(Batch{}, err)
		}
	}
}

func (f *Adapter) rows(seed int64, number int) []int64 {
	rows := make([]int64, f.to-f.from)
	for i := range rows {
		rows[i] = int64(f.from + i)
	}
	if f.Shuffle {
		random := rand.New(rand.NewPCG(uint64(seed), uint64(number)))
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	}
	return rows
}

func (f *Adapter) streamed(ctx context.Context, number int, emit func(Batch) bool) error {
	for element, err := range f.stream.Epoch(number).All(ctx) {
		if err == nil && f.classes != nil {
			var weights *tf.Tensor
			if weights, err = f.classes.weigh(element); err == nil {
				element = append(slices.Clip(element), weights)
			}
		}
		more := err == nil && emit(Batch{Tensors: element})
		tensorlist.CloseAll(element)
		if !more {
			return err
		}
	}
	return nil
}

// ErrNoData is the error for a pass with no batch.
var ErrNoData = fmt.Errorf("%w: the data has no samples; an iterator must start again each time that it is ranged over", tf.InvalidArgument)

func invalid(format string, args ...any) error { return tf.Errorf(tf.InvalidArgument, format, args...) }

// Extent describes what decides the batches of an adapter, which may be nil.
func (f *Adapter) Extent() []any {
	if f == nil {
		return nil
	}
	return []any{f.Steps(), f.from, f.to, f.batchSize, f.Shuffle}
}

// Unshuffled calls use with the first so many tensors of each batch, or more. It slices whole
// arrays outside the trace, so that one trace serves arrays of every length.
func (f *Adapter) Unshuffled(ctx context.Context, tensors int, use func([]*tf.Tensor) error) error {
	if f.stream != nil {
		var failure error
		err := f.streamed(ctx, 0, func(b Batch) bool {
			failure = use(b.Tensors)
			return failure == nil
		})
		return cmp.Or(failure, err)
	}
	arrays := f.arrays[:min(len(f.arrays), tensors)]
	if f.to <= f.batchSize {
		return use(arrays)
	}
	host := tf.NewScope(ctx).WithDevice(HostDevice) // or the whole arrays would go to the first GPU
	for start := 0; start < f.to; start += f.batchSize {
		span := tf.Span(start, min(start+f.batchSize, f.to))
		slice := xslices.Map(arrays, func(t *tf.Tensor) *tf.Tensor {
			placed := t.In(host)
			defer placed.Close()
			rows := placed.Slice(span)
			defer rows.Close()
			return rows.Detach()
		})
		err := use(slice)
		tensorlist.CloseAll(slice)
		if err != nil {
			return err
		}
	}
	return nil
}
