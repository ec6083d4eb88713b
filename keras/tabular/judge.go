package tabular

import (
	"context"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras"
)

// judge visits each held-out record, with the mean scores of the members that did not learn from it.
func (s *samples) judge(ctx context.Context, ensemble *keras.Model, visit func(record, scores []float32)) error {
	outputs := s.objective.outputs()
	for shard, err := range s.heldOut.all {
		if err != nil {
			return err
		}
		for records := range slices.Chunk(shard, heldOutBatch*s.width) {
			batch := s.tensors(records, true)
			scores, err := predictFloats(ctx, ensemble, batch[0])
			if tensorlist.CloseAll(batch); err != nil {
				return err
			}
			for record := range slices.Chunk(records, s.width) {
				mean, judges := make([]float32, outputs), float32(0)
				for member := range s.plan.members {
					if s.plan.holdsOut(member, s.foldOf(record)) {
						judges++
						for i := range mean {
							mean[i] += (scores[i] - mean[i]) / judges
						}
					}
					scores = scores[outputs:]
				}
				visit(record, mean)
			}
		}
	}
	return nil
}

// addTrees grows trees, and gives them the share of the blend that is best on the held-out rows.
func (s *samples) addTrees(ctx context.Context, ensemble *keras.Model, o TrainOptions) (trees, error) {
	forests, err := s.growForests(ctx, o.Seed)
	if err != nil || len(forests) == 0 || len(forests[0].Trees) == 0 {
		return trees{}, err
	}
	shares := []float32{0, 0.25, 0.5, 0.75, 0.9}
	losses, slopes, curvatures := make([]float64, len(shares)), make([]float32, s.objective.outputs()), make([]float32, s.objective.outputs())
	err = s.judge(ctx, ensemble, func(record, networks []float32) {
		y := s.labelOf(record)
		for i, scores := range s.blend(forests, record, networks, shares...) {
			losses[i] += s.objective.derive(y, s.weightOf(y), scores, slopes, curvatures)
		}
	})
	best := slices.Index(losses, slices.Min(losses))
	if err != nil || best <= 0 {
		return trees{}, err
	}
	t := trees{forests, shares[best]}
	o.notef("Added %s, with a share of %.0f%% in the answers", countOf(len(t.final().Trees), "boosted tree"), 100*t.share)
	return t, nil
}

// score tells the user, and the record, how the model does on the held-out rows.
func (s *samples) score(ctx context.Context, ensemble *keras.Model, t trees, label Label, training *Training, o TrainOptions) error {
	card := newScorecard(label)
	if err := s.judge(ctx, ensemble, func(record, networks []float32) {
		card.add(float64(s.labelOf(record)), s.objective.answer(s.blend(t.forests, record, networks, t.share)[0]))
	}); err != nil {
		return err
	}
	e := card.evaluation()
	training.Scores, training.Baseline = e.Metrics, e.Baseline
	if s.plan.folds > 0 {
		o.notef("Scores on all %d rows, each held out in one of %d folds:", e.Rows, s.plan.folds)
	} else {
		o.notef("Scores on the %d rows that were held out:", e.Rows)
	}
	o.notef("%s", strings.TrimSuffix(e.scoresText(), "\n"))
	return nil
}
