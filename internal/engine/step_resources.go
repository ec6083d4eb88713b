package engine

import (
	"context"
	"regexp"
	"sync"
	"time"
)

// Tensor arrays, stacks and temporary variables belong to no call, but to a
// container that the whole context shares. Nothing frees them unless asked to, and
// dropping cached kernels frees the container, even under a running function.

// A stepUse says what a function does with that container.
type stepUse int

const (
	ignoresStep stepUse = iota
	borrowsStep
	littersStep
)

var (
	litteringOp = regexp.MustCompile(`^(TensorArray|Stack)(V\d)?$`)
	// Short of memory, the graph optimizer has AddN sum into a temporary variable.
	borrowingOp = regexp.MustCompile(`^(TemporaryVariable|AccumulateNV2|AddN)$`)
)

func (d *definition) stepUse() stepUse {
	use := ignoresStep
	see := func(op string) {
		if litteringOp.MatchString(op) {
			use = littersStep
		} else if borrowingOp.MatchString(op) {
			use = max(use, borrowsStep)
		}
	}
	for _, f := range d.withCallees() {
		for _, n := range f.nodes {
			see(n.Op)
		}
		if f.imported != nil && f.imported.opaque != nil {
			for _, node := range f.imported.def.GetNodeDef() {
				see(node.GetOp())
			}
		}
	}
	return use
}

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
	running              int
	littered, kernelsDue bool
	cleared              chan struct{} // nil unless a clearing is waiting
	overdue              time.Time
}

func (use stepUse) enter(ctx context.Context, in *eagerContext) {
	stepUsers := &in.stepUsers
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

func (use stepUse) leave(in *eagerContext) {
	stepUsers := &in.stepUsers
	stepUsers.Lock()
	defer stepUsers.Unlock()
	stepUsers.running--
	stepUsers.littered = stepUsers.littered || use == littersStep
	in.clearIfUnused()
}

// dropKernels frees all cached kernels, as soon as that is safe.
func dropKernels() {
	for _, c := range *global.started.Load().contexts.Load() {
		c.stepUsers.Lock()
		c.stepUsers.kernelsDue = true
		c.clearIfUnused()
		c.stepUsers.Unlock()
	}
}

func (c *eagerContext) clearIfUnused() {
	stepUsers := &c.stepUsers
	if stepUsers.running > 0 {
		if stepUsers.cleared == nil && (stepUsers.littered || stepUsers.kernelsDue) {
			stepUsers.cleared, stepUsers.overdue = make(chan struct{}), time.Now().Add(clearingDelay)
		}
		return
	}
	if stepUsers.kernelsDue {
		c.ClearCaches()
	}
	if stepUsers.littered {
		c.ClearStepResources()
	}
	if stepUsers.cleared != nil {
		close(stepUsers.cleared)
	}
	stepUsers.littered, stepUsers.kernelsDue, stepUsers.cleared = false, false, nil
}
