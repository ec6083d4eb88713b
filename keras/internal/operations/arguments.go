package operations

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

// arguments are the values of one call, by parameter. They keep their first error.
type arguments struct {
	Context
	values config.Dict
	err    error
}

func (a *arguments) fail(format string, args ...any) *tf.Tensor {
	a.err = cmp.Or(a.err, tf.Errorf(tf.InvalidArgument, format, args...))
	return tf.Failed(a.err)
}

// setting reads a plain value. One that is absent or null is the fallback.
func setting[T any](a *arguments, name string, fallback T) T {
	if a.values[name] == nil {
		return fallback
	}
	value, err := config.DecodeValue[T](a.plain(a.values[name]))
	if err != nil {
		a.fail("setting %q: %v", name, err)
		return fallback
	}
	return value
}

// plain puts lists of numbers in place of the tensors in a value, where they are known while tracing.
func (a *arguments) plain(value any) any {
	return config.MapLeaves(value, func(t *tf.Tensor) any {
		known := static(t)
		if known == nil {
			a.fail("want a constant, got a value that is computed from the inputs")
			return nil
		}
		lists, err := config.EncodeLists(known)
		a.err = cmp.Or(a.err, err)
		return lists
	})
}

// maxCount bounds a setting that says how many elements or parts to make while a model is built.
const maxCount = 1 << 20

// count reads such a setting.
func (a *arguments) count(name string) int {
	n := setting(a, name, 0)
	if n < 0 || n > maxCount {
		a.fail("setting %q: want a number from 0 to the limit of %d, got %d", name, maxCount, n)
		return 0
	}
	return n
}

// only refuses a setting that has another value than the one that is implemented.
func only[T comparable](a *arguments, name string, want T) {
	if got := setting(a, name, want); got != want {
		a.fail("setting %q: only %v is implemented, got %v", name, want, got)
	}
}

func (a *arguments) has(name string) bool { return a.values[name] != nil }

func (a *arguments) x() *tf.Tensor { return a.tensor("x") }

func (a *arguments) tensor(name string) *tf.Tensor { return a.promoted(name)[0] }

// promoted returns operands in one dtype.
func (a *arguments) promoted(names ...string) []*tf.Tensor {
	values := make([]any, len(names))
	for i, name := range names {
		values[i] = a.values[name]
	}
	return xslices.Map(promote(values), a.in)
}

// in puts a constant in the call's scope. What is made from constants alone, such as a tile of
// any size, is then traced like the rest, and takes no memory while a model is loaded.
func (a *arguments) in(t *tf.Tensor) *tf.Tensor {
	if !a.Scope.Tracing() || t.IsSymbolic() {
		return t
	}
	return t.In(a.Scope)
}

// as returns an operand in a dtype.
func (a *arguments) as(name string, dtype tf.DType) *tf.Tensor {
	t, _ := tensorOf(a.values[name])
	return a.in(t.Cast(dtype))
}

// list returns an operand that is a list of tensors, in one dtype.
func (a *arguments) list(name string) []*tf.Tensor {
	values := asList(a.values[name]) // Python's functions differ in what they make of a lone tensor
	if len(values) == 0 {
		return []*tf.Tensor{a.fail("want a list of tensors for %q", name)}
	}
	return xslices.Map(promote(values), a.in)
}

// integers reads a list such as a shape, parts of which may be tensors.
func (a *arguments) integers(name string) *tf.Tensor {
	items, ok := a.values[name].([]any)
	if t, isTensor := a.values[name].(*tf.Tensor); isTensor && t.Rank() != 0 {
		return t.Cast(tf.Int32)
	} else if isTensor {
		return tf.ShapeOf(t)
	} else if !ok {
		return tf.Constant(setting[[]int](a, name, nil), tf.Int32)
	}
	parts := make([]tf.Operand, len(items))
	for i, item := range items {
		parts[i] = cmp.Or(a.position(item), tf.Operand(-1))
	}
	return tf.ShapeOf(parts...)
}

