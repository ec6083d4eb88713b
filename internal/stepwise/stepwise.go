// Package stepwise reads and assigns several variables at once, between two
// steps of whatever trains them.
package stepwise

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// LockOf returns the lock for writing the variables, or with RLock for reading them.
func LockOf(list []*tf.Variable) engine.VariableLock {
	return engine.NewVariableLock(nil, xslices.Recast[*engine.Variable](list))
}

// Read returns the values of one step. It is quick, since a value shares its
// variable's memory until the next assignment.
func Read(list []*tf.Variable) []*tf.Tensor {
	defer LockOf(list).RLock().Unlock()
	return xslices.Map(list, Share)
}

// Share returns a variable's value without copying it. The caller holds the lock.
func Share(v *tf.Variable) *tf.Tensor {
	// Once rows have been gathered or scattered, as an embedding's are, TensorFlow copies for each read.
	if err := op.DisableCopyOnRead(nil, v.Handle(nil)); err != nil {
		return tf.Failed(err)
	}
	return v.Read(nil)
}

// Assign gives each variable its value, so that no step or snapshot sees only some of them.
func Assign(list []*tf.Variable, values []*tf.Tensor) error {
	defer LockOf(list).Lock().Unlock()
	for i, v := range list {
		if err := v.Assign(nil, values[i]); err != nil {
			return err
		}
	}
	return nil
}
