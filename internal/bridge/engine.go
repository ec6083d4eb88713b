package bridge

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
)

// Detach returns a new reference to t's value, with no tape, context or device.
func Detach(t *tf.Tensor) *tf.Tensor { return (*tf.Tensor)((*engine.Tensor)(t).Detach()) }

// Borrow returns t's value in exactly the scope s, valid while something else holds it.
func Borrow(t *tf.Tensor, s *engine.Scope) *tf.Tensor {
	return (*tf.Tensor)((*engine.Tensor)(t).Borrow(s))
}

// Tidy is [engine.Tidy]: it frees what body makes under its scope, but for the results.
func Tidy(s *tf.Scope, body func(s *tf.Scope) ([]*tf.Tensor, error)) ([]*tf.Tensor, error) {
	results, err := engine.Tidy((*engine.Scope)(s), func(s *engine.Scope) ([]*engine.Tensor, error) {
		results, err := body((*tf.Scope)(s))
		return Unwrap(results), err
	})
	return Wrap(results), err
}

// Trace is [engine.Trace]: it records body, on symbolic inputs, as a function.
func Trace(name string, inputs []tf.Spec, body func(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error)) (*engine.Concrete, error) {
	return engine.Trace(name, UnwrapSpecs(inputs), func(s *engine.Scope, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
		outputs, err := body((*tf.Scope)(s), Wrap(inputs))
		return Unwrap(outputs), err
	})
}
