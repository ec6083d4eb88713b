package main

import (
	"slices"
	"strings"
	"testing"
)

func TestContendersTakeTurns(t *testing.T) {
	turn := 0.0
	next := func() (float64, error) { turn++; return turn, nil }
	samples, err := alternate(next, next)
	if err != nil || !slices.Equal(samples[0], sample{1, 3, 5, 7, 9}) || !slices.Equal(samples[1], sample{2, 4, 6, 8, 10}) {
		t.Errorf("got %v, %v", samples, err)
	}
}

func TestRatiosPairTheRounds(t *testing.T) {
	l := line{work: "w", other: "o", ours: sample{0.001, 0.004, 0.002}, theirs: sample{0.003, 0.004, 0.008}, oneDNN: sample{1, 2, 3}, atLeast: 3.5}
	const want = "w|2.00 ms|o|4.00 ms|3.00 (1.00–4.00)|≥ 3.5: **missed**|2.00 s, 1000 (500–1500)"
	if got := strings.Join(l.cells(), "|"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
