// Package bridge converts between the types of packages tf and engine, where a
// plain conversion cannot, and offers parts of the engine on the types of tf.
package bridge

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// Unwrap returns the same slice, as the engine's tensors.
func Unwrap(tensors []*tf.Tensor) []*engine.Tensor { return xslices.Recast[*engine.Tensor](tensors) }

// Wrap is the inverse of [Unwrap].
func Wrap(tensors []*engine.Tensor) []*tf.Tensor { return xslices.Recast[*tf.Tensor](tensors) }

// UnwrapSpecs returns the same slice, as the engine's specs.
func UnwrapSpecs(specs []tf.Spec) []engine.Spec { return xslices.Recast[engine.Spec](specs) }

// WrapSpecs is the inverse of [UnwrapSpecs].
func WrapSpecs(specs []engine.Spec) []tf.Spec { return xslices.Recast[tf.Spec](specs) }
