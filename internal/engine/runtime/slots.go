package runtime

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/internal/engine/base"
)

// callSlots bounds the native calls in progress, each of which holds an OS thread,
// and divides them among tenants.
type callSlots struct {
	mu      sync.Mutex
	free    int
	tenants int
	waiters []*slotWaiter // in the order of their arrival
}

// A slotShare counts the slots that one tenant holds, under the lock of callSlots.
type slotShare struct{ held int }

type slotWaiter struct {
	share   *slotShare
	granted chan struct{}
}

// admits reports whether a share may have another slot. A call cannot be made to give its
// slot back, so one of several tenants leaves as many as it holds, and one for each other.
func (s *callSlots) admits(share *slotShare) bool {
	if share.held == 0 || s.tenants < 2 {
		return s.free > 0
	}
	return s.free > max(share.held, s.tenants-1)
}

func (s *callSlots) acquire(ctx context.Context, share *slotShare) error {
	s.mu.Lock()
	if s.admits(share) { // No waiter is admissible, so this overtakes none that could run.
		s.free, share.held = s.free-1, share.held+1
		s.mu.Unlock()
		return nil
	}
	waiter := &slotWaiter{share, make(chan struct{})}
	s.waiters = append(s.waiters, waiter)
	s.mu.Unlock()
	select {
	case <-waiter.granted:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.waiters, waiter); i >= 0 {
		s.waiters = slices.Delete(s.waiters, i, i+1)
		return ctx.Err()
	}
	return nil // It was granted meanwhile.
}

func (s *callSlots) release(share *slotShare) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free, share.held = s.free+1, share.held-1
	s.grant()
}

func (s *callSlots) addTenants(count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tenants += count
	s.grant()
}

// grant gives free slots to the longest waiters of the tenants that hold fewest.
func (s *callSlots) grant() {
	for s.free > 0 && len(s.waiters) > 0 {
		next := slices.MinFunc(s.waiters, func(a, b *slotWaiter) int { return cmp.Compare(a.share.held, b.share.held) })
		if !s.admits(next.share) {
			return
		}
		i := slices.Index(s.waiters, next)
		s.waiters = slices.Delete(s.waiters, i, i+1)
		s.free, next.share.held = s.free-1, next.share.held+1
		close(next.granted)
	}
}

// Bounded runs a native call that is not an op, once the limit on concurrent
// calls allows it.
func Bounded(ctx context.Context, call func() error) error {
	rt, err := start()
	if err != nil {
		return err
	}
	share := rt.tenantOf(ctx).share
	if err := rt.slots.acquire(ctx, share); err != nil {
		return base.Wrap(err)
	}
	defer rt.slots.release(share)
	return call()
}
