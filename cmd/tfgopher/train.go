package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

type trainFlags struct {
	data                 dataFlags
	out, optimizer, loss string
	epochs, batchSize    int
	validationSplit      float64
	shuffle, xla         bool
	seed                 int64
	devices              []string
	backup               string
}

func newTrainCommand() *cobra.Command {
	var f trainFlags
	cmd := &cobra.Command{
		Use:   "train MODEL.keras (--x X.npy --y Y.npy | --x TABLE.csv --label COLUMN | --x IMAGES/) --out OUT.keras",
		Short: "Train a Keras model as its file was compiled",
		Long: `Train loads a .keras or .h5 file, goes on training it, and saves it with the optimizer's state.

Repeat --x and --y for a model with several inputs or outputs, in the model's order or as NAME=FILE.
A folder of images has a subfolder for each class. Ctrl-C stops after the current step and saves.

With TF_CONFIG, the same command on each worker trains one model, which the chief saves.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.run(cmd, args[0])
		},
	}
	flags := cmd.Flags()
	f.data.register(flags)
	flags.StringVar(&f.out, "out", "", "save the trained model as this .keras `FILE`")
	flags.IntVar(&f.epochs, "epochs", 1, "pass over the data `N` times")
	flags.IntVar(&f.batchSize, "batch-size", 32, "take `N` samples in each step")
	flags.BoolVar(&f.shuffle, "shuffle", true, "take the samples in a new order in each epoch")
	flags.Int64Var(&f.seed, "seed", 0, "make shuffling and dropout repeatable with this `NUMBER`")
	flags.Float64Var(&f.validationSplit, "validation-split", 0, "hold out this `SHARE` of the samples, and evaluate them after each epoch")
	flags.StringVar(&f.optimizer, "optimizer", "", "start a new optimizer: a Keras `NAME` such as adam, or its JSON")
	flags.StringVar(&f.loss, "loss", "", "use this loss: a Keras `NAME` such as mse, or its JSON")
	flags.StringSliceVar(&f.devices, "devices", nil, "share each batch among this `LIST` of devices, such as GPU:0,GPU:1")
	flags.StringVar(&f.backup, "backup", "", "keep a backup of each epoch in this `FOLDER`, and resume from the one that is there")
	flags.BoolVar(&f.xla, "xla", false, "require XLA, or turn it off with --xla=false; by default it is used if the file prefers it and it can be")
	return cmd
}

func (f trainFlags) run(cmd *cobra.Command, path string) error {
	switch {
	case f.out == "":
		return errors.New("say where to save the model, with --out OUT.keras")
	case f.epochs < 1 || f.batchSize < 1:
		return fmt.Errorf("--epochs and --batch-size must be 1 or more, got %d and %d", f.epochs, f.batchSize)
	case !(f.validationSplit >= 0 && f.validationSplit < 1):
		return fmt.Errorf("--validation-split must be from 0 to below 1, got %v", f.validationSplit)
	}
	worker, err := distribute.Self()
	if err != nil {
		return err
	}
	// Workers, and a run that resumes, must shuffle a folder of images alike.
	if !cmd.Flags().Changed("seed") && worker.Count == 1 && f.backup == "" {
		f.seed = rand.Int64()
	}
	ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
	logger := slog.New(slog.NewTextHandler(stderr, nil))
	m, err := keras.LoadWith(ctx, path, keras.LoadOptions{NoCompile: f.optimizer != "" && f.loss != "", Logger: logger})
	if err != nil {
		return err
	}
	defer m.Close()
	if err := f.compile(m, cmd.Flags().Changed("xla")); err != nil {
		return err
	}
	if err := m.Reseed(f.seed); err != nil {
		return err
	}
	options := keras.FitOptions{
		Epochs: f.epochs, BatchSize: f.batchSize, NoShuffle: !f.shuffle, ValidationSplit: f.validationSplit, Progress: stderr, Logger: logger,
		Distribute: distribute.Options{Devices: f.devices},
	}
	if f.backup != "" {
		options.Callbacks = append(options.Callbacks, callbacks.BackupAndRestore{Dir: f.backup})
	}
	samples, err := f.data.open(m, &options, f.seed, stderr)
	if err != nil {
		return err
	}
	if !worker.Chief() {
		_, err := m.Fit(ctx, samples, options)
		return err
	}
	if err := checkOutput(ctx, m, f.out); err != nil {
		return err
	}
	history, err := m.Fit(ctx, samples, options)
	if err != nil && ctx.Err() == nil {
		return err
	}
	if err := m.Save(context.WithoutCancel(ctx), f.out); err != nil {
		return err
	}
	if len(history.Epochs) < f.epochs {
		_, _ = fmt.Fprintf(stderr, "Stopped in epoch %d of %d, and saved %s\n", len(history.Epochs)+1, f.epochs, f.out)
	}
	return nil
}

// compile puts the optimizer, the loss and the choice of XLA of the flags in place of the file's.
func (f trainFlags) compile(m *keras.Model, choosesXLA bool) (err error) {
	options, compiled := m.CompileOptions()
	if !compiled && f.loss == "" {
		return errors.New("the model was saved without an optimizer and a loss: give --loss, and --optimizer for another than rmsprop")
	}
	if f.optimizer == "" && f.loss == "" && !choosesXLA {
		return nil
	}
	if choosesXLA {
		options.XLA, options.XLAFallback = f.xla, false
	}
	if f.optimizer != "" {
		if options.Optimizer, err = optimizers.Unmarshal(nameOrJSON(f.optimizer)); err != nil {
			return fmt.Errorf("--optimizer: %w", err)
		}
	}
	if f.loss != "" {
		if options.Loss, err = losses.Unmarshal(nameOrJSON(f.loss)); err != nil {
			return fmt.Errorf("--loss: %w", err)
		}
		for i := range options.Outputs {
			options.Outputs[i].Loss = nil
		}
	}
	return m.Compile(options)
}

func nameOrJSON(text string) []byte {
	if strings.HasPrefix(text, "{") {
		return []byte(text)
	}
	quoted, _ := json.Marshal(text) // a string always has a form in JSON
	return quoted
}

// checkOutput finds out before the training whether its result can be saved.
func checkOutput(ctx context.Context, m *keras.Model, out string) error {
	if info, err := os.Stat(out); filepath.Ext(out) != ".keras" || err == nil && info.IsDir() {
		return fmt.Errorf("--out must name a file that ends in .keras, got %s", out)
	}
	if err := os.MkdirAll(filepath.Dir(out), 0o777); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(out), ".tfgopher-")
	if err != nil {
		return err
	}
	err = m.Save(ctx, filepath.Join(dir, filepath.Base(out)))
	return errors.Join(err, os.RemoveAll(dir))
}
