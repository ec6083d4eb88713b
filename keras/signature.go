package keras

import (
	"context"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
)

// A Signature predicts with a model through the methods that a [saving.Signature] has, so that
// one piece of code can run both Keras models and SavedModels.
//
// Inputs and outputs have the names that [Model.Specs] gives, but a sole one is always "input"
// or "output". A batch may have any size, whatever the model was built with.
type Signature struct {
	_ compat.Growable

	model *Model
}

// Signature returns the model as a signature. It uses the model's present weights, and
// works until the model is closed.
func (m *Model) Signature() *Signature { return &Signature{model: m} }

// Inputs describes the inputs, in the model's order.
func (s *Signature) Inputs() []tf.Spec {
	inputs, _ := s.modelOrNil().Specs()
	return asSignatureSpecs(inputs, "input")
}

// Outputs describes the outputs, in the model's order.
func (s *Signature) Outputs() []tf.Spec {
	_, outputs := s.modelOrNil().Specs()
	return asSignatureSpecs(outputs, "output")
}

// ExportNames returns the names that the inputs and outputs have in an export, in the model's order.
func (s *Signature) ExportNames() (inputs, outputs []string) {
	inputSpecs, outputSpecs := s.modelOrNil().Specs()
	return tensorlist.Names(inputSpecs), tensorlist.Names(outputSpecs)
}

// Predict returns every output, computed in batches. The outputs are the caller's.
func (s *Signature) Predict(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	return s.modelOrNil().predictByKey(ctx, inputs, s.Inputs(), s.Outputs())
}

func (s *Signature) modelOrNil() *Model {
	if s == nil {
		return nil
	}
	return s.model
}

func asSignatureSpecs(specs []tf.Spec, sole string) []tf.Spec {
	if len(specs) == 1 {
		specs[0].Name = sole
	}
	for _, spec := range specs {
		if len(spec.Shape) > 0 {
			spec.Shape[0] = tf.Unknown
		}
	}
	return specs
}
