package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/internal/filecheck"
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
	f.registerIgnored(flags)
}

func (f *pretrainedFlags) registerIgnored(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.ignored, "ignore-setting", nil, "load a pretrained model though its config has the unknown setting `NAME`; may be repeated")
}

// check refuses flags that would have no effect on the model at path.
func (f pretrainedFlags) check(path string) error {
	if (f.maxTokens != 0 || f.ignored != nil) && (!pretrained.Recognizes(path) || filecheck.IsSavedModel(path)) {
		return errors.New("--max-tokens and --ignore-setting are for a pretrained model that has not been exported")
	}
	return nil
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

// taking returns the form of a signature that takes the named inputs.
func taking(sig signature, names []string) signature {
	s, ok := sig.(pretrainedSignature)
	if !ok {
		return sig
	}
	isGiven := func(spec tf.Spec) bool { return slices.Contains(names, spec.Name) }
	if slices.ContainsFunc(s.network.Inputs(), isGiven) {
		return s.network
	}
	if slices.ContainsFunc(s.OptionalInputs(), isGiven) {
		s.inputs = slices.Concat(s.inputs, s.OptionalInputs())
	}
	return s
}

// fillWithExamples gives each input of a pretrained model rows that are like real ones.
func fillWithExamples(inputs tf.Named, rows int) error {
	const mostRows = 1 << 16
	if rows > mostRows {
		return fmt.Errorf("--batch-size must be at most %d for a pretrained model, got %d", mostRows, rows)
	}
	for name := range inputs {
		example := "How long does it take for a new card to arrive?"
		if name == "image" {
			var encoded strings.Builder
			if err := png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 320, 240))); err != nil {
				return err
			}
			example = encoded.String()
		}
		inputs[name] = tf.FromSlice(slices.Repeat([]string{example}, rows))
	}
	return nil
}

func inspectPretrained(ctx context.Context, path string, flags modelFlags) ([]summary, error) {
	if filecheck.IsSavedModel(path) {
		return savedModelFormat.inspect(ctx, path, flags)
	}
	m, err := pretrained.LoadWith(ctx, path, flags.pretrained.options())
	if err != nil {
		return nil, err
	}
	defer m.Close()
	sig := m.Signature()
	described := saving.SignatureSummary{Key: kerasSignature, Method: string(m.Task()), Inputs: append(sig.Inputs(), sig.OptionalInputs()...), Outputs: sig.Outputs()}
	graph := saving.Summary{Signatures: []saving.SignatureSummary{described}, Ops: map[string]int{}}
	countLayers(m.Keras(), graph.Ops)
	variables := m.Keras().VariablesByPath()
	for _, path := range slices.Sorted(maps.Keys(variables)) {
		graph.Variables = append(graph.Variables, tf.Spec{Name: path, DType: variables[path].DType(), Shape: variables[path].Shape()})
	}
	return []summary{{Summary: graph}}, nil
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
	if f.keras.Given() || !pretrained.Recognizes(path) || filecheck.IsSavedModel(path) {
		return openKeras(ctx, path, f.keras)
	}
	m, err := pretrained.LoadWith(ctx, path, f.pretrained.options())
	return kerasModel{m.Keras()}, err
}
