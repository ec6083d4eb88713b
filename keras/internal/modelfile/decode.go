package modelfile

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/traced"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// spareElements is how many elements a model's variables may have beyond what
// its file can hold, for the state of recurrent layers.
const spareElements = 1 << 24

// A decoder makes the layers of a config that Upgrade has returned.
type decoder struct {
	ctx     context.Context
	file    *File
	options Options
	sources []*traced.Source // that it has opened
	budget  int
	made    []layers.Layer
	shared  map[string]layers.Layer // by id, and by class and name
}

// decodeModel returns a model whose weights have their initial values, and take at most about the file's size.
// Like describes its input, if that is known.
func (f *File) decodeModel(ctx context.Context, entry config.Dict, like *tf.Spec, options Options) (layers.Layer, error) {
	if !IsModel(entry) {
		return nil, tf.Errorf(tf.Unimplemented, "the model is of the class %.100q, whose code is in Python: export a SavedModel from Python%w",
			config.Text(entry, "class_name"), advice.New(", or write it as a layer and give the file to LoadWeights", ""))
	}
	d := f.newDecoder(ctx, options)
	m, err := d.model(entry, "", like)
	for _, source := range d.sources {
		_ = source.Close() // its layer keeps it open
	}
	if err != nil {
		d.closeAll()
	}
	return m, err
}

func (f *File) newDecoder(ctx context.Context, options Options) *decoder {
	return &decoder{ctx: ctx, file: f, options: options, budget: f.Size + spareElements, shared: map[string]layers.Layer{}}
}

func (d *decoder) closeAll() {
	for _, layer := range d.made {
		_ = layer.Close()
	}
}

// layer makes the layer that has a path in the file. Like describes its first input, if that is known.
func (d *decoder) layer(entry config.Dict, at string, like *tf.Spec) (layer layers.Layer, err error) {
	id := "id " + config.Show(entry["shared_object_id"])
	name := config.Text(entry, "class_name") + " " + config.Text(config.Object(entry, "config"), "name")
	if entry["shared_object_id"] != nil {
		// Keras leaves the id off a first entry that lies in a nested model.
		if layer = cmp.Or(d.shared[id], d.shared[name]); layer != nil {
			return layer, nil
		}
	}
	if IsModel(entry) {
		layer, err = d.model(entry, at, like)
	} else if layer, err = d.plainLayer(entry, at, like); d.file.saved != nil {
		layer, err = d.file.saved.adopt(entry, layer, err)
	}
	if err != nil {
		return nil, err
	}
	if d.made = append(d.made, layer); entry["shared_object_id"] != nil {
		d.shared[id] = layer
	} else {
		d.shared[name] = layer
	}
	return layer, nil
}

func (d *decoder) plainLayer(entry config.Dict, at string, like *tf.Spec) (layers.Layer, error) {
	if settings := savedLayerSettingsOf(entry); settings != nil {
		return d.savedLayer(entry, settings)
	}
	entry, settings := maps.Clone(entry), maps.Clone(config.Object(entry, "config"))
	if inner := config.Object(settings, "layer"); IsModel(inner) || inner != nil && entry["class_name"] != "Bidirectional" {
		wrapped, err := d.layer(inner, path.Join(at, "layer"), nil)
		if err == nil {
			settings["layer"], err = d.inTime(entry, wrapped, like)
		}
		if err != nil {
			return nil, err
		}
		entry["config"] = settings
	}
	if steps, ok := config.Unwrap(settings["layers"]).([]any); ok && entry["class_name"] == "Pipeline" {
		var err error
		if settings["layers"], err = d.pipelineSteps(steps, at); err != nil {
			return nil, err
		}
		entry["config"] = settings
	}
	if entry["class_name"] == "Discretization" && settings != nil && d.file.saved == nil {
		var err error
		if settings["summary"], err = d.file.takeQuantiles(at); err != nil {
			return nil, err
		}
		entry["config"] = settings
	}
	layer, err := d.decodeClass(entry)
	if err != nil {
		return nil, err
	}
	if layer == nil {
		return nil, errors.New("it has no class")
	}
	anatomy.Of(layers.BaseOf(layer)).Budget = &d.budget
	if keeper, ok := layer.(layers.AssetKeeper); ok {
		files, err := d.file.Assets(at)
		if err == nil && len(files) > 0 {
			err = keeper.LoadAssets(files)
		}
		return layer, err
	}
	return layer, nil
}

