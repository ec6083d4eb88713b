package modelfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A graphDecoder applies the layers of one model's config to symbolic tensors.
type graphDecoder struct {
	decoder *decoder
	items   []*layerEntry
	byName  map[string]*layerEntry
}

// A layerEntry is an entry of a model's list of layers.
type layerEntry struct {
	entry    config.Dict
	name, at string
	layer    layers.Layer
	outputs  map[int][]*tf.Tensor // of each use; nil while it is being applied
}

func (it *layerEntry) isInput() bool { return it.entry["class_name"] == "InputLayer" }

func (it *layerEntry) blame(err error) error { return fmt.Errorf("layer %.100q: %w", it.name, err) }

func (d *decoder) newGraphDecoder(entries []config.Dict, at string) (*graphDecoder, error) {
	w, places := &graphDecoder{decoder: d, byName: map[string]*layerEntry{}}, new(naming.Set)
	for _, entry := range entries {
		it := &layerEntry{entry: entry, name: config.Text(entry, "name"), outputs: map[int][]*tf.Tensor{}}
		if it.name == "" {
			it.name = config.Text(config.Object(entry, "config"), "name")
		}
		if earlier := w.byName[it.name]; earlier != nil && it.name != "" { // a Sequential lists a layer at each use
			w.items = append(w.items, earlier)
			continue
		}
		if it.isInput() {
			input, err := decodeInput(config.Object(entry, "config"))
			if err != nil {
				return nil, it.blame(err)
			}
			it.outputs[0] = []*tf.Tensor{input}
		} else if !operations.Is(entry) {
			it.at = path.Join(at, "layers", places.Take(naming.SnakeCase(config.Text(entry, "class_name"))))
		}
		w.items, w.byName[it.name] = append(w.items, it), it
	}
	return w, nil
}

func (w *graphDecoder) sequential(shape any, like *tf.Spec) (m layers.Layer, err error) {
	if len(w.items) == 0 {
		return nil, errors.New("the model has no layers")
	}
	features, err := w.featureInputs()
	if err != nil {
		return nil, err
	}
	argument, items := any(features), w.items
	if items[0].isInput() {
		argument, items = items[0].outputs[0][0], items[1:]
	} else if features == nil {
		if argument, err = firstInput(items[0].entry, shape, like); err != nil {
			return nil, err
		}
	}
	inputs, nesting := flatten(argument)
	outputs := inputs
	for _, it := range items {
		if outputs, err = w.applyLayer(it, []any{argument}, nil); err != nil {
			return nil, it.blame(err)
		}
		argument = arrange(nil, outputs)
	}
	g, err := graph.New(inputs, outputs)
	if err != nil {
		return nil, err
	}
	if g.Sequential = features == nil; !g.Sequential {
		g.InputNesting = nesting
	}
	return w.decoder.options.NewModel(g)
}

func (w *graphDecoder) functional(inputTree, outputTree any) (layers.Layer, error) {
	// In the order of the list, so that references are seldom followed far.
	for _, it := range w.items {
		if len(config.List(it.entry, "inbound_nodes")) > 0 {
			if _, err := w.use(it, 0); err != nil {
				return nil, err
			}
		}
	}
	trees, err := w.resolve([]any{inputTree, outputTree})
	if err != nil {
		return nil, err
	}
	inputs, inputNesting := flatten(trees.([]any)[0])
	outputs, outputNesting := flatten(trees.([]any)[1])
	g, err := graph.New(inputs, outputs)
	if err = cmp.Or(err, operations.RefuseRagged(outputs)); err != nil {
		return nil, err
	}
	g.InputNesting, g.OutputNesting = inputNesting, outputNesting
	nameByKeys(g.InputSpecs, inputNesting)
	nameByKeys(g.OutputSpecs, outputNesting)
	return w.decoder.options.NewModel(g)
}

// flatten returns the tensors of a tree, and the tree with their indices in their place.
func flatten(tree any) (tensors []*tf.Tensor, nesting any) {
	nesting = config.MapLeaves(tree, func(t *tf.Tensor) any {
		tensors = append(tensors, t)
		return len(tensors) - 1
	})
	return tensors, nesting
}

// nameByKeys gives inputs or outputs that are a dict the names of its keys.
func nameByKeys(specs []tf.Spec, nesting any) {
	if dict, _ := nesting.(config.Dict); len(dict) == len(specs) {
		for i, key := range slices.Sorted(maps.Keys(dict)) {
			specs[i].Name = key
		}
	}
}

// resolve puts tensors in place of references and arrays.
func (w *graphDecoder) resolve(tree any) (resolved any, err error) {
	resolved = config.MapTree(tree, func(value any) (any, bool) {
		if operations.IsArray(value) {
			return operations.DecodeArray(value), true
		}
		r, ok := value.(Reference)
		if !ok || err != nil {
			return nil, ok
		}
		var outputs []*tf.Tensor
		if it := w.byName[r.Layer]; it == nil {
			err = fmt.Errorf("the config refers to a layer %.100q that it does not list", r.Layer)
		} else if outputs, err = w.use(it, r.Node); err == nil && (r.Output < 0 || r.Output >= len(outputs)) {
			err = it.blame(fmt.Errorf("the config refers to its output %d, and it has %d", r.Output, len(outputs)))
		}
		if err != nil {
			return nil, true
		}
		return outputs[r.Output], true
	})
	return resolved, err
}

