package main

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/pretrained"
	"github.com/tfgopher/tfgopher/keras/tabular"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// pretrainedFlags say how to load a pretrained model.
type pretrainedFlags struct {
	maxTokens int
	ignored   []string
}

func (f *pretrainedFlags) register(flags *pflag.FlagSet) {
	flags.IntVar(&f.maxTokens, "max-tokens", 0, "for a pretrained model, cut each text after `N` tokens (default: the model's own limit)")
	flags.StringArrayVar(&f.ignored, "ignore-setting", nil, "load a pretrained model though its config has the unknown setting `NAME`; may be repeated")
}

func (f pretrainedFlags) options() pretrained.LoadOptions {
	return pretrained.LoadOptions{MaxTokens: f.maxTokens, IgnoreSettings: f.ignored}
}

var pretrainedFormat = modelFormat{open: openPretrained, inspect: inspectPretrained}

// A pretrainedModel takes text or images, and also the inputs of its network.
type pretrainedModel struct {
	*pretrained.Model
	model // the network
}

func openPretrained(ctx context.Context, path string, flags modelFlags) (model, error) {
	options := flags.pretrained.options()
	options.Engine, options.Quantize = flags.engine.Engine, flags.engine.Quantize
	if !filecheck.IsSavedModel(path) {
		m, err := pretrained.LoadWith(ctx, path, options)
		return pretrainedModel{m, kerasModel{m.Keras()}}, err
	}
	if options.MaxTokens != 0 {
		return nil, errors.New("--max-tokens is not for a SavedModel; give it when you export the model")
	}
	network, err := savedModelFormat.open(ctx, path, flags)
	if err != nil {
		return nil, err
	}
	m, err := pretrained.FromSavedModel(network.(savedModel).Model)
	if err != nil {
		return nil, errors.Join(err, network.Close())
	}
	return pretrainedModel{m, network}, nil
}

func (m pretrainedModel) Close() error { return m.model.Close() }

func (m pretrainedModel) signature(key string) (signature, error) {
	network, err := m.model.signature(key)
	if err != nil {
		return nil, err
	}
	return pretrainedSignature{m.Signature(), network, m.Signature().Inputs()}, nil
}

func (m pretrainedModel) signatureOptions() (options tabular.SignatureOptions) {
	columns := m.Columns()
	for _, input := range []string{"text", "text_pair"} {
		if name, ok := columns[input]; ok && (input == "text" || m.Task() == pretrained.Classification) {
			options.Columns = append(options.Columns, name)
		}
	}
	if options.Label = columns["label"]; m.Task() == pretrained.Classification && len(m.Labels()) > 1 {
		options.Classes = m.Labels()
	}
	return options
}

type pretrainedSignature struct {
	*pretrained.Signature
	network signature
	inputs  []tf.Spec
}

func (s pretrainedSignature) Inputs() []tf.Spec { return slices.Clone(s.inputs) }

// forRequest returns the form of a signature that takes the inputs which a request names.
func forRequest(sig signature, request []byte) signature {
	s, ok := sig.(pretrainedSignature)
	if !ok {
		return sig
	}
	names := tensorjson.InputNames(request)
	isGiven := func(spec tf.Spec) bool { return slices.Contains(names, spec.Name) }
	if slices.ContainsFunc(s.network.Inputs(), isGiven) {
		return s.network
	}
	if slices.ContainsFunc(s.OptionalInputs(), isGiven) {
		s.inputs = slices.Concat(s.inputs, s.OptionalInputs())
	}
	return s
}

func inspectPretrained(ctx context.Context, path string, flags modelFlags) ([]saving.Summary, error) {
	if filecheck.IsSavedModel(path) {
		return saving.Inspect(ctx, path)
	}
	m, err := pretrained.LoadWith(ctx, path, flags.pretrained.options())
	if err != nil {
		return nil, err
	}
	defer m.Close()
	sig := m.Signature()
	described := saving.SignatureSummary{Key: kerasSignature, Method: string(m.Task()), Inputs: append(sig.Inputs(), sig.OptionalInputs()...), Outputs: sig.Outputs()}
	summary := saving.Summary{Signatures: []saving.SignatureSummary{described}, Ops: map[string]int{}}
	countLayers(m.Keras(), summary.Ops)
	variables := m.Keras().VariablesByPath()
	for _, path := range slices.Sorted(maps.Keys(variables)) {
		summary.Variables = append(summary.Variables, tf.Spec{Name: path, DType: variables[path].DType(), Shape: variables[path].Shape()})
	}
	return []saving.Summary{summary}, nil
}

func countLayers(m *keras.Model, counts map[string]int) {
	for _, layer := range m.Layers() {
		if nested, ok := layer.(*keras.Model); ok {
			countLayers(nested, counts)
		} else {
			counts[layers.ClassName(layer)]++
		}
	}
}

// openNetwork opens a Keras model, or the network of a pretrained one.
func (f exportFlags) openNetwork(ctx context.Context, path string) (kerasModel, error) {
	if !pretrained.Recognizes(path) {
		return openKeras(ctx, path, f.keras)
	}
	m, err := pretrained.LoadWith(ctx, path, f.pretrained.options())
	return kerasModel{m.Keras()}, err
}
