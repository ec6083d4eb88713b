package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/tf"
)

func printHeading() error {
	native, err := tf.Version()
	if err != nil {
		return err
	}
	versions, err := versionsIn(*python)
	if err != nil {
		return err
	}
	if torch, err := versionsIn(*torchPython, "torch", "transformers", "sentence_transformers"); err == nil {
		versions += "; " + torch
	}
	fmt.Printf("%s, %d cores, %s/%s. Ours: %s, libtensorflow %s. Peers: %s.\n\n", cpuInfo("model name"),
		runtime.GOMAXPROCS(0), runtime.GOOS, runtime.GOARCH, runtime.Version(), native, versions)
	if *tiny {
		fmt.Print("**A tiny run: its figures mean nothing.**\n\n")
	}
	fmt.Print("Figures are medians. A ratio is the other's cost over ours, with the least and greatest of the rounds.\n\n")
	printCells("Work", "Ours", "Compared with", "Its figure", "Ratio", "Target", "Python with oneDNN on: figure, ratio")
	printCells(slices.Repeat([]string{"---"}, 7)...)
	return nil
}

// versionsIn returns the versions of an interpreter and of some of its packages, by default the peers.
func versionsIn(python string, packages ...string) (string, error) {
	versions, err := exec.Command(python, append([]string{"tests/bench/versions.py"}, packages...)...).Output()
	if err != nil {
		return "", fmt.Errorf("asking %s for its versions: %w", python, err)
	}
	return strings.TrimSpace(string(versions)), nil
}

// cpuInfo returns a field of /proc/cpuinfo, or "" if it has none.
func cpuInfo(field string) string {
	text, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`(?m)^` + field + `\s*: (.*)`).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

func printCells(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func printNote(work, note string) { printCells(work, note, "", "", "", "", "") }

// A line compares costs: times or bytes.
type line struct {
	work, other          string
	ours, theirs, oneDNN sample
	atLeast, atMost      float64              // the ratio's target, if it has one
	format               func(float64) string // seconds by default
}

func (l line) print() { printCells(l.cells()...) }

func (l line) cells() []string {
	if l.format == nil {
		l.format = seconds
	}
	ratios := l.theirs.over(l.ours)
	var target, oneDNN string
	verdict := map[bool]string{true: "met", false: "**missed**"}
	if l.atLeast > 0 {
		target = fmt.Sprintf("≥ %v: %s", l.atLeast, verdict[ratios.median() >= l.atLeast])
	} else if l.atMost > 0 {
		target = fmt.Sprintf("≤ %v: %s", l.atMost, verdict[ratios.median() <= l.atMost])
	}
	if l.oneDNN != nil {
		oneDNN = l.format(l.oneDNN.median()) + ", " + spread(l.oneDNN.over(l.ours))
	}
	return []string{l.work, l.format(l.ours.median()), l.other, l.format(l.theirs.median()), spread(ratios), target, oneDNN}
}

func spread(s sample) string {
	if len(s) == 1 {
		return digits(s[0])
	}
	return fmt.Sprintf("%s (%s–%s)", digits(s.median()), digits(slices.Min(s)), digits(slices.Max(s)))
}

// digits writes about three significant digits, with no exponent.
func digits(x float64) string {
	return strconv.FormatFloat(x, 'f', int(min(3, max(0, 2-math.Floor(math.Log10(x))))), 64)
}

func seconds(x float64) string {
	switch {
	case x < 1e-3:
		return digits(x*1e6) + " µs"
	case x < 1:
		return digits(x*1e3) + " ms"
	}
	return digits(x) + " s"
}

func megabytes(bytes float64) string { return digits(bytes/1e6) + " MB" }

// perSecond writes the seconds for one thing as a rate.
func perSecond(things string) func(float64) string {
	return func(x float64) string { return digits(1/x) + " " + things + "/s" }
}
