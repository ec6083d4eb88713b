package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfgopher/tfgopher/cmd/tfgopher/internal/engineflags"
	"github.com/tfgopher/tfgopher/cmd/tfgopher/internal/kerasflags"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/pretrained"
	"github.com/tfgopher/tfgopher/keras/tabular"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

type exportFlags struct {
	format, signature string
	keras             kerasflags.Files
	pretrained        pretrainedFlags
	shapes            []string
	savedModel        keras.ExportOptions
	tflite            saving.TFLiteOptions
}

func newExportCommand() *cobra.Command {
	var f exportFlags
	command := &cobra.Command{
		Use:   "export MODEL.keras DIR",
		Short: "Write a Keras model as a SavedModel, for serving, or a model as a .tflite file",
		Long: `Export writes a Keras model as a SavedModel in DIR. That of a model which train built for a
table takes instances keyed by column name, and answers with prediction and probabilities.
That of a pretrained model takes token ids or pixels, and carries what serve needs to take text or images.

With --format tflite it writes a Keras model or a SavedModel as a .tflite file, whose path
takes the place of DIR. The file's inputs have fixed sizes: one row, unless --shape says otherwise.`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), args[0], args[1]) },
	}
	flags := command.Flags()
	flags.BoolVar(&f.savedModel.InferenceOnly, "inference-only", false, "write the weights as constants: faster, but not trainable")
	flags.StringVar(&f.format, "format", "savedmodel", "write the `FORMAT` savedmodel or tflite")
	flags.StringVar(&f.signature, "signature", "", "for tflite, take the SavedModel's signature with this `KEY`")
	flags.StringArrayVar(&f.shapes, "shape", nil, "for tflite, give an input its sizes, as `NAME=8,128`; may be repeated")
	f.keras.Bind(flags)
	f.pretrained.register(flags)
	engineflags.BindQuantize(flags, &f.tflite.Quantize)
	return command
}

func (f exportFlags) run(ctx context.Context, from, to string) error {
	if err := f.pretrained.check(from); err != nil {
		return err
	}
	switch {
	case f.format == "tflite":
		return f.writeTFLite(ctx, from, to)
	case f.format != "savedmodel":
		return fmt.Errorf("--format must be savedmodel or tflite, got %q", f.format)
	case f.signature != "" || f.shapes != nil || f.tflite.Quantize != 0:
		return errors.New("--signature, --shape and --quantize need --format tflite")
	}
	m, err := f.openNetwork(ctx, from)
	if err != nil {
		return err
	}
	defer m.Close()
	table, err := tabular.FromKeras(m.Model)
	switch {
	case err != nil && !errors.Is(err, tf.NotFound):
		return err
	case !table.Schema().TakesRows():
		return m.ExportWith(ctx, to, f.savedModel)
	case f.savedModel.InferenceOnly:
		return errors.New("--inference-only is not for a model that was built for a table; leave it out")
	}
	return table.Export(ctx, to)
}

func (f exportFlags) writeTFLite(ctx context.Context, from, to string) error {
	f.tflite.Shapes = map[string]tf.Shape{}
	for _, text := range f.shapes {
		name, sizes, _ := strings.Cut(text, "=")
		shape, err := xslices.TryMap(strings.Split(sizes, ","), strconv.Atoi)
		if err != nil {
			return fmt.Errorf("--shape must be like NAME=8,128, got %q", text)
		}
		f.tflite.Shapes[name] = shape
	}
	if f.keras.IsKeras(from) || pretrained.Recognizes(from) && !filecheck.IsSavedModel(from) {
		m, err := f.openNetwork(ctx, from)
		if err != nil {
			return err
		}
		defer m.Close()
		if _, err := m.signature(f.signature); err != nil {
			return err
		}
		return m.ExportTFLite(ctx, to, f.tflite)
	}
	m, err := saving.Load(ctx, from)
	if err != nil {
		return err
	}
	defer m.Close()
	sig, err := m.Signature(f.signature)
	if err != nil {
		return err
	}
	return sig.ExportTFLite(ctx, to, f.tflite)
}
