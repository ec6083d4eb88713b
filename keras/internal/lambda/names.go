package lambda

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/tf"
)

// A file does not say what the globals of a function were. These are taken to be what they are by convention.
var conventionalGlobals = map[string]dotted{
	"tf": "tf", "tensorflow": "tf", "keras": "keras", "tf_keras": "keras", "np": "numpy", "numpy": "numpy", "math": "math",
	"K": "keras.backend", "backend": "keras.backend", "imagenet_utils": "keras.applications.imagenet_utils",
}

// eitherModule is what K stands for in a file of Keras 3, where some give that name to keras.ops.
const eitherModule = "K"

// The functions that keras.backend and keras.ops both have and compute differently: always, or when no axis is given.
var (
	differ            = []string{"arange", "hard_sigmoid", "repeat"}
	differWithoutAxis = []string{"concatenate", "argmax", "argmin", "cumsum", "cumprod"}
)

var builtins = []string{"abs", "bool", "float", "int", "len", "list", "max", "min", "sum", "tuple"}

func (e *evaluation) global(name string) (any, error) {
	switch {
	case e.keras3 && name == "K":
		return dotted(eitherModule), nil
	case e.keras3 && name == "ops":
		return dotted("keras.ops"), nil
	case conventionalGlobals[name] != "":
		return conventionalGlobals[name], nil
	case slices.Contains(builtins, name):
		return dotted("builtins." + name), nil
	case name == "Ellipsis":
		return operations.Ellipsis(), nil
	}
	return nil, errors.New("it is a global of the program that saved the model, and the file does not say what it was")
}

func (e *evaluation) imported(module string) (dotted, error) {
	first, rest, nested := strings.Cut(module, ".")
	if !slices.Contains([]string{"tensorflow", "keras", "tf_keras", "numpy", "math"}, first) {
		return "", fmt.Errorf("the module %.100q is not known", module)
	}
	if nested {
		return conventionalGlobals[first] + "." + dotted(rest), nil
	}
	return conventionalGlobals[first], nil
}

var constants = map[string]any{
	"tf.newaxis": nil, "numpy.newaxis": nil, "numpy.pi": math.Pi, "math.pi": math.Pi, "numpy.e": math.E, "math.e": math.E,
	"numpy.inf": math.Inf(1), "math.inf": math.Inf(1),
	"tf.image.ResizeMethod.BILINEAR": "bilinear", "tf.image.ResizeMethod.NEAREST_NEIGHBOR": "nearest", "tf.image.ResizeMethod.BICUBIC": "bicubic",
	"tf.image.ResizeMethod.AREA": "area", "tf.image.ResizeMethod.LANCZOS3": "lanczos3", "tf.image.ResizeMethod.LANCZOS5": "lanczos5",
}

func dtypeNamed(name dotted) (string, bool) {
	if name == "builtins.float" {
		return "float32", true
	}
	module, last, _ := strings.Cut(withoutVersion(name), ".")
	dtype, err := tf.ParseDType(last)
	return last, err == nil && dtype.String() == last && (module == "tf" || module == "numpy" || module == "builtins")
}

func withoutVersion(name dotted) string {
	return operations.Canonical(strings.Replace(string(name), "tf.compat.v1.", "tf.", 1))
}

// maxName bounds the length of a dotted name.
const maxName = 200

func (e *evaluation) attribute(value any, name string) (any, error) {
	switch value := value.(type) {
	case config.Dict:
		member := method(func(args []any, kwargs config.Dict) (any, error) {
			return e.function("tf.RaggedTensor."+name, append([]any{value}, args...), kwargs)
		})
		if slices.Contains(operations.RaggedProperties, name) {
			return member(nil, nil)
		}
		return member, nil
	case dotted:
		if value == eitherModule || value == "keras.backend" { // after "import keras as K"
			if slices.Contains([]string{"backend", "ops", "activations"}, name) {
				value = "keras"
			} else if name == "tf" { // which Keras imported there up to 2.2
				return dotted("tf"), nil
			}
		}
		whole := value + "." + dotted(name)
		if constant, ok := constants[withoutVersion(whole)]; ok {
			return constant, nil
		} else if len(whole) <= maxName {
			return whole, nil
		}
	case *tf.Tensor:
		switch name {
		case "shape", "dtype", "ndim":
			return e.function("keras.ops."+name, []any{value}, nil)
		case "_keras_shape":
			return e.attribute(value, "shape")
		case "get_shape":
			shape, err := e.attribute(value, "shape")
			return giving(shape), err
		}
	case []any: // a shape
		switch name {
		case "as_list":
			return giving(value), nil
		case "rank", "ndims":
			return len(value), nil
		}
	case int: // a size in TensorFlow 1
		if name == "value" {
			return value, nil
		}
	}
	return nil, fmt.Errorf("that attribute of %s is not implemented", describe(value))
}

