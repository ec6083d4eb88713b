package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/keras/pretrained"
	"github.com/tfgopher/tfgopher/keras/tabular"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

// tuningFlags are those of train for a pretrained model alone.
type tuningFlags struct {
	pretrainedFlags
	weights      string
	rank         int
	learningRate float64
}

func (f *tuningFlags) register(flags *pflag.FlagSet) {
	f.pretrainedFlags.register(flags)
	flags.StringVar(&f.weights, "tune", string(pretrained.AllWeights), "for a pretrained model, the `WEIGHTS` to tune: all, head or lora")
	flags.IntVar(&f.rank, "lora-rank", 0, "with --tune lora, the `RANK` of the updates (default 8)")
	flags.Float64Var(&f.learningRate, "learning-rate", 0, "for a pretrained model, the peak `RATE` (default: chosen by its size)")
}

var (
	onlyForTuning = []string{"tune", "lora-rank", "learning-rate", "max-tokens", "ignore-setting"}
	alsoForTuning = strings.Fields(`x label features classes task out epochs batch-size seed validation-split skip-unreadable
		separator decimal encoding first-line no-header`)
)

// checkTuningFlags refuses the flags that would have no effect.
func checkTuningFlags(cmd *cobra.Command, tunes bool) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch only := slices.Contains(onlyForTuning, flag.Name); {
		case only && !tunes:
			err = fmt.Errorf("--%s is for a pretrained model", flag.Name)
		case tunes && !only && !slices.Contains(alsoForTuning, flag.Name):
			err = fmt.Errorf("--%s is not for a pretrained model; leave it out", flag.Name)
		}
	})
	return err
}

// tunes reports whether MODEL is pretrained, and the data is not arrays for its network.
func (f trainFlags) tunes(args []string) bool {
	return len(args) > 0 && pretrained.Recognizes(args[0]) && (len(f.data.y) == 0 || !filecheck.NamesKerasFile(args[0]) && !filecheck.IsSavedModel(args[0]))
}

func (f trainFlags) tune(cmd *cobra.Command, source string) error {
	ctx, stderr, given := cmd.Context(), cmd.ErrOrStderr(), cmd.Flags().Changed
	if worker, err := distribute.Self(); err != nil || worker.Count > 1 {
		return cmp.Or(err, errors.New("a pretrained model is tuned by one process; unset TF_CONFIG"))
	}
	if len(f.data.x) != 1 || len(f.data.columns.labels) > 1 {
		return errors.New("give one table with --x and its column to predict with --label, or one folder of images with --x")
	}
	m, examples, err := f.loadForTuning(cmd, source)
	if err != nil {
		return err
	}
	defer m.Close()
	if err := m.CheckSave(f.out); err != nil {
		return err
	}
	options := pretrained.TuneOptions{
		Weights: pretrained.Weights(f.tuning.weights), LoRARank: f.tuning.rank, LearningRate: f.tuning.learningRate, Seed: f.seed, Progress: stderr,
	}
	if given("epochs") {
		options.Epochs = f.epochs
	}
	if given("batch-size") {
		options.BatchSize = f.batchSize
	}
	if given("validation-split") {
		options.ValidationSplit = &f.validationSplit
	}
	result, err := m.Tune(ctx, examples, options)
	if err != nil && (ctx.Err() == nil || len(result.Logs) == 0) {
		return err
	}
	if err := m.Save(context.WithoutCancel(ctx), f.out); err != nil {
		return err
	}
	var kept string
	switch {
	case result.HeldOut > 0 && result.Kept > 0:
		kept = fmt.Sprint(", with the weights from after epoch ", result.Kept)
	case result.HeldOut > 0 && (len(result.Logs) > 1 || err != nil):
		kept = ", with the weights from before the epochs, which gained nothing"
	}
	_, _ = fmt.Fprintf(stderr, "Saved %s%s\n", asGiven(cmd, f.out), kept)
	return nil
}

// loadForTuning keeps the model's head if it fits the examples.
func (f trainFlags) loadForTuning(cmd *cobra.Command, source string) (*pretrained.Model, pretrained.Examples, error) {
	options := f.tuning.options()
	options.Seed, options.Progress = f.seed, cmd.ErrOrStderr()
	m, err := pretrained.LoadWith(cmd.Context(), source, options)
	if err != nil {
		return nil, pretrained.Examples{}, err
	}
	examples, err := f.readExamples(cmd, m)
	if err == nil {
		options.Task, options.Labels, err = f.headFor(m, examples)
	}
	if err == nil && options.Task == m.Task() && slices.Equal(options.Labels, m.Labels()) {
		return m, examples, nil
	}
	if err = errors.Join(err, m.Close()); err == nil {
		m, err = pretrained.LoadWith(cmd.Context(), source, options)
	}
	return m, examples, err
}

