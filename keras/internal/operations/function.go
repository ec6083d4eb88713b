package operations

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A Function is a Python function that is known by its name and signature. The one
// table of them serves keras.ops, Keras 2's op layers and the code of a Lambda.
type Function struct {
	name       string
	parameters []parameter
	row

	class *class // if it is that of a class of keras.ops
}

// A row says how a function is computed.
type row struct {
	signature string
	// translate returns the class of keras.ops that computes this call, after it has changed
	// the values into those of that class. It returns "" to leave the call to run.
	translate func(a *arguments) (class string)
	// run returns a tensor, a list of them, or a plain value.
	run func(a *arguments) any
	// sameInV1, if set, says that TensorFlow 1 had another function by this name, and whether they agree on this call.
	sameInV1    func(a *arguments) bool
	random      bool
	givesRagged bool
}

// A definition is one class of keras.src.ops, with the function that makes it.
type definition struct {
	// operands are the parameters of a call, and settings those of the constructor.
	operands, settings string
	// signature is the function's, where that is not the operands followed by the settings.
	signature string
	// names are the function's, where the class's name does not give them.
	names string

	run     func(a *arguments) *tensor
	runMany func(a *arguments) []*tensor // replaces run
}

// A class is a definition that is ready for use.
type class struct {
	name, module       string // the module is below keras.src.ops
	operands, settings []parameter
	function           *Function
}

// takesKeywords reports whether a call has arguments that are not positional.
func (c *class) takesKeywords() bool {
	return slices.ContainsFunc(c.operands, parameter.gathersKeywords)
}

var (
	classes   = map[string]*class{}
	functions = map[string]*Function{} // by keyOf their names
)

func define(module string, table map[string]definition) {
	prefix := "keras.ops."
	if module == "image" {
		prefix += "image."
	}
	for name, d := range table {
		c := &class{name: name, module: module, operands: parseSignature(d.operands), settings: parseSignature(d.settings)}
		c.function = &Function{name: prefix + name, class: c, parameters: parseSignature(cmp.Or(d.signature, d.operands+" "+d.settings))}
		c.function.run = func(a *arguments) any {
			if d.runMany != nil {
				return c.several(d.runMany(a))
			}
			return d.run(a)
		}
		classes[name] = c
		for alias := range strings.FieldsSeq(name + " " + d.names) {
			functions[keyOf(prefix+alias)] = c.function
		}
	}
}

// several returns results as Python does: in a list, unless the function's one result is a tensor itself.
func (c *class) several(results []*tensor) any {
	if len(results) == 1 && (c.name == "SVD" || c.name == "Unique") {
		return results[0]
	}
	return anys(results)
}

// declare adds the functions of a module. A key has all the names of one, with spaces between.
func declare(module string, table map[string]row) {
	for names, r := range table {
		f := &Function{name: module + "." + strings.Fields(names)[0], parameters: parseSignature(r.signature), row: r}
		for name := range strings.FieldsSeq(names) {
			functions[keyOf(module+"."+name)] = f
		}
	}
}

// like is a function that is a class of keras.ops under another signature.
func like(class, signature string) row {
	return row{signature: signature, translate: func(*arguments) string { return class }}
}

// adjusted is like, for a function whose values must first be changed.
func adjusted(class, signature string, adjust func(a *arguments)) row {
	return row{signature: signature, translate: func(a *arguments) string { adjust(a); return class }}
}

// own is a function that gives one tensor.
func own(signature string, run func(a *arguments) *tensor) row {
	return row{signature: signature, run: func(a *arguments) any { return run(a) }}
}

// sameModules are the beginnings of names that mean the same, in the order in which they are tried.
var sameModules = [][2]string{
	{"tf.compat.v2.", "tf."}, {"tf.compat.v1.keras.", "keras."}, {"tf.keras.", "keras."}, {"tf.python.keras.", "keras."},
	{"tf.compat.v1.math.", "tf."}, {"tf.math.", "tf."}, {"tf.dtypes.", "tf."}, {"keras.ops.numpy.", "keras.ops."},
	{"keras.ops.nn.", "keras.ops."}, {"keras.ops.linalg.", "keras.ops."}, {"keras.src.applications.", "keras.applications."},
}

// Canonical returns the shortest spelling of a dotted name that begins with tf or keras.
func Canonical(name string) string {
	for _, same := range sameModules {
		if rest, ok := strings.CutPrefix(name, same[0]); ok {
			name = same[1] + rest
		}
	}
	return name
}

// keyOf makes the name of a function of keras.ops equal to that of its class.
func keyOf(name string) string {
	if strings.HasPrefix(name, "keras.ops.") {
		return strings.ToLower(strings.ReplaceAll(name, "_", ""))
	}
	return name
}

// Find returns the function with a dotted name, such as tf.math.reduce_sum, or nil.
func Find(name string) *Function {
	name = Canonical(name)
	if rest, ok := strings.CutPrefix(name, "tf.compat.v1."); ok && functions[name] == nil {
		if f := functions["tf."+rest]; f != nil && f.sameInV1 == nil {
			return f
		}
	}
	return functions[keyOf(name)]
}

// MayDraw reports whether a function whose name ends in this one draws from [Context.Random].
func MayDraw(last string) bool {
	for name, f := range functions {
		if f.random && strings.HasSuffix(name, "."+last) {
			return true
		}
	}
	return false
}

// A Context is what a call needs beside its arguments.
type Context struct {
	Scope  *tf.Scope
	Random *tf.Random
	// MayBeV1 says that the caller may have been written for TensorFlow 1.
	MayBeV1 bool
}

// Call computes the function. Arguments and results are tensors, and the values of a config.
func (f *Function) Call(c Context, args []any, kwargs config.Dict) (any, error) {
	bound, err := bind(f.parameters, args, kwargs)
	if err != nil {
		return nil, err
	}
	return f.call(c, bound)
}

func (f *Function) call(c Context, bound config.Dict) (any, error) {
	if f.random && c.Random == nil {
		return nil, errRandom
	}
	f, a, err := f.resolve(c, bound)
	if err != nil {
		return nil, err
	}
	result := config.MapLeaves(f.run(a), func(t *tensor) any {
		if a.err = cmp.Or(a.err, t.Err()); layers.MaskOf(t) != nil && !slices.Contains(conversions, f.name) {
			return layers.WithMask(t, nil)
		}
		return t
	})
	return result, a.err
}

// conversions return their operand itself if it has the dtype, so in Python it keeps its mask.
var conversions = []string{"keras.ops.Cast", "keras.ops.ConvertToTensor", "tf.convert_to_tensor"}

// resolve returns the function that does the work of a call, and its arguments.
func (f *Function) resolve(c Context, bound config.Dict) (*Function, *arguments, error) {
	values, err := complete(f.parameters, bound)
	if err != nil {
		return nil, nil, err
	}
	a := &arguments{Context: c, values: values}
	if c.MayBeV1 && f.sameInV1 != nil && !f.sameInV1(a) {
		return nil, nil, unimplemented("it computes something else in TensorFlow 1, and the file does not say which version wrote it")
	}
	for key, value := range values {
		if key != "self" && (IsRagged(value) || slices.ContainsFunc(asList(value), IsRagged)) {
			f, err = onRagged(f, a)
			return f, a, err
		}
	}
	if f.translate == nil {
		return f, a, nil
	}
	name := f.translate(a)
	if name == "" || a.err != nil {
		return f, a, a.err
	}
	f = classes[name].function
	if a.values, err = complete(f.parameters, a.values); err != nil {
		return nil, nil, fmt.Errorf("as %s: %w", name, err)
	}
	return f, a, nil
}
