package lite

import (
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
)

// minStageWork is the least arithmetic that pays for a trip to LiteRT and back in the middle of a call.
const minStageWork = 2_000_000

// A partition cuts a graph into stages. The even ones run on TensorFlow, and the odd ones on LiteRT.
// Fixed nodes are in none: each stage computes those that it needs.
type partition struct {
	*graph
	lowered map[*engine.Node]lowering
	stages  [][]*engine.Node
	uses    map[engine.ID]int
	// lastUse is the last stage that needs a value, which for a result is past all of them.
	lastUse map[engine.ID]int
	// obstacles are the ops that no rule takes, in the order in which they first run.
	obstacles []string
}

// cut lowers what the rules can. With thrifty it then gives back the stages that would not gain.
func cut(g *graph, thrifty bool) *partition {
	p := &partition{graph: g, lowered: map[*engine.Node]lowering{}}
	for _, n := range g.Nodes() {
		if l := g.lower(n); l.emit != nil && !p.isFixed(n) {
			p.lowered[n] = l
		}
	}
	p.assign()
	for _, n := range g.Nodes() {
		// An op that only lacks its sizes is kept back by an earlier one.
		blameless := len(p.obstacles) > 0 && !all(n.Inputs, func(t *engine.Tensor) bool { return t.Shape().Known() })
		if _, lowered := p.lowered[n]; !lowered && !blameless && p.isLive(n) && !slices.Contains(p.obstacles, n.Op) {
			p.obstacles = append(p.obstacles, n.Op)
		}
	}
	for len(p.obstacles) > 0 && p.giveBack(thrifty) {
		p.assign()
	}
	return p
}

// giveBack moves the first stage that has too little to do to TensorFlow, and reports whether there was one.
func (p *partition) giveBack(thrifty bool) bool {
	least := min(1, workOf(slices.Collect(maps.Keys(p.lowered))))
	if thrifty {
		least = minStageWork
	}
	for i := 1; i < len(p.stages); i += 2 {
		if len(p.stages[i]) > 0 && workOf(p.stages[i]) < least {
			for _, n := range p.stages[i] {
				delete(p.lowered, n)
			}
			return true
		}
	}
	return false
}

func (p *partition) isFixed(n *engine.Node) bool {
	return len(n.Outputs) > 0 && p.fixed[n.Outputs[0].ID()]
}

func (p *partition) isLive(n *engine.Node) bool {
	return !p.isFixed(n) && (n.ChangesState() || slices.ContainsFunc(n.Outputs, func(t *engine.Tensor) bool { return p.uses[t.ID()] > 0 }))
}

func (p *partition) operands(n *engine.Node) []*engine.Tensor {
	if l, lowered := p.lowered[n]; lowered {
		return l.operands
	}
	return n.Inputs
}

// assign puts each node in the earliest stage of its kind that has its operands.
func (p *partition) assign() {
	p.uses, p.lastUse, p.stages = map[engine.ID]int{}, map[engine.ID]int{}, nil
	for _, result := range p.Results() {
		p.uses[result.ID()]++
		p.lastUse[result.ID()] = 2*len(p.Nodes()) + 2
	}
	var live []*engine.Node
	for _, n := range slices.Backward(p.Nodes()) {
		if p.isLive(n) {
			live = append(live, n)
			for _, operand := range p.operands(n) {
				p.uses[operand.ID()]++
			}
		}
	}
	madeIn := map[engine.ID]int{}
	for _, n := range slices.Backward(live) {
		stage := 0
		for _, operand := range p.operands(n) {
			stage = max(stage, madeIn[operand.ID()])
		}
		if _, lowered := p.lowered[n]; lowered != (stage%2 == 1) {
			stage++
		}
		for len(p.stages) <= stage {
			p.stages = append(p.stages, nil)
		}
		p.stages[stage] = append(p.stages[stage], n)
		for _, operand := range p.operands(n) {
			p.lastUse[operand.ID()] = max(p.lastUse[operand.ID()], stage)
		}
		for _, output := range n.Outputs {
			madeIn[output.ID()] = stage
		}
	}
}

// outputsOf returns what a stage makes for later ones, or for the caller.
func (p *partition) outputsOf(stage int) (outputs []*engine.Tensor) {
	for _, n := range p.stages[stage] {
		for _, output := range n.Outputs {
			if p.lastUse[output.ID()] > stage {
				outputs = append(outputs, output)
			}
		}
	}
	return outputs
}

// function returns some nodes as a function for TensorFlow, and the values that are its inputs.
func (p *partition) function(nodes []*engine.Node, outputs []*engine.Tensor) (*engine.Concrete, []*engine.Tensor) {
	fixed := slices.DeleteFunc(slices.Clone(p.Nodes()), func(n *engine.Node) bool { return !p.isFixed(n) })
	b := &engine.Builder{Name: "beside_litert", Nodes: slices.Concat(fixed, nodes), Outputs: outputs}
	var inputs, captured []*engine.Tensor
	for _, free := range b.Free() {
		if capture := p.captures[free.ID()]; capture != nil {
			captured, b.Captures = append(captured, free), append(b.Captures, capture)
		} else {
			inputs = append(inputs, free)
		}
	}
	b.Args = slices.Concat(inputs, captured)
	return b.Build(), inputs
}

// A Placement says what runs where.
type Placement struct {
	// LiteRT and TensorFlow count the ops of a call that each runs.
	LiteRT, TensorFlow int
	// Obstacles are the ops that cannot be lowered as they are used.
	Obstacles []string
}

func (p *partition) placement() Placement {
	var counts [2]int
	for i, nodes := range p.stages {
		counts[i%2] += len(nodes)
	}
	return Placement{counts[1], counts[0], p.obstacles}
}
