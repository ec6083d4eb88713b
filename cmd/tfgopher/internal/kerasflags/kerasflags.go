// Package kerasflags declares the flags that name the files which a Keras model needs besides its own.
package kerasflags

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/keras"
)

// Files are what the flags have named, as [keras.LoadOptions] takes them.
type Files struct {
	Weights     string
	SavedModels map[string]string
}

// Bind declares --weights and --saved-model.
func (f *Files) Bind(flags *pflag.FlagSet) {
	flags.StringVar(&f.Weights, "weights", "", "read a Keras model's weights from this `FILE`, as a JSON architecture needs")
	flags.Var(savedModelFlag{f}, "saved-model", "give a Keras model's TFSMLayer or hub.KerasLayer its SavedModel, as `[LAYER=]DIR`; may be repeated")
}

// SavedModelsIn returns the very map that --saved-model has filled, or nil.
func SavedModelsIn(flags *pflag.FlagSet) map[string]string {
	if flag := flags.Lookup("saved-model"); flag != nil {
		return flag.Value.(savedModelFlag).SavedModels
	}
	return nil
}

type savedModelFlag struct{ *Files }

func (savedModelFlag) String() string { return "" }
func (savedModelFlag) Type() string   { return "stringArray" }

func (f savedModelFlag) Set(text string) error {
	layer, dir, named := strings.Cut(text, "=")
	if !named || filecheck.IsSavedModel(text) {
		layer, dir = "", text
	}
	if dir == "" || f.SavedModels[layer] != "" {
		return errors.New("want one folder for each layer, as LAYER=DIR, or one DIR for all")
	}
	if f.SavedModels == nil {
		f.SavedModels = map[string]string{}
	}
	f.SavedModels[layer] = dir
	return nil
}

// Given reports whether either flag was given.
func (f Files) Given() bool { return f.Weights != "" || f.SavedModels != nil }

// IsKeras reports whether the model at path is for keras.Load, and not for saving.Load.
func (f Files) IsKeras(path string) bool {
	return f.Given() || !filecheck.IsSavedModel(path) && (filecheck.NamesKerasFile(path) || filecheck.NamesJSONFile(path) || filecheck.IsKerasFolder(path))
}

// Load loads a Keras model with these files.
func (f Files) Load(ctx context.Context, path string, options keras.LoadOptions) (*keras.Model, error) {
	options.Weights, options.SavedModels = f.Weights, f.SavedModels
	return keras.LoadWith(ctx, path, options)
}
