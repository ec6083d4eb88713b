package main

import "testing"

// A disc covers 15% of an image, so a blank reconstruction gets that share wrong.
func TestReconstructsNewImages(t *testing.T) {
	if wrong, err := run(t.Context(), 10); err != nil || wrong > 0.05 {
		t.Errorf("got %v of the pixels wrong, %v", wrong, err)
	}
}
