package tf

import (
	"context"

	"github.com/tfgopher/tfgopher/internal/engine"
)

// A Scope says where ops run: at once or into a trace, on which device, under which
// gradient tapes, and with which context. It is immutable. A nil *Scope runs ops at
// once, with none of those.
type Scope engine.Scope

func (s *Scope) core() *engine.Scope { return (*engine.Scope)(s) }

// NewScope returns a scope whose ops run at once, and fail when ctx has ended.
// A traced function stops then too, after the kernels that are running.
func NewScope(ctx context.Context) *Scope { return (*Scope)(engine.NewScope(ctx)) }

// ScopeOf returns the scope that an op on these tensors would have.
func ScopeOf(tensors ...*Tensor) *Scope { return (*Scope)(engine.ScopeOf(nil, coreTensors(tensors))) }

// Context returns the scope's context, which is never nil.
func (s *Scope) Context() context.Context { return s.core().Context() }

// WithContext returns the scope with another context.
func (s *Scope) WithContext(ctx context.Context) *Scope { return (*Scope)(s.core().WithContext(ctx)) }

// WithDevice returns the scope with its ops placed on a device, such as "GPU:1".
// An empty name lets TensorFlow choose. If there is no such device, every op of
// the scope fails with an error that lists the real ones.
func (s *Scope) WithDevice(name string) *Scope { return (*Scope)(s.core().WithDevice(name)) }

// Tracing reports whether the scope's ops are recorded into a function, to run later.
func (s *Scope) Tracing() bool { return s.core().Tracing() }

// Tidy calls body, and then frees the tensors that were made under the scope that it was
// given: by ops that took that scope, or a tensor joined to it with [Tensor.In]. The
// results, which it returns as new tensors of s, live on. In a trace it only calls body.
func Tidy(s *Scope, body func(s *Scope) ([]*Tensor, error)) ([]*Tensor, error) {
	if body == nil {
		return nil, Errorf(InvalidArgument, "Tidy needs a function, got nil")
	}
	return publicTensors(engine.Tidy(s.core(), func(s *engine.Scope) ([]*engine.Tensor, error) {
		results, err := body((*Scope)(s))
		return coreTensors(results), err
	}))
}
