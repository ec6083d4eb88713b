package structmap

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A Decoder fills rows of type T from tensors. It is safe for concurrent use.
type Decoder[T any] struct {
	outputs []decoded
}

type decoded struct {
	binding
	gets []get // one for each field
}

// A Reader is the state of one Decode. Its memory serves again for the next.
type Reader struct {
	rest  Tensor // the elements that are still to be read
	rows  int
	sizes []int
	slabs []slab // for each axis
}

// A slab is one allocation from which all the slices on an axis are cut.
type slab struct {
	start unsafe.Pointer
	used  uintptr
}

// A get moves the next elements into a value, which is zero and can be set.
type get func(r *Reader, v reflect.Value) error

// NewDecoder matches T's fields with a model's outputs. Each field needs one, unless it is optional.
func NewDecoder[T any](outputs []Spec) (*Decoder[T], error) {
	row := reflect.TypeFor[T]()
	columns, rest, err := matchColumns(row, outputs, "output")
	if err != nil {
		return nil, err
	}
	var errs []error
	d := &Decoder[T]{}
	for i, c := range columns {
		if c != nil {
			output, err := newDecoded(row, c, outputs[i])
			d.outputs, errs = append(d.outputs, output), append(errs, err)
		}
	}
	for _, c := range rest {
		if f := c[0]; f.index == nil {
			errs = append(errs, fmt.Errorf("the outputs are %q, so %v cannot hold the answer: use a struct with a field for each that you want", specNames(outputs), row))
		} else if !f.optional {
			errs = append(errs, fmt.Errorf("%s is none of the outputs %q: name one in its tf tag, or leave it out with `tf:\"-\"`", f.label, specNames(outputs)))
		}
	}
	if len(errs) == 0 {
		return nil, fmt.Errorf("%v has no field for any of the outputs %q", row, specNames(outputs))
	}
	return d, errors.Join(errs...)
}

func newDecoded(row reflect.Type, c column, spec Spec) (d decoded, err error) {
	d.binding, err = bind(c, spec, "output", func(column, tensor []int) bool {
		_, ok := fit(nil, tensor, column)
		return ok
	})
	for _, f := range c {
		form, ok := formOf(f.typ, dtypes[spec.DType].class == text)
		if !ok {
			return d, err
		}
		if !settable(row, f.index) {
			return d, fmt.Errorf("%s cannot be set, since a pointer to an unexported struct embeds it", f.label)
		}
		leaf := getLeaf(form.leaf, spec.DType, f.asText)
		if leaf == nil || f.inParts {
			return d, d.mismatch(f, "")
		}
		d.gets = append(d.gets, getNested(f.typ, form.leaf, leaf, spec.DType, 0))
	}
	return d, err
}

func settable(row reflect.Type, index []int) bool {
	for _, i := range index {
		record, _ := asRecord(row)
		f := record.Field(i)
		if row = f.Type; !f.IsExported() && row.Kind() == reflect.Pointer {
			return false
		}
	}
	return true
}

