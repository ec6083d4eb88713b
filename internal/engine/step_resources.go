package engine

import (
	"regexp"
	"sync"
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

// stepUsers counts the running calls that use the container, and what waits for there to be none.
var stepUsers struct {
	sync.Mutex
	running              int
	littered, kernelsDue bool
}

func (use stepUse) enter() {
	stepUsers.Lock()
	defer stepUsers.Unlock()
	stepUsers.running++
}

func (use stepUse) leave() {
	stepUsers.Lock()
	defer stepUsers.Unlock()
	stepUsers.running--
	stepUsers.littered = stepUsers.littered || use == littersStep
	clearIfUnused()
}

// dropKernels frees all cached kernels, as soon as that is safe.
func dropKernels() {
	stepUsers.Lock()
	defer stepUsers.Unlock()
	stepUsers.kernelsDue = true
	clearIfUnused()
}

func clearIfUnused() {
	if stepUsers.running > 0 {
		return
	}
	context := global.started.Load().context
	if stepUsers.kernelsDue {
		context.ClearCaches()
	}
	if stepUsers.littered {
		context.ClearStepResources()
	}
	stepUsers.littered, stepUsers.kernelsDue = false, false
}
