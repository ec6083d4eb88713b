package tabular

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// EvaluateOptions are the settings of [Model.Evaluate] and [Model.EvaluateImages].
type EvaluateOptions struct {
	_ compat.Growable

	// Label names the table's column of right answers. The default is the name that it had in training.
	// Of a model with several labels it also chooses one.
	Label string
	// NoImportances saves the time that they take, which grows with the square of the number of columns.
	NoImportances bool
	// SkipUnreadable leaves out the rows or images that the model cannot take. By default they are an error.
	SkipUnreadable bool
	// Progress shows how far the evaluation is, and gets its notes. The default is os.Stderr; io.Discard turns it off.
	Progress io.Writer
}

var (
	errChooseLabel = advice.New("name one in EvaluateOptions.Label", "name one with --label")
	errNameClasses = advice.New("if it has some, list them in the order of its output in SignatureOptions.Classes", "if it has some, list them in the order of its output with --classes")
)

// mostForeignClasses is how many classes that a model lacks an evaluation puts up with.
const mostForeignClasses = 100

// Evaluate compares the model's answers with a table's labels, in one pass and in bounded memory.
// Rows with no label are left out. Those of a class that the model lacks count as mistakes.
//
// The importances come from a sample of 500 to 5,000 rows, fewer for a wider table. The result is the same in each run.
func (m *Model) Evaluate(ctx context.Context, t *Table, o EvaluateOptions) (*Evaluation, error) {
	if err := errors.Join(m.unmade(), t.unmade()); err != nil {
		return nil, err
	}
	label, err := m.labelCalled(o.Label)
	if err != nil {
		return nil, err
	}
	if label.Name = cmp.Or(o.Label, label.Name); label.Name == "" {
		return nil, fmt.Errorf("%w; %w", invalid("the model does not know the name of its label, and the columns are %s", someOf(t.Header())), errChooseLabel)
	}
	labels, err := newLabelReader(label, t, label.Name)
	if err != nil {
		return nil, err
	}
	j, err := m.tableJob(ctx, t, labels.column, ScoreOptions{SkipUnreadable: o.SkipUnreadable})
	if err != nil {
		return nil, err
	}
	for _, input := range j.encoder.inputs {
		if slices.ContainsFunc(input.columns, func(c boundColumn) bool { return c.index == labels.column }) {
			return nil, invalid("the column %.80q is a feature of the model, so it cannot be the label", label.Name)
		}
	}
	return j.evaluate(ctx, labels, o)
}

// EvaluateImages is like [Model.Evaluate] for a folder that has a subfolder of images for each class.
func (m *Model) EvaluateImages(ctx context.Context, dir string, o EvaluateOptions) (*Evaluation, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	label, err := m.labelCalled(o.Label)
	if err != nil {
		return nil, err
	}
	if label.Task != Classification {
		return nil, fmt.Errorf("%w; %w", invalid("a folder of images has classes, and the model does not know of any"), errNameClasses)
	}
	j, err := m.imageJob(dir, true, ScoreOptions{SkipUnreadable: o.SkipUnreadable})
	if err != nil {
		return nil, err
	}
	return j.evaluate(ctx, labelReader{Label: label, classIndex: newClassIndex(label.Classes), column: 1}, o)
}

func (m *Model) labelCalled(name string) (Label, error) {
	labels := m.schema.Labels
	i := slices.IndexFunc(labels, func(l Label) bool { return table.LooseName(l.Name) == table.LooseName(name) })
	switch {
	case len(labels) == 0:
		return Label{}, fmt.Errorf("%w; %w", invalid("the model does not know of any classes, and its outputs %v are no single number", m.outputs), errNameClasses)
	case i < 0 && len(labels) > 1:
		return Label{}, fmt.Errorf("%w; %w", invalid("the model has the labels %s", someOf(xslices.Map(labels, func(l Label) string { return l.Name }))), errChooseLabel)
	}
	return labels[max(i, 0)], nil
}

// A marker compares the answers for each row with its label.
type marker struct {
	job     *job
	labels  labelReader
	card    *scorecard
	foreign map[string]int // the places of the classes that the model lacks

	unlabelled, foreignRows int
	sample                  *importanceSample
}

func (j *job) evaluate(ctx context.Context, labels labelReader, o EvaluateOptions) (*Evaluation, error) {
	k := &marker{job: j, labels: labels, card: newScorecard(labels.Label), foreign: map[string]int{}}
	if !o.NoImportances {
		k.sample = j.newImportanceSample()
	}
	p := newProgress(o.Progress, "Evaluating")
	defer p.clear()
	done, err := j.run(ctx, p, k.mark)
	switch foreign := k.card.classes.foreign; {
	case err != nil:
		return nil, err
	case k.card.rows == 0:
		return nil, invalid("%s has no row with a value for %.80q", j.name, labels.Name)
	case k.foreignRows == k.card.rows:
		return nil, invalid("%s has the classes %s, and the model has %s; spell them alike, or choose another label", j.name, someOf(foreign), someOf(labels.Classes))
	case k.foreignRows > 0:
		done.notes = append(done.notes, fmt.Sprintf("Counted as wrong %s of a class that the model lacks: %s", countOf(k.foreignRows, j.unit), someOf(foreign)))
	}
	if k.unlabelled > 0 {
		done.notes = append(done.notes, fmt.Sprintf("Left out %s with no value for %.80q", countOf(k.unlabelled, j.unit), labels.Name))
	}
	p.note(done.notes...)
	e := k.card.evaluation()
	e.Notes, e.file, e.training = done.notes, filepath.Base(j.name), j.model.schema.Training
	if k.sample != nil {
		if err := k.sample.measure(ctx, labels.Label, e, o.Progress); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func (k *marker) mark(b answered) error {
	if b.outputs == nil {
		return nil
	}
	a, err := k.job.model.answersFor(k.labels.Label, b.outputs, b.size)
	if err != nil {
		return err
	}
	for i, row := range b.rows {
		truth, known, err := k.truth(row)
		switch {
		case err != nil:
			return err
		case !known:
			k.unlabelled++
		case slices.ContainsFunc(a.row(i), func(x float32) bool { return math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) }):
			return invalid("%s: the model answers %v, which cannot be scored; its training may have diverged", k.job.place(row), a.row(i)[:min(a.width, 5)])
		default:
			k.card.add(truth, a.row(i))
			k.sample.add(row, truth)
		}
	}
	return nil
}

func (k *marker) truth(row table.Row) (value float64, known bool, err error) {
	value, known, err = k.labels.read(row)
	if err == nil || k.labels.Task == Regression {
		return value, known, err
	}
	cell := row.Cells[k.labels.column]
	place, seen := k.foreign[categoryKey(cell)]
	if !seen && len(k.foreign) == mostForeignClasses {
		return 0, false, row.Errorf(k.labels.column, "%.80q is past the limit of %d classes that the model lacks; it has %s", cell, mostForeignClasses, someOf(k.labels.Classes))
	}
	if !seen {
		place = k.card.addClass(cell)
		k.foreign[categoryKey(cell)] = place
	}
	k.foreignRows++
	return float64(place), true, nil
}
