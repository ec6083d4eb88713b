package tabular

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/tf"
)

// A Kind is what a column is taken for.
type Kind string

// The kinds of columns. A model leaves out those of the last three.
const (
	Number   Kind = "number"
	Category Kind = "category" // one of a set of values, such as a country, or yes and no
	Date     Kind = "date"     // with or without a time of day, or a time alone
	Text     Kind = "text"
	ID       Kind = "id"       // differs in each row, and means nothing
	Constant Kind = "constant" // is the same in each row
	Ignored  Kind = "ignored"
)

func (k Kind) used() bool { return k == Number || k == Category || k == Date || k == Text }

func (k Kind) valid() bool { return k.used() || k == ID || k == Constant || k == Ignored }

// A Task is what a model does with a label.
type Task string

// The tasks.
const (
	Classification Task = "classification" // chooses among classes
	Regression     Task = "regression"     // estimates a number
)

// A Schema is what a model knows of its data.
type Schema struct {
	// Columns are those of the training table, without the labels. A model of images has none.
	Columns []Column `json:"columns,omitempty"`
	// Labels has one for each output that was trained.
	Labels []Label `json:"labels"`
	// Training describes the last training.
	Training Training `json:"training,omitzero"`
}

// A Column describes a column of features.
type Column struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Input names the model's input that the column feeds, and is empty if it is left out.
	// Columns that share an input fill it in order.
	//
	// A category, truth values among them, and a text are strings. A date is a string in an export,
	// and else four floats: the year, the month, the day, and the hours since midnight.
	Input string `json:"input,omitempty"`
	// Optional says that a value may be missing. The input then takes NaN or an empty string.
	Optional bool `json:"optional,omitempty"`
	// Missing lists the words that stood for a missing number or date in training, besides the usual ones.
	Missing []string `json:"missing,omitempty"`
	// Values lists the categories that training saw, unless there were more than 1,000.
	Values []string `json:"values,omitempty"`
	// Unit is what stood beside the numbers in training, such as "$" or "kg". They count as they are written.
	Unit string `json:"unit,omitempty"`
	// DateOrder is how the training table wrote dates such as 03/04/2024, if it had any.
	DateOrder DateOrder `json:"date_order,omitempty"`
}

// A Label describes what an output of the model predicts.
type Label struct {
	// Name is that of the column. It is empty for a folder of images.
	Name string `json:"name,omitempty"`
	// Output names the model's output.
	Output string `json:"output"`
	Task   Task   `json:"task"`
	// Classes are in the order of the output, and spelled as in the training data.
	// An output of one number is the probability of the second.
	Classes []string `json:"classes,omitempty"`
	// Logits says that the output holds logits, and not probabilities.
	Logits bool `json:"logits,omitempty"`
	// Missing and Unit are as in a [Column], for a regression.
	Missing []string `json:"missing,omitempty"`
	Unit    string   `json:"unit,omitempty"`
}

// Training is the record of a training.
type Training struct {
	// Rows is how many rows or images there were, with those held out.
	Rows int `json:"rows,omitempty"`
	// Curves has a value for each epoch, under names such as "loss" and "val_loss".
	Curves map[string][]float64 `json:"curves,omitempty"`
	// BestEpoch is the one whose weights were kept, counting from 1, or 0 without early stopping.
	BestEpoch int `json:"best_epoch,omitempty"`
	// Scores and Baseline are those of [Train] on the rows that it held out, as in an [Evaluation].
	Scores   map[string]float64 `json:"scores,omitempty"`
	Baseline map[string]float64 `json:"baseline,omitempty"`
}

const (
	schemaAttachment = "schema.json"
	schemaVersion    = 1
)

type storedSchema struct {
	Version int `json:"version"`
	Schema
}

// SchemaOf returns what a *keras.Model or a *saving.Model knows of its data. If it knows nothing, the error has the code [tf.NotFound].
func SchemaOf(model interface {
	Attachment(name string) ([]byte, bool)
}) (Schema, error) {
	if model == nil {
		return Schema{}, invalid("the model is nil")
	}
	content, ok := model.Attachment(schemaAttachment)
	if !ok {
		return Schema{}, tf.Errorf(tf.NotFound, "the model does not know the names of its columns and classes; it learns them when it is trained on a table or a folder of images")
	}
	var stored storedSchema
	err := json.Unmarshal(content, &stored)
	switch {
	case stored.Version > schemaVersion:
		return Schema{}, tf.Errorf(tf.Unimplemented, "the model's %s has version %d, and this release reads up to %d; use a newer one", schemaAttachment, stored.Version, schemaVersion)
	case err == nil:
		err = stored.check()
	}
	if err != nil {
		return Schema{}, tf.Errorf(tf.DataLoss, "the model's %s is damaged: %v", schemaAttachment, err)
	}
	return stored.Schema, nil
}

// AttachTo stores the schema in a model, in place of any that it has.
func (s Schema) AttachTo(model *keras.Model) error {
	content, err := s.encode()
	if err != nil {
		return err
	}
	return model.Attach(schemaAttachment, content)
}

func (s Schema) encode() ([]byte, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	return json.Marshal(storedSchema{schemaVersion, s})
}

func (s Schema) check() error {
	if len(s.Labels) == 0 {
		return invalid("a schema needs a label")
	}
	for _, c := range s.Columns {
		if !c.Kind.valid() || c.Kind.used() != (c.Input != "") || !c.DateOrder.valid() {
			return invalid("the column %.80q cannot have the kind %.40q, the input %.80q and the date order %.40q", c.Name, c.Kind, c.Input, c.DateOrder)
		}
	}
	for _, l := range s.Labels {
		if fits := l.Task == Regression && len(l.Classes) == 0 || l.Task == Classification && len(l.Classes) > 0; !fits {
			return invalid("the label %.80q cannot have the task %.40q and %d classes", l.Name, l.Task, len(l.Classes))
		}
	}
	return nil
}

// features returns the columns that the model takes.
func (s Schema) features() []Column {
	return slices.DeleteFunc(slices.Clone(s.Columns), func(c Column) bool { return !c.Kind.used() })
}

// The cures of errors.
var (
	errAddClasses = advice.New("if the model's output has room, TrainOptions.Classes can list its classes and then the new ones",
		"if the model's output has room, --classes can list its classes and then the new ones")
	errForget = advice.New("with TrainOptions.ForgetSchema the model learns this data's names in place of its own",
		"with --forget-names the model learns this data's names in place of its own")
	errChooseFeatures = advice.New("choose them in TrainOptions.Columns", "choose them with --features")
	errGiveKind       = advice.New("TrainOptions.Kinds overrides a guess", "--kind COLUMN=KIND overrides a guess")
	errGiveDateOrder  = advice.New("set ReadOptions.DateOrder", "say which, with --date-order day-first or --date-order month-first")
)

// cured is like invalid, with a cure at the end.
func cured(cure error, format string, args ...any) error {
	return fmt.Errorf("%w; %w", invalid(format, args...), cure)
}

// invalid is the error for a bad setting or table. It names no line of the caller's code, since the cause is seldom there.
func invalid(format string, args ...any) error {
	return &tf.Error{Code: tf.InvalidArgument, Message: fmt.Sprintf(format, args...)}
}
