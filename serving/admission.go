package serving

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tfgopher/tfgopher/serving/internal/door"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// An admission is one request's slot among those that a model takes at once.
type admission struct {
	model    *model
	released atomic.Bool
}

// admit gives a request its slot, which the caller must release.
func (m *Manager) admit(name string) (*admission, error) {
	model, err := m.model(name)
	if err != nil {
		return nil, err
	}
	if limit := m.options.Limits.Requests; !takeSlot(&model.requests, limit) {
		err := wire.Errorf(tf.Unavailable, "model %q has reached its limit of %d requests at once; try again", name, limit)
		m.metrics.observe(name, nil, err, 0)
		return nil, err
	}
	m.requests.Add(1)
	return &admission{model: model}, nil
}

// takeSlot adds one to a count, unless it has reached the limit.
func takeSlot(count *atomic.Int64, limit int) bool {
	for {
		if n := count.Load(); n >= int64(limit) {
			return false
		} else if count.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

// release may be called again, and on nil.
func (a *admission) release() {
	if a != nil && !a.released.Swap(true) {
		a.model.manager.requests.Add(-1)
		a.model.requests.Add(-1)
	}
}

// use lends a version to the request, under the limit on its time.
func (a *admission) use(ctx context.Context, target Target, within *door.Request, request func(context.Context, *Version) error) (err error) {
	m, start := a.model.manager, time.Now()
	version, shadows, err := a.model.acquireFor(target, within)
	if err != nil {
		m.metrics.observe(a.model.name, nil, err, time.Since(start))
		return err
	}
	defer version.inFlight.Done() // only then may its metrics be deleted
	defer func() { m.metrics.observe(a.model.name, version, err, time.Since(start)) }()
	ctx, cancel := context.WithDeadline(version.watch(ctx, within, shadows), start.Add(m.options.Limits.Timeout))
	defer cancel()
	if err = request(ctx, version); err != nil && time.Since(start) >= m.options.Limits.Timeout {
		return wire.Errorf(tf.DeadlineExceeded, "the request took longer than the limit of %v", m.options.Limits.Timeout)
	}
	return err
}

// Receive calls read, which receives a request whose model is named only inside it, as
// a gRPC request's is. It refuses with tf.Unavailable instead if the requests that are
// being received or run already fill the limits of all models together.
//
// If read takes longer than [Limits].TransferTimeout, Receive returns without waiting
// for it. The caller must then end it, and leave alone what it writes to.
func (m *Manager) Receive(read func() error) error {
	if err := m.unmade(); err != nil {
		return err
	}
	if err := m.beginReceiving(); err != nil {
		return err
	}
	limits := m.options.Limits
	defer m.requests.Add(-1)
	done, timer := make(chan error, 1), time.NewTimer(limits.TransferTimeout)
	defer timer.Stop()
	go func() { done <- read() }()
	select {
	case err := <-done:
		return err
	case <-timer.C:
		return wire.WithCode(tf.DeadlineExceeded, slowUpload(limits.TransferTimeout))
	}
}

// beginReceiving counts a request whose model is not known yet. The caller takes it off m.requests again.
func (m *Manager) beginReceiving() error {
	const most = 1 << 30 // keeps the product from overflowing
	limit := min(m.options.Limits.Requests, most) * max(len(*m.models.Load()), 1)
	if !takeSlot(&m.requests, limit) {
		return wire.Errorf(tf.Unavailable, "the server has reached its limit of %d requests at once; try again", limit)
	}
	return nil
}

// slowUpload is the error for a request that did not arrive in this time.
type slowUpload time.Duration

func (limit slowUpload) Error() string {
	return "the request did not arrive within the limit of " + time.Duration(limit).String()
}
