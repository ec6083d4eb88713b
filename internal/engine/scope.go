package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
)

// A Scope says where ops run. It is immutable, and nil is plain eager execution.
type Scope struct {
	ctx    context.Context
	device string
	trace  *trace
	tapes  []*Tape // in the order of their creation
	arena  *arena
	err    error // fails every op of the scope
}

var plain = &Scope{}

// NewScope returns an eager scope.
func NewScope(ctx context.Context) *Scope { return &Scope{ctx: ctx} }

func (s *Scope) orPlain() *Scope {
	if s == nil {
		return plain
	}
	return s
}

func (s *Scope) clone() *Scope { return new(*s.orPlain()) }

// Context returns the scope's context, which is never nil.
func (s *Scope) Context() context.Context {
	if s == nil || s.ctx == nil {
		return context.Background()
	}
	return s.ctx
}

// WithContext returns the scope with another context.
func (s *Scope) WithContext(ctx context.Context) *Scope {
	derived := s.clone()
	derived.ctx = ctx
	return derived
}

// WithDevice returns the scope with its ops placed on a device, or for "" on none.
func (s *Scope) WithDevice(name string) *Scope {
	derived := s.clone()
	if derived.device = ""; name != "" && derived.err == nil {
		derived.device, derived.err = runtime.ResolveDevice(name)
	}
	return derived
}

// Tracing reports whether ops go into a trace.
func (s *Scope) Tracing() bool { return s != nil && s.trace != nil }

// Compiling reports whether ops go into a function that XLA will compile.
func (s *Scope) Compiling() bool { return s.Tracing() && s.trace.xla }

// KeepLocal promises that the scope's trace is never exported.
func (s *Scope) KeepLocal() { s.trace.local = true }

// Local reports whether the scope's ops stay in this process, and so may need its devices.
func (s *Scope) Local() bool { return !s.Tracing() || s.trace.local }

// Taping reports whether a tape is open.
func (s *Scope) Taping() bool { return s != nil && slices.ContainsFunc(s.tapes, (*Tape).open) }

// WithoutTapes returns the scope with nothing recording its ops.
func (s *Scope) WithoutTapes() *Scope {
	derived := s.clone()
	derived.tapes = nil
	return derived
}

// WithoutContext returns the scope of results that outlive their call's context.
func (s *Scope) WithoutContext() *Scope {
	switch {
	case s == nil || s.ctx == nil:
		return s
	case s.device == "" && s.trace == nil && s.arena == nil && len(s.tapes) == 0:
		return nil
	}
	return s.WithContext(nil) //nolint:staticcheck // nil means that there is none
}

// ScopeOf returns the scope that an op on these tensors has, given s as well.
func ScopeOf(s *Scope, tensors []*Tensor) *Scope {
	for _, t := range tensors {
		s = Merge(s, t.Scope())
	}
	return s
}

// Err returns what fails every op of the scope, if anything does.
func (s *Scope) Err() error { return s.orPlain().err }

// Merge returns a scope with the open tapes of both. Otherwise a's settings win.
func Merge(a, b *Scope) *Scope {
	if b == nil || a == b {
		return a
	}
	if a == nil {
		return b
	}
	merged := Scope{
		ctx: a.ctx, device: cmp.Or(a.device, b.device), trace: cmp.Or(a.trace, b.trace),
		arena: a.arena, err: a.err, tapes: a.tapes,
	}
	if merged.ctx == nil {
		merged.ctx = b.ctx
	}
	if merged.arena == nil || merged.arena.done.Load() {
		merged.arena = b.arena
	}
	if merged.err == nil {
		merged.err = b.err
	}
	if a.trace != nil && b.trace != nil && a.trace != b.trace && merged.err == nil {
		merged.err = base.Errorf(base.InvalidArgument, "one op has operands from two traces, of %s and of %s: pass tensors to a function as its inputs", a.trace.name, b.trace.name)
	}
	for _, tape := range b.tapes {
		if tape.open() && !slices.Contains(merged.tapes, tape) {
			merged.tapes = slices.DeleteFunc(append(slices.Clone(merged.tapes), tape), func(t *Tape) bool { return !t.open() })
			slices.SortFunc(merged.tapes, func(x, y *Tape) int { return cmp.Compare(x.serial, y.serial) })
		}
	}
	if merged.device == a.device && merged.trace == a.trace && merged.arena == a.arena && merged.err == nil &&
		(a.ctx != nil || b.ctx == nil) && slices.Equal(merged.tapes, a.tapes) {
		return a
	}
	return new(merged)
}

// On returns the scope on the device that a node was placed on, if it was.
func (s *Scope) On(n *Node) *Scope {
	if n.device == "" {
		return s
	}
	placed := s.clone()
	placed.device = n.device
	return placed
}
