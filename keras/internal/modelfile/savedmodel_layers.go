package modelfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/savedobjects"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/traced"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// decodeSavedModel makes each layer from its config if it can, and else from its traces. Where
// the parts might not add up to the model, the whole of it is one traced layer.
func (f *File) decodeSavedModel(ctx context.Context, options Options) (layers.Layer, error) {
	s := f.saved
	m, cause := f.decodeSavedLayers(ctx, options)
	if cause == nil || ctx.Err() != nil {
		return m, cause
	}
	s.known, s.traced, s.copies = nil, nil, nil
	whole, err := s.tracedLayer(savedobjects.Root, cause)
	if err != nil {
		return nil, err
	}
	options.Logger.Info("the model runs as one layer, from its traced functions", "cause", advice.ForCommand(cause))
	return s.wrap(whole, options)
}

func (f *File) decodeSavedLayers(ctx context.Context, options Options) (layers.Layer, error) {
	s := f.saved
	s.known, s.copies = map[layers.Layer]savedobjects.ID{}, map[*tf.Variable]*tf.Variable{}
	if !IsModel(f.Model) {
		return nil, errors.New("the SavedModel has no config of a Sequential or a Functional")
	}
	if err := s.link(f.Model, savedobjects.Root); err != nil {
		return nil, err
	}
	entry, err := Upgrade(f.Model, f.Version)
	if err != nil {
		return nil, err
	}
	var like *tf.Spec
	if specs, _ := traced.Flatten(s.inputs()); len(specs) == 1 {
		like = &specs[0]
	}
	m, err := f.decodeModel(ctx, entry, like, options)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.checkMasks(), s.pairVariables(newLayout(m, false))); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// link marks an entry, and those of a model's layers, with their objects.
func (s *savedModel) link(entry config.Dict, id savedobjects.ID) error {
	entry[objectKey], entry["shared_object_id"] = id, int(id)
	settings := config.Object(entry, "config")
	switch entry["class_name"] {
	case "AddLoss":
		return errors.New("the model adds a loss of its own")
	case "StringLookup", "IntegerLookup", "TextVectorization":
		return s.readVocabulary(settings, id)
	case "Discretization":
		return s.readQuantiles(settings, id)
	}
	if !IsModel(entry) {
		return nil
	}
	var objects []savedobjects.ID
	byName := map[string]savedobjects.ID{}
	for _, child := range s.Node(id).GetChildren() {
		if object := savedobjects.ID(child.NodeId); strings.HasPrefix(child.LocalName, "layer-") {
			objects, byName[config.Text(s.metadata[object], "name")] = append(objects, object), object
		}
	}
	items := config.List(settings, "layers")
	for i, item := range items {
		inner, _ := item.(config.Dict)
		if inner == nil || inner["class_name"] == "InputLayer" {
			continue
		}
		object, found := byName[cmp.Or(config.Text(inner, "name"), config.Text(config.Object(inner, "config"), "name"))]
		// A Sequential has no name for a layer without a config, and may list an input that is no object.
		if at := len(objects) - len(items) + i; !found && at >= 0 {
			object, found = objects[at], true
		}
		if !found {
			return fmt.Errorf("the SavedModel lacks layer %d of its config", i)
		}
		if err := s.link(inner, object); err != nil {
			return err
		}
	}
	return nil
}

// lookupOf returns the object that has the table of a lookup or a TextVectorization.
func (s *savedModel) lookupOf(id savedobjects.ID) savedobjects.ID {
	if inner := s.Child(id, "_lookup_layer"); inner != savedobjects.None {
		return inner
	}
	return id
}

// readVocabulary puts the tokens of a layer's table in its settings.
func (s *savedModel) readVocabulary(settings config.Dict, id savedobjects.ID) error {
	table := s.Child(s.lookupOf(id), "lookup_table")
	if settings == nil || table == savedobjects.None {
		return fmt.Errorf("the vocabulary of the layer %.100q is in an older form", config.Text(settings, "name"))
	}
	handle, err := s.Resource(table)
	if err != nil {
		return err
	}
	dtype := tf.String
	if s.metadata[id]["class_name"] == "IntegerLookup" {
		dtype = tf.Int64
	}
	var tokens, indices *tf.Tensor
	if settings["invert"] == true {
		indices, tokens = op.LookupTableExportV2(nil, handle, tf.Int64, dtype)
	} else {
		tokens, indices = op.LookupTableExportV2(nil, handle, dtype, tf.Int64)
	}
	defer tensorlist.CloseAll([]*tf.Tensor{tokens, indices})
	positions, err := tf.Values[int64](indices)
	if err != nil {
		return err
	}
	var listed any
	if dtype == tf.Int64 {
		listed, err = config.EncodeLists(tokens)
	} else if texts, textErr := tf.Values[string](tokens); textErr == nil {
		listed = xslices.Map(texts, func(text string) any { return text })
	} else {
		err = textErr
	}
	if err != nil {
		return err
	}
	order := xslices.Range(0, len(positions))
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(positions[a], positions[b]) })
	settings["vocabulary"] = xslices.Pick(listed.([]any), order)
	if settings["output_mode"] == "tf_idf" { // the variable's values will replace them
		settings["idf_weights"] = slices.Repeat([]any{1}, len(order))
	}
	return nil
}

