package exec

import (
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

// loopIterations stands in for the number that a loop makes.
const loopIterations = 64

// A cost is what can be told of a function's expense before it runs.
type cost struct {
	kernels       []kernelCost
	constantBytes int
	loops         bool
	spatial       bool // has ops for which the graph optimizer picks much faster kernels
}

type kernelCost struct {
	work, runs int
	grows      bool // with the inputs
	batched    bool
}

func (k kernelCost) at(sizes scale) float64 {
	if k.grows {
		return float64(k.work) * float64(sizes)
	}
	return float64(k.work)
}

// A scale is how many times as many elements a call's inputs have as they would if their unknown dimensions were 1.
type scale int

func scaleOf(c *engine.Concrete, args []*engine.Tensor) scale {
	var elements, unit int
	for i, declared := range c.Args()[:c.InputCount()] {
		if !declared.Shape().Known() {
			elements, unit = elements+args[i].Shape().Size(), unit+base.LeastSize(declared.Shape())
		}
	}
	return scale(max(1, elements/max(unit, 1)))
}

func estimate(c *engine.Concrete) *cost {
	total := &cost{}
	total.add(c, 1)
	return total
}

func (c *cost) add(f *engine.Concrete, runs int) {
	counted, rows := map[engine.ID]bool{}, leastRows{}
	for _, n := range f.Nodes() {
		k := costOf(n, runs)
		if factor := rows.follow(n); k.grows {
			k.work *= factor
		}
		c.kernels = append(c.kernels, k)
		c.spatial = c.spatial || n.Traits().Cost == opinfo.Spatial
		for _, input := range n.Inputs {
			if input.IsConstant() && !counted[input.ID()] {
				counted[input.ID()], c.constantBytes = true, c.constantBytes+input.ByteSize()
			}
		}
		for _, callee := range n.Callees() {
			inner := runs
			if n.Traits().Control == opinfo.While {
				c.loops, inner = true, loopIterations*runs
			}
			c.add(callee, inner)
		}
	}
}

// leastRows says how long an unknown first axis is at least. A Dense layer flattens [32, ?, 64] to [?, 64], which hides the 32.
type leastRows map[engine.ID]int

// follow notes the outputs of a node, and returns the factor that its shapes hide of its work.
func (l leastRows) follow(n *engine.Node) int {
	rows := 1
	for _, input := range n.Inputs {
		rows = max(rows, l[input.ID()])
	}
	for _, output := range n.Outputs {
		switch shape := output.Shape(); {
		case shape.Known():
			continue // It may be a sum over those rows.
		case len(shape) == 0 || shape[0] >= 0:
			rows = 1
		case n.Op == "Reshape" && shape[1:].Known():
			rows = max(rows*base.LeastSize(n.Inputs[0].Shape())/base.LeastSize(shape), 1)
		}
		l[output.ID()] = rows
	}
	return rows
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

func costOf(n *engine.Node, runs int) kernelCost {
	k := kernelCost{runs: runs}
	size := func(shape engine.Shape) int {
		if shape.Known() {
			return shape.Size()
		}
		k.grows = true
		return base.LeastSize(shape)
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
