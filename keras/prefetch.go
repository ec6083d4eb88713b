package keras

import (
	"context"
	"iter"
	"runtime"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

const hostDevice = "CPU:0"

// A shard is one replica's rows of a batch, on its device.
type shard struct {
	tensors []*tf.Tensor
	share   float64 // of the batch's rows
}

// prefetched cuts the next batch and copies it to the devices while this one is used.
func (f *feed) prefetched(ctx context.Context, seed int64, number int) iter.Seq2[batch, error] {
	type result struct {
		batch
		err error
	}
	return func(yield func(batch, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		ready := make(chan result)
		var returned bool
		var panicked any
		go func() {
			defer close(ready)
			defer func() { panicked = recover() }()
			for b, err := range f.onHost(ctx, seed, number) {
				if err == nil {
					b, err = f.deal(ctx, b)
				}
				if ready <- (result{b, err}); err != nil {
					break
				}
			}
			returned = true
		}()
		defer func() {
			cancel()
			for unused := range ready {
				closeShards(unused.shards)
			}
			// The user's data ends this goroutine as it would have without prefetching.
			if panicked != nil {
				panic(panicked)
			} else if !returned {
				runtime.Goexit()
			}
		}()
		for r := range ready {
			more := yield(r.batch, r.err)
			if closeShards(r.shards); !more {
				return
			}
		}
	}
}

// deal returns the batch as shards, which the caller closes even after an error.
func (f *feed) deal(ctx context.Context, b batch) (dealt batch, err error) {
	if err := bridge.FirstError(b.tensors); err != nil {
		return dealt, err
	}
	if b.order == nil {
		for _, t := range b.tensors {
			if b.size = b.tensors[0].Shape().Dim(0); b.size < 1 || t.Shape().Dim(0) != b.size {
				return dealt, invalid("want tensors with the same number of rows, at least 1, in a batch, got %v", bridge.Specs(b.tensors))
			}
		}
	}
	for _, r := range f.replicas {
		part, err := b.shardFor(ctx, r)
		if err != nil {
			return dealt, err
		}
		dealt.shards = append(dealt.shards, part)
	}
	dealt.team, dealt.tensors = f.team, dealt.shards[0].tensors
	return dealt, nil
}

func (b batch) shardFor(ctx context.Context, r distribute.Replica) (shard, error) {
	from, to := r.Rows(b.size)
	share := float64(to-from) / float64(b.size)
	if from == to {
		from, to = 0, 1 // a row that counts for nothing, since a mean of none is NaN
	}
	tensors, err := eagerly(tf.NewScope(ctx).WithDevice(hostDevice), func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		if b.order != nil {
			in = gatherRows(in, b.order.In(s).Slice(tf.Span(b.start+from, b.start+to)))
		} else if to-from < b.size {
			in = xslices.Map(in, func(t *tf.Tensor) *tf.Tensor { return t.Slice(tf.Span(from, to)) })
		}
		return xslices.Map(in, func(t *tf.Tensor) *tf.Tensor { return t.ToDevice(r.Device) }), nil
	}, b.tensors)
	defer bridge.CloseAll(tensors)
	return shard{xslices.Map(tensors, bridge.Detach), share}, err
}

func closeShards(shards []shard) {
	for _, part := range shards {
		bridge.CloseAll(part.tensors)
	}
}
