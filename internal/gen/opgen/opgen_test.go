package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestCommittedWrappersAreWhatGenerateGives(t *testing.T) {
	root := filepath.Join("..", "..", "..")
	files, err := generate(root)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range files {
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date (read error: %v); run go generate ./tf/op", path, err)
		}
	}
	committed, err := filepath.Glob(filepath.Join(root, "tf", "op", "*_gen.go"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range committed {
		if files[path] == nil {
			t.Errorf("%s is no longer generated; run go generate ./tf/op", path)
		}
	}
}
