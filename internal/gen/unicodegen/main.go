// Command unicodegen writes the character tables of package tokenizers, by asking the pinned
// tokenizers package what it does with each character. Its argument is the root of the repository.
package main

import (
	_ "embed"
	"log"
	"os"
	"path/filepath"

	"github.com/tfgopher/tfgopher/internal/gen/pyscript"
)

//go:embed probe.py
var script string

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: unicodegen ROOT")
	}
	path := filepath.Join(os.Args[1], "keras", "tokenizers", "unicode_gen.go")
	if err := pyscript.WriteGo(os.Args[1], script, path); err != nil {
		log.Fatal(err)
	}
}
