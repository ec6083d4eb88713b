package rowwise

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A body is a graph, or one call of a function. In TensorFlow 1 it may have cycles.
type body struct {
	*analysis
	inFunction bool
	given      map[string]*fact
	states     map[string]*state
	clock      int
}

// A state is what has been found for one node.
type state struct {
	*node
	outputs   []*fact
	live      bool
	guardedBy *tfpb.NodeDef // the op that makes it depend on the rows whether the node runs
	visited   bool
	pending   bool // it must be evaluated even if no input has changed
	evaluated int  // by the body's clock
	changed   int
	merged    *fact // of a Merge, before its sizes are named
}

// run returns the facts of some tensors, given those of others.
func (a *analysis) run(defs []*tfpb.NodeDef, given map[string]*fact, results []string, inFunction bool) []*fact {
	b := &body{analysis: a, inFunction: inFunction, given: given, states: make(map[string]*state, len(defs))}
	for _, def := range defs {
		b.states[def.Name] = &state{node: a.newNode(def), pending: true}
	}
	var order []*state
	for _, def := range defs {
		order = b.appendSorted(order, b.states[def.Name])
	}
	for before := -1; before != b.clock && a.err == nil; {
		before = b.clock
		for _, s := range order {
			if a.err == nil && (s.pending || slices.ContainsFunc(s.def.Input, func(input string) bool { return b.isNewer(input, s) })) {
				b.evaluate(s)
			}
		}
	}
	facts := make([]*fact, len(results))
	for i, result := range results {
		facts[i] = b.tensor(result)
	}
	return facts
}

// appendSorted adds a node after its inputs, except for those that close a loop.
func (b *body) appendSorted(order []*state, s *state) []*state {
	if s.visited {
		return order
	}
	s.visited = true
	for _, input := range s.def.Input {
		if source := b.source(input); source != nil && source.traits.Control != opinfo.NextIteration {
			order = b.appendSorted(order, source)
		}
	}
	return append(order, s)
}

func (b *body) canonical(tensor string) string {
	if b.inFunction || strings.HasPrefix(tensor, "^") {
		return tensor
	}
	return graphdef.Canonical(tensor)
}

// source returns the node that an input comes from, or nil if it is given.
func (b *body) source(input string) *state {
	if _, given := b.given[b.canonical(input)]; given {
		return nil
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(input, "^"), ":")
	return b.states[name]
}

func (b *body) isNewer(input string, than *state) bool {
	source := b.source(input)
	return source != nil && source.changed > than.evaluated
}

// tensor finds "node:1" in a graph, and "node:output:1" in a function.
func (b *body) tensor(name string) *fact {
	source := b.source(name)
	if source == nil {
		return b.given[b.canonical(name)]
	}
	parts := strings.Split(name, ":")
	position, _ := strconv.Atoi(parts[len(parts)-1])
	if len(parts) == 1 {
		position = 0
	} else if len(parts) == 3 {
		position += slices.Index(source.outputNames, parts[1])
	}
	if position < 0 || position >= len(source.outputs) {
		return nil
	}
	return source.outputs[position]
}

func (b *body) evaluate(s *state) {
	if b.steps++; b.steps > maxSteps {
		b.fail("it is too large to analyse")
	}
	b.clock++
	if s.traits.Control == opinfo.Merge {
		b.merge(s)
		return
	}
	s.evaluated, s.changed, s.pending = b.clock, b.clock, false
	s.inputs, s.outputs, s.live, s.guardedBy = nil, nil, true, nil
	for _, input := range s.def.Input {
		source, isControl := b.source(input), strings.HasPrefix(input, "^")
		if source != nil {
			s.live, s.guardedBy = s.live && source.live, cmp.Or(s.guardedBy, source.guardedBy)
		}
		if !isControl {
			s.inputs = append(s.inputs, b.tensor(input))
		}
	}
	if s.live = s.live && !slices.Contains(s.inputs, nil); !s.live {
		return
	}
	if s.outputs = s.apply(); s.traits.Control == opinfo.Switch && len(s.inputs) == 2 && !s.inputs[1].shared() {
		s.guardedBy = cmp.Or(s.guardedBy, s.inputs[1].mixedBy, s.def)
	}
	if s.guardedBy != nil {
		s.outputs = s.mixed(s.guardedBy)
	}
}

// merge joins the arms of a condition, or a loop's start with its iterations.
func (b *body) merge(s *state) {
	var arriving, looping *fact
	restarts := s.evaluated == 0
	for _, input := range s.def.Input {
		switch source := b.source(input); {
		case strings.HasPrefix(input, "^"):
		case source != nil && source.traits.Control == opinfo.NextIteration:
			looping = join(looping, b.tensor(input), s.def)
		default:
			arriving, restarts = join(arriving, b.tensor(input), s.def), restarts || b.isNewer(input, s)
		}
	}
	merged := arriving
	// What came round the loop from another start is out of date, so it is joined only the next time.
	if s.evaluated, s.pending = b.clock, restarts; !restarts {
		if merged = join(s.merged, looping, s.def); merged.equal(s.merged) {
			return
		}
	}
	s.merged, s.live, s.changed = merged, merged != nil, b.clock
	s.outputs = []*fact{b.named(merged), {mixedBy: s.def}}
}
