package typed

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/tf"
)

// A Signature is a model's function with named inputs and outputs. The method Signature of
// a saving.Model, a keras.Model, a serving.Manager and a client.Client each return one.
// If it also has the method OptionalInputs() []tf.Spec, it gets those of them that a row has fields for.
type Signature interface {
	Inputs() []tf.Spec
	Outputs() []tf.Spec
	// Predict must not use the inputs after it has returned, and gives up the outputs.
	Predict(ctx context.Context, inputs tf.Named) (tf.Named, error)
}

// A Versioned signature is one whose model may be replaced, as a served one is.
type Versioned interface {
	Signature
	// Use lends the signature of the present version. Those of one version are equal under ==.
	Use(ctx context.Context, use func(ctx context.Context, present Signature) error) error
}

// A Predictor runs a signature on rows of type In, and answers with rows of type Out.
// It is safe for concurrent use, and works for as long as the signature does.
type Predictor[In, Out any] struct {
	signature Signature
	mapping   atomic.Pointer[mapping[In, Out]] // for the version that was used last
	calls     sync.Pool                        // of *call[In, Out]
}

// NewPredictor checks the fields of In against the signature's inputs, and those of Out against its
// outputs. Its error names every field that does not fit. For a [Versioned] signature, the first
// call that meets a new version checks them again.
func NewPredictor[In, Out any](signature Signature) (*Predictor[In, Out], error) {
	if signature == nil || len(signature.Outputs()) == 0 {
		return nil, tf.Errorf(tf.InvalidArgument, "the signature is nil, or has no outputs")
	}
	m, err := newMapping[In, Out](signature)
	if err != nil {
		return nil, tf.Errorf(tf.InvalidArgument, "%w", err)
	}
	p := &Predictor[In, Out]{signature: signature}
	p.mapping.Store(m)
	p.calls.New = func() any { return newCall(p) }
	return p, nil
}

var errUnmade = errors.New("the predictor is nil, or was not made by NewPredictor")

// Predict returns the answer for one row.
func (p *Predictor[In, Out]) Predict(ctx context.Context, row In) (answer Out, err error) {
	if p == nil || p.signature == nil {
		return answer, tf.Errorf(tf.InvalidArgument, "%w", errUnmade)
	}
	c := p.calls.Get().(*call[In, Out])
	defer p.release(c)
	c.row[0] = row
	if err := c.run(ctx, c.row[:], c.answer[:]); err != nil {
		return answer, err
	}
	return c.answer[0], nil
}

// PredictAll returns the answer for each row, all from the same version of the model. The rows
// are one batch, or one call each if the signature has no axis for a batch of any size.
func (p *Predictor[In, Out]) PredictAll(ctx context.Context, rows []In) ([]Out, error) {
	if p == nil || p.signature == nil {
		return nil, tf.Errorf(tf.InvalidArgument, "%w", errUnmade)
	}
	answers := make([]Out, len(rows))
	if len(rows) == 0 {
		return answers, nil
	}
	c := p.calls.Get().(*call[In, Out])
	defer p.release(c)
	if err := c.run(ctx, rows, answers); err != nil {
		return nil, err
	}
	return answers, nil
}

func (p *Predictor[In, Out]) release(c *call[In, Out]) {
	c.reset()
	p.calls.Put(c)
}

// mappingFor returns the mapping for a version's signature.
func (p *Predictor[In, Out]) mappingFor(present Signature) (*mapping[In, Out], error) {
	if m := p.mapping.Load(); m.version == present {
		return m, nil
	}
	m, err := newMapping[In, Out](present)
	if err != nil {
		return nil, tf.Errorf(tf.FailedPrecondition, "the model's new version does not fit the predictor: %w", err)
	}
	m.version = present
	p.mapping.Store(m)
	return m, nil
}