// readQuantiles puts what a Discretization has learned in its settings.
func (s *savedModel) readQuantiles(settings config.Dict, id savedobjects.ID) error {
	summary, err := s.Variables([]savedobjects.ID{s.Child(id, "summary")})
	if err != nil || len(summary) == 0 || settings == nil {
		return err
	}
	value := stepwise.Share(summary[0])
	defer value.Close()
	settings["summary"], err = tf.Values[float32](value)
	return err
}

// adopt notes what was made of an entry's config, or makes the layer from its traces if that has failed.
func (s *savedModel) adopt(entry config.Dict, layer layers.Layer, err error) (layers.Layer, error) {
	id, linked := entry[objectKey].(savedobjects.ID)
	switch {
	case !linked:
		return layer, err
	case err == nil:
		s.known[layer] = id
		return layer, nil
	}
	made, err := s.tracedLayer(id, err)
	if err != nil {
		return nil, err
	}
	made.Frozen = made.Frozen || config.Object(entry, "config")["trainable"] == false
	return made, nil
}

// applyTraced applies the traces of a layer that was made from its config, and has then failed on its first inputs.
func (w *graphDecoder) applyTraced(it *layerEntry, args layers.Args, inputs []*tf.Tensor, cause error) (_ []*tf.Tensor, err error) {
	d := w.decoder
	if d.file.saved == nil || len(it.outputs) > 1 {
		return nil, cause
	}
	if _, known := d.file.saved.known[it.layer]; !known {
		return nil, cause
	}
	if it.layer, err = d.file.saved.adopt(it.entry, nil, cause); err != nil {
		return nil, err
	}
	d.made = append(d.made, it.layer)
	return applySymbolic(it.layer, args, inputs)
}

// tracedLayer makes a layer of an object's traces. Cause is why its config does not serve.
func (s *savedModel) tracedLayer(id savedobjects.ID, cause error) (_ *traced.Layer, err error) {
	metadata := s.metadata[id]
	class := naming.Printable(cmp.Or(config.Text(metadata, "class_name"), "Model"))
	l := traced.New(s.Source, class, func(*traced.Layer) (any, error) {
		return nil, tf.Errorf(tf.Unimplemented, "a Keras file cannot hold this %s, which runs from the functions that Python traced: %w", class,
			advice.New("use Export, or SaveWeights", "name a folder with --out, for a SavedModel"))
	})
	if l.Traces = s.Traces(s.Child(id, callFunction)); len(l.Traces) == 0 {
		return nil, fmt.Errorf("the SavedModel has no traces of it, and %w", cause)
	}
	l.Name, l.Frozen = config.Text(metadata, "name"), metadata["trainable"] == false
	l.ReturnsLosses, l.TracedFrozen, l.Penalties = true, l.Frozen, s.Penalties(id)
	l.Weights, err = s.Weights(id, !l.Frozen)
	s.traced = append(s.traced, l)
	return l, err
}

// inputs returns the Python value that the model takes.
func (s *savedModel) inputs() any {
	for _, function := range []string{"_default_save_signature", callFunction} {
		if traces := s.Traces(s.Child(savedobjects.Root, function)); len(traces) > 0 {
			var values []any
			for _, argument := range traces[0].Arguments {
				if specs, _ := traced.Flatten(argument.Value); len(specs) > 0 && argument.Name != "training" {
					values = append(values, argument.Value)
				}
			}
			return arrange(nil, values)
		}
	}
	return nil
}

