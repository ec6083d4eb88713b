package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/tf"
)

func TestDoctor(t *testing.T) {
	version, err := tf.Version()
	if err != nil {
		t.Fatal(err)
	}
	out := succeed(t, "", "doctor")
	for _, want := range []string{"libtensorflow", "TensorFlow  " + version, "libLiteRt.", "CPU:0 ", "a product and a convolution are right"} {
		if !strings.Contains(out, want) {
			t.Errorf("the report lacks %q:\n%s", want, out)
		}
	}

	t.Setenv("TFGOPHER_LIB", filepath.Join(t.TempDir(), "absent"))
	var stdout, stderr strings.Builder
	if status := run(t.Context(), []string{"doctor"}, nil, &stdout, &stderr); status != 1 || !strings.Contains(stderr.String(), "tfgopher install") {
		t.Errorf("without a library: the status %d and %q", status, &stderr)
	}
}