func (f trainFlags) headFor(m *pretrained.Model, e pretrained.Examples) (pretrained.Task, []string, error) {
	own, classes := m.Labels(), e.Classes()
	if m.Task() != pretrained.Classification {
		own = nil
	}
	switch {
	case f.data.columns.task == string(pretrained.Embedding) || e.Labels == nil && e.Scores == nil:
		return pretrained.Embedding, nil, nil
	case e.Scores != nil && len(own) == 1:
		return pretrained.Classification, own, nil
	case e.Scores != nil:
		return pretrained.Classification, []string{e.Columns["label"]}, nil
	case f.data.columns.classes != nil:
		return pretrained.Classification, f.data.columns.classes, nil
	// A few classes that are among ImageNet's thousand still want a head of their own.
	case !slices.ContainsFunc(classes, func(class string) bool { return !slices.Contains(own, class) }) && (m.Columns() != nil || len(own) <= 2*len(classes)):
		return pretrained.Classification, own, nil
	case len(classes) < 2:
		return "", nil, fmt.Errorf("all examples have the label %.80q, and a classifier needs at least two", classes[0])
	}
	return pretrained.Classification, classes, nil
}

func (f trainFlags) readExamples(cmd *cobra.Command, m *pretrained.Model) (pretrained.Examples, error) {
	stderr, columns := cmd.ErrOrStderr(), f.data.columns
	if !slices.Contains([]string{"", string(tabular.Classification), string(tabular.Regression), string(pretrained.Embedding)}, columns.task) {
		return pretrained.Examples{}, fmt.Errorf("--task must be classification, regression or embedding, got %q", columns.task)
	}
	switch takesImages := m.Tokenizer() == nil; {
	case takesImages && (!f.data.isFolder() || columns.labels != nil || columns.features != nil):
		return pretrained.Examples{}, errors.New("the model takes images, so --x must be a folder with a subfolder for each class, without --label or --features")
	case takesImages:
		return f.readImages(cmd, m)
	case f.data.isFolder():
		return pretrained.Examples{}, errors.New("the model takes text, so --x must be a table")
	case f.data.skipUnreadable:
		return pretrained.Examples{}, errors.New("--skip-unreadable is for a folder of images")
	}
	table, err := f.data.table.open(cmd.Context(), f.data.x[0])
	if err != nil {
		return pretrained.Examples{}, err
	}
	defer table.Close()
	options := pretrained.TableOptions{Texts: columns.features, Label: cmp.Or(columns.labels...), Scores: columns.task == string(tabular.Regression)}
	if known := (pretrainedModel{Model: m}).signatureOptions(); options.Label == "" && options.Texts == nil {
		options.Texts, options.Label = known.Columns, known.Label
	}
	e, err := pretrained.ReadTable(cmd.Context(), table, options)
	if err == nil && columns.task == "" && columns.classes == nil && areScores(e.Labels, len(m.Labels()) == 1) {
		options.Scores = true
		e, err = pretrained.ReadTable(cmd.Context(), table, options)
	}
	if err != nil {
		return e, fmt.Errorf("%s: %w", f.data.x[0], err)
	}
	for _, note := range table.Notes() {
		_, _ = fmt.Fprintln(stderr, note)
	}
	texts := fmt.Sprintf("%.80q", e.Columns["text"])
	if e.Pairs != nil {
		texts += fmt.Sprintf(" and %.80q", e.Columns["text_pair"])
	}
	_, _ = fmt.Fprintf(stderr, "Read %d examples, with their text from %s\n", len(e.Texts), texts)
	return e, nil
}

func (f trainFlags) readImages(cmd *cobra.Command, m *pretrained.Model) (readable pretrained.Examples, err error) {
	const mostListed = 20
	skipped := 0
	skip := func(path string, reason error) {
		if skipped++; skipped <= mostListed {
			_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "Skipping %q: %v\n", path, reason)
		}
	}
	all, err := pretrained.ReadImageFolder(f.data.x[0], skip)
	if err != nil {
		return all, err
	}
	for i, path := range all.ImageFiles {
		if f.data.skipUnreadable {
			if err := tryImage(cmd.Context(), m, path); err != nil {
				skip(path, err)
				continue
			}
		}
		readable.ImageFiles, readable.Labels = append(readable.ImageFiles, path), append(readable.Labels, all.Labels[i])
	}
	if err := cmd.Context().Err(); err != nil || readable.Labels == nil {
		return readable, cmp.Or(err, fmt.Errorf("%s has no image that can be read", f.data.x[0]))
	}
	_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "Found %d images of %d classes, and skipped %d files\n", len(readable.Labels), len(readable.Classes()), skipped)
	return readable, nil
}

func tryImage(ctx context.Context, m *pretrained.Model, path string) error {
	encoded, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	pixels, err := m.Pixels(ctx, [][]byte{encoded})
	if err != nil {
		return err
	}
	return pixels.Close()
}

// areScores reports whether labels are numbers, and either have fractions or are for a model that gives a score.
func areScores(labels []string, givesScore bool) bool {
	for _, label := range labels {
		number, err := strconv.ParseFloat(label, 64)
		if err != nil {
			return false
		}
		givesScore = givesScore || number != float64(int64(number))
	}
	return givesScore && labels != nil
}
