package runtime

import (
	"context"
	"sync"
	"time"

	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
)

// Tensor arrays, stacks and temporary variables belong to no call, but to a
// container that the whole context shares. Nothing frees them unless asked to, and
// dropping cached kernels frees the container, even under a running function.

// Under steady load some call is always running. So once a clearing has waited for
// clearingDelay, new calls wait for it, but no longer than that: a running call may
// need one of them. If that was in vain, they are left alone for clearingRetry.
const (
	clearingDelay = time.Second
	clearingRetry = 30 * time.Second
)

// stepUsers counts the running calls that use the container, and what waits for there to be none.
type stepUsers struct {
	sync.Mutex
	running                   int
	resourcesLeft, kernelsDue bool
	cleared                   chan struct{} // nil unless a clearing is waiting
	overdue                   time.Time
}

// EnterStep starts a call that uses the container. [Context.LeaveStep] must follow.
func (c *Context) EnterStep(ctx context.Context) {
	stepUsers := &c.stepUsers
	stepUsers.Lock()
	defer stepUsers.Unlock()
	if cleared := stepUsers.cleared; cleared != nil && time.Now().After(stepUsers.overdue) {
		stepUsers.Unlock()
		select {
		case <-cleared:
		case <-ctx.Done():
		case <-time.After(clearingDelay):
		}
		stepUsers.Lock()
		if stepUsers.cleared == cleared && ctx.Err() == nil {
			stepUsers.overdue = time.Now().Add(clearingRetry)
		}
	}
	stepUsers.running++
}

// LeaveStep ends such a call.
func (c *Context) LeaveStep(use opinfo.StepUse) {
	stepUsers := &c.stepUsers
	stepUsers.Lock()
	defer stepUsers.Unlock()
	stepUsers.running--
	stepUsers.resourcesLeft = stepUsers.resourcesLeft || use == opinfo.LeavesStepResources
	c.clearIfUnused()
}

// DropKernels frees all cached kernels, as soon as that is safe.
func DropKernels() {
	for _, c := range *global.started.Load().contexts.Load() {
		c.stepUsers.Lock()
		c.stepUsers.kernelsDue = true
		c.clearIfUnused()
		c.stepUsers.Unlock()
	}
}

func (c *Context) clearIfUnused() {
	stepUsers := &c.stepUsers
	if stepUsers.running > 0 {
		if stepUsers.cleared == nil && (stepUsers.resourcesLeft || stepUsers.kernelsDue) {
			stepUsers.cleared, stepUsers.overdue = make(chan struct{}), time.Now().Add(clearingDelay)
		}
		return
	}
	if stepUsers.kernelsDue {
		c.ClearCaches()
	}
	if stepUsers.resourcesLeft {
		c.ClearStepResources()
	}
	if stepUsers.cleared != nil {
		close(stepUsers.cleared)
	}
	stepUsers.resourcesLeft, stepUsers.kernelsDue, stepUsers.cleared = false, false, nil
}
