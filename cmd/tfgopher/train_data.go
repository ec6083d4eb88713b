package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/tabular"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// dataFlags say where the samples to train on are.
type dataFlags struct {
	x, y           []string
	table          tableFlags
	columns        columnFlags
	skipUnreadable bool
}

func (f *dataFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.x, "x", nil, "read inputs from `PATH`: a table (CSV, Parquet or JSON Lines), a .npy file or a folder of images")
	flags.StringArrayVar(&f.y, "y", nil, "read targets from the .npy `FILE`")
	flags.BoolVar(&f.skipUnreadable, "skip-unreadable", false, "leave out the images that cannot be decoded, and say which")
	f.columns.register(flags)
	f.table.register(flags)
}

func (f dataFlags) isFolder() bool {
	info, err := os.Stat(f.x[0])
	return err == nil && info.IsDir()
}

// isTable takes a lone file for a table, unless it has the name of an array.
func (f dataFlags) isTable() bool {
	return !f.isFolder() && (len(f.columns.labels) > 0 || len(f.x) == 1 && len(f.y) == 0 && !strings.EqualFold(filepath.Ext(f.x[0]), ".npy"))
}

// fit trains a model on the data.
func (f dataFlags) fit(ctx context.Context, m *keras.Model, options tabular.TrainOptions) (keras.History, error) {
	if len(f.x) == 0 {
		return keras.History{}, errors.New("give the data with --x")
	}
	isFolder, isTable := f.isFolder(), f.isTable()
	schema, _ := tabular.SchemaOf(m) // The library reports one that is damaged.
	switch {
	case (isFolder || isTable) && (len(f.x) > 1 || len(f.y) > 0) || isFolder && len(f.columns.labels) > 0:
		return keras.History{}, errors.New("give either .npy files with --x and --y, or one table with --x and --label, or one folder with --x")
	case len(m.Targets()) == 0 && (isFolder || isTable || len(f.y) > 0):
		return keras.History{}, errors.New("the model was saved without a loss for its outputs: give --loss")
	case f.skipUnreadable && !isFolder:
		return keras.History{}, errors.New("--skip-unreadable is for a folder of images")
	case isFolder:
		return tabular.FitImages(ctx, m, f.x[0], options)
	case isTable && len(f.columns.labels) == 0 && len(schema.Columns) == 0:
		return keras.History{}, errors.New("say which column of the table holds the targets, with --label COLUMN; or give an array of them with --y")
	case isTable:
		table, err := f.table.open(ctx, f.x[0])
		if err != nil {
			return keras.History{}, err
		}
		defer table.Close()
		return tabular.Fit(ctx, m, table, options)
	}
	inputs, _ := m.Specs()
	x, err := readArrays("--x", f.x, inputs)
	if err != nil {
		return keras.History{}, err
	}
	var specs []tf.Spec
	for _, target := range m.Targets() {
		specs = append(specs, tf.Spec{Name: target.Output.Name})
	}
	y, err := readArrays("--y", f.y, specs)
	if err != nil {
		return keras.History{}, err
	}
	return tabular.FitArrays(ctx, m, append(x, y...), options)
}

// readArrays reads a file for each spec, in its dtype if it has one.
func readArrays(flag string, files []string, specs []tf.Spec) ([]*tf.Tensor, error) {
	if len(files) != len(specs) {
		return nil, fmt.Errorf("got %s %d times, and the model needs %s", flag, len(files), describeSpecs(specs))
	}
	arrays := make([]*tf.Tensor, len(specs))
	for i, path := range files {
		name, file, _ := strings.Cut(path, "=")
		if named := slices.IndexFunc(specs, func(spec tf.Spec) bool { return spec.Name == name }); named >= 0 && file != "" {
			i, path = named, file
		}
		if arrays[i] != nil {
			return nil, fmt.Errorf("got %s twice for %q; the model needs %s", flag, specs[i].Name, describeSpecs(specs))
		}
		array, err := data.ReadNPY(path)
		if err != nil {
			return nil, err
		}
		// Small integers, such as pixels, stay small until a step takes its batch.
		if dtype := specs[i].DType; dtype != 0 && (array.DType().IsFloat() || !dtype.IsFloat()) {
			if array, err = convertArray(array, dtype); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
		}
		arrays[i] = array
	}
	return arrays, nil
}
