package boosting

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// rules has a threshold, a missing value that acts like a high one, a category between others, and an interaction.
func rules(row []float32) (y float32) {
	for _, holds := range []bool{row[0] > 6 || row[0] == 0, row[1] == 3, row[2] > 4 && row[3] <= 5} {
		if holds {
			y++
		}
	}
	return y
}

func problemOf(target func(row []float32) float32) Problem {
	p, random := Problem{Outputs: 1, Forests: 2, HoldsOut: func(forest, row int) bool { return forest == 0 && row%5 == 0 }}, rand.New(rand.NewPCG(1, 1))
	for place := range int32(6) {
		p.Columns = append(p.Columns, Column{place, []float32{-1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, place == 1})
	}
	var targets []float32
	for range 1000 {
		row := make([]float32, len(p.Columns))
		for i := range row {
			row[i] = float32(random.IntN(10))
		}
		p.Rows, targets = append(p.Rows, row), append(targets, target(row))
	}
	p.Loss = func(row int, scores, slopes, curvatures []float32) float64 {
		slopes[0], curvatures[0] = scores[0]-targets[row], 1
		return float64(slopes[0] * slopes[0] / 2)
	}
	return p
}

func TestForestsLearnRules(t *testing.T) {
	p := problemOf(rules)
	forests, err := Grow(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	for _, forest := range forests {
		for _, row := range p.Rows {
			if got := forest.Scores(nil, row)[0]; math.Abs(float64(got-rules(row))) > 0.1 {
				t.Fatalf("%v: got %v, want %v", row, got, rules(row))
			}
		}
	}
}

func TestNoiseGetsFewTreesAndItsMean(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	forests, err := Grow(t.Context(), problemOf(func([]float32) float32 { return 3 + float32(random.NormFloat64()) }))
	if err != nil || len(forests[1].Trees) > patience || math.Abs(float64(forests[1].Base[0]-3)) > 0.1 {
		t.Errorf("got %.200v, %v", fmt.Sprint(forests), err)
	}
}

func TestGrowingEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Grow(ctx, problemOf(rules)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
