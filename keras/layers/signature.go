package layers

import (
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// Signature runs a signature of a loaded SavedModel as a layer. Its inputs and
// outputs are the signature's, in the order of their keys. Its weights are the
// loaded model's own variables, so training changes that model, which must stay
// open. A model with this layer can be exported, but not saved as a Keras file.
type Signature struct {
	Base
	Signature *saving.Signature
}

// Build implements [Layer].
func (l *Signature) Build(b *Builder) error {
	if l.Signature == nil {
		return invalid("its Signature is nil")
	}
	if want, got := l.Signature.Inputs(), len(b.Inputs()); len(want) != got {
		return invalid("want the inputs %v, got %d", want, got)
	}
	b.KeepDTypes()
	// A trace captures just the variables that the signature uses.
	trace, err := bridge.Trace("signature", l.Signature.Inputs(), l.run)
	if err != nil {
		return err
	}
	defer trace.Close()
	for _, capture := range trace.Captures() {
		if v := capture.Variable(); v != nil {
			b.Borrow((*tf.Variable)(v))
		}
	}
	return nil
}

// Call implements [Layer].
func (l *Signature) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.run(c.Scope(), inputs)
}

func (l *Signature) run(s *tf.Scope, inputs []*tf.Tensor) (outputs []*tf.Tensor, err error) {
	named := tf.Named{}
	for i, spec := range l.Signature.Inputs() {
		if named[spec.Name] = inputs[i]; inputs[i].DType().IsFloat() && spec.DType.IsFloat() {
			named[spec.Name] = inputs[i].Cast(spec.DType)
		}
	}
	results, err := l.Signature.Call(s, named)
	for _, spec := range l.Signature.Outputs() {
		outputs = append(outputs, results[spec.Name])
	}
	return outputs, err
}
