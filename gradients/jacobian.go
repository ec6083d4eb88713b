package gradients

import (
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Jacobian returns the gradient of each of target's elements with respect to
// source. Its shape is that of target followed by that of source. It makes one
// backward pass for each element, which in a trace is a loop.
func (t *Tape) Jacobian(target *tf.Tensor, source Source) (*tf.Tensor, error) {
	if err := t.unmade(); err != nil {
		return nil, err
	}
	if err := checkTarget(target, nil); err != nil {
		return nil, err
	}
	s := t.record.BackwardScope([]*engine.Tensor{(*engine.Tensor)(target)})
	outside := bridge.Borrow(target, s)
	size, shape := outside.DynamicSize(), outside.DynamicShape()
	rows, err := tf.Map((*tf.Scope)(s), tensors{tf.Range(0, size, 1)}, func(_ *tf.Scope, index tensors) tensors {
		seed := op.OneHot(index[0], size, tf.Constant(1, target.DType()), tf.Constant(0, target.DType())).ReshapeTo(shape)
		grads, err := t.GradientWith(target, Options{Upstream: seed}, source)
		if err != nil {
			return tensors{tf.Failed(err)}
		}
		return tensors{grads[0].Dense()}
	})
	if err != nil {
		return nil, err
	}
	jacobian := rows[0].ReshapeTo(tf.Concat(0, shape, rows[0].DynamicShape().Slice(tf.From(1))))
	return jacobian, jacobian.Err()
}
