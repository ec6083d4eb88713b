package bridge

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/tf"
)

// Borrow returns t's value in exactly the scope s, valid while something else holds it.
func Borrow(t *tf.Tensor, s *engine.Scope) *tf.Tensor {
	return (*tf.Tensor)((*engine.Tensor)(t).Borrow(s))
}

// Trace is [engine.Trace]: it records body, on symbolic inputs, as a function.
func Trace(name string, inputs []tf.Spec, body func(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error)) (*exec.Executable, error) {
	traced, err := engine.Trace(name, UnwrapSpecs(inputs), func(s *engine.Scope, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
		outputs, err := body((*tf.Scope)(s), Wrap(inputs))
		return Unwrap(outputs), err
	})
	if err != nil {
		return nil, err
	}
	return exec.New(traced), nil
}
