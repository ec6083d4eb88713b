package main

import "testing"

func TestReaches97PercentOnHeldOutDigits(t *testing.T) {
	if accuracy, err := run("", 1); err != nil || accuracy < 0.97 {
		t.Errorf("got accuracy %v, %v", accuracy, err)
	}
}
