package tf

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Tensor is an immutable array of one data type, a stand-in for one in a trace,
// or the error of the op that should have made it. Every method is safe on a
// failed, closed or nil tensor.
type Tensor engine.Tensor

// Named holds tensors by key, such as the inputs or outputs of a signature.
type Named map[string]*Tensor

func (t *Tensor) core() *engine.Tensor { return (*engine.Tensor)(t) }

func coreTensors(tensors []*Tensor) []*engine.Tensor { return xslices.Recast[*engine.Tensor](tensors) }

func publicTensors(tensors []*engine.Tensor, err error) ([]*Tensor, error) {
	return xslices.Recast[*Tensor](tensors), err
}

// Failed returns a tensor that carries err, for functions that report errors as ops do.
func Failed(err error) *Tensor { return (*Tensor)(engine.Failed(err)) }

// Err returns the first error on the way to t, or one that says t is closed or nil.
func (t *Tensor) Err() error { return t.core().Err() }

// DType returns the type of the elements, or 0 if t failed.
func (t *Tensor) DType() DType { return DType(t.core().DType()) }

// Shape returns the dimensions, or nil if t failed or its rank is unknown.
func (t *Tensor) Shape() Shape { return Shape(slices.Clone(t.core().Shape())) }

// Rank returns the number of dimensions, or [Unknown].
func (t *Tensor) Rank() int { return t.core().Shape().Rank() }

// Spec returns the data type and shape.
func (t *Tensor) Spec() Spec { return Spec{DType: t.DType(), Shape: t.Shape()} }

// IsSymbolic reports whether t has no values yet, because it is part of a trace or
// of a model that is being built.
func (t *Tensor) IsSymbolic() bool { return t.core().IsSymbolic() }

// Scope returns the scope that ops on t run in. It is nil for a tensor that has none.
func (t *Tensor) Scope() *Scope { return (*Scope)(t.core().Scope()) }

// In returns t joined to s as well, so that ops on it run there. Nothing is copied.
func (t *Tensor) In(s *Scope) *Tensor { return (*Tensor)(t.core().In(s.core())) }

// Detach returns a new reference to t's value, with no tape, context or device. So gradients
// do not flow through it, and it outlives the [Tidy] and the context that t was made under.
func (t *Tensor) Detach() *Tensor { return (*Tensor)(t.core().Detach()) }

// Device returns the device that holds t, such as "CPU:0", or "" if t has no values.
func (t *Tensor) Device() string { return t.core().Device() }

// ToDevice returns t on another device. Ops on the result run there too.
func (t *Tensor) ToDevice(name string) *Tensor {
	return (*Tensor)(engine.Call{Op: "Identity", Scope: t.core().Scope().WithDevice(name), Inputs: []*engine.Tensor{t.core()}}.One())
}

// EnsureShape returns t with shape added to what is known of it, and fails, at the
// latest when a traced function runs, if t does not have that shape.
func (t *Tensor) EnsureShape(shape Shape) *Tensor {
	if own := t.Shape(); own.Known() && own.Compatible(shape) || own.Equal(shape) {
		return t.In(nil)
	}
	return rawEnsureShape(t, shape)
}

// Close frees t's memory now, unless a tape, variable or other tensor shares it.
// It may be called twice, and while t is in use; any later use is an error.
// It always returns nil.
func (t *Tensor) Close() error {
	t.core().Close()
	return nil
}
