package keras

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/feed"
	"github.com/tfgopher/tfgopher/keras/internal/tracecache"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

// A replicaGroup is the replicas of one call of Fit, if there are several. Between steps
// all have the same values in all variables, those of the metrics too, so logs,
// callbacks and backups need no exchange. This process's first replica uses the
// model's own variables, and the others run the same traces on mirrors of them.
type replicaGroup struct {
	group   *distribute.Group
	traces  map[*stepRunner]*tracecache.Cache
	mirrors map[mirrorKey]*mirror
	steps   map[stepKey]*exec.Executable // the traces, bound to mirrors
}

type stepKey struct {
	trace  *exec.Executable
	device string
}

type mirrorKey struct {
	original *engine.Variable
	device   string
}

type mirror struct {
	*engine.Variable
	copied uint64 // one more than the original's Assignments then, or 0 if it is out of date
}

// fitDistributed is fit with the other replicas, if there are any.
func (t *trainer) fitDistributed(ctx context.Context) (err error) {
	m, options := t.model, t.options.Distribute
	if device := m.placedOn(); len(options.Devices) == 0 && device != "" {
		options.Devices = []string{device}
	}
	group, err := distribute.Join(ctx, options)
	if err != nil {
		return err
	}
	returned := false
	defer func() {
		if err != nil || !returned {
			group.Abort(cmp.Or(err, errUnwound))
		}
		_ = group.Close()
	}()
	if first := group.Replicas()[0].Device; len(options.Devices) > 0 && first != m.placedOn() {
		if err := m.MoveTo(first); err != nil {
			return err
		}
	}
	if group.Size() > 1 {
		t.replicas = &replicaGroup{group: group, traces: map[*stepRunner]*tracecache.Cache{}, mirrors: map[mirrorKey]*mirror{}, steps: map[stepKey]*exec.Executable{}}
		defer t.replicas.close()
		if err := t.broadcastState(ctx); err != nil {
			return err
		}
	}
	for _, f := range []*feed.Adapter{t.batches.Adapter, t.validation} {
		if err := m.prefetchToDevices(f, t.replicas); err != nil {
			return err
		}
	}
	err = t.fit(ctx)
	returned = true
	return err
}

var errUnwound = errors.New("training ended in a panic or in runtime.Goexit")

// broadcastState gives every worker the chief's variables.
func (t *trainer) broadcastState(ctx context.Context) error {
	m, c, group := t.model, t.compiled, t.replicas.group
	switch {
	case c.options.Eager && len(group.Replicas()) > 1:
		return invalid("Eager runs on one device of each process, and Distribute has %d", len(group.Replicas()))
	case m.graph.InputSpecs[0].Shape.Dim(0) != tf.Unknown:
		return invalid("replicas cannot share the batches of a model whose input fixes the batch size")
	}
	if err := c.xla.Forgo(ctx, "XLA cannot compile a step that several replicas share"); err != nil {
		return err
	}
	state := c.state(m)
	layout := xslices.Map(state, func(v *tf.Variable) string { return fmt.Sprint(v.DType(), v.Shape()) })
	if err := t.replicas.requireEqual(ctx, "have different models or optimizers", layout, len(c.trainable)); err != nil {
		return err
	}
	o := t.options
	if err := t.replicas.requireEqual(ctx, "have different amounts of data or options of Fit: each needs all the data, and the same options",
		t.batches.Adapter.Extent(), t.validation.Extent(), o.Epochs, o.InitialEpoch, o.StepsPerEpoch, o.ValidationSteps, o.ValidationEvery); err != nil {
		return err
	}
	return c.train.exclusively(func() error { return group.Broadcast(ctx, state) })
}

