package keras

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/modelfile"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

func init() {
	// For a model that is a setting of a layer, as in TimeDistributed.
	config.EncodeSubtype[layers.Layer](func(m *Model) (any, error) {
		if m.graph == nil {
			return nil, errNoGraph
		}
		return newEncoder(newLayout(m)).layer(m, "", false)
	})
}

// An encoder writes the config of a model.
type encoder struct {
	layout  *layout
	entries map[layers.Layer]config.Dict // the first of each layer
	shared  int
}

func newEncoder(l *layout) *encoder {
	return &encoder{layout: l, entries: map[layers.Layer]config.Dict{}}
}

// layer returns a layer's entry. Python hands nothing down when it loads, so it
// spells out the policy and the freezing that the layer has from those around it.
func (e *encoder) layer(layer layers.Layer, policy layers.Policy, frozen bool) (entry config.Dict, err error) {
	base := layers.BaseOf(layer)
	policy, frozen = cmp.Or(base.Policy, policy), frozen || base.Frozen
	if m, ok := layer.(*Model); ok {
		if entry, err = e.model(m, policy, frozen); err != nil {
			return nil, err
		}
	} else {
		value, err := config.EncodeValue(layer)
		if err != nil {
			return nil, err
		}
		entry = value.(config.Dict)
		settings := config.Object(entry, "config")
		if base.Policy == "" && policy != "" && config.Text(config.Object(config.Object(settings, "dtype"), "config"), "name") == "float32" {
			settings["dtype"] = string(policy)
		}
		for _, sub := range e.layout.sublayers(layer) {
			if sub.Attribute == "layer" && settings["layer"] != nil {
				if settings["layer"], err = e.layer(sub.Layer, policy, frozen); err != nil {
					return nil, err
				}
			}
		}
	}
	if frozen {
		modelfile.Freeze(entry)
	}
	e.share(layer, entry)
	return entry, nil
}

// share marks the entries of a layer that is in several models.
func (e *encoder) share(layer layers.Layer, entry config.Dict) {
	first := e.entries[layer]
	if first == nil {
		e.entries[layer] = entry
		return
	}
	if first["shared_object_id"] == nil {
		e.shared++
		first["shared_object_id"] = e.shared
	}
	entry["shared_object_id"] = first["shared_object_id"]
}

func (e *encoder) model(m *Model, policy layers.Policy, frozen bool) (config.Dict, error) {
	g := e.layout.graphOf(m)
	uses := map[layers.Layer][]*engine.Node{}
	for _, n := range g.nodes {
		uses[layerOf(n)] = append(uses[layerOf(n)], n)
	}
	refer := func(t *tf.Tensor) modelfile.Reference {
		p := portOf(t)
		return modelfile.Reference{Layer: g.sourceName(p), Node: max(slices.Index(uses[layerOf(p.node)], p.node), 0), Output: p.index}
	}
	listed := g.layers
	if m.sequential {
		listed = mapSlice(g.nodes, layerOf)
	}
	entries := mapSlice(g.inputs, func(t *tf.Tensor) any { return encodeInput(g.names[portOf(t)], t) })
	for _, layer := range listed {
		entry, nodes, err := e.withUses(layer, uses[layer], refer, policy, frozen)
		if err != nil {
			return nil, fmt.Errorf("layer %q: %w", g.names[layer], err)
		}
		config.Object(entry, "config")["name"] = g.names[layer]
		if !m.sequential {
			entry["name"], entry["inbound_nodes"] = g.names[layer], nodes
		}
		entries = append(entries, entry)
	}
	settings := config.Dict{"name": cmp.Or(m.Name, snakeCase(className(m))), "trainable": !frozen, "layers": entries}
	if m.sequential {
		shape := config.Dict{"input_shape": encodeShape(g.inputs[0].Shape())}
		return config.Dict{"module": "keras", "class_name": "Sequential", "registered_name": nil, "config": settings, "build_config": shape}, nil
	}
	settings["input_layers"] = arrange(m.inputNesting, mapSlice(g.inputs, refer))
	settings["output_layers"] = arrange(m.outputNesting, mapSlice(g.outputs, func(t *tf.Tensor) modelfile.Reference {
		r := refer(t)
		if nested, ok := layerOf(portOf(t).node).(*Model); ok && !nested.sequential {
			r.Node++ // here alone, Keras counts the nested model's own graph as its first use
		}
		return r
	}))
	return config.Dict{"module": "keras.src.models.functional", "class_name": "Functional", "registered_name": "Functional", "config": settings}, nil
}