// position reads a whole number that may be a tensor, or nil.
func (a *arguments) position(value any) tf.Operand {
	if _, isTensor := value.(*tf.Tensor); isTensor || value == nil {
		return value
	}
	n, err := config.DecodeValue[int](value)
	if err != nil {
		a.fail("%v", err)
	}
	return n
}

// axes returns the arguments of a reduction.
func (a *arguments) axes() []int {
	axes := setting[[]int](a, "axis", nil)
	if axes != nil && len(axes) == 0 {
		a.fail("an empty list of axes is not implemented")
	}
	if setting(a, "keepdims", false) {
		axes = append(axes, tf.KeepDims)
	}
	return axes
}

// along returns x and the axis, where no axis stands for the only one of a flattened x.
func (a *arguments) along() (*tf.Tensor, int) {
	if !a.has("axis") {
		return a.x().Reshape(-1), 0
	}
	return a.x(), setting(a, "axis", 0)
}

// cast applies the setting "dtype".
func (a *arguments) cast(x *tf.Tensor) *tf.Tensor {
	if dtype := setting(a, "dtype", x.DType()); dtype != x.DType() {
		return x.Cast(dtype)
	}
	return x
}

// maxConstants bounds the operands of one call that must each be made a tensor.
const maxConstants = 1024

// promote gives values the dtype that holds them all. Plain numbers, unlike
// tensors and arrays, adapt to the others if they are of the same kind.
func promote(values []any) []*tf.Tensor {
	if plain := len(slices.DeleteFunc(slices.Clone(values), holds[*tensor])); plain > maxConstants {
		return slices.Repeat([]*tensor{tf.Failed(unimplemented("its %d constant operands are past the limit of %d", plain, maxConstants))}, len(values))
	}
	tensors := make([]*tf.Tensor, len(values))
	var strong, weak tf.DType
	for i, value := range values {
		var typed bool
		if tensors[i], typed = tensorOf(value); typed {
			strong = wider(strong, tensors[i].DType())
		} else {
			weak = wider(weak, tensors[i].DType())
		}
	}
	if strong == 0 || kind(weak) > kind(strong) {
		strong = cmp.Or(map[tf.DType]tf.DType{tf.Float64: tf.Float32, tf.Int64: tf.Int32}[weak], weak)
	}
	for i, t := range tensors {
		if t.Err() == nil && t.DType() != strong {
			tensors[i] = t.Cast(strong)
		}
	}
	return tensors
}

func kind(dtype tf.DType) int {
	return slices.Index([]bool{dtype == 0, dtype == tf.Bool, dtype.IsInteger(), dtype.IsFloat(), true}, true)
}

func wider(a, b tf.DType) tf.DType {
	if cmp.Or(cmp.Compare(kind(a), kind(b)), cmp.Compare(a.Size(), b.Size())) < 0 {
		return b
	}
	return a
}

// floating casts whole numbers to floats.
func floating(x *tf.Tensor) *tf.Tensor {
	if x.DType().IsInteger() || x.DType() == tf.Bool {
		return x.Cast(tf.Float32)
	}
	return x
}

// countable casts truth values to whole numbers.
func countable(x *tf.Tensor) *tf.Tensor {
	if x.DType() == tf.Bool {
		return x.Cast(tf.Int32)
	}
	return x
}

// summable also widens small whole numbers, as Keras does before it adds or multiplies them up.
func summable(x *tf.Tensor) *tf.Tensor {
	if dtype := map[tf.DType]tf.DType{tf.Int8: tf.Int32, tf.Int16: tf.Int32, tf.Uint8: tf.Uint32, tf.Uint16: tf.Uint32}[x.DType()]; dtype != 0 {
		return x.Cast(dtype)
	}
	return countable(x)
}

func unimplemented(format string, args ...any) error {
	return fmt.Errorf("%w: %w", tf.Unimplemented, fmt.Errorf(format, args...))
}
