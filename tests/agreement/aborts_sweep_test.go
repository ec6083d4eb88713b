package agreement

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
)

// Each usage is run with one argument spoiled at a time, and with its gradient.
// Many such calls are still valid, so all that must hold is that they return.
func TestNoSpoiledArgumentAbortsTheProcess(t *testing.T) {
	runInChildren(t, func() []attempt {
		var attempts []attempt
		for _, u := range slices.Concat(allUsages(), stateUsages()) {
			for _, v := range spoiledUsages(u) {
				label := fmt.Sprintf("%s like %q with %s", u.name(), u.python, v.change)
				attempts = append(attempts, attempt{label, func() error {
					wrong := v.build()
					_, _ = wrong.run(tf.NewScope(context.Background()), wrong.tensors())
					return nil
				}})
				// A trace costs as much as dozens of eager calls.
				if reference.Full() || len(attempts)%100 == 0 {
					for _, hideSizes := range []bool{false, true} {
						attempts = append(attempts, attempt{fmt.Sprint(label, ", traced, sizes hidden: ", hideSizes), func() error {
							_, _ = v.build().trace(hideSizes)
							return nil
						}})
					}
				}
			}
		}
		return attempts
	})
}

// A spoiled value is built only when it is needed, since a child that is
// restarted skips most of them.
type spoiled[T any] struct {
	change string
	build  func() T
}

var spoilingDTypes = []tf.DType{tf.Float16, tf.BFloat16, tf.Float32, tf.Float64, tf.Int32, tf.Int64, tf.Uint8, tf.Bool, tf.String, tf.Complex64}

func spoiledUsages(u usage) []spoiled[usage] {
	var all []spoiled[usage]
	with := func(change string, edit func(i int, arg any) any) {
		all = append(all, spoiled[usage]{change, func() usage {
			v := u
			v.args = slices.Clone(u.args)
			for i, arg := range v.args {
				v.args[i] = edit(i, arg)
			}
			return v
		}})
	}
	for at, arg := range u.args {
		for _, value := range spoiledValues(arg) {
			with(fmt.Sprintf("argument %d %s", at, value.change), func(i int, arg any) any {
				if i == at {
					return value.build()
				}
				return arg
			})
		}
	}
	if len(u.tensors()) < 2 {
		return all
	}
	// Tensors that are wrong in the same way get past the checks that compare them.
	together := func(change string, edit func(t *tf.Tensor) *tf.Tensor) {
		with("all tensors "+change, func(_ int, arg any) any {
			if t, ok := arg.(*tf.Tensor); ok {
				return edit(t)
			}
			return arg
		})
	}
	for _, dtype := range spoilingDTypes {
		together("of floats as "+dtype.String(), func(t *tf.Tensor) *tf.Tensor {
			if t.DType().IsFloat() {
				return retyped(t, dtype)
			}
			return t
		})
	}
	for size := 1; size <= 4; size++ {
		together(fmt.Sprintf("with size %d as 0", size), func(t *tf.Tensor) *tf.Tensor {
			dims := slices.Clone(t.Shape())
			for i := range dims {
				if dims[i] == size {
					dims[i] = 0
				}
			}
			return tf.Zeros(t.DType(), dims...)
		})
	}
	together("as scalars", func(t *tf.Tensor) *tf.Tensor { return tf.Zeros(t.DType()) })
	together("with an axis more", func(t *tf.Tensor) *tf.Tensor { return t.ExpandDims(0) })
	return all
}

func retyped(t *tf.Tensor, dtype tf.DType) *tf.Tensor {
	if dtype == tf.String || t.DType() == tf.String {
		return tf.Zeros(dtype, t.Shape()...)
	}
	return t.Real().Cast(dtype)
}