// wrap returns the model that applies the root's traced layer, with the names that its inputs and outputs have in Python.
func (s *savedModel) wrap(whole *traced.Layer, options Options) (layers.Layer, error) {
	specs, inputNesting := traced.Flatten(s.inputs())
	var names naming.Set
	names.Take(whole.Name)
	inputs := xslices.Map(specs, func(spec tf.Spec) *tf.Tensor {
		return graph.NewInput(names.Take(strings.ReplaceAll(cmp.Or(spec.Name, "input"), "/", "_")), tf.Spec{DType: spec.DType, Shape: spec.Shape})
	})
	outputs, err := applySymbolic(whole, nil, inputs)
	var g *graph.Graph
	if err == nil {
		g, err = graph.New(inputs, outputs)
	}
	if err != nil {
		return nil, errors.Join(err, whole.Close())
	}
	var listed []string
	config.MapTree(config.Untuple(config.Object(s.metadata[savedobjects.Root], "config")["output_layers"]), func(value any) (any, bool) {
		r, ok := referenceOf(value)
		if ok {
			listed = append(listed, r.Layer)
		}
		return nil, ok
	})
	for i := range outputs {
		if len(listed) == len(outputs) {
			g.OutputSpecs[i].Name = names.Take(listed[i])
		} else {
			g.OutputSpecs[i].Name = names.Take(fmt.Sprint("output_", i+1))
		}
	}
	nameByKeys(g.InputSpecs, inputNesting)
	if pair, _ := whole.Traces[0].Result.([]any); len(pair) == 2 {
		_, outputNesting := traced.Flatten(pair[0])
		nameByKeys(g.OutputSpecs, outputNesting)
	}
	m, err := options.NewModel(g)
	if err == nil {
		layers.BaseOf(m).Name = whole.Name
	}
	return m, err
}

// checkMasks refuses traced layers in a model with masks, since a trace does not say which it passes on.
func (s *savedModel) checkMasks() error {
	masks := s.hasMasks()
	for layer := range s.known {
		_, masking := layer.(*layers.Masking)
		embedding, _ := layer.(*layers.Embedding)
		masks = masks || masking || embedding != nil && embedding.MaskZero
	}
	if masks && len(s.traced) > 0 {
		return fmt.Errorf("it has masks, and only Python knows what its layer %.100q does with them", s.traced[0].Name)
	}
	return nil
}

// tracedVariables returns those that the traced layers list or use.
func (s *savedModel) tracedVariables() map[*tf.Variable]bool {
	used := map[*tf.Variable]bool{}
	for _, l := range s.traced {
		var ids []savedobjects.ID
		for _, trace := range slices.Concat(l.Traces, l.Penalties) {
			ids = append(ids, trace.Captures...)
		}
		captured, _ := s.Variables(ids) // one that cannot be read fails the call that needs it
		for _, v := range slices.Concat(l.Weights, captured) {
			used[v] = true
		}
	}
	return used
}

// pairVariables finds the SavedModel's variable for each one of the known layers. No two layers may come to have copies of one.
func (s *savedModel) pairVariables(l *layout) error {
	taken, copied := s.tracedVariables(), map[*tf.Variable]*tf.Variable{}
	for _, layer := range slices.SortedFunc(maps.Keys(s.known), func(a, b layers.Layer) int { return cmp.Compare(s.known[a], s.known[b]) }) {
		id, name := s.known[layer], layers.BaseOf(layer).Name
		trainable, rest := l.variables(layer, layers.BaseOf(layer).TrainableVariables())
		originals, err := s.Weights(id, false)
		if lookup := s.lookupOf(id); s.Child(lookup, "lookup_table") != savedobjects.None {
			originals, err = s.Variables([]savedobjects.ID{s.Child(lookup, idfWeights)})
		} else if _, bins := layer.(*layers.Discretization); bins {
			originals = nil
		} else if s.Child(id, "variables") == savedobjects.None { // A layer that adapts has no lists.
			originals, err = s.Variables(s.Items(id))
		}
		if err != nil {
			return err
		}
		ours := append(trainable, rest...)
		if !slices.EqualFunc(ours, originals, func(a, b *tf.Variable) bool { return a.Shape().Compatible(b.Shape()) }) {
			return fmt.Errorf("the layer %.100q has other weights than its config gives it", name)
		}
		for i, original := range originals {
			if earlier := copied[original]; taken[original] || earlier != nil && earlier != ours[i] {
				return fmt.Errorf("the layer %.100q shares weights with another", name)
			}
			s.copies[ours[i]], copied[original] = original, ours[i]
		}
	}
	return nil
}
