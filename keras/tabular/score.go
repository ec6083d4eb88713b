package tabular

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/formats/tablefile"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// ScoreOptions are the settings of [Model.Score] and [Model.ScoreImages].
type ScoreOptions struct {
	_ compat.Growable

	// SkipUnreadable gives no answer for a row or an image that the model cannot take, and goes on. By default that is an error.
	SkipUnreadable bool
	// Progress shows how far the scoring is, and is told what was left out or was new to the model.
	// The default is os.Stderr; io.Discard turns it off.
	Progress io.Writer
}

// A ScoredTable is a table with a model's answers at its right. They are computed as it is read or written,
// a batch at a time, so its size does not matter. The model and the table must stay open until then.
//
// The answers are the column "prediction", with the class or the estimate, and a column "probability_CLASS" for
// each class. With several labels they are "prediction_LABEL" and "probability_LABEL_CLASS". The other outputs
// of a [Signature] follow under their own names. A column of the table that has one of these names is renamed.
type ScoredTable struct {
	_ compat.Growable

	job *job
}

// Score matches a table's columns with the model's by name, and ignores the others.
func (m *Model) Score(ctx context.Context, t *Table, o ScoreOptions) (*ScoredTable, error) {
	if err := errors.Join(m.unmade(), t.unmade()); err != nil {
		return nil, err
	}
	j, err := m.tableJob(ctx, t, -1, o)
	if err != nil {
		return nil, err
	}
	return &ScoredTable{job: j}, nil
}

// ScoreImages scores an image file, or those at any depth of a folder. The result has their paths within
// the folder in its column "file". The model has one input, of pixels or of encoded images.
func (m *Model) ScoreImages(path string, o ScoreOptions) (*ScoredTable, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	j, err := m.imageJob(path, false, o)
	if err != nil {
		return nil, err
	}
	return &ScoredTable{job: j}, nil
}

func (s *ScoredTable) unmade() error {
	if s == nil || s.job == nil {
		return invalid("the table is nil, or was not made by Score or ScoreImages")
	}
	return nil
}

// Header returns the names of the columns.
func (s *ScoredTable) Header() []string {
	if s.unmade() != nil {
		return nil
	}
	return xslices.Map(s.fields(s.job.model.answerColumns(false)), func(f table.Field) string { return f.Name })
}

var errStopped = errors.New("the caller needs no more rows")

// Rows is like [Table.Rows].
func (s *ScoredTable) Rows(ctx context.Context) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		err := s.unmade()
		if err == nil {
			err = s.each(ctx, s.job.model.answerColumns(false), func(cells []string) error {
				if !yield(slices.Clone(cells), nil) {
					return errStopped
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// WriteFile replaces the file at path, all at once or not at all. The path's extension says how: .csv, .tsv,
// .jsonl or .json, which .gz may follow, or .parquet. In the first two, a cell that a spreadsheet would run as a
// formula gets an apostrophe in front. In the others, columns keep their types, and an embedding is one column.
func (s *ScoredTable) WriteFile(ctx context.Context, path string) error {
	format, err := tablefile.OutputFormat(path)
	if err = errors.Join(s.unmade(), err); err != nil {
		return err
	}
	layout, rows := s.as(ctx, format)
	layout.ByteOrderMark = s.job.fromExcel
	return tablefile.WriteFile(path, layout, rows)
}

// WriteCSV writes the table to w as CSV.
func (s *ScoredTable) WriteCSV(ctx context.Context, w io.Writer) error {
	if err := s.unmade(); err != nil {
		return err
	}
	if w == nil {
		return invalid("the writer is nil")
	}
	layout, rows := s.as(ctx, tablefile.CSV)
	return tablefile.Write(w, layout, rows)
}

func (s *ScoredTable) as(ctx context.Context, format tablefile.Format) (tablefile.Layout, tablefile.Rows) {
	columns := s.job.model.answerColumns(format != tablefile.CSV && format != tablefile.TSV)
	return tablefile.Layout{Format: format, Fields: s.fields(columns)}, func(add func([]string) error) error { return s.each(ctx, columns, add) }
}

func (s *ScoredTable) fields(columns []answerColumns) []table.Field {
	var added []table.Field
	answers, all := map[string]bool{}, map[string]bool{}
	for _, c := range columns {
		added = append(added, c.fields...)
	}
	for i, f := range slices.Concat(added, s.job.fields) {
		answers[f.Name], all[f.Name] = answers[f.Name] || i < len(added), true
	}
	fields := slices.Clone(s.job.fields)
	for i, f := range fields {
		for answers[f.Name] && all[fields[i].Name] {
			fields[i].Name = "previous_" + fields[i].Name
		}
	}
	return append(fields, added...)
}

func (s *ScoredTable) each(ctx context.Context, columns []answerColumns, add func(cells []string) error) error {
	width := len(s.fields(columns))
	cells, spellers := make([]string, 0, width), make([]speller, len(columns))
	p := newProgress(s.job.options.Progress, "Scoring")
	defer p.clear()
	done, err := s.job.run(ctx, p, func(b answered) (err error) {
		for i := 0; i < len(columns) && b.outputs != nil; i++ {
			if spellers[i], err = columns[i].read(b.outputs, b.size); err != nil {
				return err
			}
		}
		for i, row := range b.rows {
			if cells = append(cells[:0], row.Cells...); b.outputs == nil {
				cells = append(cells, make([]string, width-len(cells))...)
			} else {
				for _, spell := range spellers {
					cells = spell(cells, i)
				}
			}
			if err := add(cells); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		p.note(append(done.notes, fmt.Sprintf("Scored %s", countOf(done.rows, s.job.unit)))...)
	}
	return err
}

func countOf(n int, unit string) string {
	if n == 1 {
		return "1 " + unit
	}
	return fmt.Sprintf("%d %ss", n, unit)
}

// answered is a batch of rows, with the model's outputs for them.
type answered struct {
	rows    []table.Row
	outputs tf.Named // nil for a row that is skipped
	size    int      // The rows of each output, which are more where the batch was filled up.
}
