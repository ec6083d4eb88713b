package boosting

import "slices"

// A search holds what choosing a tree's questions needs. Its sums are the slope for each output, and then the mean curvature.
type search struct {
	rows      []int     // a sample of the training rows
	sums      []float32 // of each of them
	histogram []float32 // [bins, leaves, sums], in which a bin includes those below it
}

func (g *grower) drawRows(share float64) {
	s := &g.search
	s.rows, s.sums = s.rows[:0], s.sums[:0]
	for _, row := range g.training {
		if g.random.Float64() >= share {
			continue
		}
		curvature := float32(0)
		for _, c := range g.curvatures[row*g.Outputs:][:g.Outputs] {
			curvature += c / float32(g.Outputs)
		}
		s.rows, s.sums = append(s.rows, row), append(append(s.sums, g.slopes[row*g.Outputs:][:g.Outputs]...), curvature)
	}
}

// bestQuestion returns the column, among some, and the run of its bins that best splits all leaves at once.
func (g *grower) bestQuestion(level int) (column, first, last int) {
	columns, highest := len(g.Columns), float32(0)
	for _, c := range g.random.Perm(columns)[:min(columns, max(columns*2/3, 4), mostColumns)] {
		final := len(g.Columns[c].Cuts) - 2
		upTo := g.histogram(c, level)
		all, hasMissing := upTo(final), slices.ContainsFunc(upTo(0), func(sum float32) bool { return sum != 0 })
		try := func(from, to int) {
			if gain := gainOf(upTo(from-1), upTo(to), all, g.Outputs); gain > highest {
				highest, column, first, last = gain, c, from, to
			}
		}
		for bin := 1; bin <= final; bin++ {
			try(bin, final)
			if g.Columns[c].Unordered {
				try(bin, bin)
			} else if hasMissing {
				try(1, bin)
			}
		}
	}
	return column, first, last
}

// histogram returns a function that gives each leaf's sums over the rows up to a bin of a column.
func (g *grower) histogram(column, level int) func(bin int) []float32 {
	s, width, bins := &g.search, g.Outputs+1, g.bins[column]
	stride := width << level
	size := stride * len(g.Columns[column].Cuts)
	histogram := slices.Grow(s.histogram[:0], size)[:size]
	clear(histogram)
	for i, row := range s.rows {
		cell := histogram[(int(bins[row])+1)*stride+int(g.leaves[row])*width:][:width]
		for j, sum := range s.sums[i*width:][:width] {
			cell[j] += sum
		}
	}
	for i := stride; i < size; i++ {
		histogram[i] += histogram[i-stride]
	}
	s.histogram = histogram
	return func(bin int) []float32 { return histogram[(bin+1)*stride:][:stride] }
}

// gainOf is twice the fall of the loss if the rows between two running sums, and the others, each take Newton's step.
func gainOf(low, high, all []float32, outputs int) (gain float32) {
	for leaf := 0; leaf < len(all); leaf += outputs + 1 {
		var inside, outside float32
		end := leaf + outputs
		for i := leaf; i < end; i++ {
			slope := high[i] - low[i]
			inside, outside = inside+slope*slope, outside+(all[i]-slope)*(all[i]-slope)
		}
		curvature := high[end] - low[end]
		gain += inside/(curvature+shrinkage) + outside/(all[end]-curvature+shrinkage)
	}
	return gain
}
