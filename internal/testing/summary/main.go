// Summary reads the output of go test -json. It prints what go test alone would,
// and then which tests were skipped, and why.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

func main() {
	if err := summarize(os.Stdout, os.Stdin); err != nil {
		log.Fatal(err)
	}
}

type event struct{ Action, Package, Test, Output string }

type report struct {
	out     io.Writer
	pending map[string][]event  // by package: the output of tests that have not passed or been skipped
	skipped map[string][]string // tests, by reason
}

func summarize(out io.Writer, events io.Reader) error {
	r := report{out, map[string][]event{}, map[string][]string{}}
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) != nil {
			e = event{Action: "build-output", Output: lines.Text() + "\n"}
		}
		r.add(e)
	}
	r.printSkipped()
	return lines.Err()
}

func (r report) add(e event) {
	switch {
	case e.Action == "build-output":
		_, _ = io.WriteString(r.out, e.Output)
	case e.Action == "output" && !strings.HasPrefix(e.Output, "=== "):
		r.pending[e.Package] = append(r.pending[e.Package], e)
	case e.Action == "pass" && e.Test != "":
		r.take(e)
	case e.Action == "skip" && e.Test != "":
		reason := skipReason(r.take(e))
		r.skipped[reason] = append(r.skipped[reason], strings.TrimPrefix(e.Package, "github.com/tfgopher/tfgopher/")+"."+e.Test)
	case e.Action == "pass" && len(r.pending[e.Package]) > 0:
		_, _ = io.WriteString(r.out, r.pending[e.Package][len(r.pending[e.Package])-1].Output)
	case e.Action == "fail" && e.Test == "":
		for _, line := range r.pending[e.Package] {
			_, _ = io.WriteString(r.out, line.Output)
		}
	}
}

// take removes the output of a test that has ended, and returns it.
func (r report) take(ended event) (output string) {
	r.pending[ended.Package] = slices.DeleteFunc(r.pending[ended.Package], func(e event) bool {
		if e.Test == ended.Test {
			output += e.Output
		}
		return e.Test == ended.Test
	})
	return output
}

var logLine = regexp.MustCompile(`(?m)^ {4}\w+\.go:\d+: (.+)`)

// skipReason returns the last message of a test.
func skipReason(output string) string {
	messages := logLine.FindAllStringSubmatch(output, -1)
	if messages == nil {
		return "no reason is given"
	}
	return messages[len(messages)-1][1]
}

func (r report) printSkipped() {
	const mostShown = 20
	text := "\nSkipped:\n"
	if len(r.skipped) == 0 {
		text = "\nNothing was skipped.\n"
	}
	for _, reason := range slices.Sorted(maps.Keys(r.skipped)) {
		tests := slices.Sorted(slices.Values(r.skipped[reason]))
		if more := len(tests) - mostShown; more > 0 {
			tests = append(tests[:mostShown], fmt.Sprintf("and %d more", more))
		}
		text += fmt.Sprintf("  %s\n    %s\n", reason, strings.Join(tests, "\n    "))
	}
	_, _ = io.WriteString(r.out, text)
}
