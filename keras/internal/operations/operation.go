// Package operations has the calls of keras.ops that stand between the layers
// of a model's file. It runs them as layers without weights, and spells
// TensorFlow's plain ops and Keras 2's op layers as such calls.
package operations

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A definition is one class of keras.src.ops.
type definition struct {
	// operands are the parameters of a call, and settings those of the
	// constructor, with spaces between. An operand with a star takes all that are left.
	operands, settings string
	run                func(a *arguments) *tf.Tensor
	runMany            func(a *arguments) []*tf.Tensor // replaces run

	module string // below keras.src.ops; empty if Keras 3 lacks the class
}

var definitions = map[string]definition{}

func define(module string, table map[string]definition) {
	for class, d := range table {
		d.module = module
		definitions[class] = d
	}
}

// An input stands for one of the layer's inputs among an operation's values.
type input int

// An Operation is one call of a function of keras.ops.
type Operation struct {
	layers.Base
	Class string

	values  config.Dict // by parameter
	unsaved error       // why a file cannot hold it
}

// Is reports whether an entry of a model's list of layers is an operation.
func Is(entry config.Dict) bool {
	if module := config.Text(entry, "module"); module != "" {
		return strings.HasPrefix(module, "keras.src.ops") || strings.HasPrefix(module, "keras.ops")
	}
	// A legacy file names no modules, but only its layers say whether they train.
	_, isLayer := config.Object(entry, "config")["trainable"]
	_, known := definitions[config.Text(entry, "class_name")]
	return known && !isLayer && len(config.List(entry, "inbound_nodes")) > 0
}

// New returns an operation and the inputs to apply it to, which are the tensors among args and kwargs.
func New(class string, settings config.Dict, args []any, kwargs config.Dict) (*Operation, []*tf.Tensor, error) {
	d, ok := definitions[class]
	if !ok {
		return nil, nil, tf.Errorf(tf.Unimplemented, "the keras.ops class %.100q is not implemented; put the call in a layer of your own, in Python and in Go", class)
	}
	values := config.Dict{}
	maps.Copy(values, settings)
	delete(values, "name")
	if _, policy := values["dtype"].(config.Dict); policy || !strings.Contains(d.settings, "dtype") {
		delete(values, "dtype") // early versions of Keras 3 give every operation one, and never use it
	}
	maps.Copy(values, kwargs)
	operands := strings.Fields(d.operands)
	for _, name := range operands {
		switch {
		case len(args) == 0:
		case name[0] == '*':
			values[name], args = args, nil
		default:
			values[name], args = args[0], args[1:]
		}
	}
	if len(args) > 0 {
		return nil, nil, fmt.Errorf("want the arguments %q, got %d more", operands, len(args))
	}
	known := slices.Concat(operands, strings.Fields(d.settings))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) && values[name] != nil {
			return nil, nil, fmt.Errorf("unknown setting %.100q; the settings are %q", name, known)
		}
	}
	o := &Operation{Class: class, values: config.Dict{}}
	var inputs []*tf.Tensor
	for _, name := range known {
		if value, given := values[name]; given {
			o.values[name] = config.MapLeaves(config.Untuple(value), func(t *tf.Tensor) any {
				inputs = append(inputs, t)
				return input(len(inputs) - 1)
			})
		}
	}
	return o, inputs, nil
}

// Unsaved returns a stand-in for a part of a model that no file can hold.
func Unsaved(class string, reason error) *Operation { return &Operation{Class: class, unsaved: reason} }

// Entry returns the operation's class and settings as a model's file has them.
func (o *Operation) Entry() (config.Dict, error) {
	if o.unsaved != nil {
		return nil, o.unsaved
	}
	d := definitions[o.Class]
	if d.module == "" {
		return nil, unimplemented("keras.ops has no call for Keras 2's %s; %s", o.Class, useALayer)
	}
	settings, computed := config.Dict{}, false
	for name := range strings.FieldsSeq(d.settings) {
		if value, given := o.values[name]; given {
			settings[name] = config.MapLeaves(value, func(input) any { computed = true; return nil })
		}
	}
	if computed {
		return nil, errComputedSetting
	}
	return config.Dict{"module": "keras.src.ops." + d.module, "class_name": o.Class, "registered_name": o.Class, "config": settings}, nil
}

// Arguments returns the positional arguments of the operation's call.
func (o *Operation) Arguments(inputs []*tf.Tensor) (args []any) {
	for name := range strings.FieldsSeq(definitions[o.Class].operands) {
		holdsTensors := false
		value := config.MapLeaves(o.values[name], func(i input) any { holdsTensors = true; return inputs[i] })
		switch list, isList := value.([]any); {
		case isList && name[0] == '*':
			args = append(args, list...)
		case isList && !holdsTensors && name != "key": // Python needs an array to tell the shape
			args = append(args, promote([]any{list})[0])
		default:
			args = append(args, value)
		}
	}
	return args
}

var errComputedSetting = fmt.Errorf("%w: a Keras 3 file cannot hold a shape or an axis that is computed from a tensor; %s", tf.Unimplemented, useALayer)

const useALayer = "put it in a layer of your own, or use Export"

// Build implements layers.Layer.
func (o *Operation) Build(b *layers.Builder) error {
	b.KeepDTypes()
	return o.unsaved
}

// Call implements layers.Layer.
func (o *Operation) Call(_ *layers.Call, inputs []*tf.Tensor) (outputs []*tf.Tensor, err error) {
	a := &arguments{values: config.MapLeaves(o.values, func(i input) any { return inputs[i] }).(config.Dict)}
	if d := definitions[o.Class]; d.runMany != nil {
		outputs = d.runMany(a)
	} else {
		outputs = []*tf.Tensor{d.run(a)}
	}
	for i, y := range outputs {
		if layers.MaskOf(y) != nil {
			outputs[i] = layers.WithMask(y, nil)
		}
	}
	return outputs, a.err
}
