package engine

import (
	"regexp"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Bounds on a call's estimated arithmetic operations.
const (
	// maxUnsharedWork is the most for which waking other threads costs more than they save.
	maxUnsharedWork = 30_000_000
	// maxDirectWork is the most for which a call skips the optimizer and the pool.
	maxDirectWork = 200_000_000
	// assumedIterations stands in for the length of a loop.
	assumedIterations = 64
)

// A cost is what can be told of a function's expense before it runs.
type cost struct {
	work          int // arithmetic operations, with unknown dimensions taken as 1
	nodes         int
	constantBytes int
	loops         bool
	optimizable   bool // has ops for which the optimizer picks much faster kernels
	initializes   bool // makes or fills a resource, as a function that runs once does
}

var (
	optimizableOp  = regexp.MustCompile(`Conv[23]D|DepthwiseConv|Pool|FusedBatchNorm`)
	initializingOp = regexp.MustCompile(`HashTable|InitializeTable|LookupTableImport|VarHandleOp`)
)

func (d *definition) estimate() cost {
	var total cost
	for _, n := range d.nodes {
		total.work, total.nodes = total.work+n.work(), total.nodes+1
		total.optimizable = total.optimizable || optimizableOp.MatchString(n.Op)
		total.initializes = total.initializes || initializingOp.MatchString(n.Op)
		for _, input := range n.Inputs {
			if input.isConstant() {
				total.constantBytes += input.v.size()
			}
		}
		repeats := 1
		if controlKindOf(n.Op) == whileKind {
			total.loops, repeats = true, assumedIterations
		}
		for _, callee := range n.Callees() {
			inner := callee.estimate()
			total.work, total.nodes, total.constantBytes = total.work+repeats*inner.work, total.nodes+inner.nodes, total.constantBytes+inner.constantBytes
			total.loops, total.optimizable = total.loops || inner.loops, total.optimizable || inner.optimizable
			total.initializes = total.initializes || inner.initializes
		}
	}
	return total
}

func (n *Node) work() int {
	if len(n.Outputs) == 0 {
		return slices.Max(append(xslices.Map(n.Inputs, func(t *Tensor) int { return leastSize(t.Shape()) }), 0))
	}
	results := leastSize(n.Outputs[0].Shape())
	switch n.Op {
	case "ReadVariableOp", "Reshape", "Identity", "ExpandDims", "Squeeze", "EnsureShape":
		return 0
	case "MatMul", "BatchMatMulV2", "BatchMatMulV3":
		inner := -1
		if n.Bool("transpose_a") || n.Bool("adj_x") {
			inner = -2
		}
		return 2 * results * max(n.Inputs[0].Shape().Dim(inner), 1)
	}
	return results
}

// leastSize returns the elements in a shape whose unknown dimensions are 1.
func leastSize(shape Shape) int {
	size := 1
	for _, dim := range shape {
		size *= max(dim, 1)
	}
	return size
}
