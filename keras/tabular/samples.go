package tabular

import (
	"context"
	"errors"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// A record is a packed row, then its label and its fold.
const labelAndFold = 2

// samples are the rows of a table as the ensemble trains on them.
type samples struct {
	plan      plan
	objective objective
	weights   []float64 // of the classes, or nil
	slots     []slot
	width     int // of a record

	training, heldOut *store // one and the same, if members hold out folds of their own
	unlabelled        int
}

// read packs all rows of the table, and deals them into folds.
func (s *samples) read(ctx context.Context, f *Features, t *Table, o TrainOptions) error {
	random := rand.New(rand.NewPCG(uint64(o.Seed), 1))
	p, err := f.newPacker(ctx, t)
	if err != nil {
		return err
	}
	defer p.close()
	s.slots, s.width = p.slots, p.width+labelAndFold
	s.training = newStore(s.width, f.rows, random)
	if s.heldOut = s.training; s.plan.folds == 0 {
		s.heldOut = newStore(s.width, int(s.plan.heldOut*float64(f.rows)), random)
	}
	dealers, record := make([]dealer, s.objective.outputs()), make([]float32, s.width)
	for rows, err := range batchesOf(newProgress(o.Progress, "Preparing").rowsOf(ctx, t), p.batchRows()) {
		if err != nil {
			return err
		}
		packed, labels, err := p.pack(ctx, rows)
		if err != nil {
			return err
		}
		s.unlabelled += len(rows) - len(labels)
		for i, y := range labels {
			d := &dealers[0]
			if s.objective.classes > 0 {
				d = &dealers[int(y)]
			}
			fold, to := d.deal(s.plan, random), s.training
			if fold == 0 {
				to = s.heldOut
			}
			copy(record, packed[i*p.width:(i+1)*p.width])
			record[p.width], record[p.width+1] = y, float32(fold)
			if err := to.add(record); err != nil {
				return err
			}
		}
	}
	if s.training.rows == 0 || s.heldOut.rows == 0 {
		return invalid("%d rows are too few to learn from some and hold out the others", s.training.rows+s.heldOut.rows)
	}
	return nil
}

func (s *samples) labelOf(record []float32) float32 { return record[s.width-labelAndFold] }
func (s *samples) foldOf(record []float32) int      { return int(record[s.width-1]) }

func (s *samples) weightOf(label float32) float32 {
	if s.weights == nil {
		return 1
	}
	return float32(s.weights[int(label)])
}

func (s *samples) rows() int {
	if s.heldOut == s.training {
		return s.training.rows
	}
	return s.training.rows + s.heldOut.rows
}

func (s *samples) close() error { return errors.Join(s.training.close(), s.heldOut.close()) }

// batchesOf groups rows. A batch is valid until the next.
func batchesOf(rows iter.Seq2[table.Row, error], size int) iter.Seq2[[]table.Row, error] {
	return func(yield func([]table.Row, error) bool) {
		batch := make([]table.Row, 0, size)
		for row, err := range rows {
			if err != nil {
				yield(nil, err)
				return
			}
			if batch = append(batch, row); len(batch) == size {
				if !yield(batch, nil) {
					return
				}
				batch = batch[:0]
			}
		}
		if len(batch) > 0 {
			yield(batch, nil)
		}
	}
}

// A dealer gives the rows of one class their folds, from shuffled hands, so that each fold gets its share.
type dealer struct {
	hand []int
	owed float64 // the part of a row that is still to be held out
}

func (d *dealer) deal(p plan, random *rand.Rand) int {
	if len(d.hand) == 0 {
		if d.hand = random.Perm(p.folds); p.folds == 0 {
			size := int(math.Ceil(1 / min(p.heldOut, 1-p.heldOut)))
			d.owed += p.heldOut * float64(size)
			held := int(math.Round(d.owed))
			d.owed -= float64(held)
			for _, place := range random.Perm(size) {
				d.hand = append(d.hand, int(boolToFloat(place >= held)))
			}
		}
	}
	fold := d.hand[0]
	d.hand = d.hand[1:]
	return fold
}

// tensors returns the inputs, targets and weights of some records. A member's weight is 0 for the
// rows that it holds out, or if heldOut is set, for the others.
func (s *samples) tensors(records []float32, heldOut bool) []*tf.Tensor {
	rows, width, members := len(records)/s.width, s.width-labelAndFold, s.plan.members
	inputs, targets, weights := make([]float32, 0, rows*width), make([]float32, 0, rows*members), make([]float32, 0, rows*members)
	for record := range slices.Chunk(records, s.width) {
		y, fold := s.labelOf(record), s.foldOf(record)
		inputs = append(inputs, record[:width]...)
		for member := range members {
			targets = append(targets, s.objective.target(y))
			weights = append(weights, s.weightOf(y)*float32(boolToFloat(s.plan.holdsOut(member, fold) == heldOut)))
		}
	}
	return []*tf.Tensor{tf.FromSlice(inputs, rows, width), tf.FromSlice(targets, rows, members, 1), tf.FromSlice(weights, rows, members)}
}

// batches yields the records of some shards in batches.
func (s *samples) batches(shards iter.Seq2[[]float32, error], size int, heldOut bool) *data.Dataset {
	return data.FromIter(func(yield func([]*tf.Tensor, error) bool) {
		for shard, err := range shards {
			if err != nil {
				yield(nil, err)
				return
			}
			for records := range slices.Chunk(shard, size*s.width) {
				if !yield(s.tensors(records, heldOut), nil) {
					return
				}
			}
		}
	})
}
