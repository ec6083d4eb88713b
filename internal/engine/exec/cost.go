package exec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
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

// unknownLoop stands in for a loop of which nothing is said.
var unknownLoop = engine.Extent{Iterations: 64}

// A cost is what can be told of a function's expense before it runs.
type cost struct {
	kernels       []kernelCost
	constantBytes int
	loops         bool
	spatial       bool // has ops for which the graph optimizer picks much faster kernels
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

func scaleOf(c *engine.Concrete, args []*engine.Tensor) scale {
	var samples, elements, unit int // unit is the elements when the unknown dimensions are 1
	for i, declared := range c.Args()[:c.InputCount()] {
		if !declared.Shape().Known() {
			samples = max(samples, args[i].Shape().Dim(0))
			elements, unit = elements+args[i].Shape().Size(), unit+base.LeastSize(declared.Shape())
		}
	}
	return scale{constant: 1, withSamples: max(1, samples), withElements: max(1, elements/max(unit, 1))}
}

func estimate(c *engine.Concrete) *cost {
	total := &cost{}
	total.add(c, engine.Extent{Iterations: 1})
	return total
}

func (c *cost) add(f *engine.Concrete, extent engine.Extent) {
	counted := map[engine.ID]bool{}
	for _, n := range f.Nodes() {
		c.kernels = append(c.kernels, costOf(n, extent))
		c.spatial = c.spatial || n.Traits().Cost == opinfo.Spatial
		for _, input := range n.Inputs {
			if input.IsConstant() && !counted[input.ID()] {
				counted[input.ID()], c.constantBytes = true, c.constantBytes+input.ByteSize()
			}
		}
		for _, callee := range n.Callees() {
			inner := extent
			if n.Traits().Control == opinfo.While {
				inner = cmp.Or(callee.Extent(), unknownLoop)
				c.loops, inner.Iterations = true, inner.Iterations*extent.Iterations
			}
			c.add(callee, inner)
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

func costOf(n *engine.Node, extent engine.Extent) kernelCost {
	k := kernelCost{runs: extent.Iterations}
	size := func(shape engine.Shape) int {
		switch {
		case shape.Known():
			return shape.Size()
		case extent.Rows == 0:
			k.grows = withElements
		case extent.PerSample:
			k.grows = withSamples
		}
		return base.LeastSize(shape) * max(extent.Rows, 1)
	}
	sizeOf := func(t *engine.Tensor) int { return size(t.Shape()) }
	switch class := n.Traits().Cost; {
	case class == opinfo.Free:
	case class == opinfo.Product || class == opinfo.BatchedProduct:
		inner := -1
		if n.Bool("transpose_a") || n.Bool("adj_x") {
			inner = -2
		}
		k.batched = class == opinfo.BatchedProduct
		k.work = 2 * sizeOf(n.Outputs[0]) * size(engine.Shape{n.Inputs[0].Shape().Dim(inner)})
	case class == opinfo.Contraction:
		k.work = sizeOf(n.Outputs[0]) * max(elementWork, 2*size(contractedAxes(n)))
	case len(n.Outputs) > 0:
		k.work = elementWork * sizeOf(n.Outputs[0])
	default:
		for _, input := range n.Inputs {
			k.work = max(k.work, elementWork*sizeOf(input))
		}
	}
	return k
}

// contractedAxes returns the sizes that an Einsum sums over.
func contractedAxes(n *engine.Node) engine.Shape {
	terms, result, _ := strings.Cut(n.Str("equation"), "->")
	sizes := map[byte]int{}
	for i, term := range strings.SplitN(terms, ",", len(n.Inputs)) {
		front, back, _ := strings.Cut(term, "...")
		for at, label := range []byte(front + back) {
			if at >= len(front) {
				at -= len(front) + len(back)
			}
			if strings.IndexByte(result, label) < 0 {
				sizes[label] = n.Inputs[i].Shape().Dim(at)
			}
		}
	}
	return append(engine.Shape{}, slices.Collect(maps.Values(sizes))...)
}
