package structmap

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// An Encoder makes tensors from rows of type T. It is safe for concurrent use.
type Encoder[T any] struct {
	inputs []encoded
}

type encoded struct {
	binding
	puts []put // one for each field
}

// A Buffer is a tensor that is being encoded. Its memory serves again for the next.
type Buffer struct {
	Tensor
	sizes []int // of a row, as far as its slices have been seen
}

// A put appends a value's elements. The zero Value stands for a missing one.
type put func(b *Buffer, v reflect.Value) error

// NewEncoder matches T's fields with a model's inputs, all of which need one. A tagged field must be
// an input, unless it is optional or holds what is only trained on, such as one of the outputs.
func NewEncoder[T any](inputs, outputs []Spec) (*Encoder[T], error) {
	row := reflect.TypeFor[T]()
	columns, rest, err := matchColumns(row, inputs, "input")
	if err != nil {
		return nil, err
	}
	var errs []error
	e := &Encoder[T]{inputs: make([]encoded, len(inputs))}
	for i, spec := range inputs {
		if columns[i] == nil {
			errs = append(errs, fmt.Errorf("%v has no field for input %q, %v: add one with the tag `tf:%[2]q`", row, spec.Name, spec))
			continue
		}
		e.inputs[i], err = newEncoded(columns[i], spec)
		errs = append(errs, err)
	}
	for _, c := range rest {
		if f := c[0]; f.tagged && !f.optional && !isLabel(f.name) && !slices.Contains(specNames(outputs), f.name) {
			errs = append(errs, fmt.Errorf("%s is tagged %q, but the inputs are %q: correct the tag, or add the option optional", f.label, f.name, specNames(inputs)))
		}
	}
	return e, errors.Join(errs...)
}

// NewOwnEncoder makes a tensor of each field, with the dtype that suits its type. It leaves
// out the fields that no dtype suits, unless they have a tag.
func NewOwnEncoder[T any]() (*Encoder[T], error) {
	row := reflect.TypeFor[T]()
	if _, ok := asRecord(row); !ok {
		return nil, fmt.Errorf("want rows that are structs or pointers to structs, got %v", row)
	}
	columns, err := columnsOf(row)
	if err != nil {
		return nil, err
	}
	e := &Encoder[T]{}
	for _, c := range columns {
		id, err := c.ownDType()
		if err != nil && !c[0].tagged {
			continue
		}
		var input encoded
		if err == nil {
			input, err = newEncoded(c, Spec{Name: c[0].name, DType: id})
		}
		if err != nil {
			return nil, err
		}
		e.inputs = append(e.inputs, input)
	}
	if len(e.inputs) == 0 {
		return nil, fmt.Errorf("%v has no exported field that a tensor can hold", row)
	}
	return e, nil
}

// ownDType returns the dtype of all the fields, or else a float that holds them.
func (c column) ownDType() (id tfpb.DataType, err error) {
	for i, f := range c {
		own := f.ownDType()
		switch {
		case own == tfpb.DataType_DT_INVALID:
			return own, fmt.Errorf("%s has the type %v, which no tensor can hold", f.label, f.typ)
		case i == 0 || own == id:
			id = own
		default:
			id = tfpb.DataType_DT_DOUBLE
		}
	}
	return id, nil
}

func (f field) ownDType() tfpb.DataType {
	numbers, _ := formOf(f.typ, false)
	strings, ok := formOf(f.typ, true)
	if !ok {
		return tfpb.DataType_DT_INVALID
	}
	id := ownDType(numbers.leaf)
	switch class := dtypes[id].class; {
	case f.inParts && numbers.leaf == timeType:
		return tfpb.DataType_DT_FLOAT
	case f.asText, isText(strings.leaf) && (class == unsupported || isBytes(strings.leaf)):
		return tfpb.DataType_DT_STRING
	case numbers.nullable && class == boolean:
		return tfpb.DataType_DT_FLOAT
	case numbers.nullable && class.isInteger():
		return tfpb.DataType_DT_DOUBLE
	}
	return id
}

func newEncoded(c column, spec Spec) (e encoded, err error) {
	if form, _ := formOf(c[0].typ, false); len(c) == 1 && len(form.shape) == 0 && len(spec.Shape) > 0 && spec.Shape[len(spec.Shape)-1] == timeParts {
		c[0].inParts = true // A single time can fill the input in no other way.
	}
	e.binding, err = bind(c, spec, "input", func(column, tensor []int) bool {
		_, ok := fit(nil, column, tensor)
		return ok
	})
	for _, f := range c {
		form, ok := formOf(f.typ, dtypes[spec.DType].class == text)
		if !ok {
			return e, err
		}
		leaf, hint := putLeaf(form.leaf, spec.DType, f)
		if leaf == nil {
			return e, e.mismatch(f, hint)
		}
		e.puts = append(e.puts, putNested(f.typ, form.leaf, leaf, spec.DType, 0))
	}
	return e, err
}

