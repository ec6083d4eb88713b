package tabular

import (
	"cmp"
	"math"
)

const (
	// smallTable is the most rows at which each member of the ensemble holds out a part of its own.
	smallTable = 20_000
	// epochRows is the most rows between two looks at the held-out ones.
	epochRows = 500_000
	// mostHeldOut is how many rows are enough to judge by.
	mostHeldOut = 100_000
)

// A plan holds the settings of a training that depend on the size of the table.
type plan struct {
	members, units, depth int
	dropout               float64

	// The rows are dealt into folds. If there are as many as members, each member holds out one, so all
	// rows are learned from, and all are judged by. Otherwise all members hold out the share heldOut.
	folds   int
	heldOut float64

	batch, steps     int // in an epoch
	epochs, patience int
	rate, decay      float64
}

func newPlan(rows int, o TrainOptions) plan {
	n := float64(rows)
	p := plan{members: 5, units: 64, depth: 2, dropout: 0.1, rate: 3e-3, decay: 0.05}
	p.folds = p.members
	training := n
	if rows > smallTable || o.ValidationSplit > 0 {
		p.folds, p.heldOut = 0, cmp.Or(o.ValidationSplit, min(0.1, mostHeldOut/n))
		training = n * (1 - p.heldOut)
	}
	if rows > smallTable {
		p.members, p.units = 3, 128
	}
	p.batch = cmp.Or(o.BatchSize, int(min(max(math.Exp2(math.Round(math.Log2(math.Sqrt(n)*2))), 32), 1024)))
	p.steps = int(math.Ceil(min(training, epochRows) / float64(p.batch)))
	// A larger table needs fewer passes.
	passes := min(max(3000/math.Pow(n, 0.45), 2), 200)
	p.epochs = cmp.Or(o.Epochs, int(math.Ceil(passes*max(training/epochRows, 1))))
	p.patience = cmp.Or(o.Patience, max(int(float64(p.epochs)*0.2), 4))
	return p
}

// holdsOut reports whether a member does not learn from the rows of a fold.
func (p plan) holdsOut(member, fold int) bool {
	if p.folds > 0 {
		return member == fold
	}
	return fold == 0
}
