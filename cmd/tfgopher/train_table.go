package main

import (
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/keras/tabular"
)

// columnFlags say what the columns and classes of the data are.
type columnFlags struct {
	labels, features, ignored []string
	kinds, classWeights       []string
	classes                   []string
	task                      string
	forget                    bool
}

func (f *columnFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.labels, "label", nil, "take the targets from this `COLUMN` of the table; repeat it for several outputs")
	flags.StringSliceVar(&f.features, "features", nil, "take the inputs from these `COLUMNS`, separated by commas (default: all the others)")
	flags.StringSliceVar(&f.ignored, "ignore", nil, "for a new model, leave out these `COLUMNS`")
	flags.StringArrayVar(&f.kinds, "kind", nil, "for a new model, take a column for a number, category, date, text or id, as `COLUMN=KIND`; may be repeated")
	flags.StringVar(&f.task, "task", "", "for a new model, the `TASK` classification or regression, and for a pretrained one also embedding (default: found from the label)")
	flags.StringSliceVar(&f.classes, "classes", nil, "the `CLASSES` in the order of the model's output (default: the model's own, or else sorted)")
	flags.StringArrayVar(&f.classWeights, "class-weight", nil, "weight the samples of a class, as `CLASS=WEIGHT`, which may be repeated; or give all classes the same total, with balanced")
	flags.BoolVar(&f.forget, "forget-names", false, "forget the columns and classes that the model was trained on, and learn those of this data")
}

func (f columnFlags) apply(o *tabular.TrainOptions) error {
	if len(f.labels) > 0 {
		o.Label, o.OtherLabels = f.labels[0], f.labels[1:]
	}
	o.Columns, o.Task, o.Classes, o.ForgetSchema = f.features, tabular.Task(f.task), f.classes, f.forget
	o.Kinds, o.ClassWeights = map[string]tabular.Kind{}, map[string]float64{}
	for _, name := range f.ignored {
		o.Kinds[name] = tabular.Ignored
	}
	for _, text := range f.kinds {
		name, kind, ok := cutAssignment(text)
		if !ok {
			return fmt.Errorf("--kind must be like zip=category, got %q", text)
		}
		o.Kinds[name] = tabular.Kind(kind)
	}
	for _, text := range f.classWeights {
		class, number, ok := cutAssignment(text)
		weight, err := strconv.ParseFloat(number, 64)
		switch {
		case text == "balanced":
			o.BalanceClasses = true
		case !ok || err != nil:
			return fmt.Errorf("--class-weight must be like fraud=20, or balanced, got %q", text)
		default:
			o.ClassWeights[class] = weight
		}
	}
	return nil
}

// cutAssignment cuts at the last equals sign, since a name such as "<=50K" may have one.
func cutAssignment(text string) (name, value string, ok bool) {
	at := strings.LastIndex(text, "=")
	return text[:max(at, 0)], text[at+1:], at >= 0
}

// trainNew builds a model for a table. Only the flags that were given replace its own choices.
func (f trainFlags) trainNew(cmd *cobra.Command) error {
	ctx, given := cmd.Context(), cmd.Flags().Changed
	if len(f.data.x) != 1 || len(f.data.y) > 0 || len(f.data.columns.labels) != 1 || !f.data.isTable() {
		return errors.New("name a MODEL to train; or to have one built, give one table with --x and its column to predict with --label")
	}
	for _, flag := range []string{"optimizer", "loss", "xla", "shuffle", "skip-unreadable", "forget-names"} {
		if given(flag) {
			return fmt.Errorf("--%s is for a MODEL of your own, and none was named", flag)
		}
	}
	options, err := f.options(cmd)
	if err != nil {
		return err
	}
	if !given("epochs") {
		options.Epochs = 0
	}
	if !given("batch-size") {
		options.BatchSize = 0
	}
	if f.backup == "" { // Train says by itself why it stops.
		options.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	if err := checkOutputPath(f.out); err != nil {
		return err
	}
	table, err := f.data.table.open(ctx, f.data.x[0])
	if err != nil {
		return err
	}
	defer table.Close()
	m, err := tabular.Train(ctx, table, options)
	if m == nil {
		return err
	}
	defer m.Close()
	return f.save(cmd, m.Keras(), len(m.Schema().Training.Curves["loss"]), err)
}
