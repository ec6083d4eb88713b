package main

import (
	"cmp"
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

	"github.com/tfgopher/tfgopher/cmd/tfgopher/internal/kerasflags"
	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/keras/tabular"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

type trainFlags struct {
	data                 dataFlags
	keras                kerasflags.Files
	tuning               tuningFlags
	out, optimizer, loss string
	signature            string
	epochs, batchSize    int
	patience             int
	validationSplit      float64
	shuffle, xla         bool
	seed                 int64
	devices              []string
	backup               string
}

func newTrainCommand() *cobra.Command {
	var f trainFlags
	cmd := &cobra.Command{
		Use:   "train [MODEL] (--x TABLE --label COLUMN | --x X.npy --y Y.npy | --x IMAGES/) --out OUT.keras",
		Short: "Build a model for a table, train a Keras model, or fine-tune a pretrained one",
		Long: `With no MODEL, train builds one for the table, and prints what it took each column for. It chooses the
epochs, the batch size and the part to hold out, stops early, and ends with the scores.

With a .keras or .h5 file, it goes on training that, and saves it with the optimizer's state. The model
remembers the names of its columns and classes, and the next training matches by them.

With a pretrained model, hf://OWNER/NAME or a folder like the hub's, it fine-tunes that on a table's texts or on a folder
of images, and chooses the epochs and the rates. --out is then a folder that Python's transformers loads, or OUT.keras.

With a SavedModel and a folder for --out, it fine-tunes one signature for --loss, and writes the model back with
all of its signatures. One that Keras 2 wrote can also be trained as a Keras model, with --out OUT.keras.

Repeat --x and --y for a model with several inputs or outputs, in the model's order or as NAME=FILE.
A folder of images has a subfolder for each class. Ctrl-C stops after the current step and saves.

With TF_CONFIG, the same command on each worker trains one model, which the chief saves.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args) },
	}
	flags := cmd.Flags()
	f.data.register(flags)
	f.keras.Bind(flags)
	f.tuning.register(flags)
	flags.StringVar(&f.signature, "signature", "", "train the SavedModel's signature with this `KEY`")
	flags.StringVar(&f.out, "out", "", "save the trained model as this .keras `FILE`, or a SavedModel or a pretrained model in this folder")
	flags.IntVar(&f.epochs, "epochs", 1, "pass over the data `N` times")
	flags.IntVar(&f.batchSize, "batch-size", 32, "take `N` samples in each step")
	flags.BoolVar(&f.shuffle, "shuffle", true, "take the samples in a new order in each epoch")
	flags.Int64Var(&f.seed, "seed", 0, "make shuffling and dropout repeatable with this `NUMBER`")
	flags.Float64Var(&f.validationSplit, "validation-split", 0, "hold out this `SHARE` of the samples, and evaluate them after each epoch")
	flags.IntVar(&f.patience, "patience", 0, "stop after `N` epochs without a better loss on the held-out samples, and keep the best weights")
	flags.StringVar(&f.optimizer, "optimizer", "", "start a new optimizer: a Keras `NAME` such as adam, or its JSON")
	flags.StringVar(&f.loss, "loss", "", "use this loss: a Keras `NAME` such as mse, or its JSON")
	flags.StringSliceVar(&f.devices, "devices", nil, "share each batch among this `LIST` of devices, such as GPU:0,GPU:1")
	flags.StringVar(&f.backup, "backup", "", "keep a backup of each epoch in this `FOLDER`, and resume from the one that is there")
	flags.BoolVar(&f.xla, "xla", false, "require XLA, or turn it off with --xla=false; by default it is used if the file prefers it and it can be")
	return cmd
}

// run chooses how to train by the kind of MODEL.
func (f trainFlags) run(cmd *cobra.Command, args []string) error {
	switch {
	case f.out == "":
		return errors.New("say where to save the model, with --out OUT.keras")
	case f.epochs < 1 || f.batchSize < 1:
		return fmt.Errorf("--epochs and --batch-size must be 1 or more, got %d and %d", f.epochs, f.batchSize)
	case !(f.validationSplit >= 0 && f.validationSplit < 1):
		return fmt.Errorf("--validation-split must be from 0 to below 1, got %v", f.validationSplit)
	}
	tunes := f.tunes(args)
	if err := checkTuningFlags(cmd, tunes); err != nil {
		return err
	}
	switch {
	case tunes:
		return f.tune(cmd, args[0])
	case len(args) == 0:
		return f.trainNew(cmd)
	case f.trainsSignature(args[0]):
		return f.trainSavedModel(cmd, args[0])
	case f.signature != "":
		return errors.New("--signature is for a SavedModel")
	default:
		return f.trainKerasFile(cmd, args[0])
	}
}

// options returns the settings that the flags give any kind of model.
func (f trainFlags) options(cmd *cobra.Command) (tabular.TrainOptions, error) {
	options := tabular.TrainOptions{
		Epochs: f.epochs, BatchSize: f.batchSize, ValidationSplit: f.validationSplit, Patience: f.patience,
		Seed: f.seed, NoShuffle: !f.shuffle, SkipUnreadable: f.data.skipUnreadable, Distribute: distribute.Options{Devices: f.devices},
		Progress: cmd.ErrOrStderr(), Logger: loggerOf(cmd),
	}
	if f.backup != "" {
		options.Callbacks = append(options.Callbacks, callbacks.BackupAndRestore{Dir: f.backup})
	}
	err := f.data.columns.apply(&options)
	return options, err
}

func loggerOf(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}

func (f trainFlags) trainKerasFile(cmd *cobra.Command, path string) error {
	options, err := f.loadOptions(cmd)
	if err != nil {
		return err
	}
	m, err := f.keras.Load(cmd.Context(), path, options)
	if err != nil {
		return err
	}
	defer m.Close()
	if err := f.compile(m, cmd.Flags().Changed("xla")); err != nil {
		return err
	}
	writer, err := f.writerFor(m)
	if err != nil {
		return err
	}
	history, err := f.fit(cmd, m)
	if err != nil && cmd.Context().Err() == nil {
		return err
	}
	return f.write(cmd, writer, len(history.Epochs), err)
}

// writerFor finds out before the training how the chief can write a model. One that no Keras file can hold may be exported.
func (f trainFlags) writerFor(m *keras.Model) (func(ctx context.Context, path string) error, error) {
	if worker, err := distribute.Self(); err != nil || !worker.Chief() {
		return nil, err
	}
	if filepath.Ext(f.out) != "" || !errors.Is(m.CheckSave(f.out+".keras"), tf.Unimplemented) {
		return m.Save, cmp.Or(checkOutputPath(f.out), m.CheckSave(f.out))
	}
	if _, err := os.Lstat(f.out); err == nil {
		return nil, fmt.Errorf("--out must name a new folder for this model's SavedModel, and %s exists", f.out)
	}
	return m.Export, atomicfs.CheckFile(filepath.Clean(f.out))
}

// fit trains a compiled model on the data that the flags name.
func (f trainFlags) fit(cmd *cobra.Command, m *keras.Model) (keras.History, error) {
	worker, err := distribute.Self()
	if err != nil {
		return keras.History{}, err
	}
	// Workers, and a run that resumes, must shuffle a folder of images alike.
	if !cmd.Flags().Changed("seed") && worker.Count == 1 && f.backup == "" {
		f.seed = rand.Int64()
	}
	options, err := f.options(cmd)
	if err = cmp.Or(err, m.Reseed(f.seed)); err != nil {
		return keras.History{}, err
	}
	return f.data.fit(cmd.Context(), m, options)
}

// save has the chief write a model that has trained for so many epochs, and was then interrupted if that error is set.
func (f trainFlags) save(cmd *cobra.Command, m *keras.Model, epochs int, interrupted error) error {
	return f.write(cmd, m.Save, epochs, interrupted)
}

// write is like save, for any way of writing a model.
func (f trainFlags) write(cmd *cobra.Command, to func(ctx context.Context, path string) error, epochs int, interrupted error) error {
	if worker, err := distribute.Self(); err != nil || !worker.Chief() {
		return cmp.Or(err, interrupted)
	}
	if err := to(context.WithoutCancel(cmd.Context()), f.out); err != nil {
		return err
	}
	if interrupted != nil {
		_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "Stopped in epoch %d, and saved %s\n", epochs+1, asGiven(cmd, f.out))
	}
	return nil
}

// loadOptions has the loss and the optimizer of the flags, which take the place of a file's.
func (f trainFlags) loadOptions(cmd *cobra.Command) (options keras.LoadOptions, err error) {
	options.Logger = loggerOf(cmd)
	if f.optimizer != "" {
		if options.Optimizer, err = optimizers.Unmarshal(nameOrJSON(f.optimizer)); err != nil {
			return options, fmt.Errorf("--optimizer: %w", err)
		}
	}
	if f.loss != "" {
		if options.Loss, err = losses.Unmarshal(nameOrJSON(f.loss)); err != nil {
			return options, fmt.Errorf("--loss: %w", err)
		}
	}
	return options, nil
}

// compile checks that a loaded model can train, and puts the choice of XLA of the flags in place of the file's.
func (f trainFlags) compile(m *keras.Model, choosesXLA bool) error {
	options, compiled := m.CompileOptions()
	if !compiled {
		return errors.New("the model was saved without an optimizer and a loss: give --loss, and --optimizer for another than rmsprop")
	}
	if !choosesXLA {
		return nil
	}
	options.XLA, options.XLAFallback = f.xla, false
	return m.Compile(options)
}

func nameOrJSON(text string) []byte {
	if strings.HasPrefix(text, "{") {
		return []byte(text)
	}
	quoted, _ := json.Marshal(text) // a string always has a form in JSON
	return quoted
}

// checkOutputPath finds out before the training whether its result can be written there.
func checkOutputPath(out string) error {
	if info, err := os.Stat(out); filepath.Ext(out) != ".keras" || err == nil && info.IsDir() {
		return fmt.Errorf("--out must name a file that ends in .keras, got %s", out)
	}
	return atomicfs.CheckFile(out)
}
