// Package tinymodels has a tiny pretrained model of each family and task, with random
// weights, as Python wrote it. scripts/record-pretrained makes them.
package tinymodels

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

//go:embed models
var models embed.FS

// Dir returns the folder of a new copy of a model, such as "bert-sentences", which the test may change.
func Dir(t testing.TB, name string) string {
	t.Helper()
	files, err := fs.Sub(models, "models/"+name)
	expect.NoError(t, err)
	dir := filepath.Join(t.TempDir(), name)
	expect.NoError(t, os.CopyFS(dir, files))
	return dir
}
