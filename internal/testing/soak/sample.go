package main

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/testing/meter"
	"github.com/tfgopher/tfgopher/tf"
)

// A gauge is something that the process holds, and how far it may drift.
type gauge struct {
	name  string
	slack int
	read  func() (int, error)
}

var gauges = []gauge{
	{"private KiB", 16 << 10, func() (int, error) {
		bytes, err := meter.Private()
		return bytes >> 10, err
	}},
	{"Go heap KiB", 1 << 10, func() (int, error) {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc >> 10), nil
	}},
	{"handles", 0, func() (int, error) { return int(tf.ReadMemoryStats().Handles), nil }},
	{"goroutines", 2 * clients, func() (int, error) { return runtime.NumGoroutine(), nil }}, // two for each idle connection
	{"threads", 4, meter.Threads}, // Go keeps those of its busiest moment
	{"open files", 2, meter.OpenFiles},
}

// A sample has a reading of each gauge.
type sample []int

func takeSample() (sample, error) {
	debug.FreeOSMemory()
	libtf.ReleaseMemory()
	s := make(sample, len(gauges))
	for i, g := range gauges {
		var err error
		if s[i], err = g.read(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func printHeading() {
	fmt.Printf("%8s%8s", "time", "rounds")
	for _, g := range gauges {
		fmt.Printf("%14s", g.name)
	}
	fmt.Println()
}

func (s sample) print(elapsed time.Duration, rounds int) {
	fmt.Printf("%8v%8d", elapsed.Round(time.Second), rounds)
	for _, reading := range s {
		fmt.Printf("%14d", reading)
	}
	fmt.Println()
}

// checkFlat compares the last quarter of the samples with the second. The first is the warm-up.
func checkFlat(history []sample, exempt string) error {
	quarter := len(history) / 4
	var faults []error
	for i, g := range gauges {
		early, late := median(history[quarter:2*quarter], i), median(history[3*quarter:], i)
		fmt.Printf("%s: %d after warm-up, %d at the end\n", g.name, early, late)
		if late > early+g.slack && g.name != exempt {
			faults = append(faults, fmt.Errorf("%s grew by %d, and %d is allowed", g.name, late-early, g.slack))
		}
	}
	return errors.Join(faults...)
}

func median(history []sample, gauge int) int {
	var readings []int
	for _, s := range history {
		readings = append(readings, s[gauge])
	}
	slices.Sort(readings)
	return readings[len(readings)/2]
}
