package main

import (
	"math"
	"testing"
)

func TestCriticFindsTheDistance(t *testing.T) {
	got, err := train(t.Context(), t.Output(), 300)
	if err != nil {
		t.Fatal(err)
	}
	// Where the loss is least, the penalty's slope equals the gap's.
	wantSteepness := 1 + trueDistance/(2.0*penaltyWeight)
	if !(math.Abs(got.distance-trueDistance) < 0.15 && math.Abs(got.steepness-wantSteepness) < 0.05) {
		t.Errorf("got %+v, want distance %v and steepness %v", got, trueDistance, wantSteepness)
	}
}
