package serving

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

// batcher queues the requests to one signature of one version.
type batcher struct {
	Batching
	version         *Version
	signature       typed.Signature
	counter         TokenCounter // nil if a batch is measured in rows
	capacity        int          // of a batch, in those units
	inputs, outputs []tf.Spec
	workers         chan struct{}
	queued          prometheus.Gauge
	batchRows       prometheus.Observer
	stopped         atomic.Bool

	mu      sync.Mutex
	open    map[string]*batch // by the shapes of a row
	waiting int               // batches
}

type batch struct {
	tasks []*task
	size  int
	left  int // tasks whose callers have gone
	full  chan struct{}
}

// task is one request. It has values, not tensors, so its caller may leave at any time.
type task struct {
	ctx     context.Context
	inputs  []host.Tensor
	rows    int
	size    int           // rows or tokens
	answer  chan tf.Named // nil: run alone
	started *instant
}

// batchErr returns why a signature's requests must run singly, or nil.
func batchErr(s typed.Signature, vouched bool) error {
	if saved, ok := s.(*saving.Signature); vouched && hasBatchAxis(s) && (!ok || !saved.Stateful()) {
		return nil
	}
	return wire.BatchErr(s)
}

// hasBatchAxis reports whether the inputs and outputs are dense, and may all begin with an axis of any length.
func hasBatchAxis(s typed.Signature) bool {
	def, err := wire.SignatureDef(s)
	if err != nil || len(s.Inputs()) == 0 {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(s.Inputs(), s.Outputs()), func(spec tf.Spec) bool {
		dense := def.Inputs[spec.Name].GetName() != "" || def.Outputs[spec.Name].GetName() != ""
		return !dense || spec.Shape.Rank() == 0 || spec.Shape.Dim(0) != tf.Unknown
	})
}

// addBatchers has each signature's requests merged if that is asked for, or logs why they cannot be.
func (v *Version) addBatchers() {
	asked := v.model.manager.options.Batching
	options := *cmp.Or(asked, new(Batching{}.withDefaults()))
	v.batchers = map[typed.Signature]*batcher{}
	for _, s := range v.allSignatures() {
		_, takesText := s.(TokenCounter)
		if err := brokenBy(s); err != nil {
			v.model.log.Warn("a signature cannot run", "version", v.number, "signature", wire.Key(s), "error", err)
		} else if asked == nil && !takesText {
			continue
		} else if err := batchErr(s, slices.Contains(options.IndependentRows, v.Name())); err == nil {
			v.batchers[s] = newBatcher(v, s, options)
		} else if asked != nil {
			v.logRunsSingly(s, err)
		}
	}
}

func (v *Version) logRunsSingly(s typed.Signature, reason error) {
	v.model.log.Warn("a signature's requests run singly, since merging them is not shown to be safe",
		"version", v.number, "signature", wire.Key(s), "reason", reason)
}

func newBatcher(v *Version, s typed.Signature, options Batching) *batcher {
	metrics := v.model.manager.metrics
	b := &batcher{
		Batching: options, version: v, signature: s, capacity: options.MaxSize, inputs: s.Inputs(), outputs: s.Outputs(),
		workers:   make(chan struct{}, options.Workers),
		queued:    metrics.queued.WithLabelValues(v.Name()),
		batchRows: metrics.batchRows.WithLabelValues(v.Name()),
		open:      map[string]*batch{},
	}
	if counter, ok := s.(TokenCounter); ok {
		b.counter, b.capacity = counter, options.MaxTokens
	}
	return b
}

// predict returns neither outputs nor an error for a request that must run alone.
func (b *batcher) predict(ctx context.Context, inputs tf.Named, started *instant) (tf.Named, error) {
	t, key := b.newTask(ctx, inputs)
	if t == nil {
		return nil, nil
	}
	t.started = started
	batch, err := b.enqueue(t, key)
	if err != nil {
		return nil, err
	}
	select {
	case outputs := <-t.answer:
		return outputs, nil
	case <-ctx.Done():
		b.leave(key, batch)
		return nil, wire.WithCode(wire.Code(ctx.Err()), ctx.Err())
	}
}

// newTask returns nil for a request that must run alone, if only to get its error.
func (b *batcher) newTask(ctx context.Context, inputs tf.Named) (*task, string) {
	if len(inputs) != len(b.inputs) || b.stopped.Load() {
		return nil, ""
	}
	var key []byte
	t := &task{ctx: ctx, answer: make(chan tf.Named)}
	for i, spec := range b.inputs {
		input := inputs[spec.Name]
		if input == nil || input.DType() != spec.DType || input.Rank() < 1 || !spec.Shape.Compatible(input.Shape()) {
			return nil, ""
		}
		shape := input.Shape()
		if shape[0] < 1 || shape[0] > b.capacity || i > 0 && shape[0] != t.rows {
			return nil, ""
		}
		value, err := host.Read(input)
		if err != nil {
			return nil, ""
		}
		t.inputs, t.rows = append(t.inputs, value), shape[0]
		key = binary.AppendVarint(key, int64(len(shape)))
		for _, dim := range shape[1:] {
			key = binary.AppendVarint(key, int64(dim))
		}
	}
	if t.size = t.rows; b.counter != nil {
		tokens, _, err := b.counter.CountTokens(ctx, inputs)
		if t.size = max(tokens, t.rows); err != nil || t.size > b.capacity {
			return nil, ""
		}
	}
	return t, string(key)
}

func (b *batcher) enqueue(t *task, key string) (*batch, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	next := b.open[key]
	if next == nil || next.size+t.size > b.capacity {
		if b.waiting == b.MaxQueue {
			return nil, wire.Errorf(tf.Unavailable, "model %q has reached its limit of %d waiting batches; try again", b.version.Name(), b.MaxQueue)
		}
		b.seal(key, next)
		next = &batch{full: make(chan struct{})}
		b.open[key] = next
		b.waiting++
		b.version.inFlight.Go(func() { b.process(key, next) })
	}
	next.tasks = append(next.tasks, t)
	b.queued.Inc()
	if next.size += t.size; next.size == b.capacity {
		b.seal(key, next)
	}
	return next, nil
}

// leave ends the delay of a batch for which nobody waits any more.
func (b *batcher) leave(key string, batch *batch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if batch.left++; batch.left == len(batch.tasks) {
		b.seal(key, batch)
	}
}

// seal closes a batch to further requests. The caller holds mu.
func (b *batcher) seal(key string, batch *batch) {
	if batch != nil && b.open[key] == batch {
		delete(b.open, key)
		close(batch.full)
	}
}

// process lets a batch fill for the delay, and then until a worker is free.
func (b *batcher) process(key string, batch *batch) {
	if b.Delay > 0 {
		select {
		case <-time.After(b.Delay):
		case <-batch.full:
		}
	}
	b.workers <- struct{}{}
	defer func() { <-b.workers }()
	b.mu.Lock()
	b.seal(key, batch)
	b.waiting--
	b.mu.Unlock()
	b.queued.Sub(float64(len(batch.tasks)))
	if tasks := slices.DeleteFunc(batch.tasks, func(t *task) bool { return t.ctx.Err() != nil }); len(tasks) > 0 {
		b.answer(tasks)
	}
}
