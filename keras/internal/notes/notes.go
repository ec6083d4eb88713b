// Package notes carries what one Keras family tells another about a tensor or
// a variable. A note is kept on the thing itself, and lives as long.
package notes

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
)

type logitsKey struct{}

// SetLogits records what a softmax or sigmoid made out of, and returns out.
func SetLogits(out, logits *tf.Tensor) *tf.Tensor {
	if out.Err() == nil {
		(*engine.Tensor)(out).SetNote(logitsKey{}, logits)
	}
	return out
}

// Logits returns what [SetLogits] recorded, if that is still open, or nil.
func Logits(out *tf.Tensor) *tf.Tensor {
	if out.Err() != nil {
		return nil
	}
	logits, _ := (*engine.Tensor)(out).Note(logitsKey{}).(*tf.Tensor)
	if logits == nil || logits.Err() != nil {
		return nil
	}
	return logits
}

// A Reduction says how a loss that is not a plain mean over its batch was made one
// number, which matters when each replica has only a part of the batch.
type Reduction struct {
	Divisor *tf.Tensor // of the weighted sum, or nil if it was not divided
}

type reductionKey struct{}

// SetReduction records how a loss was reduced, and returns it.
func SetReduction(loss *tf.Tensor, r Reduction) *tf.Tensor {
	if loss.Err() == nil {
		(*engine.Tensor)(loss).SetNote(reductionKey{}, r)
	}
	return loss
}

// ReductionOf returns what [SetReduction] recorded.
func ReductionOf(loss *tf.Tensor) (Reduction, bool) {
	r, ok := (*engine.Tensor)(loss).Note(reductionKey{}).(Reduction)
	return r, ok
}

// Constrainer is a weight's constraint.
type Constrainer interface {
	Constrain(w *tf.Tensor) *tf.Tensor
}

type constraintKey struct{}

// SetConstraint has optimizers apply c to a new variable after each step. A nil c does nothing.
func SetConstraint(v *tf.Variable, c Constrainer) {
	if c != nil {
		(*engine.Variable)(v).SetNote(constraintKey{}, c)
	}
}

// Constraint returns what [SetConstraint] recorded, or nil.
func Constraint(v *tf.Variable) Constrainer {
	c, _ := (*engine.Variable)(v).Note(constraintKey{}).(Constrainer)
	return c
}

type weightKey struct{}

// SetWeightOf records that a new variable is an optimizer's slot for a weight.
func SetWeightOf(slot, weight *tf.Variable) { (*engine.Variable)(slot).SetNote(weightKey{}, weight) }

// WeightOf returns what [SetWeightOf] recorded, or nil.
func WeightOf(slot *tf.Variable) *tf.Variable {
	weight, _ := (*engine.Variable)(slot).Note(weightKey{}).(*tf.Variable)
	return weight
}
