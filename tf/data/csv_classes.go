package data

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/tf"
)

// CSVClasses returns the different texts in one column of a CSV file, sorted and
// without the empty one, for [Column].Classes. Keep them: a model's output i means class i.
func CSVClasses(ctx context.Context, path, column string, o CSVOptions) ([]string, error) {
	const rowsAtOnce = 1024
	seen := map[string]bool{}
	for batch, err := range FromCSV(path, []Column{{Name: column, DType: tf.String}}, o).Batch(rowsAtOnce).All(ctx) {
		if err != nil {
			return nil, err
		}
		texts, err := tf.Values[string](batch[0])
		batch[0].Close()
		if err != nil {
			return nil, err
		}
		for _, text := range texts {
			seen[text] = true
		}
	}
	if delete(seen, ""); len(seen) == 0 {
		return nil, tf.Errorf(tf.InvalidArgument, "%s: column %.80q has no text in any row", path, column)
	}
	return slices.Sorted(maps.Keys(seen)), nil
}

var errNoClass = errors.New("no such class")

func classReader(c Column) (columnReader, error) {
	positions := map[string]int{}
	for i, class := range c.Classes {
		if _, twice := positions[class]; twice {
			return columnReader{}, tf.Errorf(tf.InvalidArgument, "its Classes have %.80q twice", class)
		}
		positions[class] = i
	}
	switch c.DType = cmp.Or(c.DType, tf.Int32); c.DType {
	case tf.Int32:
		return typedReader(c, positionIn[int32](positions))
	case tf.Int64:
		return typedReader(c, positionIn[int64](positions))
	}
	return columnReader{}, tf.Errorf(tf.InvalidArgument, "the dtype is %v, but Classes are numbered in int32 or int64", c.DType)
}

func positionIn[T int32 | int64](positions map[string]int) func(table.Row, int) (T, error) {
	return func(row table.Row, index int) (T, error) {
		position, ok := positions[row.Cells[index]]
		if !ok {
			return 0, errNoClass
		}
		return T(position), nil
	}
}
