package saving

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// traceTableFill returns the initializer that gives a table these contents.
func traceTableFill(table *engine.Tensor, keys, values *tf.Tensor) (*exec.Executable, error) {
	first, order, numbered := numbering(values)
	if numbered {
		keys = keys.Gather(order, 0)
		defer keys.Close()
	}
	return bridge.Trace("fill_table", nil, func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
		keys, values := captured(s, keys), captured(s, values)
		switch {
		case numbered:
			// With a known start, the graph optimizer would fold the range into a constant.
			values = op.Range(captured(s, tf.Scalar(first)), tf.Scalar(first+int64(len(order))), tf.Scalar[int64](1))
		case values.Rank() != 1: // The op takes any table's contents, but its shape check only knows vectors.
			keys, values = op.PlaceholderWithDefault(keys, nil), op.PlaceholderWithDefault(values, nil)
		}
		return nil, op.LookupTableImportV2(s, (*tf.Tensor)(table), keys, values)
	})
}

// captured returns t as a hidden argument of a trace. It is then written beside the
// function and not in it, of which each load makes many copies.
func captured(s *tf.Scope, t *tf.Tensor) *tf.Tensor {
	t = t.In(s)
	(*engine.Tensor)(t).SetNote(engine.AlwaysCapture, true)
	return t
}

// numbering reports whether values are consecutive numbers in some order, as a
// vocabulary's are, and so need not be stored. The value first+i is at order[i].
func numbering(values *tf.Tensor) (first int64, order []int64, ok bool) {
	if values.DType() != tf.Int64 || values.Rank() != 1 {
		return 0, nil, false
	}
	numbers, err := tf.Values[int64](values)
	if err != nil || len(numbers) == 0 {
		return 0, nil, false
	}
	first, order = slices.Min(numbers), slices.Repeat([]int64{-1}, len(numbers))
	for position, number := range numbers {
		i := uint64(number - first)
		if i >= uint64(len(order)) || order[i] >= 0 {
			return 0, nil, false
		}
		order[i] = int64(position)
	}
	return first, order, first+int64(len(order)) > first
}
