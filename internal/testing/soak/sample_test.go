package main

import (
	"strings"
	"testing"
)

func TestGrowthOfAnyGaugeFailsButNotInTheWarmUp(t *testing.T) {
	for i, g := range gauges {
		for from, leaks := range map[int]bool{samples / 4: false, samples / 2: true} {
			history := make([]sample, samples)
			for n := range history {
				if history[n] = make(sample, len(gauges)); n >= from {
					history[n][i] = g.slack + 1
				}
			}
			if err := checkFlat(history, ""); leaks != (err != nil) || leaks && !strings.Contains(err.Error(), g.name) {
				t.Errorf("%s rising at sample %d gives %v", g.name, from, err)
			}
			if err := checkFlat(history, g.name); err != nil {
				t.Errorf("%s is exempt, and gives %v", g.name, err)
			}
		}
	}
}
