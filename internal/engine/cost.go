package engine

import (
	"regexp"
	"slices"
)

// Work is counted in the arithmetic operations of a matrix product.
const (
	// elementWork is what one element costs a kernel that mostly waits for memory.
	elementWork = 8
	// sharedWork is about the least that a kernel shares out when it may use threads.
	sharedWork = 100_000
	// wakingWork is what that costs it, in waking them and moving data between their caches.
	wakingWork = 4_500_000
	// largeBatchedWork is the least at which the optimizer's kernel for a batch of products pays off.
	largeBatchedWork = 10_000_000
)

// An Extent is what the maker of a loop expects of it, for estimates of its cost.
type Extent struct {
	Iterations int
	// Rows stands for the unknown dimensions in the body. With PerSample it is
	// multiplied by the first dimension of the function's inputs.
	Rows      int
	PerSample bool
}

// unknownLoop stands in for a loop of which nothing is said.
var unknownLoop = Extent{Iterations: 64}

// A cost is what can be told of a function's expense before it runs.
type cost struct {
	kernels       []kernelCost
	constantBytes int
	loops         bool
	optimizable   bool // has ops for which the optimizer picks much faster kernels
	initializes   bool // makes or fills a resource, as a function that runs once does
}

type kernelCost struct {
	work, runs int
	grows      growth
	batched    bool
}

func (k kernelCost) at(sizes scale) float64 { return float64(k.work) * float64(sizes[k.grows]) }

// A growth says by which size of a call's inputs a kernel's work is multiplied.
type growth int

const (
	constant growth = iota
	withSamples
	withElements
)

// A scale holds those sizes.
type scale [withElements + 1]int

func (c *Concrete) scaleOf(args []*Tensor) scale {
	var samples, elements, unit int // unit is the elements when the unknown dimensions are 1
	for i, declared := range c.args[:len(c.args)-len(c.bound)] {
		if !declared.Shape().Known() {
			samples = max(samples, args[i].Shape().Dim(0))
			elements, unit = elements+args[i].Shape().Size(), unit+leastSize(declared.Shape())
		}
	}
	return scale{constant: 1, withSamples: max(1, samples), withElements: max(1, elements/max(unit, 1))}
}

var (
	optimizableOp  = regexp.MustCompile(`Conv[23]D|DepthwiseConv|Pool|FusedBatchNorm`)
	initializingOp = regexp.MustCompile(`HashTable|InitializeTable|LookupTableImport|VarHandleOp`)
)

func (d *definition) estimate() (total cost) {
	total.add(d, Extent{Iterations: 1})
	return total
}

func (c *cost) add(d *definition, extent Extent) {
	counted := map[*value]bool{}
	for _, n := range d.nodes {
		c.kernels = append(c.kernels, n.cost(extent))
		c.optimizable = c.optimizable || optimizableOp.MatchString(n.Op)
		c.initializes = c.initializes || initializingOp.MatchString(n.Op)
		for _, input := range n.Inputs {
			if input.isEmbedded() && !counted[input.v] {
				counted[input.v], c.constantBytes = true, c.constantBytes+input.v.size()
			}
		}
		for _, callee := range n.Callees() {
			inner := extent
			if controlKindOf(n.Op) == whileKind {
				if inner = callee.extent; inner == (Extent{}) {
					inner = unknownLoop
				}
				c.loops, inner.Iterations = true, inner.Iterations*extent.Iterations
			}
			c.add(callee.definition, inner)
		}
	}
}

// heavy reports whether a call gains from the optimizer and from threads. Those can only be
// allowed to all of its kernels or to none, and they slow the ones of middling size.
func (c *cost) heavy(sizes scale) bool {
	gain := -float64(wakingWork) // for the call itself
	for _, k := range c.kernels {
		work := k.at(sizes)
		if k.batched && work >= largeBatchedWork {
			return true
		}
		if work >= sharedWork {
			gain += (work/2 - wakingWork) * float64(k.runs)
		}
	}
	return gain > 0
}

// outweighsWaking reports whether a call without loops has enough work to wake a thread for.
func (c *cost) outweighsWaking(sizes scale) bool {
	var total float64
	for _, k := range c.kernels {
		total += k.at(sizes)
	}
	return total >= wakingWork
}

func (n *Node) cost(extent Extent) kernelCost {
	k := kernelCost{runs: extent.Iterations}
	size := func(shape Shape) int {
		switch {
		case shape.Known():
			return shape.Size()
		case extent.Rows == 0:
			k.grows = withElements
		case extent.PerSample:
			k.grows = withSamples
		}
		return leastSize(shape) * max(extent.Rows, 1)
	}
	sizeOf := func(t *Tensor) int { return size(t.Shape()) }
	switch {
	case slices.Contains([]string{"ReadVariableOp", "Reshape", "Identity", "IdentityN", "ExpandDims", "Squeeze", "EnsureShape"}, n.Op), isControl(n.Op):
	case slices.Contains([]string{"MatMul", "BatchMatMulV2", "BatchMatMulV3"}, n.Op):
		inner := -1
		if n.Bool("transpose_a") || n.Bool("adj_x") {
			inner = -2
		}
		k.batched = n.Op != "MatMul"
		k.work = 2 * sizeOf(n.Outputs[0]) * size(Shape{n.Inputs[0].Shape().Dim(inner)})
	case len(n.Outputs) > 0:
		k.work = elementWork * sizeOf(n.Outputs[0])
	default:
		for _, input := range n.Inputs {
			k.work = max(k.work, elementWork*sizeOf(input))
		}
	}
	return k
}

// leastSize returns the elements in a shape whose unknown dimensions are 1.
func leastSize(shape Shape) int {
	size := 1
	for _, dim := range shape {
		size *= max(dim, 1)
	}
	return size
}
