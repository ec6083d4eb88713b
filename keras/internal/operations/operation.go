// Package operations has the calls that stand between the layers of a model's file: those
// of keras.ops, and Keras 2's op layers. It runs them as layers without weights, from one
// table of Python's functions, and spells them and TensorFlow's plain ops as calls of keras.ops.
package operations

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// An input stands for one of the layer's inputs among an operation's values.
type input int

// An Operation is one call of a function.
type Operation struct {
	layers.Base
	Class string

	function *Function
	values   config.Dict // by parameter
	mayBeV1  bool
	random   *tf.Random
	unsaved  error // why a file cannot hold it
}

// Is reports whether an entry of a model's list of layers is an operation.
func Is(entry config.Dict) bool {
	if IsOpLayer(entry) {
		return true
	}
	if module := config.Text(entry, "module"); module != "" {
		return strings.HasPrefix(module, "keras.src.ops") || strings.HasPrefix(module, "keras.ops")
	}
	// A legacy file names no modules, but only its layers say whether they train.
	_, isLayer := config.Object(entry, "config")["trainable"]
	return classes[config.Text(entry, "class_name")] != nil && !isLayer && len(config.List(entry, "inbound_nodes")) > 0
}

// New returns the operation for a class of keras.ops or one of Keras 2's op layers,
// and the inputs to apply it to, which are the tensors among args and kwargs.
func New(class string, settings config.Dict, args []any, kwargs config.Dict) (*Operation, []*tf.Tensor, error) {
	if read := opLayers[class]; read != nil {
		f, args, kwargs, err := read(settings, withRagged(args).([]any), withRagged(kwargs).(config.Dict))
		if err != nil {
			return nil, nil, err
		}
		return newCall(class, f, args, kwargs)
	}
	c := classes[class]
	if c == nil {
		return nil, nil, tf.Errorf(tf.Unimplemented, "the keras.ops class %.100q is not implemented; %w", class, errCannotLoad)
	}
	named := config.Dict{}
	maps.Copy(named, settings)
	takesDType := slices.ContainsFunc(c.settings, func(p parameter) bool { return p.name == "dtype" })
	if _, policy := named["dtype"].(config.Dict); policy || !takesDType {
		delete(named, "dtype") // early versions of Keras 3 give every operation one, and never use it
	}
	maps.Copy(named, kwargs)
	bound, err := bind(slices.Concat(c.operands, c.settings), args, named)
	if err != nil {
		return nil, nil, err
	}
	o, inputs := newOperation(class, c.function, bound)
	return o, inputs, nil
}

var errCannotLoad = advice.New("export a SavedModel from Python, or put the call in a layer of your own, in Python and in Go", "export a SavedModel from Python")

func newCall(class string, f *Function, args []any, kwargs config.Dict) (*Operation, []*tf.Tensor, error) {
	bound, err := bind(f.parameters, args, kwargs)
	if err != nil {
		return nil, nil, err
	}
	o, inputs := newOperation(class, f, bound)
	return o, inputs, nil
}

func newOperation(class string, f *Function, bound config.Dict) (o *Operation, inputs []*tf.Tensor) {
	o = &Operation{Class: class, function: f, values: config.Dict{}}
	for _, p := range f.parameters {
		if value, given := bound[p.name]; given {
			o.values[p.name] = config.MapLeaves(config.Untuple(value), func(t *tf.Tensor) any {
				inputs = append(inputs, t)
				return input(len(inputs) - 1)
			})
		}
	}
	return o, inputs
}

// Unsaved returns a stand-in for a part of a model that no file can hold.
func Unsaved(class string, reason error) *Operation { return &Operation{Class: class, unsaved: reason} }

// FileEntry returns the operation's class and settings as a model's file has them.
func (o *Operation) FileEntry() (config.Dict, error) {
	if o.unsaved != nil {
		return nil, o.unsaved
	}
	if !o.isOfKerasOps() {
		return nil, errComputedSetting
	}
	c, settings := o.function.class, config.Dict{}
	for _, p := range c.settings {
		if value, given := o.values[p.name]; given {
			settings[p.name] = asJSON(value)
		}
		// These classes fail on a list, and a file has no tuples.
		if sizes := asList(settings[p.name]); (c.name == "DepthwiseConv" || c.name == "SeparableConv") && len(sizes) > 0 {
			if !slices.ContainsFunc(sizes, func(size any) bool { return config.Show(size) != config.Show(sizes[0]) }) {
				settings[p.name] = sizes[0]
			}
		}
	}
	return config.Dict{"module": "keras.src.ops." + c.module, "class_name": c.name, "registered_name": c.name, "config": settings}, nil
}

// isOfKerasOps reports whether a file holds the operation as it is: it is a class of keras.ops, with plain settings.
func (o *Operation) isOfKerasOps() bool {
	c := o.function.class
	return c != nil && c.name == o.Class && !c.takesKeywords() &&
		!slices.ContainsFunc(c.settings, func(p parameter) bool { return holds[input](o.values[p.name]) })
}

// holds reports whether a tree has a leaf of a type.
func holds[T any](tree any) (found bool) {
	config.MapLeaves(tree, func(T) any { found = true; return nil })
	return found
}

// asJSON keeps a float such as 2.0 from being written as a whole number.
func asJSON(tree any) any {
	return config.MapLeaves(tree, func(x float64) any {
		number, _ := config.EncodeValue(x)
		return number
	})
}

// Arguments returns the positional arguments of the operation's call.
func (o *Operation) Arguments(inputs []*tf.Tensor) (args []any) {
	for _, p := range o.function.class.operands {
		value, given := o.values[p.name]
		if !given {
			value = p.fallback
		}
		holdsTensors := holds[input](value)
		value = config.MapLeaves(asJSON(value), func(i input) any { return inputs[i] })
		switch list, isList := value.([]any); {
		case isList && p.isVariadic():
			args = append(args, list...)
		case isList && !holdsTensors && p.name != "key": // Python needs an array to tell the shape
			args = append(args, promote([]any{list})[0])
		case !isList && !holdsTensors && p.name == "key": // Keras takes a lone slice only in a list
			args = append(args, []any{value})
		default:
			args = append(args, value)
		}
	}
	return args
}

var errComputedSetting = unimplemented("a Keras 3 file cannot hold an axis, a backward slice or a setting that is computed from a tensor; %w", config.ErrNeedsLayer)

// Build implements layers.Layer.
func (o *Operation) Build(b *layers.Builder) error {
	b.KeepDTypes()
	if o.unsaved == nil && o.function.random {
		o.random = b.Random(nil)
	}
	return o.unsaved
}

// Call implements layers.Layer.
func (o *Operation) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	result, err := o.function.call(Context{c.Scope(), o.random, o.mayBeV1}, o.valuesWith(inputs))
	if err != nil {
		return nil, err
	}
	return tensorsIn(result), nil
}

func (o *Operation) valuesWith(inputs []*tf.Tensor) config.Dict {
	return config.MapLeaves(o.values, func(i input) any { return inputs[i] }).(config.Dict)
}

func tensorsIn(tree any) (tensors []*tf.Tensor) {
	config.MapLeaves(tree, func(t *tf.Tensor) any { tensors = append(tensors, t); return nil })
	return tensors
}
