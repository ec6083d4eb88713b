package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/engine/base"
)

// A Tape records the ops of its scope that have a differentiable output. In a
// trace it records those of the body where it was made, so that it sees a loop
// or a condition as one node.
type Tape struct {
	serial uint64
	outer  *Scope
	scope  *Scope
	level  *Graph // nil if eager
	closed atomic.Bool

	mu    sync.Mutex
	nodes []*Node
	held  []*value
}

var tapeSerial atomic.Uint64

// NewTape returns a tape that records the ops of [Tape.Scope], which derives from s.
func NewTape(s *Scope) *Tape {
	t := &Tape{serial: tapeSerial.Add(1), outer: s, scope: s.clone()}
	t.scope.tapes = append(slices.DeleteFunc(slices.Clone(t.scope.tapes), func(t *Tape) bool { return !t.open() }), t)
	if s.Tracing() {
		t.level = s.trace.open
	}
	return t
}

func (t *Tape) open() bool { return !t.closed.Load() }

// Scope returns the scope whose ops the tape records.
func (t *Tape) Scope() *Scope { return t.scope }

// Watches reports whether the ops on x are recorded.
func (t *Tape) Watches(x *Tensor) bool { return slices.Contains(x.Scope().orPlain().tapes, t) }

// BackwardScope returns the scope for computing gradients of the targets: it has
// only the tapes that were made before this one.
func (t *Tape) BackwardScope(targets []*Tensor) *Scope {
	s := ScopeOf(t.outer, targets).clone()
	s.tapes = slices.DeleteFunc(slices.Clone(s.tapes), func(other *Tape) bool { return other.serial >= t.serial })
	return s
}

// Nodes returns the record so far, in order.
func (t *Tape) Nodes() ([]*Node, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.open() {
		return nil, base.Errorf(base.FailedPrecondition, "the tape is closed")
	}
	return slices.Clip(t.nodes), nil
}

// Close stops the recording, and drops the tape's references.
func (t *Tape) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed.Store(true)
	for _, v := range t.held {
		v.release()
	}
	t.nodes, t.held = nil, nil
}

func (t *Tape) add(n *Node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.open() {
		return
	}
	t.nodes = append(t.nodes, n)
	if t.level != nil {
		return // the trace holds what its nodes need
	}
	for _, tensors := range [...][]*Tensor{n.Inputs, n.Outputs} {
		for _, x := range tensors {
			if x.v.native != nil && x.v.retain() {
				t.held = append(t.held, x.v)
			}
		}
	}
}

// record tells the tapes of one level about a node, whose tensors are borrowed.
func (s *Scope) record(n *Node, level *Graph) {
	if len(n.Inputs) == 0 || !anyDifferentiable(n.Outputs) {
		return
	}
	for _, tape := range s.orPlain().tapes {
		if tape.level == level {
			tape.add(n)
		}
	}
}

func anyDifferentiable(tensors []*Tensor) bool {
	return slices.ContainsFunc(tensors, func(t *Tensor) bool { return base.IsDifferentiable(t.v.dtype) })
}

// borrowAll returns references that stay valid when the originals are closed, for
// as long as something holds the values.
func borrowAll(tensors []*Tensor) []*Tensor {
	block, borrowed := make([]Tensor, len(tensors)), make([]*Tensor, len(tensors))
	for i, t := range tensors {
		block[i].v, block[i].notes, block[i].borrowed = t.v, t.notes, true
		borrowed[i] = &block[i]
	}
	return borrowed
}
