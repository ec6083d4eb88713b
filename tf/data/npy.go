package data

import (
	"context"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/formats/npy"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// ReadNPY reads a whole NumPy .npy file of numbers, bools or strings.
func ReadNPY(path string) (*tf.Tensor, error) {
	file, err := npy.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	array, err := file.Read()
	if err != nil {
		return nil, err
	}
	t := fromArray(array)
	if err := t.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// ReadNPZ reads the named arrays of a NumPy .npz file, or all if none is named.
func ReadNPZ(path string, names ...string) (tf.Named, error) {
	archive, err := npy.OpenArchive(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	if len(names) == 0 {
		names = archive.Names()
	}
	tensors := tf.Named{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		array, err := archive.Read(name)
		if err == nil {
			tensors[name] = fromArray(array)
			err = origin{file: path}.explain(tensors[name].Err())
		}
		if err != nil {
			host.Close(tensors)
			return nil, err
		}
	}
	return tensors, nil
}

// WriteNPY writes t as a .npy file, all at once or not at all. Strings become
// Unicode if all are UTF-8, and otherwise bytes. NumPy has no bfloat16.
func WriteNPY(path string, t *tf.Tensor) error {
	array, err := toArray(t)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return atomicfs.WriteFile(path, func(w io.Writer) error { return npy.Write(w, array) })
}

// WriteNPZ writes tensors as an uncompressed .npz file, in the way of [WriteNPY].
func WriteNPZ(path string, tensors tf.Named) error {
	arrays := map[string]npy.Array{}
	for name, t := range tensors {
		var err error
		if arrays[name], err = toArray(t); err != nil {
			return fmt.Errorf("%s: array %q: %w", path, name, err)
		}
	}
	return atomicfs.WriteFile(path, func(w io.Writer) error { return npy.WriteArchive(w, arrays) })
}

// FromNPZ is [FromTensors] of the named arrays of a .npz file. They are read
// into memory at once; [FromNPY] streams.
func FromNPZ(path string, names ...string) *Dataset {
	if len(names) == 0 {
		return invalid("%s: FromNPZ needs the names of the arrays, in the order for an element", path)
	}
	arrays, err := ReadNPZ(path, names...)
	if err != nil {
		return failed(err)
	}
	tensors := xslices.Map(names, func(name string) *tf.Tensor { return arrays[name] })
	if _, err := countRows(names, xslices.Map(tensors, (*tf.Tensor).Shape)); err != nil {
		tensorlist.CloseAll(tensors)
		return failed(fmt.Errorf("%s: %w", path, err))
	}
	return FromTensors(tensors...)
}

// FromNPY slices .npy files along their first axis, whose size they must share.
// Element i has row i of each. Rows are read from disk as they are needed.
func FromNPY(paths ...string) *Dataset {
	if len(paths) == 0 {
		return invalid("FromNPY needs at least one file")
	}
	paths = slices.Clone(paths)
	shapes := make([]tf.Shape, len(paths))
	for i, path := range paths {
		file, err := npy.Open(path)
		if err != nil {
			return failed(err)
		}
		shapes[i] = file.Shape()
		_ = file.Close() // It was only read.
	}
	count, err := countRows(paths, shapes)
	if err != nil {
		return failed(err)
	}
	return fromRows(count, newLoader(func(_ context.Context, rows []int, batch bool) ([]*tf.Tensor, error) {
		tensors := make([]*tf.Tensor, len(paths))
		for i, path := range paths {
			tensors[i] = readRows(path, shapes[i], rows, batch)
		}
		return owned(tensors)
	}))
}

// readRows opens the file each time, so that an element needs nothing kept open.
func readRows(path string, shape tf.Shape, rows []int, batch bool) *tf.Tensor {
	file, err := npy.Open(path)
	if err != nil {
		return tf.Failed(err)
	}
	defer file.Close()
	if !slices.Equal(file.Shape(), shape) {
		return tf.Failed(fmt.Errorf("%s: its shape has changed from %v to %v", path, shape, tf.Shape(file.Shape())))
	}
	all := npy.Array{DType: file.DType(), Shape: shape[1:]}
	if batch {
		all.Shape = append([]int{len(rows)}, all.Shape...)
	}
	for len(rows) > 0 {
		run := 1
		for run < len(rows) && rows[run] == rows[0]+run {
			run++
		}
		part, err := file.Rows(rows[0], run)
		if err != nil {
			return tf.Failed(err)
		}
		all.Data, all.Strings = append(all.Data, part.Data...), append(all.Strings, part.Strings...)
		rows = rows[run:]
	}
	return fromArray(all)
}

func fromArray(a npy.Array) *tf.Tensor {
	if a.DType == npy.Bytes || a.DType == npy.Unicode {
		return fromValues(a.Strings, a.Shape)
	}
	dtype, err := tf.ParseDType(string(a.DType))
	if err != nil {
		return tf.Failed(err)
	}

	return tf.FromBytes(dtype, a.Data, a.Shape...)
}

func toArray(t *tf.Tensor) (npy.Array, error) {
	if err := checkTensors([]*tf.Tensor{t}); err != nil {
		return npy.Array{}, err
	}
	a := npy.Array{DType: npy.DType(t.DType().String()), Shape: t.Shape()}
	var err error
	if t.DType() != tf.String {
		a.Data, err = t.Bytes()
		return a, err
	}
	a.DType = npy.Unicode
	a.Strings, err = tf.Values[string](t)
	if slices.ContainsFunc(a.Strings, func(s string) bool { return !utf8.ValidString(s) }) {
		a.DType = npy.Bytes
	}
	return a, err
}
