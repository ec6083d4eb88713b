package tf

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	// fullyPrinted is the most elements that are printed in full. Of a larger
	// tensor, each axis shows edgePrinted at either end.
	fullyPrinted = 200
	edgePrinted  = 3
)

// String returns the data type, shape and values, such as "int32[2, 2] [[1 2] [3 4]]".
// The middle of a large tensor is left out.
func (t *Tensor) String() string {
	if t.IsSymbolic() {
		return t.Spec().String() + " (symbolic)"
	}
	element, err := t.formatter()
	if err != nil {
		return "failed tensor: " + err.Error()
	}
	if element == nil {
		return t.Spec().String()
	}
	if t.Shape().Size() == 0 {
		return t.Spec().String() + " []"
	}
	var text strings.Builder
	writeNested(&text, t.Shape(), 0, t.Shape().Size() > fullyPrinted, element)
	return t.Spec().String() + " " + text.String()
}

func writeNested(text *strings.Builder, shape Shape, offset int, shorten bool, element func(int) string) {
	if len(shape) == 0 {
		text.WriteString(element(offset))
		return
	}
	text.WriteByte('[')
	for i := 0; i < shape[0]; i++ {
		if i > 0 {
			text.WriteByte(' ')
		}
		if shorten && i == edgePrinted && shape[0] > 2*edgePrinted {
			text.WriteString("… ")
			i = shape[0] - edgePrinted
		}
		writeNested(text, shape[1:], offset+i*shape[1:].Size(), shorten, element)
	}
	text.WriteByte(']')
}

var formatters = map[DType]func(*Tensor) (func(int) string, error){
	Float16:  formatWith(func(h F16) string { return fmt.Sprint(h.Float32()) }),
	BFloat16: formatWith(func(b BF16) string { return fmt.Sprint(b.Float32()) }),
	String:   formatWith(strconv.Quote),
	Float32:  formatPlainly[float32], Float64: formatPlainly[float64], Bool: formatPlainly[bool],
	Int8: formatPlainly[int8], Int16: formatPlainly[int16], Int32: formatPlainly[int32], Int64: formatPlainly[int64],
	Uint8: formatPlainly[uint8], Uint16: formatPlainly[uint16], Uint32: formatPlainly[uint32], Uint64: formatPlainly[uint64],
	Complex64: formatPlainly[complex64], Complex128: formatPlainly[complex128],
}

// formatter returns a function that prints one element, or nil if they have no text.
func (t *Tensor) formatter() (func(int) string, error) {
	if read := formatters[t.DType()]; read != nil {
		return read(t)
	}
	return nil, t.Err()
}

func formatWith[T Element](format func(T) string) func(*Tensor) (func(int) string, error) {
	return func(t *Tensor) (func(int) string, error) {
		values, err := Values[T](t)
		return func(i int) string { return format(values[i]) }, err
	}
}

func formatPlainly[T Element](t *Tensor) (func(int) string, error) {
	return formatWith(func(v T) string { return fmt.Sprint(v) })(t)
}
