package operations

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

// arguments are the values of one call, by parameter. They keep their first error.
type arguments struct {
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
	value, err := config.DecodeValue[T](a.values[name])
	if err != nil {
		a.fail("setting %q: %v", name, err)
		return fallback
	}
	return value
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
	return promote(values)
}

// list returns an operand that is a list of tensors, in one dtype.
func (a *arguments) list(name string) []*tf.Tensor {
	values, _ := a.values[name].([]any)
	if len(values) == 0 {
		return []*tf.Tensor{a.fail("want a list of tensors for %q", name)}
	}
	return promote(values)
}

// integers reads a list such as a shape, parts of which may be tensors.
func (a *arguments) integers(name string) *tf.Tensor {
	items, ok := a.values[name].([]any)
	if t, isTensor := a.values[name].(*tf.Tensor); isTensor {
		return t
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
func (a *arguments) cast(x *tf.Tensor) *tf.Tensor { return x.Cast(setting(a, "dtype", x.DType())) }

// promote gives values the dtype that holds them all. Plain numbers, unlike
// tensors and arrays, adapt to the others if they are of the same kind.
func promote(values []any) []*tf.Tensor {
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

func unimplemented(format string, args ...any) error {
	return fmt.Errorf("%w: %s", tf.Unimplemented, fmt.Sprintf(format, args...))
}