// getNested compiles the walk from a type down to its leaves. Axis counts the arrays and slices around it.
func getNested(t, leafType reflect.Type, leaf get, id tfpb.DataType, axis int) get {
	switch {
	case t == leafType:
		return leaf
	case t.Kind() == reflect.Pointer:
		inner, single := getNested(t.Elem(), leafType, leaf, id, axis), t.Elem() == leafType
		return func(r *Reader, v reflect.Value) error {
			if single && r.skipMissing() {
				return nil
			}
			v.Set(reflect.New(t.Elem()))
			return inner(r, v.Elem())
		}
	case t.Kind() == reflect.Struct:
		inner, single := getNested(t.Field(0).Type, leafType, leaf, id, axis), t.Field(0).Type == leafType
		return func(r *Reader, v reflect.Value) error {
			if single && r.skipMissing() {
				return nil
			}
			v.Field(1).SetBool(true)
			return inner(r, v.Field(0))
		}
	}
	inner, isSlice, plain := getNested(t.Elem(), leafType, leaf, id, axis+1), t.Kind() == reflect.Slice, sameBytes(t.Elem(), id)
	return func(r *Reader, v reflect.Value) error {
		if isSlice {
			r.cutSlice(v, axis)
		}
		if plain {
			size := v.Len() * int(leafType.Size())
			copy(memoryOf(v, isSlice, size), r.bytes(size))
			return nil
		}
		for i := range v.Len() {
			if err := inner(r, v.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}
}

// cutSlice sets a slice to the next part of its axis's slab, with no room to grow into its neighbour.
func (r *Reader) cutSlice(v reflect.Value, axis int) {
	count, s := r.sizes[axis], &r.slabs[axis]
	if count == 0 {
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		return
	}
	if s.start == nil {
		v.Grow(r.rows * sizeOf(r.sizes[:axis+1]))
		s.start = v.UnsafePointer()
	}
	// All slices have the same header, and Value.Slice would allocate one.
	*(*[]struct{})(v.Addr().UnsafePointer()) = unsafe.Slice((*struct{})(unsafe.Add(s.start, s.used)), count)
	s.used += uintptr(count) * v.Type().Elem().Size()
}

func (r *Reader) bytes(size int) (next []byte) {
	next, r.rest.Data = r.rest.Data[:size], r.rest.Data[size:]
	return next
}

func (r *Reader) text() (next string) {
	next, r.rest.Strings = r.rest.Strings[0], r.rest.Strings[1:]
	return next
}

// skipMissing passes over the next element if it is NaN or empty.
func (r *Reader) skipMissing() bool {
	switch d := dtypes[r.rest.DType]; {
	case d.class == text && r.rest.Strings[0] == "":
		r.text()
	case d.class == floating && math.IsNaN(floatFromBits(r.rest.DType, readBits(r.rest.Data[:d.size]))):
		r.bytes(d.size)
	default:
		return false
	}
	return true
}

// Names returns the names of the tensors that T has fields for.
func (d *Decoder[T]) Names() []string {
	names := make([]string, len(d.outputs))
	for i, output := range d.outputs {
		names[i] = output.spec.Name
	}
	return names
}

// Batched reports whether every tensor has an axis for rows. If not, Decode takes one row at a time.
func (d *Decoder[T]) Batched() bool {
	return !slices.ContainsFunc(d.outputs, func(output decoded) bool { return !output.batched })
}

// Decode sets the fields for the tensor with the given number, which must be zero. It keeps none of t's bytes.
func (d *Decoder[T]) Decode(r *Reader, number int, t Tensor, rows []T) error {
	output := &d.outputs[number]
	defer func() {
		r.rest = Tensor{}
		clear(r.slabs)
	}()
	if err := output.start(r, t, len(rows)); err != nil {
		return err
	}
	for i := range rows {
		if err := output.getRow(r, reflect.ValueOf(&rows[i]).Elem()); err != nil {
			return rowError(i, len(rows), err)
		}
	}
	return nil
}

// start checks a tensor, which may have come from afar.
func (d *decoded) start(r *Reader, t Tensor, rows int) error {
	got := Spec{DType: t.DType, Shape: t.Shape}
	count, size := sizeOf(t.Shape), dtypes[t.DType].size
	switch {
	case t.DType != d.spec.DType:
		return fmt.Errorf("output %q is %v, and its signature says %v", d.spec.Name, got, d.spec)
	case count < 0 || count*size != len(t.Data) || size == 0 && count != len(t.Strings):
		return fmt.Errorf("the values of output %q do not fill its shape, %v", d.spec.Name, got)
	}
	shape := t.Shape
	if d.batched && len(shape) > 0 && shape[0] == rows {
		shape = shape[1:]
	} else if d.batched && (rows > 1 || d.spec.Shape != nil) {
		return fmt.Errorf("output %q is %v, so it has no row for each of the %d that were given: to get all of it, make %s a slice",
			d.spec.Name, got, rows, d.column[0].label)
	}
	var ok bool
	if r.sizes, ok = fit(r.sizes[:0], shape, d.sizes); !ok {
		return d.misfit(d.sizes, t.Shape)
	}
	r.rest, r.rows, r.slabs = t, rows, slices.Grow(r.slabs[:0], len(r.sizes))[:len(r.sizes)]
	return nil
}

func (d *decoded) getRow(r *Reader, row reflect.Value) error {
	for i, f := range d.column {
		v := row
		for _, index := range f.index {
			if v.Kind() == reflect.Pointer && v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			v = reflect.Indirect(v).Field(index)
		}
		if err := d.gets[i](r, v); err != nil {
			return fmt.Errorf("%s: output %q: %w", f.label, d.spec.Name, err)
		}
	}
	return nil
}