// putNested compiles the walk from a type down to its leaves. Axis counts the arrays and slices around it.
func putNested(t, leafType reflect.Type, leaf put, id tfpb.DataType, axis int) put {
	switch {
	case t == leafType:
		return leaf
	case t.Kind() == reflect.Pointer:
		inner := putNested(t.Elem(), leafType, leaf, id, axis)
		return func(b *Buffer, v reflect.Value) error {
			if v.IsValid() {
				v = v.Elem()
			}
			return inner(b, v)
		}
	case t.Kind() == reflect.Struct:
		inner := putNested(t.Field(0).Type, leafType, leaf, id, axis)
		return func(b *Buffer, v reflect.Value) error {
			if v.IsValid() && v.Field(1).Bool() {
				return inner(b, v.Field(0))
			}
			return inner(b, reflect.Value{})
		}
	}
	inner, isSlice, plain := putNested(t.Elem(), leafType, leaf, id, axis+1), t.Kind() == reflect.Slice, sameBytes(t.Elem(), id)
	return func(b *Buffer, v reflect.Value) error {
		count, err := b.length(t, v, axis)
		if err != nil {
			return err
		}
		if plain && v.IsValid() {
			b.Data = append(b.Data, memoryOf(v, isSlice, count*int(leafType.Size()))...)
			return nil
		}
		for i := range count {
			var item reflect.Value
			if v.IsValid() {
				item = v.Index(i)
			}
			if err := inner(b, item); err != nil {
				return err
			}
		}
		return nil
	}
}

// memoryOf returns the bytes of an array's or slice's elements.
func memoryOf(v reflect.Value, isSlice bool, size int) []byte {
	if !isSlice {
		v = v.Addr()
	}
	return unsafe.Slice((*byte)(v.UnsafePointer()), size)
}

// ErrRagged is the cause of the error for slices whose lengths differ.
var ErrRagged = errors.New("the slices that make one tensor need the same length")

// length returns how many items an array or slice stands for. The first slice on an axis decides for the others.
func (b *Buffer) length(t reflect.Type, v reflect.Value, axis int) (int, error) {
	if t.Kind() == reflect.Array {
		return t.Len(), nil
	}
	count := max(b.sizes[axis], 0)
	if v.IsValid() {
		count = v.Len()
	}
	if !agree(count, b.sizes[axis]) {
		return 0, fmt.Errorf("it has a slice of length %d after one of length %d, and %w", count, b.sizes[axis], ErrRagged)
	}
	b.sizes[axis] = count
	return count, nil
}

// Len returns the number of tensors.
func (e *Encoder[T]) Len() int { return len(e.inputs) }

// Names returns the names of the tensors.
func (e *Encoder[T]) Names() []string {
	names := make([]string, len(e.inputs))
	for i, input := range e.inputs {
		names[i] = input.spec.Name
	}
	return names
}

// Batched reports whether every tensor has an axis for rows. If not, Encode takes one row at a time.
func (e *Encoder[T]) Batched() bool {
	return !slices.ContainsFunc(e.inputs, func(input encoded) bool { return !input.batched })
}

// Encode makes the tensor with the given number, in place of what the buffer held.
func (e *Encoder[T]) Encode(b *Buffer, number int, rows []T) error {
	input := &e.inputs[number]
	clear(b.Strings)
	b.Tensor = Tensor{DType: input.spec.DType, Shape: b.Shape[:0], Data: b.Data[:0], Strings: b.Strings[:0]}
	b.sizes = append(b.sizes[:0], input.sizes...)
	for i := range rows {
		if err := input.putRow(b, reflect.ValueOf(&rows[i]).Elem()); err != nil {
			return rowError(i, len(rows), err)
		}
		if i == 0 {
			b.Data, b.Strings = slices.Grow(b.Data, len(b.Data)*(len(rows)-1)), slices.Grow(b.Strings, len(b.Strings)*(len(rows)-1))
		}
	}
	for axis, size := range b.sizes {
		b.sizes[axis] = max(size, 0) // It lies within an empty slice.
	}
	if input.batched {
		b.Shape = append(b.Shape, len(rows))
	}
	if input.spec.Shape == nil {
		b.Shape = append(b.Shape, b.sizes...)
		return nil
	}
	var ok bool
	if b.Shape, ok = fit(b.Shape, b.sizes, input.rowShape(input.spec.Shape)); !ok {
		return input.misfit(b.sizes, input.spec.Shape)
	}
	return nil
}

func (e *encoded) putRow(b *Buffer, row reflect.Value) error {
	for i, f := range e.column {
		v := row
		for depth, index := range f.index {
			if v = reflect.Indirect(v); !v.IsValid() {
				if depth == 0 {
					return errors.New("the row is nil")
				}
				break
			}
			v = v.Field(index)
		}
		if err := e.puts[i](b, v); err != nil {
			return fmt.Errorf("%s: %w", f.label, err)
		}
	}
	return nil
}
