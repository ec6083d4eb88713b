package main

import (
	"strings"
	"testing"
)

func TestEveryImageComesBackInEachEpoch(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, 70); err != nil {
		t.Fatal(err)
	}
	// A bar covers an eighth of its picture.
	want := "epoch 0: 70 images, 35 upright, mean brightness 0.125\nepoch 1: 70 images, 35 upright, mean brightness 0.125\n"
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}
