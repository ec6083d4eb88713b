package main

import (
	"cmp"
	"context"

	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/cmd/tfgopher/internal/engineflags"
	"github.com/tfgopher/tfgopher/cmd/tfgopher/internal/kerasflags"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/pretrained"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// A model is what the commands need of a loaded model, whatever its format.
type model interface {
	// signature finds a function by its key. The empty key is the default one.
	signature(key string) (signature, error)
	Attachment(name string) ([]byte, bool)
	Close() error
}

// A signature is one function of a model.
type signature interface {
	Inputs() []tf.Spec
	Outputs() []tf.Spec
	Predict(ctx context.Context, inputs tf.Named) (tf.Named, error)
	Prepare(ctx context.Context, inputs tf.Named) (saving.Placement, error)
}

// A modelFormat opens and describes one kind of model file.
type modelFormat struct {
	open    func(ctx context.Context, path string, flags modelFlags) (model, error)
	inspect func(ctx context.Context, path string, flags modelFlags) ([]summary, error)
}

var savedModelFormat = modelFormat{
	open: func(ctx context.Context, path string, flags modelFlags) (model, error) {
		m, err := saving.LoadWith(ctx, path, saving.LoadOptions{Tags: flags.tags, Engine: flags.engine.Engine, Quantize: flags.engine.Quantize})
		return savedModel{m}, err
	},
	inspect: func(ctx context.Context, path string, _ modelFlags) ([]summary, error) {
		graphs, err := saving.Inspect(ctx, path)
		return xslices.Map(graphs, func(graph saving.Summary) summary { return summary{Summary: graph} }), err
	},
}

type savedModel struct{ *saving.Model }

func (m savedModel) signature(key string) (signature, error) { return m.Signature(key) }

// formatOf leaves what is no Keras file to savedModelFormat, whose errors say what a file is instead.
func formatOf(path string, flags modelFlags) modelFormat {
	switch {
	case !flags.keras.Given() && pretrained.Recognizes(path):
		return pretrainedFormat
	case flags.keras.IsKeras(path):
		return kerasFormat
	}
	return savedModelFormat
}

// modelFlags are the flags of every command that opens a model.
type modelFlags struct {
	tags       []string
	libraries  opLibraries
	keras      kerasflags.Files
	pretrained pretrainedFlags
	engine     engineflags.Choice
}

func (f *modelFlags) register(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.tags, "tags", nil, "take the SavedModel's graph with these `TAGS`, separated by commas (default: the only graph, or serve)")
	f.libraries.register(flags)
	f.keras.Bind(flags)
	f.pretrained.register(flags)
	f.engine.Bind(flags)
}

func openModel(ctx context.Context, path string, flags modelFlags) (model, error) {
	if err := cmp.Or(flags.pretrained.check(path), flags.libraries.load()); err != nil {
		return nil, err
	}
	return formatOf(path, flags).open(ctx, path, flags)
}

// opLibraries are the paths of shared libraries with custom ops.
type opLibraries []string

func (l *opLibraries) register(flags *pflag.FlagSet) {
	flags.StringArrayVar((*[]string)(l), "op-library", nil, "load custom ops from the shared library at `PATH`; may be repeated")
}

func (l opLibraries) load() error {
	for _, path := range l {
		if err := tf.LoadOpLibrary(path); err != nil {
			return err
		}
	}
	return nil
}
