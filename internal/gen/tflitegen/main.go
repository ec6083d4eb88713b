// Command tflitegen writes the enumerations and the operators' options of package
// tflite, from the schema in the pinned LiteRT package. Its argument is the root of the repository.
package main

import (
	_ "embed"
	"go/format"
	"log"
	"os"
	"path/filepath"

	"github.com/tfgopher/tfgopher/internal/gen/pyscript"
)

//go:embed schema.py
var script string

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: tflitegen ROOT")
	}
	if err := generate(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(root string) error {
	source, err := pyscript.Output(root, script)
	if err != nil {
		return err
	}
	if source, err = format.Source(source); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(root, "internal", "formats", "tflite", "schema_gen.go"), source, 0o644)
}
