package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestBenchCommand(t *testing.T) {
	model := exportScaler(t)
	for _, input := range [][]string{{"--batch-size=3", "--callers=2"}, {"--json=-"}} {
		got := succeed(t, `{"inputs": [[1, 2], [3, 4], [5, 6]]}`, append([]string{"bench", model, "--duration=5ms"}, input...)...)
		for _, want := range []string{`p50 \d.*p99 \d`, `\d calls/s, .* rows/s`, `% .* 1 +Mul +int32\[3, 2\], int32\[2\]`} {
			if !regexp.MustCompile(want).MatchString(got) {
				t.Errorf("with %q the report lacks %s:\n%s", input, want, got)
			}
		}
	}
	for flag, want := range map[string]string{
		"--batch-size=0": "at least 1", "--batch-size=9000000000000000000": "past the limit",
		"--callers=0": "from 1 to 1024", "--callers=1025": "from 1 to 1024", "--duration=0": "more than 0", "--signature=none": `"both"`,
	} {
		var stdout, stderr strings.Builder
		if status := run(t.Context(), []string{"bench", model, flag}, nil, &stdout, &stderr); status != 1 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s gave the status %d and %q, want an error with %q", flag, status, &stderr, want)
		}
	}
}

func TestBenchStopsEarly(t *testing.T) {
	defer func(usual int) { maxBenchCalls = usual }(maxBenchCalls)
	maxBenchCalls = 6
	if got := succeed(t, "", "bench", exportScaler(t), "--duration=1h", "--callers=2"); !strings.Contains(got, " 6 in ") {
		t.Errorf("want 6 calls, got:\n%s", got)
	}
}
