package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/savedobjects"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/keras/tabular"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

// trainsSignature reports whether MODEL is a SavedModel that is to stay one. With --out
// OUT.keras, one that Keras 2 wrote is trained as a Keras model.
func (f trainFlags) trainsSignature(path string) bool {
	return filecheck.IsSavedModel(path) && (filepath.Ext(f.out) != ".keras" || f.signature != "")
}

// trainSavedModel fine-tunes one signature, and writes the whole model again.
func (f trainFlags) trainSavedModel(cmd *cobra.Command, path string) error {
	switch {
	case filepath.Ext(f.out) == ".keras":
		return fmt.Errorf("a SavedModel's signature is written back as a SavedModel, so --out must name a folder, got %s", f.out)
	case f.keras.Given():
		return errors.New("--weights and --saved-model are for a Keras model, and this is a SavedModel")
	case f.data.columns.forget:
		return errors.New("--forget-names is for a Keras model, since a SavedModel keeps the names that it was exported with")
	}
	ctx := cmd.Context()
	options, err := f.signatureCompileOptions(cmd, path)
	if err != nil {
		return err
	}
	loaded, err := saving.Load(ctx, path)
	if err != nil {
		return err
	}
	defer loaded.Close()
	objects := savedobjects.Of(loaded)
	if objects == nil {
		return fmt.Errorf("%s can only predict: it is of TensorFlow 1, or only its own graph can restore it", path)
	}
	// Frozen layers stay so, unless nothing else is left to train.
	if len(objects.Items(objects.Child(savedobjects.Root, "trainable_variables"))) > 0 {
		if err := objects.FreezeUnlisted(savedobjects.Root); err != nil {
			return err
		}
	}
	worker, err := distribute.Self()
	if err != nil {
		return err
	}
	if worker.Chief() {
		if err := checkExport(ctx, loaded, f.out); err != nil {
			return err
		}
	}
	sig, err := loaded.Signature(f.signature)
	if err = cmp.Or(err, sig.Err()); err != nil {
		return err
	}
	m, err := f.data.modelOf(sig)
	if err != nil {
		return fmt.Errorf("the signature %q: %w", sig.Key(), err)
	}
	defer m.Close()
	if schema, err := tabular.SchemaOf(loaded); !errors.Is(err, tf.NotFound) {
		if err := cmp.Or(err, schema.AttachTo(m)); err != nil {
			return err
		}
	}
	if len(m.TrainableVariables()) == 0 {
		return fmt.Errorf("the signature %q has no trainable variables", sig.Key())
	}
	if rows := m.Inputs()[0].Shape()[0]; rows != tf.Unknown && !cmd.Flags().Changed("batch-size") {
		f.batchSize = rows
	}
	if err := m.Compile(options); err != nil {
		return err
	}
	history, err := f.fit(cmd, m)
	if err != nil && ctx.Err() == nil {
		return err
	}
	return f.write(cmd, loaded.Export, len(history.Epochs), err)
}

// signatureCompileOptions takes the loss and the optimizer from the flags. Without --loss, a
// model with one output may have both from Keras 2.
func (f trainFlags) signatureCompileOptions(cmd *cobra.Command, path string) (keras.CompileOptions, error) {
	given, err := f.loadOptions(cmd)
	options := keras.CompileOptions{Loss: given.Loss, Optimizer: given.Optimizer, XLA: f.xla}
	if err != nil || options.Loss != nil {
		return options, err
	}
	needsLoss := errors.New("say what to train the SavedModel's signature for, with --loss")
	given.Logger = slog.New(slog.DiscardHandler) // it would speak of layers and metrics that go unused
	if given.Optimizer != nil {
		given.Optimizer = &optimizers.SGD{} // it stands in, since an optimizer serves one model
	}
	m, err := keras.LoadWith(cmd.Context(), path, given)
	if err != nil {
		return options, cmp.Or(cmd.Context().Err(), needsLoss)
	}
	defer m.Close()
	stored, _ := m.CompileOptions()
	if len(stored.Outputs) != 1 || stored.Outputs[0].Loss == nil {
		return options, needsLoss
	}
	if options.Loss = stored.Outputs[0].Loss; options.Optimizer == nil {
		settings, err := optimizers.Marshal(stored.Optimizer)
		if err != nil {
			return options, err
		}
		options.Optimizer, err = optimizers.Unmarshal(settings)
		return options, err
	}
	return options, nil
}

// checkExport finds out before the training whether its result can be written to dir.
func checkExport(ctx context.Context, m *saving.Model, dir string) error {
	// An export refuses the model or the folder before it looks at its context.
	ended, cancel := context.WithCancel(ctx)
	cancel()
	if err := m.Export(ended, dir); !errors.Is(err, context.Canceled) {
		return err
	}
	return atomicfs.CheckFile(filepath.Join(filepath.Dir(filepath.Clean(dir)), ".tfgopher-check"))
}

// modelOf returns the model that gives the outputs of a signature for which there are
// targets: those that --y names, or else all that are floats.
func (f dataFlags) modelOf(sig *saving.Signature) (*keras.Model, error) {
	var names naming.Set
	var inputs []*tf.Tensor
	for i, spec := range sig.Inputs() {
		shape, err := f.batchShape(i, spec)
		if err != nil {
			return nil, err
		}
		options := keras.InputOptions{Name: names.Take(spec.Name), DType: spec.DType, BatchSize: shape[0]}
		inputs = append(inputs, keras.InputWith(options, shape[1:]...))
	}
	if len(inputs) == 0 {
		return nil, errors.New("it takes no input")
	}
	results, err := layers.ApplyWith(&layers.Signature{Signature: sig}, nil, inputs...)
	if err != nil {
		return nil, err
	}
	isNamed := func(spec tf.Spec) bool { return fileFor(spec.Name, f.y) != "" }
	choosesByName := len(f.y) > 0 && len(slices.DeleteFunc(sig.Outputs(), isNamed)) == len(results)-len(f.y)
	var outputs []*tf.Tensor
	for i, spec := range sig.Outputs() {
		if choosesByName && isNamed(spec) || !choosesByName && spec.DType.IsFloat() {
			outputs = append(outputs, layers.Apply(&layers.Identity{Base: layers.Base{Name: names.Take(spec.Name)}}, results[i]))
		}
	}
	if len(outputs) == 0 {
		return nil, fmt.Errorf("none of its outputs is a float, which a loss needs; it has %s", describeSpecs(sig.Outputs()))
	}
	return keras.Functional(inputs, outputs)
}

// batchShape returns the shape of an input. Where a signature takes any, the array for it gives the rank.
func (f dataFlags) batchShape(position int, spec tf.Spec) (tf.Shape, error) {
	if spec.Shape == nil && position < len(f.x) {
		array, err := data.ReadNPY(cmp.Or(fileFor(spec.Name, f.x), f.x[position]))
		if err != nil {
			return nil, err
		}
		defer array.Close()
		spec.Shape = slices.Repeat(tf.Shape{tf.Unknown}, array.Rank())
	}
	if len(spec.Shape) == 0 {
		return nil, fmt.Errorf("its input %q has no axis for the samples of a batch", spec.Name)
	}
	return spec.Shape, nil
}

// fileFor returns the FILE of NAME=FILE among a flag's values, or "".
func fileFor(name string, values []string) string {
	for _, value := range values {
		if file, ok := strings.CutPrefix(value, name+"="); ok {
			return file
		}
	}
	return ""
}
