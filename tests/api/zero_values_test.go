package api

import (
	"fmt"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Reflection cannot list a package's types, so this writes the list for testdata/zerovalues.
func TestZeroValuesAndNilReceiversNeverPanic(t *testing.T) {
	var imports, values strings.Builder
	public, _ := publicPackages(t)
	for i, pkg := range public {
		listed := values.Len()
		for _, name := range pkg.Scope().Names() {
			object := pkg.Scope().Lookup(name)
			named, _ := object.Type().(*types.Named)
			if _, isType := object.(*types.TypeName); isType && object.Exported() && named != nil && named.TypeParams() == nil && !types.IsInterface(named) {
				fmt.Fprintf(&values, "new(p%d.%s),\n", i, name)
			}
		}
		if values.Len() > listed {
			fmt.Fprintf(&imports, "import p%d %q\n", i, pkg.Path())
		}
	}
	dir := t.TempDir()
	succeed(t, os.CopyFS(dir, os.DirFS("testdata/zerovalues")))
	list := fmt.Sprintf("package main\n%s\nvar exported = []any{\n%s}\n", &imports, &values)
	succeed(t, os.WriteFile(filepath.Join(dir, "list.go"), []byte(list), 0o600))
	output, err := exec.CommandContext(t.Context(), "go", "run", "-ldflags=-w", filepath.Join(dir, "main.go"), filepath.Join(dir, "list.go")).CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Error(err)
	}
}
