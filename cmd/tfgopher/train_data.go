package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// dataFlags say where the samples to train on are.
type dataFlags struct {
	x, y           []string
	table          tableFlags
	skipUnreadable bool
}

func (f *dataFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.x, "x", nil, "read inputs from `PATH`: a .npy file, a CSV file or a folder of images")
	flags.StringArrayVar(&f.y, "y", nil, "read targets from the .npy `FILE`")
	flags.BoolVar(&f.skipUnreadable, "skip-unreadable", false, "leave out the images that cannot be decoded, and say which")
	f.table.register(flags)
}

// A target is an output of the model that is compared with data.
type target struct {
	tf.Spec
	sparse bool // whether its loss takes the number of a class
}

func targetsOf(m *keras.Model) (targets []target) {
	_, outputs := m.Specs()
	options, _ := m.CompileOptions()
	for i, output := range outputs {
		loss, measured := options.Loss, len(options.Metrics)+len(options.WeightedMetrics) > 0
		if options.Outputs != nil {
			own := options.Outputs[i]
			if measured = measured || len(own.Metrics)+len(own.WeightedMetrics) > 0; own.Loss != nil {
				loss = own.Loss
			}
		}
		if loss != nil || measured {
			targets = append(targets, target{output, takesSparseLabels(loss)})
		}
	}
	return targets
}

func takesSparseLabels(loss losses.Loss) bool {
	switch loss.(type) {
	case losses.SparseCategoricalCrossentropy, losses.SparseCategoricalFocalCrossentropy, losses.CategoricalGeneralizedCrossEntropy:
		return true
	}
	return false
}

// encodeClasses turns the numbers of classes into what the target's loss takes.
func (t target) encodeClasses(ids *tf.Tensor) *tf.Tensor {
	if t.sparse || t.Shape.Dim(-1) == 1 {
		return ids
	}
	return ids.OneHot(t.Shape.Dim(-1), tf.Float32)
}

// printClasses prints the numbers that classes get, if the output has room for them.
func (t target) printClasses(classes []string, log io.Writer) error {
	if room := max(t.Shape.Dim(-1), 2); len(classes) > room {
		return fmt.Errorf("the data has %d classes, such as %.40q, and the output %q tells only %d apart", len(classes), classes[:min(len(classes), 10)], t.Name, room)
	}
	_, err := fmt.Fprintf(log, "Classes, from 0: %q\n", classes)
	return err
}

// open returns the samples. It changes the options where Fit cannot shuffle or split them itself.
func (f dataFlags) open(m *keras.Model, options *keras.FitOptions, seed int64, log io.Writer) (*data.Dataset, error) {
	if len(f.x) == 0 {
		return nil, errors.New("give the data with --x")
	}
	inputs, _ := m.Specs()
	targets := targetsOf(m)
	info, err := os.Stat(f.x[0])
	isFolder, isTable := err == nil && info.IsDir(), len(f.table.labels) > 0
	switch {
	case (isFolder || isTable) && (len(f.x) > 1 || len(f.y) > 0) || isFolder && isTable:
		return nil, errors.New("give either .npy files with --x and --y, or one CSV file with --x and --label, or one folder with --x")
	case f.skipUnreadable && !isFolder:
		return nil, errors.New("--skip-unreadable is for a folder of images")
	case isFolder:
		return f.openImages(f.x[0], inputs, targets, options, seed, log)
	case isTable:
		return f.table.open(f.x[0], inputs, targets, log)
	case strings.EqualFold(filepath.Ext(f.x[0]), ".csv"):
		return nil, errors.New("say which column of the CSV file holds the targets, with --label COLUMN")
	}
	x, err := readArrays("--x", f.x, inputs)
	if err != nil {
		return nil, err
	}
	var specs []tf.Spec
	for _, t := range targets {
		specs = append(specs, tf.Spec{Name: t.Name})
	}
	y, err := readArrays("--y", f.y, specs)
	if err != nil {
		return nil, err
	}
	return data.FromTensors(append(x, y...)...), nil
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

func (f dataFlags) openImages(dir string, inputs []tf.Spec, targets []target, options *keras.FitOptions, seed int64, log io.Writer) (*data.Dataset, error) {
	if len(inputs) != 1 || len(targets) != 1 || inputs[0].Shape.Rank() != 4 || !inputs[0].Shape[1:].Known() {
		return nil, fmt.Errorf("a folder of images needs a model with one output and one input of a fixed height, width and depth; its inputs are %v", inputs)
	}
	size := inputs[0].Shape
	const mostListed = 20
	skipped := 0
	images, classes := data.FromImageFolder(dir, data.ImageOptions{
		Height: size[1], Width: size[2], Channels: size[3], SkipUnreadable: f.skipUnreadable,
		OnSkip: func(path string, reason error) {
			if skipped++; skipped <= mostListed {
				_, _ = fmt.Fprintf(log, "Skipping %q: %q\n", path, reason)
			}
		},
	})
	if err := images.Err(); err != nil {
		return nil, err
	}
	count, _ := images.Len()
	if skipped > 0 {
		_, _ = fmt.Fprintf(log, "Skipped %d of %d files\n", skipped, skipped+count)
	}
	if err := targets[0].printClasses(classes, log); err != nil {
		return nil, err
	}
	batches := func(samples *data.Dataset) *data.Dataset {
		return samples.Batch(options.BatchSize).Map(func(_ *tf.Scope, batch []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{batch[0], targets[0].encodeClasses(batch[1])}, nil
		}).Prefetch(2)
	}
	if share := options.ValidationSplit; share > 0 {
		kept := int(float64(count) * (1 - share))
		if kept == 0 || kept == count {
			return nil, fmt.Errorf("a --validation-split of %v does not divide %d images into two parts", share, count)
		}
		// The images come class by class. A fixed seed holds out the same ones when training goes on.
		mixed := images.Shuffle(data.Whole, 0).Epoch(0)
		images, options.Validation, options.ValidationSplit = mixed.Take(kept), batches(mixed.Skip(kept)), 0
	}
	if !options.NoShuffle {
		images = images.Shuffle(data.Whole, seed)
	}
	training := batches(images)
	options.BatchSize = 0
	return training, nil
}
