package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
)

func TestCommandsTakeATFLiteFile(t *testing.T) {
	path := fixture.ScalingTFLite(t, filepath.Join(t.TempDir(), "triple.tflite"), 3)
	for want, args := range map[string][]string{
		`"y": ?\[3(\.0)?, ?6(\.0)?\]`:                      {"predict", "--json=-"},
		`(?s)input +x +float32.*cannot be batched.*MUL +1`: {"inspect"},
		`\d calls/s`: {"bench", "--duration=5ms"},
	} {
		if got := succeed(t, `{"inputs": [1, 2]}`, append(args, path)...); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s lacks %s:\n%s", args[0], want, got)
		}
	}
}

func TestServeTFLiteFiles(t *testing.T) {
	const request, singly = `{"instances": [7]}`, "run singly"
	versions := filepath.Join(t.TempDir(), "scale")
	first := fixture.ScalingTFLite(t, filepath.Join(versions, "1", "triple.tflite"), 3)

	address, stop := startServe(t, first, "--port=0", "--enable_batching")
	wantServed(t, address+"/v1/models/triple:predict", request, "21")
	wantServed(t, address+"/v1/models/triple/metadata", "", "serving_default")
	if log := stop(); !strings.Contains(log, singly) {
		t.Errorf("requests are merged with no proof:\n%s", log)
	}

	address, stop = startServe(t, versions, "--port=0", "--enable_batching", "--independent-rows=scale")
	wantServed(t, address+"/v1/models/scale:predict", request, "21")
	fixture.ScalingTFLite(t, filepath.Join(versions, "2", "model.tflite"), 5)
	wantServed(t, address+"/v1/models/scale:predict", request, "35")
	if log := stop(); strings.Contains(log, singly) {
		t.Errorf("requests are not merged, though the owner vouches:\n%s", log)
	}
}