func spoiledValues(arg any) []spoiled[any] {
	var others []any
	switch arg := arg.(type) {
	case *tf.Tensor:
		return spoiledTensors(arg)
	case int:
		// Huge sizes here overflow. One that did not would take the machine's memory.
		others = []any{-9, -1, 0, 1, arg + 1, 17, 1 << 62}
	case float64:
		others = []any{-1.0, 0.0, 1e30, math.NaN()}
	case []int:
		others = []any{[]int{}, []int{0}, []int{-2}, []int{11}, []int{1, 0}, []int{2, 2, 2, 2}, []int{1 << 30, 1 << 30, 1 << 30}}
	case [][2]int:
		others = []any{[][2]int{}, [][2]int{{1, 1}}, [][2]int{{9, 9}, {0, -1}}, [][2]int{{9, 9}, {9, 9}}, slices.Repeat([][2]int{{math.MaxInt32, math.MaxInt32}}, 2)}
	case string:
		others = []any{"", ",", "ij,jk->", "ii,ii->i", "i,i,i", "...,...->...", "ij->ijj", "é->", "i...j...->", "a->b->c"}
	case tf.DType:
		others = []any{tf.DType(0), tf.DType(99), tf.Resource, tf.Variant, tf.QInt8}
		for _, dtype := range spoilingDTypes {
			others = append(others, dtype)
		}
	case tf.Index:
		others = []any{tf.At(9), tf.At(nil), tf.All.Step(0), tf.Ellipsis, tf.NewAxis, tf.Span(0.5, "x"), tf.All.Step(math.MinInt32)}
	case *tf.Random:
		others = []any{(*tf.Random)(nil)}
	case *tf.Variable:
		others = []any{(*tf.Variable)(nil)}
	case bool:
		others = []any{!arg}
	default:
		return spoiledFields(reflect.ValueOf(arg))
	}
	values := make([]spoiled[any], len(others))
	for i, other := range others {
		values[i] = spoiled[any]{fmt.Sprintf("= %#v", other), func() any { return other }}
	}
	return values
}

// spoiledFields spoils each field of a struct of options.
func spoiledFields(options reflect.Value) []spoiled[any] {
	if options.Kind() != reflect.Struct {
		return nil
	}
	var values []spoiled[any]
	for field, value := range options.Fields() {
		if !field.IsExported() {
			continue
		}
		plain := value.Interface()
		if value.Kind() == reflect.Int {
			plain = int(value.Int())
		}
		for _, other := range spoiledValues(plain) {
			values = append(values, spoiled[any]{field.Name + " " + other.change, func() any {
				changed := reflect.New(options.Type()).Elem()
				changed.Set(options)
				changed.FieldByIndex(field.Index).Set(reflect.ValueOf(other.build()).Convert(field.Type))
				return changed.Interface()
			}})
		}
	}
	return values
}

func spoiledTensors(t *tf.Tensor) []spoiled[any] {
	var values []spoiled[any]
	add := func(change string, build func() *tf.Tensor) {
		values = append(values, spoiled[any]{change, func() any { return build() }})
	}
	reshaped := func(dims ...int) {
		add(fmt.Sprint("of shape ", dims), func() *tf.Tensor { return tf.Zeros(t.DType(), dims...) })
	}
	for _, rank := range []int{0, 1, 2, 3, 4, 5, 9} {
		reshaped(slices.Repeat([]int{2}, rank)...)
	}
	for axis, size := range t.Shape() {
		for _, other := range []int{0, 1, size + 1} {
			reshaped(slices.Replace(slices.Clone(t.Shape()), axis, axis+1, other)...)
		}
	}
	for _, dtype := range spoilingDTypes {
		add("as "+dtype.String(), func() *tf.Tensor { return retyped(t, dtype) })
	}
	fills := []float64{-1, 0, 300}
	if t.DType().IsFloat() {
		fills = []float64{math.NaN(), math.Inf(1), -1e30}
	}
	for _, fill := range fills {
		add(fmt.Sprint("full of ", fill), func() *tf.Tensor { return retyped(tf.Fill(t.Shape(), fill, tf.Float64), t.DType()) })
	}
	add("nil", func() *tf.Tensor { return nil })
	add("closed", func() *tf.Tensor {
		closed := t.ZerosLike()
		closed.Close()
		return closed
	})
	return values
}
