package data

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// An element owns its tensors, or is an item that a loader can turn into some.
// Loading late means that a shuffle holds row numbers or file names, that a
// skipped element costs nothing, and that a batch can be loaded in one step.
type element struct {
	tensors []*tf.Tensor
	loader  *loader
	item    any
	origin  origin
}

type loader struct {
	one func(ctx context.Context, item any) ([]*tf.Tensor, error)
	// many, if set, gives what stacking the results of one would.
	many func(ctx context.Context, items []any) ([]*tf.Tensor, error)
}

// newLoader makes a loader from a function that loads items as a batch or, if
// batch is false, loads its only item without the batch axis.
func newLoader[Item any](load func(ctx context.Context, items []Item, batch bool) ([]*tf.Tensor, error)) *loader {
	return &loader{
		one: func(ctx context.Context, item any) ([]*tf.Tensor, error) {
			return load(ctx, []Item{item.(Item)}, false)
		},
		many: func(ctx context.Context, items []any) ([]*tf.Tensor, error) {
			return load(ctx, xslices.Map(items, func(item any) Item { return item.(Item) }), true)
		},
	}
}

func batchOrOnly[T any](values []T, batch bool) tf.Operand {
	if batch {
		return values
	}
	return values[0]
}

// load fills in e.tensors. If it fails, e holds nothing to close.
func (e *element) load(ctx context.Context) error {
	if e.loader == nil {
		return nil
	}
	tensors, err := e.loader.one(ctx, e.item)
	if err != nil {
		return e.origin.explain(err)
	}
	*e = element{tensors: tensors, origin: e.origin}
	return nil
}

// share returns an element with references of its own to the same values.
func (e element) share() element {
	e.tensors = share(e.tensors)
	return e
}

func (e element) close() { tensorlist.CloseAll(e.tensors) }

func closeElements(elements []element) {
	for _, e := range elements {
		e.close()
	}
}

// share returns new references, which have no scope.
func share(tensors []*tf.Tensor) []*tf.Tensor { return xslices.Map(tensors, (*tf.Tensor).Detach) }

// checkTensors accepts one or more tensors that have values.
func checkTensors(tensors []*tf.Tensor) error {
	if len(tensors) == 0 {
		return tf.Errorf(tf.InvalidArgument, "an element needs at least one tensor")
	}
	for i, t := range tensors {
		if t == nil {
			return tf.Errorf(tf.InvalidArgument, "tensor %d is nil", i)
		}
		if err := t.Err(); err != nil {
			return err
		}
		if t.IsSymbolic() {
			return tf.Errorf(tf.InvalidArgument, "tensor %d is symbolic, and a dataset needs values", i)
		}
	}
	return nil
}

// owned returns tensors that this package made, or closes them if one has failed.
func owned(tensors []*tf.Tensor) ([]*tf.Tensor, error) {
	if err := checkTensors(tensors); err != nil {
		tensorlist.CloseAll(tensors)
		return nil, err
	}
	return tensors, nil
}

// origin says where in which file an element came from, if it did.
type origin struct {
	file   string
	unit   string // "record" or "line", or empty for the whole file
	number int
	batch  bool // The element is a batch that starts there.
}

func (o origin) String() string {
	switch {
	case o.batch:
		o.batch = false
		return "the batch from " + o.String()
	case o.unit == "":
		return o.file
	}
	return fmt.Sprintf("%s: %s %d", o.file, o.unit, o.number)
}

// locatedError already names its place.
type locatedError struct{ error }

func (e locatedError) Unwrap() error { return e.error }

func (o origin) explain(err error) error {
	if _, located := errors.AsType[locatedError](err); located || o.file == "" || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", o, err)
}

// compute runs f on the CPU, with the inputs joined to its scope. It returns new
// references to the results, and frees all else that ops made under that scope.
func compute(ctx context.Context, inputs []*tf.Tensor, f MapFunc) (results []*tf.Tensor, err error) {
	cpu := tf.NewScope(ctx).WithDevice("/device:CPU:0")
	_, err = tf.Tidy(cpu, func(s *tf.Scope) ([]*tf.Tensor, error) {
		own := share(inputs) // Sheds the inputs' own scopes, and leaves f free to close them.
		defer tensorlist.CloseAll(own)
		out, err := f(s, xslices.Map(own, func(t *tf.Tensor) *tf.Tensor { return t.In(s) }))
		if err == nil {
			err = checkTensors(out)
		}
		if err == nil {
			results = share(out)
		}
		return nil, err
	})
	return results, err
}

// reshaped gives a new vector its shape, which may be that of a scalar.
func reshaped(vector *tf.Tensor, shape []int) *tf.Tensor {
	defer vector.Close()
	return vector.Reshape(shape...)
}
