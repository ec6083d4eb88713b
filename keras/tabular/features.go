package tabular

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/tf"
)

// Features describes a table's columns, and how each becomes numbers that a network learns well from.
type Features struct {
	schema       Schema
	vocabularies map[string]*vocabulary // by the name of the input
	encoding     encoding
	rows         int       // that have a label, at most
	classRows    []int     // how many of them each class has
	labels       []float64 // of a sample of the rows
}

// Describe reads a table once, and decides what each column is and whether its label has classes.
// It uses the options that name columns, kinds, the task and the classes, and writes its findings to Progress.
func Describe(ctx context.Context, t *Table, o TrainOptions) (*Features, error) {
	if err := cmp.Or(t.unmade(), o.check()); err != nil {
		return nil, err
	}
	if o.Label == "" || len(o.OtherLabels) > 0 {
		return nil, invalid("name one column of %s as the label to predict; it has %s", t.source.Path(), someOf(t.Header()))
	}
	label, err := t.source.Column(o.Label)
	if err != nil {
		return nil, err
	}
	kinds, err := o.givenKinds(t, label)
	if err != nil {
		return nil, err
	}
	var surveyed []int
	for i, kind := range kinds {
		if i != label && (kind == "" || kind.used()) {
			surveyed = append(surveyed, i)
		}
	}
	s, err := surveyTable(ctx, t, label, surveyed, o.Progress)
	if err != nil {
		return nil, err
	}
	if s.rows == 0 {
		return nil, invalid("%s has no row with a value in the column %.80q", t.source.Path(), o.Label)
	}
	f := &Features{rows: s.rows, vocabularies: map[string]*vocabulary{}}
	if err := f.describeLabel(t, s, label, o); err != nil {
		return nil, err
	}
	if err := f.describeColumns(ctx, t, s, label, kinds); err != nil {
		return nil, err
	}
	f.report(t, s, o)
	if len(f.schema.features()) == 0 {
		return nil, cured(errGiveKind, "%s has no column to learn from: each but the label is an id, a constant or left out", t.source.Path())
	}
	return f, f.measure(ctx, t, s.sample)
}

// givenKinds returns the kind that the options give each column, or "" where it is to be guessed.
func (o TrainOptions) givenKinds(t *Table, label int) ([]Kind, error) {
	kinds := make([]Kind, len(t.Header()))
	if o.Columns != nil {
		kinds = slices.Repeat([]Kind{Ignored}, len(kinds))
	}
	for _, name := range slices.Concat(o.Columns, slices.Sorted(maps.Keys(o.Kinds))) {
		i, err := t.source.Column(name)
		kind, given := o.Kinds[name]
		switch {
		case err != nil:
			return nil, err
		case i == label:
			return nil, invalid("the column %.80q is the label, so it cannot be a feature; the task says how it is read", name)
		case given && !kind.valid():
			return nil, invalid("the kind of %.80q must be number, category, date, text, id, constant or ignored, got %.40q", name, kind)
		}
		kinds[i] = kind
	}
	return kinds, nil
}

func (f *Features) describeLabel(t *Table, s *survey, column int, o TrainOptions) error {
	name := t.Header()[column]
	label := Label{Name: name, Output: predictionKey, Task: o.Task}
	switch {
	case o.Task == "" && o.Classes != nil:
		label.Task = Classification
	case o.Task == "":
		label.Task = s.guessTask(name, column)
	}
	if label.Task == Regression {
		if c := s.columns[column]; c.mostlyFits(c.notNumbers) {
			label.Missing = slices.Sorted(maps.Keys(c.notNumbers))
			label.Unit, _ = c.unit()
		}
		f.schema.Labels = []Label{label}
		if o.Classes != nil {
			return invalid("a regression has no classes, and got %s", someOf(o.Classes))
		}
		return nil
	}
	found := classesOf(s.labels)
	if s.labels == nil || o.Task == "" && len(found) > max(s.rows/2, fewValues) {
		return invalid("the label %.80q has too many different values to be classes, and is no number; is it the right column? The limit is %d, and half of the rows", name, maxClasses)
	}
	if label.Output, label.Classes = probabilitiesKey, found; o.Classes != nil {
		label.Classes = slices.Clone(o.Classes)
	}
	if len(label.Classes) < 2 {
		return invalid("the label %.80q is %.80q in every row, so there is nothing to learn", name, found[0])
	}
	index := newClassIndex(label.Classes)
	if err := index.checkDistinct(); err != nil {
		return err
	}
	f.schema.Labels, f.classRows = []Label{label}, make([]int, len(label.Classes))
	for _, spelling := range s.labels.commonestFirst() {
		class, ok := index.find(spelling)
		if !ok {
			return invalid("the label %.80q has the class %.80q, which is not among those given", name, spelling)
		}
		f.classRows[class] += s.labels[spelling]
	}
	return nil
}

