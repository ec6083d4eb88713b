package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestInstallCommand(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	from := t.TempDir()
	install := func(args ...string) (status int, stdout, stderr string) {
		var out, errs strings.Builder
		status = run(t.Context(), append([]string{"install", "--from", from}, args...), nil, &out, &errs)
		return status, out.String(), errs.String()
	}

	for want, args := range map[string][]string{"no TensorFlow library": nil, "unknown flag": {"--gpu"}} {
		status, stdout, stderr := install(args...)
		if status != 1 || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, want) {
			t.Errorf("got %d, %q, %q; want one message with %q", status, stdout, stderr, want)
		}
	}

	if err := os.WriteFile(filepath.Join(from, "libtensorflow.so.2"), []byte("\x7fELF"), 0o644); err != nil {
		t.Fatal(err)
	}
	for flag, folder := range map[string]string{"--cuda": "-cuda/", "--cuda=false": "-cpu/"} {
		status, stdout, stderr := install(flag)
		if _, err := os.Stat(strings.TrimSpace(stdout)); status != 0 || err != nil || !strings.Contains(stdout, folder) {
			t.Errorf("%s: got %d, %q, %q", flag, status, stdout, stderr)
		}
		if !strings.Contains(stderr, "copying") || !strings.Contains(stderr, "not verified") {
			t.Errorf("%s: standard error has %q, want progress and a note", flag, stderr)
		}
	}
}
