package distribute

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/tf"
)

// Options configures a [Group].
type Options struct {
	// Devices lists this process's replicas, such as "GPU:0" and "GPU:1". Every
	// worker needs as many. The default is one device, or in a cluster every GPU.
	Devices []string
	// StartTimeout is how long to wait for the other workers to start and join.
	// The default is 5 minutes.
	StartTimeout time.Duration
	// PeerTimeout is how long a worker's machine or process may be silent before
	// it counts as lost. One that has exited is noticed within about a second.
	// The default is 30 seconds.
	PeerTimeout time.Duration
	// StallTimeout is the longest that one step may take in a cluster, with the
	// wait for workers that run but do something else. The default is 10 minutes.
	StallTimeout time.Duration
}

// A Group is all the replicas of all workers. It belongs to one goroutine.
type Group struct {
	options  Options
	cluster  *runtime.Cluster // nil for a sole worker
	worker   Worker
	replicas []Replica
	key      int32

	// ended has the reason that the group can run no more as its cause.
	ended context.Context
	end   context.CancelCauseFunc
}

// A Replica is one of this process's devices in a [Group].
type Replica struct {
	Device string
	Local  int // its index in this process
	Index  int // its index in the group
	Count  int // of the group's replicas
}

// Rows returns the replica's part of a batch of n rows. Parts differ by at most
// one row, and are empty only if there are more replicas than rows.
func (r Replica) Rows(n int) (from, to int) {
	if r.Count <= 0 {
		return 0, 0
	}
	edge := func(i int) int { return i*(n/r.Count) + min(i, n%r.Count) }
	return edge(r.Index), edge(r.Index + 1)
}

// Workers join their groups in the same order, so a count gives them the same key.
// Those of a sole worker's groups need only differ.
var lastKey atomic.Int32

// Join waits until every worker has called it, and returns their group.
func Join(ctx context.Context, options Options) (*Group, error) {
	if min(options.StartTimeout, options.PeerTimeout, options.StallTimeout) < 0 {
		return nil, tf.Errorf(tf.InvalidArgument, "timeouts cannot be negative: %+v", options)
	}
	options.StartTimeout = cmp.Or(options.StartTimeout, 5*time.Minute)
	options.PeerTimeout = cmp.Or(options.PeerTimeout, 30*time.Second)
	options.StallTimeout = cmp.Or(options.StallTimeout, 10*time.Minute)
	worker, err := Self()
	if err != nil {
		return nil, err
	}
	devices, err := chooseDevices(options.Devices, worker)
	if err != nil {
		return nil, err
	}
	g := &Group{options: options, worker: worker, key: lastKey.Add(1)}
	for i, device := range devices {
		g.replicas = append(g.replicas, Replica{Device: device, Local: i, Index: worker.Index*len(devices) + i, Count: worker.Count * len(devices)})
	}
	g.ended, g.end = context.WithCancelCause(context.Background())
	if g.cluster, err = runtime.JoinedCluster(); g.cluster != nil {
		err = g.assemble(ctx)
	}
	if err != nil {
		g.Abort(err)
		return nil, err
	}
	return g, nil
}

func chooseDevices(names []string, worker Worker) (chosen []string, err error) {
	if len(names) == 0 && worker.Count > 1 {
		devices, err := tf.Devices()
		if err != nil {
			return nil, err
		}
		for _, device := range devices {
			if device.Type == "GPU" {
				names = append(names, device.Name)
			}
		}
	}
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		if name, err = runtime.DeviceOrDefault(name); err != nil {
			return nil, err
		}
		if slices.Contains(chosen, name) || len(chosen) > 0 && name[:3] != chosen[0][:3] {
			return nil, tf.Errorf(tf.InvalidArgument, "want distinct devices of one type, got %q", names)
		}
		chosen = append(chosen, name)
	}
	return chosen, nil
}

// Size returns the number of replicas in all workers.
func (g *Group) Size() int {
	if g.unmade() != nil {
		return 0
	}
	return g.replicas[0].Count
}

// Replicas lists those of this process.
func (g *Group) Replicas() []Replica {
	if g == nil {
		return nil
	}
	return slices.Clone(g.replicas)
}

// Run calls step for each of this process's replicas at once, in a scope on its
// device, and waits for them. Collectives belong inside it, eagerly or in traced
// functions, where a lost worker ends them with [tf.Unavailable]. Any error ends
// the group. The scope ends with the group, so keep results in variables or Go values.
func (g *Group) Run(ctx context.Context, step func(s *tf.Scope, r Replica) error) error {
	if err := g.unmade(); err != nil {
		return err
	}
	return g.runWithin(ctx, g.options.StallTimeout, step)
}

func (g *Group) runWithin(ctx context.Context, limit time.Duration, step func(*tf.Scope, Replica) error) error {
	if g.ended.Err() != nil {
		return context.Cause(g.ended)
	}
	if g.cluster != nil {
		defer time.AfterFunc(limit, func() {
			g.Abort(tf.Errorf(tf.DeadlineExceeded, "the other workers are running, but have not come to this step in %v: one is busy, or runs another program or other data", limit))
		}).Stop()
	}
	defer context.AfterFunc(ctx, func() { g.Abort(context.Cause(ctx)) })()
	run := func(r Replica) {
		if err := step(tf.NewScope(g.ended).WithDevice(r.Device), r); err != nil {
			g.Abort(g.blame(err))
		}
	}
	var others sync.WaitGroup
	for _, r := range g.replicas[1:] {
		others.Go(func() { run(r) })
	}
	run(g.replicas[0])
	others.Wait()
	return context.Cause(g.ended)
}

// Abort ends the group after a failure of this worker, so that its replicas and
// Close wait for no one. The other workers find this one lost within a few seconds,
// even if its process lives on. It may be called from any goroutine.
func (g *Group) Abort(cause error) {
	if g.unmade() != nil {
		return
	}
	g.end(cause)
	if cause = context.Cause(g.ended); g.cluster != nil && !errors.Is(cause, errClosed) {
		g.cluster.Abort(cause.Error())
		time.AfterFunc(hangUpAfter, func() { hangUp(g.cluster.Listen) })
	}
}

var errClosed = errors.New("the group is closed")

// Close waits until every worker has called it, so that none exits while another
// still needs its data. It always returns nil: by then, all work is done.
func (g *Group) Close() error {
	if err := g.unmade(); err != nil {
		return err
	}
	if g.cluster != nil {
		_ = g.Run(context.Background(), g.meet) // fails if a peer is quick to exit
	}
	g.end(errClosed)
	return nil
}

func (g *Group) meet(s *tf.Scope, _ Replica) error {
	all := g.collect(s, gathering, tf.FromSlice([]int64{1}))
	defer all.Close()
	return all.Err()
}