// use returns the outputs of one use of a layer, and first applies all that it depends on.
func (w *graphDecoder) use(it *layerEntry, index int) ([]*tf.Tensor, error) {
	nodes := config.List(it.entry, "inbound_nodes")
	switch outputs, begun := it.outputs[index]; {
	case outputs != nil:
		return outputs, nil
	case begun:
		return nil, it.blame(errors.New("its input depends on its own output"))
	case index < 0 || index >= len(nodes):
		return nil, it.blame(fmt.Errorf("the config refers to its use %d, and lists %d", index, len(nodes)))
	}
	it.outputs[index] = nil
	resolved, err := w.resolve(nodes[index])
	if err != nil {
		return nil, err
	}
	node, _ := resolved.(config.Dict)
	apply := w.applyLayer
	if operations.Is(it.entry) {
		apply = applyOperation
	}
	if it.outputs[index], err = apply(it, config.List(node, "args"), config.Object(node, "kwargs")); err != nil {
		return nil, it.blame(err)
	}
	if _, attends := it.layer.(*layers.MultiHeadAttention); attends && node[KeepsMasksKey] != true {
		amend(it.outputs[index], func(use *symbolic.Applied) { use.ErasesMasks = true })
	}
	return it.outputs[index], nil
}

// amend changes the record of the use that has just given some outputs.
func amend(outputs []*tf.Tensor, change func(*symbolic.Applied)) {
	node := graph.PortOf(outputs[0]).Node
	use := node.Payload.(symbolic.Applied)
	change(&use)
	node.Payload = use
}

func applyOperation(it *layerEntry, args []any, kwargs config.Dict) ([]*tf.Tensor, error) {
	o, inputs, err := operations.New(config.Text(it.entry, "class_name"), config.Object(it.entry, "config"), args, kwargs)
	if err != nil {
		return nil, err
	}
	if len(it.outputs) == 1 {
		o.Name = it.name
	}
	return o.Apply(inputs)
}

func applySymbolic(layer layers.Layer, args layers.Args, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if !slices.ContainsFunc(symbolic.Tensors(inputs, args), symbolic.Is) {
		return nil, errors.New("none of its arguments comes from the model's inputs")
	}
	return layers.ApplyWith(layer, args, inputs...)
}

// firstParameters are the names under which Python may have got a layer's inputs.
var firstParameters = []string{"inputs", "x", "sequences", "data"}

func (w *graphDecoder) applyLayer(it *layerEntry, positional []any, kwargs config.Dict) (outputs []*tf.Tensor, err error) {
	kwargs = maps.Clone(kwargs)
	for _, name := range firstParameters {
		if len(positional) == 0 && kwargs[name] != nil {
			positional = []any{kwargs[name]}
			delete(kwargs, name)
		}
	}
	inputs, nesting := flatten(positional)
	args, err := decodeArguments(kwargs)
	if err = cmp.Or(err, operations.RefuseRagged(symbolic.Tensors(inputs, args))); err != nil {
		return nil, err
	}
	if stray := strayValue(nesting); stray != nil {
		return nil, fmt.Errorf("it got %s as a positional argument: give it by name in Python", config.Show(stray))
	}
	if len(inputs) > 1 && isRecurrent(config.Text(it.entry, "class_name")) {
		inputs, args["initial_state"], nesting = inputs[:1], inputs[1:], []any(nil)
	}
	if it.layer == nil {
		var like *tf.Spec
		if len(inputs) == 1 {
			like = new(inputs[0].Spec())
		}
		if it.layer, err = w.decoder.layer(it.entry, it.at, like); err != nil {
			return nil, err
		}
	}
	if taker, ok := it.layer.(nestingTaker); ok && len(positional) > 0 {
		if len(positional) > 1 {
			return nil, errors.New("it got a second positional argument: give that by name in Python")
		} else if err := taker.SetNesting(nesting.([]any)[0]); err != nil {
			return nil, err
		}
	}
	if len(inputs) == 1 {
		if outputs, err = cropToNothing(it.layer, inputs[0]); outputs != nil || err != nil {
			return outputs, err
		}
	}
	if outputs, err = applySymbolic(it.layer, args, inputs); err != nil {
		if outputs, err = w.applyTraced(it, args, inputs, err); err != nil {
			return nil, err
		}
	}
	amend(outputs, func(use *symbolic.Applied) { use.Nesting = nesting.([]any) })
	return outputs, nil
}

func isRecurrent(class string) bool {
	return slices.Contains([]string{"RNN", "SimpleRNN", "LSTM", "GRU", "Bidirectional"}, class) || strings.HasPrefix(class, "ConvLSTM")
}

// strayValue returns a leaf of a nesting that is neither an index nor null.
func strayValue(nesting any) (stray any) {
	config.MapTree(nesting, func(value any) (any, bool) {
		switch value.(type) {
		case []any, config.Dict, int, nil:
		default:
			stray = value
		}
		return nil, false
	})
	return stray
}

func decodeArguments(kwargs config.Dict) (layers.Args, error) {
	args := layers.Args{}
	for name, value := range kwargs {
		var err error
		switch value := value.(type) {
		case json.Number:
			if args[name], err = config.DecodeValue[int](value); err != nil || strings.ContainsAny(string(value), ".eE") {
				args[name], err = config.DecodeValue[float64](value)
			}
		case []any:
			if _, nesting := flatten(value); strayValue(nesting) != nil {
				args[name] = value
			} else {
				args[name] = tensorsAndNulls(value)
			}
		default:
			args[name] = value
		}
		if err != nil {
			return nil, fmt.Errorf("argument %q: %w", name, err)
		}
	}
	return args, nil
}

// tensorsAndNulls flattens a list such as that of masks, in which null keeps its place.
func tensorsAndNulls(list []any) (tensors []*tf.Tensor) {
	config.MapTree(list, func(value any) (any, bool) {
		t, ok := value.(*tf.Tensor)
		if ok || value == nil {
			tensors = append(tensors, t)
		}
		return nil, ok
	})
	return tensors
}
