package data_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

var check = expect.NoError

func upTo(n int) []int64 {
	values := make([]int64, n)
	for i := range values {
		values[i] = int64(i)
	}
	return values
}

// rows and streamed give the same elements, one lazily and one as tensors.
func rows(n int) *data.Dataset { return data.FromTensors(tf.FromSlice(upTo(n))) }

func streamed(n int) *data.Dataset {
	return data.FromIter(func(yield func([]*tf.Tensor, error) bool) {
		for i := range int64(n) {
			x := tf.Scalar(i)
			more := yield([]*tf.Tensor{x}, nil)
			x.Close()
			if !more {
				return
			}
		}
	})
}

func ragged(lists ...[]int64) *data.Dataset {
	return data.FromIter(func(yield func([]*tf.Tensor, error) bool) {
		for _, list := range lists {
			if !yield([]*tf.Tensor{tf.FromSlice(list)}, nil) {
				return
			}
		}
	})
}

func nested[T any](values []T, shape tf.Shape) string {
	if len(shape) == 0 {
		return fmt.Sprint(values[0])
	}
	parts := make([]string, shape[0])
	for i := range parts {
		parts[i] = nested(values[i*len(values)/shape[0]:(i+1)*len(values)/shape[0]], shape[1:])
	}
	return "[" + strings.Join(parts, " ") + "]"
}

func formatAs[T tf.Element](t testing.TB, x *tf.Tensor) string {
	values, err := tf.Values[T](x)
	check(t, err)
	return nested(values, x.Shape())
}

func format(t testing.TB, x *tf.Tensor) string {
	check(t, x.Err())
	return map[tf.DType]func(testing.TB, *tf.Tensor) string{
		tf.Float32: formatAs[float32], tf.Float64: formatAs[float64], tf.Int32: formatAs[int32],
		tf.Int64: formatAs[int64], tf.Bool: formatAs[bool], tf.String: formatAs[string],
	}[x.DType()](t, x)
}

// read makes one pass, and returns each element as text, with | between its tensors.
func read(t testing.TB, d *data.Dataset) (elements []string, err error) {
	for element, err := range d.All(t.Context()) {
		if err != nil {
			return elements, err
		}
		parts := make([]string, len(element))
		for i, x := range element {
			parts[i] = format(t, x)
			x.Close()
		}
		elements = append(elements, strings.Join(parts, "|"))
	}
	return elements, nil
}

func text(t testing.TB, d *data.Dataset) string {
	t.Helper()
	elements, err := read(t, d)
	check(t, err)
	if n, known := d.Len(); known && n != len(elements) {
		t.Errorf("Len is %d, but %d elements came", n, len(elements))
	}
	return strings.Join(elements, " ")
}

func drain(t testing.TB, d *data.Dataset) {
	for element, err := range d.All(t.Context()) {
		check(t, err)
		tensorlist.CloseAll(element)
	}
}

func wantText(t testing.TB, d *data.Dataset, want string) {
	t.Helper()
	if got := text(t, d); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

var wantMessage = expect.Error

func wantFailure(t testing.TB, d *data.Dataset, parts ...string) {
	t.Helper()
	_, err := read(t, d)
	wantMessage(t, err, parts...)
}

func writeFile(t testing.TB, dir, name, content string) string {
	path := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func writeExamples(t testing.TB, path string, n int, example func(i int) data.Example) string {
	check(t, data.WriteTFRecords(path, func(yield func([]byte, error) bool) {
		for i := 0; i < n && yield(example(i).MarshalBinary()); i++ {
		}
	}, data.TFRecordOptions{}))
	return path
}

func double(_ *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) {
	for i, x := range e {
		e[i] = x.Add(x)
	}
	return e, nil
}

func odd(_ *tf.Scope, e []*tf.Tensor) (bool, error) { return tf.Value[bool](e[0].Mod(2).Equal(1)) }
