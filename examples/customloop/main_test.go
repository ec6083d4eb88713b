package main

import "testing"

func TestTrainingSeparatesTheSpirals(t *testing.T) {
	accuracy, err := train(t.Context(), t.Output(), 400)
	if err != nil {
		t.Fatal(err)
	}
	if accuracy < 0.95 {
		t.Errorf("accuracy is %v, want at least 0.95", accuracy)
	}
}
