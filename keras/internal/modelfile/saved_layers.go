package modelfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/savedobjects"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/traced"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A savedLayerSettings is the config of a layer that runs a SavedModel from outside its file.
type savedLayerSettings interface {
	// location returns where the file says that the SavedModel is, and the tags of its graph.
	location() (path string, tags []string)
	// setUp says what the layer calls.
	setUp(l *traced.Layer, source *traced.Source) error
}

// tfsmSettings are those of Keras 3's TFSMLayer.
type tfsmSettings struct {
	Path             string `keras:"filepath"`
	Endpoint         string `keras:"call_endpoint"`
	TrainingEndpoint string `keras:"call_training_endpoint"`
}

func (s *tfsmSettings) location() (string, []string) { return s.Path, nil }

func (s *tfsmSettings) setUp(l *traced.Layer, source *traced.Source) (err error) {
	if l.Traces, err = endpoint(source, cmp.Or(s.Endpoint, "serve")); err == nil && s.TrainingEndpoint != "" {
		l.TrainingTraces, err = endpoint(source, s.TrainingEndpoint)
	}
	if err != nil {
		return err
	}
	var captures []savedobjects.ID
	for _, trace := range slices.Concat(l.Traces, l.TrainingTraces) {
		captures = append(captures, trace.Captures...)
	}
	l.Weights, err = source.Variables(captures)
	return err
}

// endpoint finds a function of the root object, or else a signature.
func endpoint(source *traced.Source, name string) ([]savedobjects.Trace, error) {
	if traces := source.Traces(source.Child(savedobjects.Root, name)); len(traces) > 0 {
		return traces, nil
	}
	return signature(source, name)
}

func signature(source *traced.Source, key string) ([]savedobjects.Trace, error) {
	signatures := source.Child(savedobjects.Root, "signatures")
	if traces := source.Traces(source.Child(signatures, key)); len(traces) > 0 {
		return traces, nil
	}
	var keys []string
	for _, child := range source.Node(signatures).GetChildren() {
		keys = append(keys, child.LocalName)
	}
	return nil, tf.Errorf(tf.NotFound, "the SavedModel has no function %.100q; its signatures are %.100q", key, keys)
}

// hubSettings are those of TensorFlow Hub's KerasLayer.
type hubSettings struct {
	Handle    string      `keras:"handle"`
	Tags      []string    `keras:"tags"`
	Arguments config.Dict `keras:"arguments"`
	Signature string      `keras:"signature"`
	OutputKey string      `keras:"output_key"`
	_         struct{}    `keras:"output_shape|signature_outputs_as_dict,ignore"` // the traces tell both
}

func (s *hubSettings) location() (string, []string) { return s.Handle, s.Tags }

func (s *hubSettings) setUp(l *traced.Layer, source *traced.Source) (err error) {
	if s.Signature != "" {
		l.Traces, err = signature(source, s.Signature)
	} else {
		l.Traces, err = endpoint(source, "__call__")
	}
	if err != nil {
		return err
	}
	l.Arguments, l.OutputKey, l.Penalties = s.Arguments, s.OutputKey, source.Penalties(savedobjects.Root)
	l.Weights, err = source.Weights(savedobjects.Root, true)
	return err
}

// savedLayerSettingsOf returns empty settings for an entry of one of those classes, and else nil.
func savedLayerSettingsOf(entry config.Dict) savedLayerSettings {
	switch settings := config.Object(entry, "config"); {
	case entry["class_name"] == "TFSMLayer" && settings["filepath"] != nil:
		return &tfsmSettings{}
	case entry["class_name"] == "KerasLayer" && settings["handle"] != nil:
		return &hubSettings{}
	}
	return nil
}

// commonKeys are the settings that layers.Base holds.
var commonKeys = []string{"name", "trainable", "dtype", "activity_regularizer"}

// savedLayer makes such a layer over the SavedModel that the caller has named for it. The path in the file is never opened.
func (d *decoder) savedLayer(entry config.Dict, settings savedLayerSettings) (layers.Layer, error) {
	class, own, common := config.Text(entry, "class_name"), config.Dict{}, config.Dict{}
	for key, value := range config.Object(entry, "config") {
		if slices.Contains(commonKeys, key) {
			common[key] = value
		} else {
			own[key] = value
		}
	}
	if err := config.Decode(own, settings); err != nil {
		return nil, err
	}
	name := config.Text(common, "name")
	path, tags := settings.location()
	dir := cmp.Or(d.options.SavedModels[name], d.options.SavedModels[path], d.options.SavedModels[""])
	if dir == "" {
		return nil, tf.Errorf(tf.FailedPrecondition, "it runs the SavedModel %.300q, and a path in a file is not followed: name a folder that you trust %w",
			path, advice.New("in LoadOptions.SavedModels", fmt.Sprintf("with --saved-model %.100s=DIR", naming.Printable(name))))
	}
	source, err := traced.Open(d.ctx, dir, tags)
	if err != nil {
		return nil, err
	}
	d.sources = append(d.sources, source)
	l := traced.New(source, class, func(l *traced.Layer) (any, error) {
		settings, err := config.Encode(&l.Base)
		if err == nil {
			maps.Copy(settings, own)
		}
		module := map[string]string{"TFSMLayer": "keras.layers", "KerasLayer": "tensorflow_hub.keras_layer"}[class]
		return config.Dict{"module": module, "class_name": class, "config": settings, "registered_name": nil}, err
	})
	if err := config.Decode(common, &l.Base); err != nil {
		return nil, err
	}
	return l, settings.setUp(l, source)
}