// requireEqual fails unless every replica has the same facts. Otherwise they would wait
// for each other at different places, or drift apart.
func (g *replicaGroup) requireEqual(ctx context.Context, complaint string, facts ...any) error {
	if g.group.Size() == len(g.group.Replicas()) {
		return nil // This is the only worker.
	}
	hash := fnv.New64a()
	_, _ = fmt.Fprintln(hash, facts...)
	own := int64(hash.Sum64())
	same := true
	err := g.group.Run(ctx, func(s *tf.Scope, r distribute.Replica) error {
		_, err := tracecache.Eagerly(s, func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
			all, err := tf.Values[int64](g.group.Gather(s, tf.FromSlice([]int64{own})))
			if r.Local == 0 {
				same = !slices.ContainsFunc(all, func(other int64) bool { return other != own })
			}
			return nil, err
		}, nil)
		return err
	})
	if err == nil && !same {
		return tf.Errorf(tf.FailedPrecondition, "the workers %s", complaint)
	}
	return err
}

// run takes one step in each replica of this process.
func (g *replicaGroup) run(ctx context.Context, st *stepRunner, shards []feed.Shard) error {
	calls := make([]func(*tf.Scope) ([]*tf.Tensor, error), len(shards))
	for i, r := range g.group.Replicas() {
		const seedsApart = 1 << 40
		own := []*tf.Tensor{tf.Scalar(shards[i].Share), tf.FromSlice([]int64{int64(r.Index) * seedsApart, 0})}
		var err error
		if calls[i], err = g.prepare(st, r, append(own, shards[i].Tensors...)); err != nil {
			return err
		}
	}
	return g.group.Run(ctx, func(s *tf.Scope, r distribute.Replica) error {
		_, err := calls[r.Local](s)
		return err
	})
}

// prepare traces a replica's step and updates its mirrors, which must be done before any replica starts.
func (g *replicaGroup) prepare(st *stepRunner, r distribute.Replica, in []*tf.Tensor) (func(*tf.Scope) ([]*tf.Tensor, error), error) {
	step := func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return nil, st.onShard(s, g.group, in) }
	if st.compiled.options.Eager {
		return func(s *tf.Scope) ([]*tf.Tensor, error) { return tracecache.Eagerly(s, step, in) }, nil
	}
	if g.traces[st] == nil {
		g.traces[st] = &tracecache.Cache{}
	}
	concrete, err := g.traces[st].For(step, tf.FunctionOptions{Name: st.name}, in)
	if err != nil {
		return nil, err
	}
	call := func(traced *exec.Executable) func(*tf.Scope) ([]*tf.Tensor, error) {
		return func(s *tf.Scope) ([]*tf.Tensor, error) {
			_, err := traced.Call((*engine.Scope)(s), bridge.Unwrap(in))
			return nil, err
		}
	}
	if r.Local == 0 {
		return call(concrete), nil
	}
	// This also brings the mirrors up to date, so it is done for each step.
	captures := xslices.Map(concrete.Captures(), func(captured *engine.Tensor) *engine.Tensor { return g.mirrored(captured, r.Device) })
	if err := engine.FirstError(captures); err != nil {
		return nil, err
	}
	key := stepKey{concrete, r.Device}
	if g.steps[key] == nil {
		g.steps[key] = concrete.WithCaptures(captures)
	}
	return call(g.steps[key]), nil
}

// mirrored returns what a replica on a device uses for a captured resource. Tables are shared.
func (g *replicaGroup) mirrored(captured *engine.Tensor, device string) *engine.Tensor {
	key := mirrorKey{captured.Variable(), device}
	if key.original == nil {
		return captured
	}
	if g.mirrors[key] == nil {
		v, err := engine.DeclareVariable(key.original.Spec(), device)
		if err != nil {
			return engine.Failed(err)
		}
		g.mirrors[key] = &mirror{Variable: v}
	}
	m := g.mirrors[key]
	if now := key.original.Assignments() + 1; m.copied != now {
		if err := m.CopyFrom(key.original); err != nil {
			return engine.Failed(err)
		}
		m.copied = now
	}
	return m.Handle(nil)
}

// refresh has the mirrors copied again, in case a callback has changed the
// originals in a traced function. The group may be nil.
func (g *replicaGroup) refresh() {
	if g == nil {
		return
	}
	for _, m := range g.mirrors {
		m.copied = 0
	}
}

func (g *replicaGroup) close() {
	for _, cache := range g.traces {
		cache.Close()
	}
	for _, m := range g.mirrors {
		m.Close()
	}
}
