package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestCommittedBindingsAreWhatGenerateGives(t *testing.T) {
	root := filepath.Join("..", "..", "..")
	files, err := readDescriptors(root)
	if err != nil {
		t.Fatal(err)
	}
	sources, err := generate(files)
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range sources {
		path := pathOf(root, source)
		if got, err := os.ReadFile(path); err != nil || string(got) != credit+source.GetContent() {
			t.Errorf("%s is out of date (read error: %v); run go generate ./third_party/...", path, err)
		}
	}
	if committed, err := bindingFiles(root); err != nil || len(committed) != len(sources) {
		t.Errorf("%d files are committed and %d generated (error: %v)", len(committed), len(sources), err)
	}
}
