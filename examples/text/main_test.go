package main

import "testing"

func TestLearnsNegationFromRawStrings(t *testing.T) {
	if accuracy, err := run("", 600); err != nil || accuracy < 0.95 {
		t.Errorf("got accuracy %v, %v", accuracy, err)
	}
}