func (f *Features) describeColumns(ctx context.Context, t *Table, s *survey, label int, kinds []Kind) (err error) {
	var inputs naming.Set
	for _, reserved := range []string{predictionKey, probabilitiesKey} {
		inputs.Take(reserved)
	}
	for i, name := range t.Header() {
		if i == label {
			continue
		}
		c, found := Column{Name: name, Kind: kinds[i]}, s.columns[i]
		if c.Kind == "" {
			c.Kind = s.guessKind(name, i)
		}
		var words *vocabulary
		switch c.Kind {
		case Category:
			words = categoryVocabulary(s.cells(i))
		case Text:
			words = textVocabulary(s.cells(i))
		default:
		}
		if words != nil && len(words.spellings) == 0 {
			c.Kind = ID // Nothing in it comes often enough to learn from.
		}
		if c.Kind.used() {
			// Keras takes a slash for a path.
			c.Input, c.Optional = inputs.Take(cmp.Or(strings.ReplaceAll(name, "/", "_"), "unnamed")), true
		}
		switch c.Kind {
		case Number:
			c.Missing = found.wordsForMissing(found.notNumbers)
			c.Unit, _ = found.unit()
		case Date:
			c.Missing = found.wordsForMissing(found.notDates)
			if slices.ContainsFunc(s.cells(i), func(cell string) bool { r := readDate(cell); return r.dayFirst != r.monthFirst }) {
				if c.DateOrder, err = t.dateOrder(ctx, i); err != nil {
					return err
				}
			}
		case Category:
			f.vocabularies[c.Input], c.Values = words, categoriesOf(s.cells(i))
		case Text:
			f.vocabularies[c.Input] = words
		default:
		}
		f.schema.Columns = append(f.schema.Columns, c)
	}
	return nil
}

// measure finds the ranges of the numbers, and the values of the label, in a sample of the rows.
func (f *Features) measure(ctx context.Context, t *Table, sample []table.Row) error {
	p, err := f.newPacker(ctx, t)
	if err != nil {
		return err
	}
	defer p.close()
	var packed []float32
	for rows := range slices.Chunk(sample, p.batchRows()) {
		values, labels, err := p.pack(ctx, rows)
		if err != nil {
			return err
		}
		packed, f.labels = append(packed, values...), append(f.labels, xslices.Map(labels, func(y float32) float64 { return float64(y) })...)
	}
	if len(f.labels) == 0 || slices.Min(f.labels) == slices.Max(f.labels) && f.classRows == nil {
		return invalid("the label %.80q does not vary, so there is nothing to learn", f.schema.Labels[0].Name)
	}
	f.encoding = newEncoding(p.slots, packed, f.rows)
	if f.encoding.isEmpty() {
		return invalid("no column of %s varies, so there is nothing to learn from", t.source.Path())
	}
	return nil
}

// Schema returns the columns and the label, as they were understood.
func (f *Features) Schema() Schema {
	if f == nil {
		return Schema{}
	}
	return f.schema
}

// Model returns a new model that has an input for each column, turns a row into one vector, and gives that to
// your own layers. Head applies those to the symbolic vectors, and returns the model's output: an estimate, or
// a score for each class. Compile the model, and train it with [Fit].
func (f *Features) Model(head func(vectors *tf.Tensor) *tf.Tensor) (*keras.Model, error) {
	if f == nil || len(f.schema.Labels) == 0 || head == nil {
		return nil, invalid("a model needs the features from Describe, and a function that applies its layers")
	}
	inputs, packed, _ := f.pack()
	return f.finish(inputs, head(f.encoding.vectors(packed)))
}

// finish makes a model that has the schema.
func (f *Features) finish(inputs []*tf.Tensor, output *tf.Tensor) (*keras.Model, error) {
	model, err := keras.Functional(inputs, output)
	if err != nil {
		return nil, err
	}
	schema := f.schema
	specs, outputs := model.Specs()
	schema.Columns, schema.Labels = slices.Clone(schema.Columns), slices.Clone(schema.Labels)
	schema.Labels[0].Output = outputs[0].Name
	if i := slices.IndexFunc(schema.Columns, func(c Column) bool { return c.Kind.used() }); len(specs) == 1 {
		schema.Columns[i].Input = specs[0].Name // which Keras may have changed
	}
	if err := schema.AttachTo(model); err != nil {
		return nil, fmt.Errorf("storing the schema: %w", err)
	}
	return model, nil
}