// pipelineSteps makes the layers of a Pipeline, each with its own assets.
func (d *decoder) pipelineSteps(entries []any, at string) (steps []any, err error) {
	var places naming.Set
	for _, item := range entries {
		entry, _ := item.(config.Dict)
		step, err := d.layer(entry, path.Join(at, "layers", places.Take(naming.SnakeCase(config.Text(entry, "class_name")))), nil)
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// modelSettings are the keys of a model's config.
type modelSettings struct {
	Name       string        `keras:"name"`
	Frozen     bool          `keras:"trainable,not"`
	Layers     []config.Dict `keras:"layers"`
	Inputs     any           `keras:"input_layers"`
	Outputs    any           `keras:"output_layers"`
	InputShape any           `keras:"build_input_shape"`
	_          struct{}      `keras:"dtype,ignore"` // each layer has its own
}

func (d *decoder) model(entry config.Dict, at string, like *tf.Spec) (m layers.Layer, err error) {
	var settings modelSettings
	if err := config.Decode(config.Object(entry, "config"), &settings); err != nil {
		return nil, err
	}
	w, err := d.newGraphDecoder(settings.Layers, at)
	if err != nil {
		return nil, err
	}
	if settings.Inputs == nil {
		shape := settings.InputShape
		if shape == nil {
			shape = config.Object(entry, "build_config")["input_shape"]
		}
		m, err = w.sequential(shape, like)
	} else {
		m, err = w.functional(settings.Inputs, settings.Outputs)
	}
	if err != nil {
		return nil, err
	}
	// In Keras, a layer that is unfrozen after its model trains.
	base := layers.BaseOf(m)
	base.Name, base.Frozen = settings.Name, settings.Frozen && len(base.TrainableVariables()) == 0
	return m, nil
}

// inputSettings are the keys of an InputLayer's config.
type inputSettings struct {
	Name  string   `keras:"name"`
	Shape []int    `keras:"batch_shape,shape,min=-1"`
	DType tf.DType `keras:"dtype"`
	_     struct{} `keras:"sparse|ragged|optional,only=false|null"`
}

func decodeInput(settings config.Dict) (*tf.Tensor, error) {
	var input inputSettings
	if err := config.Decode(settings, &input); err != nil {
		return nil, err
	}
	if len(input.Shape) == 0 || slices.Min(input.Shape) < tf.Unknown {
		return nil, invalid("want the shape of a batch, got %v", input.Shape)
	}
	return graph.NewInput(input.Name, tf.Spec{DType: cmp.Or(input.DType, tf.Float32), Shape: input.Shape}), nil
}

// firstInput makes the input of a Sequential that lists none, from what its first layer or its use says.
func firstInput(first config.Dict, shape any, like *tf.Spec) (*tf.Tensor, error) {
	if like != nil {
		return graph.NewInput("", *like), nil
	}
	if shape == nil {
		shape = config.Object(first, "build_config")["input_shape"]
	}
	if shape == nil {
		return nil, errors.New("the Sequential model was saved before it knew the shape of its input: start it with keras.Input")
	}
	input := config.Dict{"batch_shape": shape}
	if config.Object(first, "config")["dtype"] == "string" {
		input["dtype"] = "string"
	}
	return decodeInput(input)
}

func invalid(format string, args ...any) error { return tf.Errorf(tf.InvalidArgument, format, args...) }
