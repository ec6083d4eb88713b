// Command opgen writes the op wrappers: all of package tf/op, and tf/raw_gen.go,
// which has an unexported rawXxx for each such name that package tf mentions.
// Its one argument is the root of the repository.
//
// The definitions come from the pinned Python package, so the result does not
// depend on which native library is installed, or on our packages compiling.
package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/gen/pyscript"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

//go:embed registry.py
var registryScript string

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: opgen ROOT")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal("opgen: ", err)
	}
}

func run(root string) error {
	files, err := generate(root)
	if err != nil {
		return err
	}
	old, err := filepath.Glob(filepath.Join(root, "tf", "op", "*_gen.go"))
	if err != nil {
		return err
	}
	for _, path := range old {
		if files[path] == nil {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := os.WriteFile(path, files[path], 0o644); err != nil {
			return err
		}
	}
	return nil
}

// generate returns the text of each generated file, by path.
func generate(root string) (map[string][]byte, error) {
	ops, err := publicOps(root)
	if err != nil {
		return nil, err
	}
	used, err := rawNames(filepath.Join(root, "tf"))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{filepath.Join(root, "tf", "raw_gen.go"): rawFile(ops, used)}
	for name, text := range opFiles(ops) {
		files[filepath.Join(root, "tf", "op", name)] = text
	}
	return files, nil
}

// publicOps returns the ops whose names have no leading underscore, sorted.
func publicOps(root string) ([]*operation, error) {
	out, err := pyscript.Output(root, registryScript)
	if err != nil {
		return nil, fmt.Errorf("reading the op registry: %w", err)
	}
	line, data, _ := bytes.Cut(out, []byte("\n"))
	documented := strings.Fields(string(line))
	var list tfpb.OpList
	if err := proto.Unmarshal(data, &list); err != nil {
		return nil, err
	}
	slices.SortFunc(list.Op, func(a, b *tfpb.OpDef) int { return strings.Compare(a.Name, b.Name) })
	var ops []*operation
	for _, def := range list.Op {
		if strings.HasPrefix(def.Name, "_") {
			continue
		}
		op, err := newOperation(def)
		if err != nil {
			return nil, err
		}
		op.hasPage = slices.Contains(documented, def.Name)
		ops = append(ops, op)
	}
	nameOptions(ops)
	return ops, nil
}

var rawCallPattern = regexp.MustCompile(`\braw([A-Z]\w*)`)

// rawNames returns each Xxx for which the handwritten files in dir say rawXxx.
func rawNames(dir string) (map[string]bool, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, path := range paths {
		if strings.HasSuffix(path, "_gen.go") {
			continue
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for _, match := range rawCallPattern.FindAllSubmatch(text, -1) {
			names[string(match[1])] = true
		}
	}
	return names, nil
}
