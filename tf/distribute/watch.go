package distribute

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tfgopher/tfgopher/tf"
)

// TensorFlow's own timeout costs a sleeping thread for each op, and its coordination
// service takes over SIGTERM. So workers ask after each other instead.
const (
	askEvery      = time.Second
	askEveryFirst = 100 * time.Millisecond
	// hangUpAfter lets the others first meet a cause that they share, and name that.
	hangUpAfter = 2 * askEvery
)

func (g *Group) describe(worker int) string {
	return fmt.Sprintf("worker %d (%s)", worker, g.cluster.Addresses[worker])
}

// assemble waits for the other workers' servers, and then for their calls of Join.
func (g *Group) assemble(ctx context.Context) error {
	deadline := time.Now().Add(g.options.StartTimeout)
	for worker := range g.worker.Count {
		for worker != g.worker.Index {
			err := g.cluster.Check(worker, askEvery)
			if err == nil {
				break
			}
			if time.Now().After(deadline) {
				return tf.Errorf(tf.Unavailable, "%s has not started within %v: %v", g.describe(worker), g.options.StartTimeout, err)
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(askEveryFirst):
			}
		}
	}
	for worker := range g.worker.Count {
		if worker != g.worker.Index {
			go g.watch(worker)
		}
	}
	return g.runWithin(ctx, max(time.Until(deadline), askEvery).Round(time.Second), g.meet)
}

func (g *Group) watch(worker int) {
	for {
		select {
		case <-g.ended.Done():
			return
		case <-time.After(askEvery):
		}
		if err := g.check(worker, g.options.PeerTimeout); err != nil {
			g.Abort(err)
		}
	}
}

func (g *Group) check(worker int, timeout time.Duration) error {
	if err := g.cluster.Check(worker, timeout); err != nil {
		return tf.Errorf(tf.Unavailable, "%s is lost: %v", g.describe(worker), err)
	}
	return nil
}

// blame replaces the error of a collective that has lost a worker by one that names it.
func (g *Group) blame(err error) error {
	if g.cluster == nil || g.ended.Err() != nil || errors.Is(err, tf.InvalidArgument) {
		return err
	}
	lost := make([]error, g.worker.Count)
	var asking sync.WaitGroup
	for worker := range lost {
		if worker != g.worker.Index {
			asking.Go(func() { lost[worker] = g.check(worker, g.options.PeerTimeout) })
		}
	}
	asking.Wait()
	if all := errors.Join(lost...); all != nil {
		return all
	}
	return err
}
