package config

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// DecodeLists reads a number, or nested lists of them, as a tensor of bool, int64 or float64.
func DecodeLists(value any) *tf.Tensor {
	var dims []int
	level := []any{Unwrap(value)}
	for len(level) > 0 {
		first, nested := level[0].([]any)
		if !nested {
			break
		}
		var next []any
		for _, row := range level {
			items, ok := row.([]any)
			if !ok || len(items) != len(first) {
				return tf.Failed(tf.Errorf(tf.InvalidArgument, "the rows of a constant differ in length"))
			}
			next = append(next, xslices.Map(items, Unwrap)...)
		}
		dims, level = append(dims, len(first)), next
	}
	var flat *tf.Tensor
	switch {
	case slices.ContainsFunc(level, isFraction):
		flat = vector[float64](level)
	case slices.ContainsFunc(level, func(item any) bool { return item == true || item == false }):
		flat = vector[bool](level)
	default:
		flat = vector[int64](level)
	}
	return flat.Reshape(dims...)
}

func isFraction(value any) bool {
	number, _ := value.(json.Number)
	_, isFloat := value.(float64)
	return isFloat || value == "NaN" || strings.ContainsAny(string(number), ".eE")
}

func vector[T tf.Element](items []any) *tf.Tensor {
	if slices.Contains(items, nil) {
		return tf.Failed(tf.Errorf(tf.InvalidArgument, "a value is missing"))
	}
	values, err := DecodeValue[[]T](items)
	if err != nil {
		return tf.Failed(err)
	}
	return tf.FromSlice(values)
}

// EncodeArray writes a real tensor as a NumPy array.
func EncodeArray(t *tf.Tensor) (any, error) {
	value, err := EncodeLists(t)
	return Dict{"class_name": "__numpy__", "config": Dict{"value": value, "dtype": t.DType().String()}}, err
}

// EncodeLists writes the values of a real tensor as nested lists.
func EncodeLists(t *tf.Tensor) (value any, err error) {
	switch dtype := t.DType(); {
	case dtype.IsFloat():
		value, err = elements[float64](t.Cast(tf.Float64))
	case dtype.IsInteger():
		value, err = elements[int](t)
	case dtype == tf.Bool:
		value, err = elements[bool](t)
	default:
		err = cmp.Or(t.Err(), tf.Errorf(tf.Unimplemented, "a Keras file cannot hold a constant of %v; %w", dtype, ErrNeedsLayer))
	}
	if err != nil {
		return nil, err
	}
	items, _ := value.([]any)
	return nest(items, t.Shape()), nil
}

func elements[T tf.Element](t *tf.Tensor) (any, error) {
	values, err := tf.Values[T](t)
	if err != nil {
		return nil, err
	}
	return EncodeValue(values)
}

func nest(items []any, shape tf.Shape) any {
	if len(shape) == 0 {
		return items[0]
	}
	rows := make([]any, shape[0])
	for i := range rows {
		size := len(items) / len(rows)
		rows[i] = nest(items[i*size:(i+1)*size], shape[1:])
	}
	return rows
}

// ErrNeedsLayer is the cure for a computation that no Keras file can hold.
var ErrNeedsLayer = advice.New("put it in a layer of your own, or use Export", "name a folder with --out, for a SavedModel")
