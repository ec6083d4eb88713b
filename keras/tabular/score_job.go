package tabular

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
)

// A job takes the rows of a table, or the files of a folder, through a model.
type job struct {
	model   *Model
	options ScoreOptions

	name, unit string // of the data, and of one of its rows
	fields     []table.Field
	fromExcel  bool
	batchRows  int
	rows       func(ctx context.Context, report func(fraction float64)) iter.Seq2[table.Row, error]
	encode     func(ctx context.Context, rows []table.Row) ([]*tf.Tensor, error)
	place      func(table.Row) string
	notes      func() []string

	encoder *rowEncoder // nil for images
}

// tableJob matches a table with the model. Its column label, unless that is -1, is no feature.
func (m *Model) tableJob(ctx context.Context, t *Table, label int, o ScoreOptions) (*job, error) {
	if input, ok := m.imageInput(); ok && (input.DType != tf.String || input.Name == imageKey) && len(m.schema.Columns) == 0 && (m.plain == nil || len(m.plain.columns) == 0) {
		return nil, invalid("the model takes images, and %s is a table; give it a folder of images", t.source.Path())
	}
	m, note, err := m.withColumnsOf(t, label)
	if err != nil {
		return nil, err
	}
	encoder, err := m.encoder(ctx, t)
	if err != nil {
		return nil, err
	}
	j := &job{
		model: m, options: o, name: t.source.Path(), unit: "row", fields: t.source.Fields(), fromExcel: t.source.HasByteOrderMark(),
		rows: t.source.RowsWithProgress, place: table.Row.Place, encoder: encoder,
		encode: func(_ context.Context, rows []table.Row) ([]*tf.Tensor, error) { return encoder.encode(rows) },
		notes: func() []string {
			return slices.DeleteFunc(append([]string{note}, t.Notes()...), func(note string) bool { return note == "" })
		},
	}
	// A batch holds some 250,000 cells. A model of text that is not ours may need seconds for much fewer.
	j.batchRows = min(max(1<<18/len(j.fields), 16), 4096)
	if m.plain != nil && slices.ContainsFunc(m.inputs, func(spec tf.Spec) bool { return spec.DType == tf.String }) {
		j.batchRows = min(j.batchRows, 256)
	}
	return j, nil
}

// An encoded batch is ready for the model, unless it has an error.
type encoded struct {
	rows     []table.Row
	inputs   []*tf.Tensor
	err      error
	fraction float64 // of the data that is read
}

// An outcome is what a job has done.
type outcome struct {
	rows, skipped int
	firstFailure  error
	notes         []string
}

// run visits all rows in order. The next batch is read while the model works on one.
func (j *job) run(ctx context.Context, p *progress, visit func(answered) error) (done outcome, err error) {
	ctx, cancel := context.WithCancel(ctx)
	batches, novelties := make(chan encoded), j.watchForNovelties()
	var readErr error
	go func() {
		defer close(batches)
		readErr = j.read(ctx, func(b encoded) {
			novelties.watch(b.rows)
			batches <- b
		})
	}()
	defer func() {
		cancel()
		for b := range batches {
			tensorlist.CloseAll(b.inputs)
		}
	}()
	for b := range batches {
		if err := j.answer(ctx, b, &done, visit); err != nil {
			return done, err
		}
		const hopeless = 100
		if done.rows == 0 && done.skipped >= hopeless {
			return done, done.firstFailure
		}
		p.show(b.fraction, countOf(done.rows, j.unit))
	}
	if readErr == nil && done.rows == 0 {
		readErr = done.firstFailure
	}
	if done.skipped > 0 {
		done.notes = append(done.notes, fmt.Sprintf("Skipped %s that the model cannot take", countOf(done.skipped, j.unit)))
	}
	done.notes = slices.Concat(j.notes(), novelties.notes(), done.notes)
	return done, readErr
}

func (j *job) batchSize() int {
	if n := j.model.fixedBatch(); n > 0 {
		return n
	}
	return j.batchRows
}

func (j *job) read(ctx context.Context, send func(encoded)) error {
	const batchBytes = 16 << 20
	var rows []table.Row
	var bytes int
	var fraction float64
	flush := func() {
		b := j.prepare(ctx, rows)
		b.fraction, rows, bytes = fraction, make([]table.Row, 0, len(rows)), 0
		send(b)
	}
	for row, err := range j.rows(ctx, func(read float64) { fraction = read }) {
		if err != nil {
			return err
		}
		for _, cell := range row.Cells {
			bytes += len(cell)
		}
		if rows = append(rows, row); len(rows) == j.batchSize() || bytes > batchBytes {
			if flush(); ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
	}
	if len(rows) > 0 {
		flush()
	}
	return nil
}

func (j *job) prepare(ctx context.Context, rows []table.Row) encoded {
	inputs, err := j.encode(ctx, j.filledUp(rows))
	return encoded{rows: rows, inputs: inputs, err: err}
}

// filledUp repeats the last row for a model that takes only full batches.
func (j *job) filledUp(rows []table.Row) []table.Row {
	if lacking := j.model.fixedBatch() - len(rows); lacking > 0 {
		return slices.Concat(rows, slices.Repeat(rows[len(rows)-1:], lacking))
	}
	return rows
}

// answer runs the model on a batch. If that fails, it tries the halves, and so finds the row that is to blame.
func (j *job) answer(ctx context.Context, b encoded, done *outcome, visit func(answered) error) error {
	if b.err == nil {
		size := b.inputs[0].Shape().Dim(0)
		outputs, err := j.model.run(ctx, b.inputs)
		if tensorlist.CloseAll(b.inputs); err == nil {
			defer host.Close(outputs)
			done.rows += len(b.rows)
			return visit(answered{b.rows, outputs, size})
		}
		b.err = fmt.Errorf("%s: %w", j.place(b.rows[0]), err)
	}
	switch half := len(b.rows) / 2; {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case half > 0:
		if err := j.answer(ctx, j.prepare(ctx, b.rows[:half]), done, visit); err != nil {
			return err
		}
		return j.answer(ctx, j.prepare(ctx, b.rows[half:]), done, visit)
	case !j.options.SkipUnreadable:
		return fmt.Errorf("%w; %w", b.err, advice.New("SkipUnreadable goes on past such "+j.unit+"s", "--skip-unreadable goes on past such "+j.unit+"s"))
	}
	if done.skipped++; done.skipped == 1 {
		done.firstFailure = b.err
	}
	if done.skipped <= mostListed {
		done.notes = append(done.notes, fmt.Sprintf("Skipped %v", b.err))
	}
	return visit(answered{rows: b.rows})
}

// mostListed is how many skipped rows or files are named.
const mostListed = 20
