// Command tflitegen writes the enumerations and the operators' options of package
// tflite, from the schema in the pinned LiteRT package. Its argument is the root of the repository.
package main

import (
	_ "embed"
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
	path := filepath.Join(os.Args[1], "internal", "formats", "tflite", "schema_gen.go")
	if err := pyscript.WriteGo(os.Args[1], script, path); err != nil {
		log.Fatal(err)
	}
}
