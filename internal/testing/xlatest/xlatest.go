// Package xlatest finds out cheaply whether XLA can compile a function.
package xlatest

import (
	"github.com/tfgopher/tfgopher/tf"
)

// Translate has XLA turn all ops of the body into its own, which is where it refuses
// a missing kernel, a dtype or a shape that it cannot know. Making machine code takes
// far longer, so the results are cut to nothing, and XLA then drops what computes them.
// The body's assignments do take place.
func Translate(body func(*tf.Scope, []*tf.Tensor) ([]*tf.Tensor, error), specs []tf.Spec, inputs []*tf.Tensor) error {
	f := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) (empty []*tf.Tensor, err error) {
		results, err := body(s, in)
		for _, y := range results {
			empty = append(empty, y.Reshape(-1).Slice(tf.Span(0, 0)))
		}
		return empty, err
	}, tf.FunctionOptions{Inputs: specs, XLA: true})
	defer f.Close()
	_, err := f.Call(nil, inputs...)
	return err
}
