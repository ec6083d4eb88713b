package engine

import (
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A value is what tensors share. Its address is its identity on tapes and in traces.
type value struct {
	dtype DType
	shape Shape

	// An eager value has one of these.
	data   []byte
	native *native

	// A symbolic value belongs to a graph, or with none is free: see [Symbolic].
	symbolic bool
	graph    *Graph
	node     *Node // nil for a function's argument
	index    int

	// What a resource or variant holds, as a serialized HandleData, if known.
	handleData []byte
	variable   *Variable
}

// A Tensor is a reference to a value, joined to a scope, or else an error.
type Tensor struct {
	_ compat.Growable

	v        *value
	scope    *Scope
	err      error
	notes    *note
	borrowed bool // holds no reference of its own
	closed   atomic.Bool
}

type note struct {
	key, value any
	next       *note
}

// Failed returns a tensor that carries err.
func Failed(err error) *Tensor {
	if err == nil {
		err = base.Errorf(base.InvalidArgument, "a tensor was failed with a nil error")
	}
	return &Tensor{err: err}
}

// Err returns the error that t carries, or says that it is nil or closed.
func (t *Tensor) Err() error {
	switch {
	case t == nil:
		return base.Errorf(base.InvalidArgument, "the tensor is nil, as it is for a key that a map lacks")
	case t.err != nil:
		return t.err
	case t.v == nil:
		return base.Errorf(base.InvalidArgument, "the tensor is the zero Tensor, which has no value")
	case t.closed.Load() || t.borrowed && t.v.native != nil && t.v.native.refs.Load() == 0:
		return closedError()
	}
	return nil
}

func closedError() error { return base.Errorf(base.FailedPrecondition, "the tensor is closed") }

// FirstError returns the error of the first tensor that has one.
func FirstError(tensors []*Tensor) error {
	for _, t := range tensors {
		if err := t.Err(); err != nil {
			return err
		}
	}
	return nil
}

// hold takes a reference to t's value, which the caller must release.
func (t *Tensor) hold() error {
	if err := t.Err(); err != nil {
		return err
	}
	if !t.v.retain() {
		return closedError()
	}
	return nil
}

// DType returns the type of the elements, or 0 for a failed tensor.
func (t *Tensor) DType() DType {
	if t == nil || t.v == nil {
		return 0
	}
	return t.v.dtype
}

// Shape returns the shape, which must not be changed, or nil for a failed tensor.
func (t *Tensor) Shape() Shape {
	if t == nil || t.v == nil {
		return nil
	}
	return t.v.shape
}

// Spec returns the data type and shape.
func (t *Tensor) Spec() Spec { return Spec{DType: t.DType(), Shape: t.Shape()} }

// Specs returns the spec of each tensor.
func Specs(tensors []*Tensor) []Spec { return xslices.Map(tensors, (*Tensor).Spec) }

// Scope returns the scope that t is joined to, which may be nil.
func (t *Tensor) Scope() *Scope {
	if t == nil {
		return nil
	}
	return t.scope
}

// IsSymbolic reports whether t stands for a value that is not computed yet.
func (t *Tensor) IsSymbolic() bool { return t != nil && t.v != nil && t.v.symbolic }

// An ID is equal for tensors that refer to the same value.
type ID struct{ v *value }

// ID returns the identity of t's value.
func (t *Tensor) ID() ID { return ID{t.v} }

// Variable returns the variable that t is the handle of, or nil.
func (t *Tensor) Variable() *Variable {
	if t == nil || t.v == nil {
		return nil
	}
	return t.v.variable
}

// Close drops t's reference.
func (t *Tensor) Close() {
	if t != nil && t.v != nil && !t.v.symbolic && !t.closed.Swap(true) && !t.borrowed {
		t.v.release()
	}
}

// CloseAll closes each tensor.
func CloseAll(tensors []*Tensor) {
	for _, t := range tensors {
		t.Close()
	}
}

// share returns a new reference to t's value, in exactly the scope s.
func (t *Tensor) share(s *Scope) *Tensor {
	if err := t.hold(); err != nil {
		return Failed(err)
	}
	shared := &Tensor{v: t.v, scope: s, notes: t.notes}
	s.orPlain().arena.add(shared)
	return shared
}

// In returns a new reference to t's value that is joined to s as well.
func (t *Tensor) In(s *Scope) *Tensor { return t.share(Merge(s, t.Scope())) }

// PlacingOn returns a new reference to t's value whose ops are placed on a device, or for "" on none.
func (t *Tensor) PlacingOn(device string) *Tensor { return t.share(t.Scope().WithDevice(device)) }

// Detach returns a new reference to t's value, with no tape, context or device.
func (t *Tensor) Detach() *Tensor {
	if t.IsSymbolic() && t.v.graph != nil {
		return t.share(&Scope{trace: t.v.graph.trace})
	}
	return t.share(nil)
}

// DropContext makes t outlive its context. Only its maker may call it.
func (t *Tensor) DropContext() { t.scope = t.scope.WithoutContext() }

// Join puts a new tensor that has no scope in s. Only its maker may call it.
func (t *Tensor) Join(s *Scope) {
	t.scope = s
	s.orPlain().arena.add(t)
}

// Borrow returns t's value in exactly the scope s, valid while something else holds it.
func (t *Tensor) Borrow(s *Scope) *Tensor {
	if err := t.Err(); err != nil {
		return Failed(err)
	}
	return &Tensor{v: t.v, scope: s, notes: t.notes, borrowed: true}
}

// SetNote attaches a fact to t, and to references made from it later. Only the
// maker of t may call it, before t is shared.
func (t *Tensor) SetNote(key, value any) {
	if t != nil {
		t.notes = &note{key, value, t.notes}
	}
}

// Note returns what SetNote attached under key, or nil.
func (t *Tensor) Note(key any) any {
	if t == nil {
		return nil
	}
	for n := t.notes; n != nil; n = n.next {
		if n.key == key {
			return n.value
		}
	}
	return nil
}

type alwaysCapture struct{}

// AlwaysCapture is the key of a note that makes a trace take an eager tensor as a
// hidden argument, as it does a resource, and not as a constant.
var AlwaysCapture any = alwaysCapture{}

// ByteSize returns the memory that an eager tensor holds.
func (t *Tensor) ByteSize() int { return t.v.size() }

// IsConstant reports whether t's value is the same in every call of a trace that uses it.
func (t *Tensor) IsConstant() bool {
	return !t.v.symbolic && !base.IsOpaque(t.v.dtype) && t.Note(AlwaysCapture) == nil
}

// maxEmbeddedBytes bounds a constant that a user's function holds in its own definition,
// of which TensorFlow keeps about ten copies. A larger one is captured, and shared.
const maxEmbeddedBytes = 1 << 20

// IsLargeConstant reports whether t is a constant that is too large to copy into a function.
func (t *Tensor) IsLargeConstant() bool {
	return t.Err() == nil && t.IsConstant() && t.v.size() > maxEmbeddedBytes
}

// capturedConstant is the key of a note on a constant that a trace takes as a hidden argument.
type capturedConstant struct{}

// isEmbedded reports whether t is written into the definition of a function that uses it.
func (t *Tensor) isEmbedded() bool { return t.IsConstant() && t.Note(capturedConstant{}) == nil }

// Held returns the spec of what a variable's handle or a tensor list holds, if known.
func (t *Tensor) Held() (Spec, bool) {
	if t == nil || t.v == nil {
		return Spec{}, false
	}
	if v := t.v.variable; v != nil {
		return v.spec, true
	}
	return base.ParseHandleData(t.v.handleData)
}
