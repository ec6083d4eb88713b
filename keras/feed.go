package keras

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

const defaultBatchSize = 32

// A batch is the data of one step. It is valid until the next one is asked for.
type batch struct {
	// tensors are the batch itself, or if order is set the whole arrays, of which
	// the step takes the rows order[start:start+size].
	tensors     []*tf.Tensor
	order       *tf.Tensor
	start, size int
	followers   int // how many of the next batches in that order go with it

	// A prefetched batch has a shard for each replica of this process, and tensors are the first one's.
	shards []shard
	team   *team
}

// A feed cuts data into batches.
type feed struct {
	// Either arrays, of which it uses the rows [from, to), or a stream of batches.
	arrays    []*tf.Tensor
	from, to  int
	batchSize int
	stream    *data.Dataset

	shuffle bool
	// weigh, if set, returns the sample weights to add to a batch of the stream.
	weigh func(element []*tf.Tensor) (*tf.Tensor, error)

	// replicas, if set, get their rows of each batch ahead of time. The team is nil for one alone.
	replicas []distribute.Replica
	team     *team
}

// newFeed takes the elements of a dataset for samples if it holds whole arrays
// or a batch size is given, and otherwise for batches.
func (m *Model) newFeed(ds *data.Dataset, batchSize int) (*feed, error) {
	if err := ds.Err(); err != nil {
		return nil, err
	}
	if batchSize < 0 {
		return nil, invalid("want a batch size of 1 or more, got %d", batchSize)
	}
	arrays, whole := ds.Tensors()
	if !whole {
		if batchSize > 0 {
			ds = ds.Batch(batchSize)
		}
		return &feed{stream: ds}, nil
	}
	for _, t := range arrays {
		if err := t.Err(); err != nil {
			return nil, err
		}
	}
	fixed := max(m.inputs[0].Shape.Dim(0), 0)
	return &feed{arrays: arrays, to: arrays[0].Shape()[0], batchSize: cmp.Or(batchSize, fixed, defaultBatchSize)}, nil
}

// splitOff moves the last share of the rows to another feed.
func (f *feed) splitOff(share float64, batchSize int) (*feed, error) {
	if f.arrays == nil {
		return nil, invalid("ValidationSplit needs whole arrays, as from data.FromTensors: make them with Dataset.Collect, or give other data as Validation")
	}
	at := int(math.Floor(float64(f.to) * (1 - share)))
	if !(share > 0 && share < 1) || at == 0 || at == f.to {
		return nil, invalid("a ValidationSplit of %v does not divide %d samples into two parts", share, f.to)
	}
	rest := &feed{arrays: f.arrays, from: at, to: f.to, batchSize: cmp.Or(batchSize, f.batchSize)}
	f.to = at
	return rest, nil
}

// steps returns the number of batches in a pass, or 0 if that is unknown.
func (f *feed) steps() int {
	if f.stream != nil {
		n, _ := f.stream.Len()
		return n
	}
	return (f.to-f.from-1)/f.batchSize + 1
}

// pass goes through the data once, in an order that the seed and the pass's number decide.
func (f *feed) pass(ctx context.Context, seed int64, number int) iter.Seq2[batch, error] {
	if f.replicas != nil {
		return f.prefetched(ctx, seed, number)
	}
	return f.onHost(ctx, seed, number)
}

func (f *feed) onHost(ctx context.Context, seed int64, number int) iter.Seq2[batch, error] {
	return func(yield func(batch, error) bool) {
		var err error
		emit := func(b batch) bool { return yield(b, nil) }
		if f.stream != nil {
			err = f.streamed(ctx, number, emit)
		} else {
			err = f.gathered(f.rows(seed, number), emit)
		}
		if err != nil {
			yield(batch{}, err)
		}
	}
}

func (f *feed) rows(seed int64, number int) []int64 {
	rows := make([]int64, f.to-f.from)
	for i := range rows {
		rows[i] = int64(f.from + i)
	}
	if f.shuffle {
		random := rand.New(rand.NewPCG(uint64(seed), uint64(number)))
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	}
	return rows
}

// gathered leaves it to the steps to gather the full batches, and gathers the short last one itself.
func (f *feed) gathered(rows []int64, emit func(batch) bool) error {
	order := tf.FromSlice(rows)
	defer order.Close()
	full := len(rows) - len(rows)%f.batchSize
	for start := 0; start < full; start += f.batchSize {
		if !emit(batch{tensors: f.arrays, order: order, start: start, size: f.batchSize}) {
			return nil
		}
	}
	if full == len(rows) {
		return nil
	}
	if f.replicas != nil { // which gather their own rows
		emit(batch{tensors: f.arrays, order: order, start: full, size: len(rows) - full})
		return nil
	}
	last := tf.FromSlice(rows[full:])
	defer last.Close()
	tensors := gatherRows(f.arrays, last)
	defer bridge.CloseAll(tensors)
	if err := bridge.FirstError(tensors); err != nil {
		return err
	}
	emit(batch{tensors: tensors})
	return nil
}

func gatherRows(arrays []*tf.Tensor, rows *tf.Tensor) []*tf.Tensor {
	return xslices.Map(arrays, func(t *tf.Tensor) *tf.Tensor { return t.Gather(rows, 0) })
}

func (f *feed) streamed(ctx context.Context, number int, emit func(batch) bool) error {
	for element, err := range f.stream.Epoch(number).All(ctx) {
		if err == nil && f.weigh != nil {
			var weights *tf.Tensor
			if weights, err = f.weigh(element); err == nil {
				element = append(slices.Clip(element), weights)
			}
		}
		more := err == nil && emit(batch{tensors: element})
		bridge.CloseAll(element)
		if !more {
			return err
		}
	}
	return nil
}

var errNoData = fmt.Errorf("%w: the data has no samples; an iterator must start again each time that it is ranged over", tf.InvalidArgument)

// A reader is a place in a feed. It can look one batch ahead.
type reader struct {
	feed   *feed
	seed   int64
	number int // of the pass
	pull   func() (batch, error, bool)
	stop   func()
	ahead  *batch
}

// open starts a pass, unless the reader stands at the start of it.
func (r *reader) open(ctx context.Context, seed int64, number int) error {
	if r.ahead != nil && r.seed == seed && r.number == number {
		return nil
	}
	r.close()
	r.seed, r.number = seed, number
	r.pull, r.stop = iter.Pull2(r.feed.pass(ctx, seed, number))
	first, err, ok := r.pull()
	if !ok {
		return errNoData
	}
	r.ahead = &first
	return err
}

// next returns the next batch. At the end of a pass it goes on to another if repeat is set.
func (r *reader) next(ctx context.Context, repeat bool) (b batch, ok bool, err error) {
	if r.ahead != nil {
		b, r.ahead = *r.ahead, nil
		return b, true, nil
	}
	if b, err, ok = r.pull(); ok || !repeat {
		return b, ok && err == nil, err
	}
	if err := r.open(ctx, r.seed, r.number+1); err != nil {
		return b, false, err
	}
	return r.next(ctx, false)
}

// extend makes followers of up to so many of the next batches, if the steps gather them.
func (r *reader) extend(b *batch, most int) {
	if b.order == nil {
		return
	}
	b.followers = min(most, (b.order.Shape()[0]-b.start)/b.size-1)
	for range b.followers {
		_, _, _ = r.pull() // it only counts through the order
	}
}

func (r *reader) close() {
	if r.stop != nil {
		r.stop()
	}
	r.ahead = nil
}
