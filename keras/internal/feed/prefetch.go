package feed

import (
	"context"
	"iter"

	"github.com/tfgopher/tfgopher/internal/goroutine"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/tracecache"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

// HostDevice is where batches are cut.
const HostDevice = "CPU:0"

// A Shard is one replica's rows of a batch, on its device.
type Shard struct {
	Tensors []*tf.Tensor
	Share   float64 // of the batch's rows
}

// prefetched cuts the next batch and copies it to the devices while this one is used.
func (f *Adapter) prefetched(ctx context.Context, seed int64, number int) iter.Seq2[Batch, error] {
	type result struct {
		Batch
		err error
	}
	return func(yield func(Batch, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		ready := make(chan result)
		var relay goroutine.PanicRelay
		ended := errGoexit
		go func() {
			defer close(ready)
			defer relay.Catch()
			for b, err := range f.onHost(ctx, seed, number) {
				if err == nil {
					b, err = f.shard(ctx, b)
				}
				if ready <- (result{b, err}); err != nil {
					break
				}
			}
			ended = nil
		}()
		defer func() {
			cancel()
			for unused := range ready {
				closeShards(unused.Shards)
			}
			relay.Rethrow()
		}()
		for r := range ready {
			more := yield(r.Batch, r.err)
			if closeShards(r.Shards); !more {
				return
			}
		}
		if relay.Rethrow(); ended != nil {
			yield(Batch{}, ended)
		}
	}
}

var errGoexit = tf.Errorf(tf.Aborted, "the dataset called runtime.Goexit while it was prefetched, as t.Fatal does; return an error instead")

// shard returns the batch as shards, which the caller closes even after an error.
func (f *Adapter) shard(ctx context.Context, b Batch) (sharded Batch, err error) {
	if err := tensorlist.FirstError(b.Tensors); err != nil {
		return sharded, err
	}
	if b.Order == nil {
		for _, t := range b.Tensors {
			if b.Size = b.Tensors[0].Shape().Dim(0); b.Size < 1 || t.Shape().Dim(0) != b.Size {
				return sharded, invalid("want tensors with the same number of rows, at least 1, in a batch, got %v", tensorlist.Specs(b.Tensors))
			}
		}
	}
	for _, r := range f.Replicas {
		part, err := b.shardFor(ctx, r)
		if err != nil {
			return sharded, err
		}
		sharded.Shards = append(sharded.Shards, part)
	}
	sharded.Tensors = sharded.Shards[0].Tensors
	return sharded, nil
}

func (b Batch) shardFor(ctx context.Context, r distribute.Replica) (Shard, error) {
	from, to := r.Rows(b.Size)
	share := float64(to-from) / float64(b.Size)
	if from == to {
		from, to = 0, 1 // a row that counts for nothing, since a mean of none is NaN
	}
	tensors, err := tracecache.Eagerly(tf.NewScope(ctx).WithDevice(HostDevice), func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		if b.Order != nil {
			in = GatherRows(in, b.Views, b.Order.In(s).Slice(tf.Span(b.Start+from, b.Start+to)))
		} else if to-from < b.Size {
			in = xslices.Map(in, func(t *tf.Tensor) *tf.Tensor { return t.Slice(tf.Span(from, to)) })
		}
		return xslices.Map(in, func(t *tf.Tensor) *tf.Tensor { return t.ToDevice(r.Device) }), nil
	}, b.Tensors)
	defer tensorlist.CloseAll(tensors)
	return Shard{xslices.Map(tensors, (*tf.Tensor).Detach), share}, err
}

func closeShards(shards []Shard) {
	for _, part := range shards {
		tensorlist.CloseAll(part.Tensors)
	}
}
