package modelfile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// EncodeModel returns the config of a model, without its compile settings.
func EncodeModel(m layers.Layer) (config.Dict, error) {
	return newEncoder(newLayout(m, true)).layer(m, "", false)
}

// An encoder writes the config of a model.
type encoder struct {
	layout  *layout
	entries map[layers.Layer]config.Dict // the first of each layer
	shared  int                          // the last id given out
	// earlier counts the uses that Python will know of a layer from the models that it has loaded by then.
	earlier map[layers.Layer]int
}

func newEncoder(l *layout) *encoder {
	return &encoder{layout: l, entries: map[layers.Layer]config.Dict{}, earlier: map[layers.Layer]int{}}
}

// layer returns a layer's entry. Python hands nothing down when it loads, so it
// spells out the policy and the freezing that the layer has from those around it.
func (e *encoder) layer(layer layers.Layer, policy layers.Policy, frozen bool) (entry config.Dict, err error) {
	base := layers.BaseOf(layer)
	policy, frozen = cmp.Or(base.Policy, policy), frozen || base.Frozen
	if graph.Of(layer) != nil {
		if entry, err = e.model(layer, policy, frozen); err != nil {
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
		Freeze(entry)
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

func (e *encoder) model(m layers.Layer, policy layers.Policy, frozen bool) (config.Dict, error) {
	g := e.layout.graphOf(m)
	uses := map[layers.Layer][]*engine.Node{}
	for _, n := range g.Nodes {
		uses[graph.LayerOf(n)] = append(uses[graph.LayerOf(n)], n)
	}
	refer := func(t *tf.Tensor) Reference {
		p := graph.PortOf(t)
		use := e.earlier[graph.LayerOf(p.Node)] + max(slices.Index(uses[graph.LayerOf(p.Node)], p.Node), 0)
		return Reference{Layer: g.SourceName(p), Node: use, Output: p.Index}
	}
	listed := g.Layers
	if g.Sequential {
		listed = xslices.Map(g.Nodes, graph.LayerOf)
	}
	entries := xslices.Map(g.Inputs, func(t *tf.Tensor) any { return encodeInput(g.SourceName(graph.PortOf(t)), t) })
	for _, layer := range listed {
		entry, err := e.entry(layer, policy, frozen)
		if err != nil {
			return nil, fmt.Errorf("layer %q: %w", g.LayerName(layer), err)
		}
		config.Object(entry, "config")["name"] = g.LayerName(layer)
		entries = append(entries, entry)
	}
	for i, layer := range listed {
		nodes, err := encodeUses(uses[layer], refer)
		if err != nil {
			return nil, fmt.Errorf("layer %q: %w", g.LayerName(layer), err)
		}
		if entry := entries[len(g.Inputs)+i].(config.Dict); !g.Sequential {
			entry["name"], entry["inbound_nodes"] = g.LayerName(layer), nodes
		}
	}
	if e.entries[m] == nil {
		defer func() {
			for layer, nodes := range uses {
				e.earlier[layer] += len(nodes)
			}
		}()
	}
	settings := config.Dict{"name": cmp.Or(layers.BaseOf(m).Name, naming.SnakeCase(graph.ClassName(m))), "trainable": !frozen, "layers": entries}
	if g.Sequential {
		shape := config.Dict{"input_shape": encodeShape(g.Inputs[0].Shape())}
		return config.Dict{"module": "keras", "class_name": "Sequential", "registered_name": nil, "config": settings, "build_config": shape}, nil
	}
	settings["input_layers"] = arrange(g.InputNesting, xslices.Map(g.Inputs, refer))
	settings["output_layers"] = arrange(g.OutputNesting, xslices.Map(g.Outputs, func(t *tf.Tensor) Reference {
		r := refer(t)
		if nested := graph.LayerOf(graph.PortOf(t).Node); graph.Of(nested) != nil && !e.layout.graphOf(nested).Sequential {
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
	return xslices.Map(items, func(item T) any { return item })
}

func encodeShape(shape tf.Shape) []any {
	return xslices.Map(shape, func(size int) any {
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

func (e *encoder) entry(layer layers.Layer, policy layers.Policy, frozen bool) (config.Dict, error) {
	if own, ok := layer.(interface{ FileEntry() (config.Dict, error) }); ok {
		return own.FileEntry()
	}
	return e.layer(layer, policy, frozen)
}