// arrange puts items in a nesting of their indices. Without one, several items are a list, and one stands alone.
func arrange[T any](nesting any, items []T) any {
	switch {
	case nesting != nil:
		return config.MapLeaves(nesting, func(i int) any { return items[i] })
	case len(items) == 1:
		return items[0]
	}
	return mapSlice(items, func(item T) any { return item })
}

func encodeShape(shape tf.Shape) []any {
	return mapSlice(shape, func(size int) any {
		if size == tf.Unknown {
			return nil
		}
		return size
	})
}

func encodeInput(name string, t *tf.Tensor) config.Dict {
	return config.Dict{
		"module": "keras.layers", "class_name": "InputLayer", "registered_name": nil, "name": name, "inbound_nodes": []any{},
		"config": config.Dict{"name": name, "batch_shape": encodeShape(t.Shape()), "dtype": t.DType().String(), "sparse": false},
	}
}

// withUses returns a layer's entry and its inbound nodes.
func (e *encoder) withUses(layer layers.Layer, uses []*engine.Node, refer func(*tf.Tensor) modelfile.Reference, policy layers.Policy, frozen bool) (entry config.Dict, nodes []any, err error) {
	for _, n := range uses {
		use := n.Payload.(symbolic.Applied)
		args := positionalArguments(layer, use)
		if o, ok := layer.(*operations.Operation); ok {
			entry, args, err = o.Encode(use.Inputs)
		}
		kwargs, kwargsErr := namedArguments(layer, use)
		err = cmp.Or(err, kwargsErr)
		nodes = append(nodes, config.MapLeaves(config.Dict{"args": args, "kwargs": kwargs}, func(t *tf.Tensor) any {
			if t == nil {
				return nil
			}
			if !symbolic.Is(t) {
				array, arrayErr := operations.EncodeArray(t)
				err = cmp.Or(err, arrayErr)
				return array
			}
			tensor := config.Dict{"shape": encodeShape(t.Shape()), "dtype": t.DType().String(), "keras_history": refer(t)}
			return config.Dict{"class_name": "__keras_tensor__", "config": tensor}
		}))
		if err != nil {
			return nil, nil, err
		}
	}
	if entry == nil {
		entry, err = e.layer(layer, policy, frozen)
	}
	return entry, nodes, err
}

// listTakers are the classes whose call takes a list even of one tensor.
var listTakers = []string{"Add", "Average", "Concatenate", "Maximum", "Minimum", "Multiply"}

func positionalArguments(layer layers.Layer, use symbolic.Applied) []any {
	all := mapSlice(use.Inputs, func(t *tf.Tensor) any { return t })
	m, isModel := layer.(*Model)
	switch class := className(layer); {
	case use.Nesting != nil:
		return arrange(use.Nesting, all).([]any)
	case isModel:
		return []any{arrange(m.inputNesting, all)}
	case class == "MultiHeadAttention" || class == "GroupQueryAttention" || len(all) == 0:
		return all
	case slices.Contains(cellClasses, class):
		return []any{all[0], all[1:]}
	case slices.Contains(listTakers, class):
		return []any{all}
	}
	return []any{arrange(nil, all)}
}

var cellClasses = []string{"SimpleRNNCell", "LSTMCell", "GRUCell", "StackedRNNCells"}

func namedArguments(layer layers.Layer, use symbolic.Applied) (kwargs config.Dict, err error) {
	kwargs = config.Dict{}
	for name, value := range use.Args {
		switch value := value.(type) {
		case *tf.Tensor:
			kwargs[name] = value
		case []*tf.Tensor:
			if kwargs[name] = mapSlice(value, func(t *tf.Tensor) any { return t }); name == "mask" && len(use.Inputs) == 1 {
				kwargs[name] = arrange(nil, value)
			}
		default:
			if kwargs[name], err = config.EncodeValue(value); err != nil {
				return nil, fmt.Errorf("argument %q: %w", name, err)
			}
		}
	}
	if _, onlyMasks := layer.(*layers.Activation); onlyMasks && kwargs["mask"] != nil {
		return nil, tf.Errorf(tf.Unimplemented, `a Keras file cannot hold WithMask: give the mask to the layer that needs it, as the argument "mask"`)
	}
	return kwargs, nil
}
