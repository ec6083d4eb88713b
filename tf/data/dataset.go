package data

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/rowplan"
	"github.com/tfgopher/tfgopher/tf"
)

// Dataset is a sequence of elements that can be read many times. Make one with
// a function whose name starts with From.
type Dataset struct {
	planHolder

	stream stream
	length int          // or tf.Unknown
	arrays []*tf.Tensor // see Tensors
	names  []string     // see Names
	err    error
	passes atomic.Uint64
}

type planHolder = rowplan.Holder

// A stream makes one pass. It gives each element to emit, which then owns it,
// and stops at the first error, which may be emit's.
type stream func(ctx context.Context, epoch uint64, emit func(element) error) error

func failed(err error) *Dataset { return &Dataset{err: err} }

func invalid(format string, args ...any) *Dataset {
	return failed(tf.Errorf(tf.InvalidArgument, format, args...))
}

// derive returns a dataset that reads d through s, or carries d's error.
func (d *Dataset) derive(length int, s stream) *Dataset {
	if err := d.Err(); err != nil {
		return failed(err)
	}
	return &Dataset{stream: s, length: length}
}

// lengthAfter applies f to the length of d, if that is known.
func (d *Dataset) lengthAfter(f func(n int) int) int {
	if n, known := d.Len(); known {
		return f(n)
	}
	return tf.Unknown
}

func sameLength(n int) int { return n }

// each runs the stream until ctx ends.
func (d *Dataset) each(ctx context.Context, epoch uint64, emit func(element) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return d.stream(ctx, epoch, func(e element) error {
		if err := ctx.Err(); err != nil {
			e.close()
			return err
		}
		return emit(e)
	})
}

// eachWhile is each for a reader that may stop early, by returning false.
func (d *Dataset) eachWhile(ctx context.Context, epoch uint64, emit func(element) (bool, error)) error {
	enough := errors.New("stopped") // Made here, so that no other stage takes it for its own.
	err := d.each(ctx, epoch, func(e element) error {
		more, err := emit(e)
		if err == nil && !more {
			return enough
		}
		return err
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}

// All returns an iterator over the elements. Each range over it is a new pass,
// with the next epoch number. An error, such as that of ctx, ends the pass.
func (d *Dataset) All(ctx context.Context) iter.Seq2[[]*tf.Tensor, error] {
	return func(yield func([]*tf.Tensor, error) bool) {
		if err := d.Err(); err != nil {
			yield(nil, err)
			return
		}
		for e, err := range d.loaded(ctx, d.passes.Add(1)-1) {
			if !yield(e.tensors, err) {
				return
			}
		}
	}
}

// loaded is a pass as an iterator over elements that have their tensors.
func (d *Dataset) loaded(ctx context.Context, epoch uint64) iter.Seq2[element, error] {
	return func(yield func(element, error) bool) {
		more := true
		err := d.eachWhile(ctx, epoch, func(e element) (bool, error) {
			if err := e.load(ctx); err != nil {
				return false, err
			}
			more = yield(e, nil)
			return more, nil
		})
		if err != nil && more {
			yield(element{}, err)
		}
	}
}

// Err returns the error, if any, from making this dataset or those it reads.
func (d *Dataset) Err() error {
	if d == nil || d.err == nil && d.stream == nil {
		return tf.Errorf(tf.InvalidArgument, "the dataset is nil or zero; make one with a function such as data.FromTensors")
	}
	return d.err
}

// Len returns the number of elements, if it is known without reading them.
func (d *Dataset) Len() (n int, known bool) {
	if d.Err() != nil || d.length == tf.Unknown {
		return 0, false
	}
	return d.length, true
}

// Tensors returns the whole arrays behind a dataset that comes straight from
// [FromTensors], [FromNamed], [FromStructs] or [FromNPZ]. The dataset still needs them: do not close them.
func (d *Dataset) Tensors() ([]*tf.Tensor, bool) {
	if d.Err() != nil || d.arrays == nil {
		return nil, false
	}
	return slices.Clone(d.arrays), true
}

// Epoch returns a dataset whose every pass is pass number n of d, counting from
// zero. Use it to resume training, or to fix a shuffle before splitting the
// data with [Dataset.Take] and [Dataset.Skip].
func (d *Dataset) Epoch(n int) *Dataset {
	if n < 0 {
		return invalid("Epoch needs a number of at least 0, but got %d", n)
	}
	fixed := d.pick(d.lengthAfter(sameLength), func(ctx context.Context, d *Dataset, _ uint64, emit func(element) error) error {
		return d.each(ctx, uint64(n), emit)
	})
	fixed.arrays, _ = d.Tensors()
	return fixed
}
