package tabular

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
)

// An importanceSample holds the rows among which each column's values are shuffled.
type importanceSample struct {
	job       *job
	columns   int
	reservoir reservoir
	rows      []table.Row
	truths    []float64

	batches [][]table.Row
	inputs  [][]*tf.Tensor // of each batch, with nothing shuffled
}

// newImportanceSample is nil for a model that has no columns to compare, or that takes texts alone and is not ours, and so is slow.
func (j *job) newImportanceSample() *importanceSample {
	features := j.model.schema.features()
	if j.encoder == nil || len(features) < 2 || j.model.plain != nil && len(features) == 2 && features[0].Kind == Text && features[1].Kind == Text {
		return nil
	}
	// The model runs for each column, and a run takes longer with more of them.
	rows := min(max(20_000_000/(len(features)*len(j.fields)), 500), 5000)
	return &importanceSample{job: j, columns: len(features), reservoir: newReservoir(rows)}
}

func (s *importanceSample) add(row table.Row, truth float64) {
	if s == nil {
		return
	}
	if place := s.reservoir.place(); place == len(s.rows) {
		s.rows, s.truths = append(s.rows, row), append(s.truths, truth)
	} else if place >= 0 {
		s.rows[place], s.truths[place] = row, truth
	}
}

// measure gives an evaluation its importances, unless the rows leave their metric undefined.
func (s *importanceSample) measure(ctx context.Context, label Label, e *Evaluation, out io.Writer) error {
	defer func() { tensorlist.CloseAll(slices.Concat(s.inputs...)) }()
	s.batches = slices.Collect(slices.Chunk(s.rows, s.job.batchSize()))
	for _, rows := range s.batches {
		b := s.job.prepare(ctx, rows)
		if b.err != nil {
			return b.err
		}
		s.inputs = append(s.inputs, b.inputs)
	}
	unshuffled, err := s.metrics(ctx, label, -1)
	metric := "accuracy"
	if _, ranks := unshuffled["auc"]; ranks && len(label.Classes) == 2 {
		metric = "auc"
	} else if label.Task == Regression {
		metric = "r2"
	}
	if _, defined := unshuffled[metric]; err != nil || !defined {
		return err
	}
	p := newProgress(out, "Shuffling")
	defer p.clear()
	for i, input := range s.job.encoder.inputs {
		for _, c := range input.columns {
			scores, err := s.shuffle(ctx, label, metric, i, c.index)
			if err != nil {
				return err
			}
			importance := Importance{Column: c.Name}
			for _, score := range scores {
				importance.Drop += (unshuffled[metric] - score) / float64(len(scores))
			}
			for _, score := range scores {
				importance.Spread = math.Hypot(importance.Spread, (unshuffled[metric]-score-importance.Drop)/math.Sqrt(float64(len(scores))))
			}
			e.Importances = append(e.Importances, importance)
			p.show(float64(len(e.Importances))/float64(s.columns), fmt.Sprintf("%d of %d columns", len(e.Importances), s.columns))
		}
	}
	e.ImportanceMetric = metric
	slices.SortStableFunc(e.Importances, func(a, b Importance) int { return cmp.Compare(b.Drop, a.Drop) })
	return nil
}

// shuffle returns the metric under several shuffles of a column, which feeds the given input.
// All columns get the same shuffles, so their order does not matter.
func (s *importanceSample) shuffle(ctx context.Context, label Label, metric string, input, column int) (scores []float64, err error) {
	cells := make([]string, len(s.rows))
	for i, row := range s.rows {
		cells[i] = row.Cells[column]
	}
	defer func() {
		for i, row := range s.rows {
			row.Cells[column] = cells[i]
		}
	}()
	shuffles, random := 3, rand.New(rand.NewPCG(1, 2))
	if len(s.rows)*s.columns <= 30_000 {
		shuffles = 5
	}
	for range shuffles {
		for i, from := range random.Perm(len(cells)) {
			s.rows[i].Cells[column] = cells[from]
		}
		metrics, err := s.metrics(ctx, label, input)
		if err != nil {
			return nil, err
		}
		scores = append(scores, metrics[metric])
	}
	return scores, nil
}

// metrics scores the rows as they are now. Only the input changed, unless that is -1, is encoded again.
func (s *importanceSample) metrics(ctx context.Context, label Label, changed int) (map[string]float64, error) {
	card, truths := newScorecard(label), s.truths
	if label.Task == Classification {
		card.classes.foreign = make([]string, max(int(slices.Max(truths))+1-len(label.Classes), 0))
	}
	for i, rows := range s.batches {
		a, err := s.answer(ctx, label, i, changed)
		if err != nil {
			return nil, err
		}
		for row := range rows {
			card.add(truths[row], a.row(row))
		}
		truths = truths[len(rows):]
	}
	return card.evaluation().Metrics, nil
}

func (s *importanceSample) answer(ctx context.Context, label Label, batch, changed int) (a answers, err error) {
	inputs := slices.Clone(s.inputs[batch])
	if changed >= 0 {
		if inputs[changed], err = s.job.encoder.inputs[changed].encode(s.job.filledUp(s.batches[batch])); err != nil {
			return a, err
		}
		defer inputs[changed].Close()
	}
	outputs, err := s.job.model.run(ctx, inputs)
	if err != nil {
		return a, err
	}
	defer host.Close(outputs)
	return s.job.model.answersFor(label, outputs, inputs[0].Shape().Dim(0))
}
