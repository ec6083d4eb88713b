package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
)

// scalingCode is Python's for lambda x: x / 127.5 - 1.0.
const scalingCode = "4wEAAAAAAAAAAQAAAAIAAABDAAAAcwwAAAB8AGQBGwBkAhgAUwApA07nAAAAAADgX0DnAAAAAAAA8D+pACkB2gF4cgMAAAByAwAAAPoIbW9kZWwucHnaCDxsYW1iZGE+AQAAAPMAAAAA"

func TestInspectPrintsWhatALambdaWasReadAs(t *testing.T) {
	model, err := keras.Sequential(keras.Input(2), &layers.Identity{Base: layers.Base{Name: "scale"}})
	must(t, err)
	defer model.Close()
	plain := filepath.Join(t.TempDir(), "model.keras")
	must(t, model.Save(t.Context(), plain))
	withCode := func(code string) string {
		function := `"function":{"class_name":"__lambda__","config":{"code":"` + code + `"}},`
		return rewriteConfig(t, plain, `"class_name":"Identity","config":{`, `"class_name":"Lambda","config":{`+function)
	}

	path := withCode(scalingCode)
	for want, args := range map[string][]string{
		"scale  lambda x: x / 127.5 - 1.0\n":   {"inspect", path},
		`"scale": "lambda x: x / 127.5 - 1.0"`: {"inspect", path, "--json"},
	} {
		if got := succeed(t, "", args...); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want a text with %q", args, got, want)
		}
	}
	wantFailure(t, "not the code of Python 3.6 to 3.13", "inspect", withCode("AAAA"))
}
