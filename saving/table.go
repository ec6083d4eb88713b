package saving

import (
	"errors"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A Table maps keys to values, as for a vocabulary. It never changes. A function
// that looks something up in it is exported with its contents.
type Table struct {
	_ compat.Growable

	resource *resource
}

// NewTable returns a table of two vectors of equal length. One is usually of
// strings and the other of int64; keys may also be int32, and values floats or bools.
func NewTable(keys, values *tf.Tensor) (*Table, error) {
	if err := errors.Join(keys.Err(), values.Err()); err != nil {
		return nil, err
	}
	if keys.Rank() != 1 || !keys.Shape().Equal(values.Shape()) || keys.Shape()[0] <= 0 {
		return nil, tf.Errorf(tf.InvalidArgument, "a table needs two vectors of one length, and at least one key; got the shapes %v and %v",
			keys.Shape(), values.Shape())
	}
	r := &resource{keys: keys.DType(), values: values.DType()}
	create, err := bridge.Trace("create_table", nil, func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{op.HashTableV2(s, r.keys, r.values, op.HashTableV2SharedName(uniqueName("table")))}, nil
	})
	if err != nil {
		return nil, err
	}
	if err := r.start(nil, create); err != nil {
		create.Close()
		return nil, err
	}
	t := &Table{resource: r}
	if err := op.LookupTableImportV2(nil, (*tf.Tensor)(r.handle), keys, values); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// Lookup returns the value of each key, in the shape of keys. An absent key gives fallback, a scalar.
func (t *Table) Lookup(s *tf.Scope, keys *tf.Tensor, fallback tf.Operand) *tf.Tensor {
	if err := t.unmade(); err != nil {
		return tf.Failed(err)
	}
	values := op.LookupTableFindV2(s, (*tf.Tensor)(t.resource.handle), keys, tf.Constant(fallback, t.resource.values))
	if !values.IsSymbolic() {
		return values
	}
	return values.ReshapeTo(keys.DynamicShape()) // The op infers no shape, and TFLite lacks EnsureShape.
}

// Close frees the table. It may be called again.
func (t *Table) Close() error {
	if err := t.unmade(); err != nil {
		return err
	}
	t.resource.close()
	t.resource.create.Close()
	return nil
}
