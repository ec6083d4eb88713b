// Package boosting grows gradient-boosted oblivious trees. Such a tree asks all rows the same questions,
// so that a forest is a comparison and a lookup in a graph.
package boosting

// A Question asks whether the value at a place of a row is above Low, and at most High.
type Question struct {
	Place     int32
	Low, High float32
}

// A Tree has a leaf for each set of answers: bit i of its number is the answer to question i.
type Tree struct {
	Questions []Question
	Leaves    []float32 // [leaves, outputs]
}

// A Forest scores a row as Base plus a leaf of each tree. Its trees have one depth.
type Forest struct {
	Base  []float32
	Trees []Tree
}

// Scores appends the scores of a row.
func (f Forest) Scores(scores, row []float32) []float32 {
	scores = append(scores, f.Base...)
	own := scores[len(scores)-len(f.Base):]
	for _, tree := range f.Trees {
		leaf := 0
		for bit, q := range tree.Questions {
			if x := row[q.Place]; q.Low < x && x <= q.High {
				leaf |= 1 << bit
			}
		}
		for i := range own {
			own[i] += tree.Leaves[leaf*len(own)+i]
		}
	}
	return scores
}
