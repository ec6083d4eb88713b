package data

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/rowplan"
	"github.com/tfgopher/tfgopher/internal/structmap"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// FromStructs copies structs, or pointers to them, into a dataset with a named tensor for each field.
// Fields and tags are as in package [github.com/tfgopher/tfgopher/tf/typed]. A tensor has its field's own
// dtype: int64 for an int, a string for a time or a []byte, and a float for a pointer to an integer or
// a bool, since nil is NaN. The options string and parts choose otherwise.
// A field that no tensor can hold is left out, unless it has a tag.
//
// The result is whole arrays, as from [FromTensors], unless the slices of some field
// differ in length between rows. Batch those with [Dataset.PaddedBatch].
func FromStructs[Row any](rows []Row) *Dataset {
	encoder, err := structmap.NewOwnEncoder[Row]()
	if err != nil {
		return invalid("FromStructs: %w", err)
	}
	var buffer structmap.Buffer
	arrays := make([]*tf.Tensor, encoder.Len())
	for i := 0; i < len(arrays) && err == nil; i++ {
		if err = encoder.Encode(&buffer, i, rows); err == nil {
			arrays[i] = hostTensor(buffer.Tensor).Native()
		}
	}
	if err == nil {
		return asSamples(FromTensors(arrays...).Named(encoder.Names()...))
	}
	if tensorlist.CloseAll(arrays); !errors.Is(err, structmap.ErrRagged) {
		return invalid("FromStructs: %w", err)
	}
	copies := make([]hostRow, len(rows))
	for i := range rows {
		if copies[i], err = copyRow(encoder, &buffer, rows[i:i+1]); err != nil {
			return invalid("FromStructs: row %d: %w", i, err)
		}
	}
	return asSamples(fromRows(len(rows), newLoader(func(ctx context.Context, numbers []int, batch bool) ([]*tf.Tensor, error) {
		return loadHostRows(ctx, xslices.Pick(copies, numbers), batch)
	})).Named(encoder.Names()...))
}

// FromStructIter is like [FromStructs] for the rows of an iterator, which each pass ranges over anew.
// It copies a row before it asks for the next. Fit makes batches of them, but does not shuffle them.
func FromStructIter[Row any](rows iter.Seq2[Row, error]) *Dataset {
	if rows == nil {
		return invalid("FromStructIter needs an iterator, but got nil")
	}
	encoder, err := structmap.NewOwnEncoder[Row]()
	if err != nil {
		return invalid("FromStructIter: %w", err)
	}
	l := newLoader(loadHostRows)
	d := &Dataset{length: tf.Unknown, stream: func(_ context.Context, _ uint64, emit func(element) error) error {
		var buffer structmap.Buffer
		one, index := make([]Row, 1), 0
		for row, err := range rows {
			if err != nil {
				return fmt.Errorf("row %d of the iterator: %w", index, err)
			}
			one[0] = row
			copied, err := copyRow(encoder, &buffer, one)
			if err != nil {
				return tf.Errorf(tf.InvalidArgument, "row %d of the iterator: %w", index, err)
			}
			if err := emit(element{loader: l, item: copied}); err != nil {
				return err
			}
			index++
		}
		return nil
	}}
	return asSamples(d.Named(encoder.Names()...))
}

func asSamples(d *Dataset) *Dataset {
	rowplan.Of(d).Samples = true
	return d
}

func hostTensor(t structmap.Tensor) host.Tensor {
	return host.Tensor{DType: tf.DType(t.DType), Shape: t.Shape, Data: t.Data, Strings: t.Strings}
}

// A hostRow is one struct's values, each as a batch of one.
type hostRow []host.Tensor

func copyRow[Row any](encoder *structmap.Encoder[Row], buffer *structmap.Buffer, one []Row) (hostRow, error) {
	row := make(hostRow, encoder.Len())
	for i := range row {
		if err := encoder.Encode(buffer, i, one); err != nil {
			return nil, err
		}
		row[i] = cloneHost(hostTensor(buffer.Tensor))
	}
	return row, nil
}

func cloneHost(t host.Tensor) host.Tensor {
	return host.Tensor{DType: t.DType, Shape: slices.Clone(t.Shape), Data: slices.Clone(t.Data), Strings: slices.Clone(t.Strings)}
}

func loadHostRows(_ context.Context, rows []hostRow, batch bool) ([]*tf.Tensor, error) {
	joined := xslices.Map(rows[0], cloneHost)
	for _, row := range rows[1:] {
		for i, value := range row {
			if !value.Shape.Equal(rows[0][i].Shape) {
				return nil, structmap.ErrRagged
			}
			joined[i].Data, joined[i].Strings = append(joined[i].Data, value.Data...), append(joined[i].Strings, value.Strings...)
		}
	}
	return owned(xslices.Map(joined, func(t host.Tensor) *tf.Tensor {
		if t.Shape[0] = len(rows); !batch {
			t.Shape = t.Shape[1:]
		}
		return t.Native()
	}))
}
