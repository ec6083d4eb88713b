package lambda

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/pycode"
)

// A stored function is its code, with the values of its defaults and its closure.
type stored struct {
	*pycode.Function
	values map[string]any // by variable
	byName bool           // the file has no code, and the function is a call of a known one
}

// readFunction reads a function in any of the forms that Keras has stored one in.
func readFunction(value any) (*stored, error) {
	object, _ := value.(config.Dict)
	settings := config.Object(object, "config")
	parts, _ := tupleItems(value)
	switch name, named := config.BareName(value); {
	case named:
		return byName(config.Text(object, "module"), name)
	case settings["code"] != nil:
		parts = []any{settings["code"], settings["defaults"], settings["closure"]}
	case object["class_name"] == "__lambda__":
		parts, _ = tupleItems(settings["value"])
	}
	if len(parts) != 3 {
		return nil, fmt.Errorf("want the code of a function, got %s", config.Show(value))
	}
	text, _ := parts[0].(string)
	code, err := pycode.Read(codeBytes(text))
	if err != nil {
		return nil, err
	}
	defaults, _ := tupleItems(parts[1])
	closure, _ := tupleItems(parts[2])
	if len(defaults) > code.Positional || len(closure) != len(code.Free) {
		return nil, errors.New("its defaults or its closure do not fit its code")
	}
	f, values := &stored{Function: code, values: map[string]any{}}, slices.Concat(defaults, closure)
	for i, name := range slices.Concat(code.Parameters[code.Positional-len(defaults):code.Positional], code.Free) {
		f.values[name] = valueOf(values[i])
	}
	return f, nil
}

// tupleItems reads a list, or a tuple as any version wraps it.
func tupleItems(value any) ([]any, bool) {
	if object, _ := value.(config.Dict); object["class_name"] == "__tuple__" && config.List(object, "config") != nil {
		return config.List(object, "config"), true
	}
	items, ok := config.Unwrap(value).([]any)
	return items, ok
}

// codeBytes undoes base64, or what Keras did before 2.1.3: it took each byte for a character.
func codeBytes(text string) []byte {
	if data, err := base64.StdEncoding.DecodeString(text); err == nil {
		return data
	}
	return xslices.Map([]rune(text), func(r rune) byte { return byte(r) })
}

// modulesOfFunctions has the public module for those in which a function that Keras 3 stores by name is defined.
var modulesOfFunctions = map[string]string{
	"tensorflow.python.ops.math_ops": "tensorflow.math", "tensorflow.python.ops.gen_math_ops": "tensorflow.math",
	"tensorflow.python.ops.gen_nn_ops": "tensorflow.nn",
}

// byName returns a function that calls one of Keras or TensorFlow with its input.
func byName(module, name string) (*stored, error) {
	if public := modulesOfFunctions[module]; public != "" {
		module = public
	}
	if f, _ := (&evaluation{}).imported(module + "." + name); f == "" || operations.Find(string(f)) == nil {
		return nil, fmt.Errorf("the file has only the name of its function, %.100q", name)
	}
	callee := &pycode.Expr{Kind: pycode.Attribute, Name: name, Operands: []*pycode.Expr{{Kind: pycode.Import, Name: module}}}
	call := &pycode.Expr{Kind: pycode.Call, Operands: []*pycode.Expr{callee, {Kind: pycode.Variable, Name: "x"}}}
	return &stored{Function: &pycode.Function{Parameters: []string{"x"}, Positional: 1, Result: call}, values: map[string]any{}, byName: true}, nil
}

// checkNames refuses a global or a module whose meaning is not known.
func (f *stored) checkNames(d dialect) error {
	for x := range f.Nodes {
		if x.Kind == pycode.Global || x.Kind == pycode.Import {
			if _, err := (&evaluation{dialect: d, values: map[*pycode.Expr]any{}}).value(x); err != nil {
				return err
			}
		}
	}
	return nil
}

// draws reports whether the function has an attribute by the name of a function that draws random numbers.
func (f *stored) draws() bool {
	for x := range f.Nodes {
		if x.Kind == pycode.Attribute && operations.MayDraw(x.Name) {
			return true
		}
	}
	return false
}

// withArguments gives the function the layer's keyword arguments.
func (f *stored) withArguments(arguments config.Dict) error {
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		value := valueOf(arguments[name])
		switch {
		case slices.Index(f.Parameters, name) > 0:
		case f.byName && name != "x": // the arguments are those of the function that it calls
			f.Result.Operands, f.Result.Keywords = append(f.Result.Operands, &pycode.Expr{Kind: pycode.Variable, Name: name}), append(f.Result.Keywords, name)
		default:
			return fmt.Errorf("it has no parameter for the argument %.100q", name)
		}
		f.values[name] = value
	}
	return nil
}

// valueOf converts a value of a config. An object of a class becomes one that cannot be used.
func valueOf(value any) any {
	switch value := value.(type) {
	case json.Number:
		if n, err := config.DecodeValue[int](value); err == nil && !strings.ContainsAny(string(value), ".eE") {
			return n
		}
		x, _ := config.DecodeValue[float64](value)
		return x
	case []any:
		// Keras 2 writes an array as a list.
		return array{items: xslices.Map(value, valueOf), mayBeList: true}
	case config.Dict:
		items, isList := tupleItems(value)
		switch class := value["class_name"]; {
		case class == nil:
			dict := dictionary{}
			for key, item := range value {
				dict[key] = valueOf(item)
			}
			return dict
		case class == "__tuple__":
			return xslices.Map(items, valueOf)
		case class == "TensorShape":
			return xslices.Map(config.List(value, "items"), valueOf)
		case operations.IsArray(value) && isList:
			return array{items: xslices.Map(items, valueOf)}
		case operations.IsArray(value):
			return valueOf(config.Unwrap(value))
		}
		return unusable(fmt.Sprintf("an object of the class %.100q", config.Text(value, "class_name")))
	}
	return value
}
