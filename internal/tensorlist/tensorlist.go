// Package tensorlist checks, describes and closes lists of tensors.
package tensorlist

import (
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// FirstError returns the error of the first tensor that has one, or is nil.
func FirstError(tensors []*tf.Tensor) error {
	for _, t := range tensors {
		if err := t.Err(); err != nil {
			return err
		}
	}
	return nil
}

// FirstFailure is like [FirstError] for a list in which nil stands for a tensor that is left out.
func FirstFailure(optional []*tf.Tensor) error {
	for _, t := range optional {
		if t != nil && t.Err() != nil {
			return t.Err()
		}
	}
	return nil
}

// CloseAll closes each tensor that is not nil.
func CloseAll(tensors []*tf.Tensor) {
	for _, t := range tensors {
		_ = t.Close()
	}
}

// Specs returns a new spec for each tensor, which is zero for nil.
func Specs(tensors []*tf.Tensor) []tf.Spec { return xslices.Map(tensors, (*tf.Tensor).Spec) }

// Names returns the name of each spec.
func Names(specs []tf.Spec) []string {
	return xslices.Map(specs, func(spec tf.Spec) string { return spec.Name })
}

// OptionalInputs returns what a signature takes besides its Inputs, if it has a method that says so.
func OptionalInputs(signature any) []tf.Spec {
	if s, ok := signature.(interface{ OptionalInputs() []tf.Spec }); ok {
		return s.OptionalInputs()
	}
	return nil
}
