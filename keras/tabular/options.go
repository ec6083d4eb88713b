package tabular

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

// TrainOptions are the settings of [Train], [Describe], [Fit], [FitArrays] and [FitImages].
type TrainOptions struct {
	// Label names the column to predict. A model that has a schema knows it already.
	Label string
	// OtherLabels are those for the further outputs of a model of your own, in order.
	OtherLabels []string
	// Columns are the features. The default is all but the labels.
	Columns []string
	// Kinds overrides the guesses for these columns. It is not for Fit.
	Kinds map[string]Kind
	// Task overrides the guess from the label's values. It is not for Fit.
	Task Task
	// Classes lists the classes in the order of the model's output, where the data lacks some or
	// their sorted order is not the right one. It may add classes after those that a model knows,
	// if its output has room.
	Classes []string

	// ForgetSchema has Fit and FitImages treat a model as one that knows no names, and learn those of the data.
	ForgetSchema bool

	// Epochs is the most epochs to train, and BatchSize the rows in a step.
	// Train chooses them by the size of the table. For Fit they are 1 and 32.
	Epochs, BatchSize int
	// ValidationSplit is the share of the rows that is held out, and evaluated after each epoch.
	// Train chooses it too. For Fit the default is none, or a fifth if Patience is set.
	ValidationSplit float64
	// Patience ends training after so many epochs without a better loss on the held-out rows, and
	// keeps the best weights. Train chooses it. Fit does not stop early without it.
	Patience int
	// ClassWeights weights each row by its class. A class that it lacks has weight 1.
	ClassWeights map[string]float64
	// BalanceClasses instead gives all classes the same total weight.
	BalanceClasses bool
	// Seed decides the order of the rows, dropout, and a new model's first weights.
	Seed int64
	// NoShuffle has Fit and FitImages keep the rows in order.
	NoShuffle bool
	// SkipUnreadable has FitImages leave out the images that cannot be decoded.
	SkipUnreadable bool

	// Callbacks, Distribute and Logger are as in [keras.FitOptions].
	Callbacks  []callbacks.Callback
	Distribute distribute.Options
	Logger     *slog.Logger
	// Progress is told what each column was taken for, what was left out, and how
	// training goes. The default is os.Stderr; io.Discard turns it off.
	Progress io.Writer
}

func (o TrainOptions) check() error {
	switch {
	case o.Epochs < 0 || o.BatchSize < 0 || o.Patience < 0:
		return invalid("the epochs, the batch size and the patience must not be negative, got %d, %d and %d", o.Epochs, o.BatchSize, o.Patience)
	case !(o.ValidationSplit >= 0 && o.ValidationSplit < 1):
		return invalid("the share to hold out must be from 0 to below 1, got %v", o.ValidationSplit)
	case o.Task != "" && o.Task != Classification && o.Task != Regression:
		return invalid("the task must be %s or %s, got %.40q", Classification, Regression, o.Task)
	case o.BalanceClasses && len(o.ClassWeights) > 0:
		return invalid("either balance the classes or give their weights, not both")
	}
	return nil
}

// notef writes a line for the user. A failure to write does not stop the training.
func (o TrainOptions) notef(format string, args ...any) {
	_, _ = fmt.Fprintf(cmp.Or[io.Writer](o.Progress, os.Stderr), format+"\n", args...)
}

func (o TrainOptions) fitOptions() keras.FitOptions {
	options := keras.FitOptions{
		Epochs: o.Epochs, BatchSize: o.BatchSize, NoShuffle: o.NoShuffle,
		Callbacks: slices.Clone(o.Callbacks), Distribute: o.Distribute, Progress: o.Progress, Logger: o.Logger,
	}
	if o.Patience > 0 {
		options.Callbacks = append(options.Callbacks, callbacks.EarlyStopping{Patience: o.Patience, RestoreBestWeights: true})
	}
	return options
}

// classWeights returns a weight for each class of a label, which has so many rows of each, or nil if none was asked for.
func (o TrainOptions) classWeights(label Label, counts []int) ([]float64, error) {
	if !o.BalanceClasses && len(o.ClassWeights) == 0 {
		return nil, nil
	}
	if label.Task != Classification {
		return nil, invalid("class weights need classes, and the label %.80q is a number to estimate", label.Name)
	}
	weights, index := slices.Repeat([]float64{1}, len(label.Classes)), newClassIndex(label.Classes)
	for _, name := range slices.Sorted(maps.Keys(o.ClassWeights)) {
		class, ok := index.find(name)
		if weight := o.ClassWeights[name]; !ok || !(weight >= 0) || math.IsInf(weight, 0) {
			return nil, invalid("want a weight of 0 or more for one of the classes, %s, got %v for %.80q", someOf(label.Classes), weight, name)
		}
		weights[class] = o.ClassWeights[name]
	}
	if o.BalanceClasses {
		rows, present := 0, 0
		for _, count := range counts {
			rows, present = rows+count, present+min(count, 1)
		}
		for class, count := range counts {
			weights[class] = float64(rows) / float64(present*max(count, 1))
		}
	}
	return weights, nil
}

// trainingOf makes the record of a run over so many rows.
func trainingOf(history keras.History, rows int, stoppedEarly bool) Training {
	t := Training{Rows: rows, Curves: map[string][]float64{}}
	if len(history.Logs) == 0 {
		return t
	}
	for name := range history.Logs[0] {
		// JSON has no NaN, so a curve ends before the first.
		curve := history.Series(name)
		if end := slices.IndexFunc(curve, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }); end >= 0 {
			curve = curve[:end]
		}
		t.Curves[name] = curve
	}
	if held := t.Curves["val_loss"]; stoppedEarly && len(held) > 0 {
		t.BestEpoch = history.Epochs[slices.Index(held, slices.Min(held))] + 1
	}
	return t
}
