package boosting

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
)

// MaxBins is how many bins a column may have.
const MaxBins = 256

// A Column is a place of the rows that trees may ask about. Bin i holds the values above Cuts[i], up to
// Cuts[i+1], and every value is in a bin. Missing values are below all others, and have the first to themselves.
type Column struct {
	Place     int32
	Cuts      []float32
	Unordered bool // a question may single out any bin
}

// A Problem is what forests are grown for.
type Problem struct {
	Rows    [][]float32
	Columns []Column
	Outputs int
	// Loss returns that of a row, and sets its first and second derivatives by each score. It is called concurrently.
	Loss func(row int, scores, slopes, curvatures []float32) float64
	// HoldsOut reports whether one of the Forests does not learn from a row, and is judged by it.
	Forests  int
	HoldsOut func(forest, row int) bool
	Seed     uint64
}

const (
	patience    = 30     // trees without a better loss
	shrinkage   = 2      // is added to each leaf's curvature, which damps those of few rows
	mostColumns = 24     // that compete for a question
	mostRows    = 48_000 // that choose the questions of a tree, in all forests together
)

// Grow adds a tree to each forest in turn, until their loss on the held-out rows stops falling.
func Grow(ctx context.Context, p Problem) ([]Forest, error) {
	bins, growers := p.bins(), make([]*grower, p.Forests)
	for i := range growers {
		growers[i] = newGrower(&p, bins, i)
	}
	// More outputs make a tree dearer, so they get fewer trees that each do more.
	most := min(1200/p.Outputs, 400)
	depth, rate := min(max(int(math.Log(float64(len(p.Rows)))/math.Log(5)), 3), 6), 40/float32(most)
	best, lowest, losses := 0, math.Inf(1), make([]float64, p.Forests)
	for count := 1; count <= min(most, best+patience); count++ {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		var group sync.WaitGroup
		for i, g := range growers {
			group.Go(func() { losses[i] = g.addTree(depth, rate) })
		}
		group.Wait()
		total := 0.0
		for _, loss := range losses {
			total += loss
		}
		if total < lowest*(1-1e-4) {
			best, lowest = count, total
		}
	}
	forests := make([]Forest, p.Forests)
	for i, g := range growers {
		forests[i] = Forest{g.Base, g.Trees[:best]}
	}
	return forests, nil
}

// bins returns the bin of each row, by column.
func (p Problem) bins() [][]uint8 {
	bins := make([][]uint8, len(p.Columns))
	for i, c := range p.Columns {
		bins[i] = make([]uint8, len(p.Rows))
		for r, row := range p.Rows {
			above, _ := slices.BinarySearch(c.Cuts, row[c.Place])
			bins[i][r] = uint8(above - 1)
		}
	}
	return bins
}

// A grower grows one forest.
type grower struct {
	*Problem
	Forest
	bins              [][]uint8
	random            *rand.Rand
	training, heldOut []int

	scores, slopes, curvatures []float32 // [rows, outputs]
	leaves                     []uint8   // of each row, in the tree that is growing
	search                     search
}

func newGrower(p *Problem, bins [][]uint8, forest int) *grower {
	size := len(p.Rows) * p.Outputs
	g := &grower{
		Problem: p, Forest: Forest{Base: make([]float32, p.Outputs)}, bins: bins, random: rand.New(rand.NewPCG(p.Seed, uint64(forest))),
		scores: make([]float32, size), slopes: make([]float32, size), curvatures: make([]float32, size), leaves: make([]uint8, len(p.Rows)),
	}
	for row := range p.Rows {
		if p.HoldsOut(forest, row) {
			g.heldOut = append(g.heldOut, row)
		} else {
			g.training = append(g.training, row)
		}
	}
	// Trees that ask nothing find the best constant.
	g.loss(g.training)
	for range 8 {
		for i, step := range g.step(0, 0.7) {
			g.Base[i] += step
		}
	}
	return g
}

// addTree returns the loss on the held-out rows.
func (g *grower) addTree(depth int, rate float32) float64 {
	clear(g.leaves)
	g.drawRows(min(0.7, mostRows/float64(g.Forests*len(g.training))))
	var tree Tree
	for level := range depth {
		column, first, last := g.bestQuestion(level)
		c := g.Columns[column]
		tree.Questions = append(tree.Questions, Question{c.Place, c.Cuts[first], c.Cuts[last+1]})
		for row, bin := range g.bins[column] {
			if bin-uint8(first) <= uint8(last-first) {
				g.leaves[row] |= 1 << level
			}
		}
	}
	tree.Leaves = g.step(depth, rate)
	g.Trees = append(g.Trees, tree)
	return g.loss(g.heldOut)
}

// step moves the scores in each leaf by a part of Newton's step, and returns the moves.
func (g *grower) step(depth int, rate float32) []float32 {
	width := g.Outputs
	moves, curvatures := make([]float32, width<<depth), make([]float32, width<<depth)
	for _, row := range g.training {
		for i := range width {
			moves[int(g.leaves[row])*width+i] -= g.slopes[row*width+i]
			curvatures[int(g.leaves[row])*width+i] += g.curvatures[row*width+i]
		}
	}
	const longest = 4 // Where the loss is almost flat, Newton's step overshoots.
	for i := range moves {
		moves[i] = rate * min(max(moves[i]/(curvatures[i]+shrinkage), -longest), longest)
	}
	for row, leaf := range g.leaves {
		for i := range width {
			g.scores[row*width+i] += moves[int(leaf)*width+i]
		}
	}
	g.loss(g.training)
	return moves
}

// loss also brings the rows' derivatives up to date.
func (g *grower) loss(rows []int) (sum float64) {
	for _, row := range rows {
		from, to := row*g.Outputs, (row+1)*g.Outputs
		sum += g.Loss(row, g.scores[from:to], g.slopes[from:to], g.curvatures[from:to])
	}
	return sum
}
