package main

import "testing"

// Marking all that is bright, the bar too, would score about 0.7.
func TestFindsTheDiscsInNewImages(t *testing.T) {
	if overlap, err := run(t.Context(), settings{side: 16, images: 256, epochs: 4}); err != nil || overlap < 0.85 {
		t.Errorf("got an intersection over union of %v, %v", overlap, err)
	}
}
