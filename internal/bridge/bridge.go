// Package bridge converts between the types of packages tf and engine, where a
// plain conversion cannot.
package bridge

import (
	"unsafe"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
)

// recast views a slice as one of another type with the same layout.
func recast[To, From any](items []From) []To { return *(*[]To)(unsafe.Pointer(&items)) }

// Unwrap returns the same slice, as the engine's tensors.
func Unwrap(tensors []*tf.Tensor) []*engine.Tensor { return recast[*engine.Tensor](tensors) }

// Wrap is the inverse of [Unwrap].
func Wrap(tensors []*engine.Tensor) []*tf.Tensor { return recast[*tf.Tensor](tensors) }

// UnwrapSpecs returns the same slice, as the engine's specs.
func UnwrapSpecs(specs []tf.Spec) []engine.Spec { return recast[engine.Spec](specs) }

// WrapSpecs is the inverse of [UnwrapSpecs].
func WrapSpecs(specs []engine.Spec) []tf.Spec { return recast[tf.Spec](specs) }