// giving returns a method without parameters.
func giving(result any) method {
	return func(args []any, kwargs config.Dict) (any, error) {
		if len(args)+len(kwargs) > 0 {
			return nil, errors.New("it takes no arguments")
		}
		return result, nil
	}
}

func (e *evaluation) apply(callee any, args []any, kwargs config.Dict) (any, error) {
	if call, ok := callee.(method); ok {
		return call(args, kwargs)
	}
	name, ok := callee.(dotted)
	if !ok {
		return nil, fmt.Errorf("it calls %s, which is not a function that is known", describe(callee))
	}
	switch module, last, _ := strings.Cut(string(name), "."); module {
	case "builtins", "math", "numpy":
		return e.plainFunction(module, last, args, kwargs)
	case eitherModule:
		_, hasAxis := kwargs["axis"]
		if slices.Contains(differ, last) || slices.Contains(differWithoutAxis, last) && len(args) < 2 && !hasAxis {
			return nil, errors.New("the name K may be keras.backend or keras.ops, which compute this differently")
		}
		if name = "keras.backend." + dotted(last); operations.Find(string(name)) == nil {
			name = "keras.ops." + dotted(last)
		}
	}
	return e.function(string(name), args, kwargs)
}

// onNumbers are the functions of math and NumPy that are implemented for one plain number.
var onNumbers = map[string]func(float64) float64{
	"sqrt": math.Sqrt, "exp": math.Exp, "log": math.Log, "log2": math.Log2, "log10": math.Log10, "sin": math.Sin, "cos": math.Cos,
	"floor": math.Floor, "ceil": math.Ceil, "float64": func(x float64) float64 { return x }, "float32": func(x float64) float64 { return float64(float32(x)) },
}

func (e *evaluation) plainFunction(module, name string, args []any, kwargs config.Dict) (any, error) {
	if module == "builtins" && len(kwargs) == 0 {
		return e.builtin(name, args)
	}
	if len(args) == 1 {
		x, isNumber := number(args[0])
		items, isList := itemsOf(args[0])
		dtype, _ := e.argument(kwargs["dtype"])
		switch {
		case module == "numpy" && (name == "array" || name == "asarray") && isList && (len(kwargs) == 0 || len(kwargs) == 1 && (dtype == "float32" || dtype == "float64")):
			if len(kwargs) == 1 {
				return e.operate("*", []any{array{items: items}, 1.0})
			}
			return array{items: items}, nil
		case len(kwargs) > 0:
		case name == "prod" && isList:
			return e.fold("*", 1, items)
		case module == "math" && isNumber && (name == "floor" || name == "ceil"):
			return whole(onNumbers[name](x))
		case isNumber && onNumbers[name] != nil:
			return onNumbers[name](x), nil
		case name == "sqrt" && isSize(args[0]):
			return e.function("keras.ops.sqrt", args, nil)
		}
	}
	return nil, tf.Errorf(tf.Unimplemented, "%s.%s is not implemented for these arguments", module, name)
}

// isSize reports whether a value is a size that Python would have known, and that is known here only when the model runs.
func isSize(value any) bool {
	t, ok := value.(*tf.Tensor)
	return ok && t.Rank() == 0 && t.DType().IsInteger()
}

func (e *evaluation) builtin(name string, args []any) (any, error) {
	if (name == "min" || name == "max") && len(args) > 1 {
		args = []any{args}
	}
	if len(args) == 1 {
		x, isNumber := number(args[0])
		items, isList := itemsOf(args[0])
		_, isTensor := args[0].(*tf.Tensor)
		switch {
		case name == "abs" && isTensor:
			return e.function("tf.abs", args, nil)
		case name == "abs" && isNumber:
			return e.operate("*", []any{args[0], int(math.Copysign(1, x))})
		case name == "float" && isNumber:
			return x, nil
		case name == "float" && (args[0] == "inf" || args[0] == "-inf"):
			return map[any]float64{"inf": math.Inf(1), "-inf": math.Inf(-1)}[args[0]], nil
		case name == "float" && isSize(args[0]):
			return e.function("tf.to_float", args, nil)
		case name == "int" && isNumber:
			return whole(math.Trunc(x))
		case name == "int" && isSize(args[0]):
			return args[0], nil
		case name == "len" && isList:
			return len(items), nil
		case (name == "list" || name == "tuple") && isList:
			return items, nil
		case name == "sum" && isList:
			return e.fold("+", 0, items)
		case (name == "min" || name == "max") && len(items) > 0:
			return e.fold(name, items[0], items[1:])
		}
	}
	return nil, tf.Errorf(tf.Unimplemented, "%s is not implemented for these arguments", name)
}
