package gradients

import (
	"fmt"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/tf"
)

// A Tape records ops, so that their gradients can be computed. It keeps their
// operands alive until it is closed or collected. It is safe for concurrent use.
type Tape struct {
	_ compat.Growable

	record *engine.Tape
}

// NewTape returns a tape whose scope derives from s. Tapes that are open in s
// record its ops too, and the gradients that it computes.
func NewTape(s *tf.Scope) *Tape { return &Tape{record: engine.NewTape((*engine.Scope)(s))} }

// Scope returns the scope whose ops the tape records. Read variables in it.
func (t *Tape) Scope() *tf.Scope {
	if t.unmade() != nil {
		return nil
	}
	return (*tf.Scope)(t.record.Scope())
}

// Watch returns a new tensor with the values of x, whose uses the tape records.
// Compute with the result, and ask for the gradient with respect to it.
func (t *Tape) Watch(x *tf.Tensor) *tf.Tensor {
	if err := t.unmade(); err != nil {
		return tf.Failed(err)
	}
	return (*tf.Tensor)(engine.Call{Op: "Identity", Scope: t.record.Scope(), Inputs: []*engine.Tensor{(*engine.Tensor)(x)}}.One())
}

// Close stops the recording and frees what only the tape holds. It returns nil, unless
// the tape is nil or was not made by [NewTape].
func (t *Tape) Close() error {
	if err := t.unmade(); err != nil {
		return err
	}
	t.record.Close()
	return nil
}

// A Source is what a gradient is taken with respect to: a *tf.Variable, or a
// *tf.Tensor that the tape watches or recorded.
type Source interface {
	DType() tf.DType
	Shape() tf.Shape
}

// Variables returns variables as sources.
func Variables(variables []*tf.Variable) []Source {
	sources := make([]Source, len(variables))
	for i, v := range variables {
		sources[i] = v
	}
	return sources
}

// Unconnected says what becomes of a source that the target does not depend on.
type Unconnected int

// The choices for an unconnected source.
const (
	Fail   Unconnected = iota // an error that names the source
	Zeros                     // a gradient of zeros
	Absent                    // a Gradient whose Values are nil
)

// Options configures [Tape.GradientWith].
type Options struct {
	_ compat.Growable

	// Upstream is the gradient that reaches the target, and has its shape. By default it is all ones.
	Upstream    *tf.Tensor
	Unconnected Unconnected
}

// Gradient returns the gradient of the sum of target's elements with respect to
// each source. It is an error if target does not depend on one of them.
func (t *Tape) Gradient(target *tf.Tensor, sources ...Source) ([]Gradient, error) {
	return t.GradientWith(target, Options{}, sources...)
}

// GradientWith is [Tape.Gradient] with options.
func (t *Tape) GradientWith(target *tf.Tensor, options Options, sources ...Source) ([]Gradient, error) {
	if err := t.unmade(); err != nil {
		return nil, err
	}
	if err := checkTarget(target, options.Upstream); err != nil {
		return nil, err
	}
	leaves := make([]*tf.Tensor, len(sources))
	for i, source := range sources {
		var err error
		if leaves[i], err = t.leaf(source, i); err != nil {
			return nil, err
		}
	}
	grads, err := backpropagate(t.record, tensors{target}, tensors{options.Upstream}, leaves)
	if err != nil {
		return nil, err
	}
	for i, g := range grads {
		switch {
		case g.Values != nil || options.Unconnected == Absent:
		case options.Unconnected == Zeros:
			s := t.record.BackwardScope([]*engine.Tensor{(*engine.Tensor)(target)})
			grads[i].Values = (*tf.Tensor)(zeroGradient((*engine.Tensor)(leaves[i]).Borrow(s)))
		default:
			return nil, tf.Errorf(tf.InvalidArgument, "the target does not depend on %s through this tape: read variables in the "+
				"tape's scope and compute with what Watch returns, or set Options.Unconnected", describe(sources[i], i))
		}
	}
	return grads, nil
}

func checkTarget(target, upstream *tf.Tensor) error {
	switch {
	case target.Err() != nil:
		return target.Err()
	case !target.DType().IsFloat() && !target.DType().IsComplex():
		return tf.Errorf(tf.InvalidArgument, "the target of a gradient must hold floats or complex numbers, got %v", target.Spec())
	case upstream == nil:
		return nil
	case upstream.Err() == nil && (upstream.DType() != target.DType() || !upstream.Shape().Compatible(target.Shape())):
		return tf.Errorf(tf.InvalidArgument, "Upstream must be %v like the target, got %v", target.Spec(), upstream.Spec())
	}
	return upstream.Err()
}

// leaf returns the tensor that stands for a source in the record.
func (t *Tape) leaf(source Source, position int) (*tf.Tensor, error) {
	var leaf *tf.Tensor
	switch source := source.(type) {
	case *tf.Variable:
		leaf = source.Handle(t.Scope())
	case *tf.Tensor:
		leaf = source
	default:
		return nil, tf.Errorf(tf.InvalidArgument, "source %d is a %T, not a *tf.Tensor or *tf.Variable", position, source)
	}
	switch {
	case leaf.Err() != nil:
		return nil, leaf.Err()
	case !base.IsDifferentiable(base.DType(source.DType())):
		return nil, tf.Errorf(tf.InvalidArgument, "%s holds no floats, so it has no gradient", describe(source, position))
	case !t.record.Watches((*engine.Tensor)(leaf)):
		return nil, tf.Errorf(tf.InvalidArgument, "the tape does not watch %s: use the tensor that Watch returns", describe(source, position))
	}
	return leaf, nil
}

func describe(source Source, position int) string {
	if v, ok := source.(*tf.Variable); ok {
		return fmt.Sprintf("source %d (%v)", position, v)
	}
	return fmt.Sprintf("source %d (%v%v)", position, source.DType(), source.Shape())
}
