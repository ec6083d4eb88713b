package tests

import (
	"archive/zip"
	"bytes"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"

	"github.com/tfgopher/tfgopher/internal/promise"
)

// publicPackages returns what users may import, except the generated protobuf bindings.
func publicPackages(t *testing.T) (public []*types.Package) {
	list := func(args ...string) []string {
		command := exec.CommandContext(t.Context(), "go", append([]string{"list", "-tags="}, args...)...)
		command.Stderr = os.Stderr
		output, err := command.Output()
		succeed(t, err)
		return strings.Fields(string(output))
	}
	paths := slices.DeleteFunc(list("-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, modulePath+"/..."), func(path string) bool {
		return isInternal(path) || inTree(path, modulePath+"/third_party") || inTree(path, modulePath+"/examples")
	})
	compiled := list(append([]string{"-export", "-f", "{{.Export}}"}, paths...)...)
	from := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[slices.Index(paths, path)])
	})
	for _, path := range paths {
		pkg, err := from.Import(path)
		succeed(t, err)
		public = append(public, pkg)
	}
	return public
}

// writeAPI stores an entry for each package. Its format is that of golang.org/x/tools,
// and not the compiler's, so it does not change with the version of Go.
func writeAPI(t *testing.T, path string, packages []*types.Package) {
	var stored bytes.Buffer
	archive := zip.NewWriter(&stored)
	for _, pkg := range packages {
		entry, err := archive.Create(pkg.Path())
		succeed(t, err)
		succeed(t, gcexportdata.Write(entry, token.NewFileSet(), pkg)) // An empty set leaves out files and lines.
	}
	succeed(t, archive.Close())
	succeed(t, os.WriteFile(path, stored.Bytes(), 0o644))
}

func readAPI(t *testing.T, path string) (packages []*types.Package) {
	archive, err := zip.OpenReader(path)
	succeed(t, err)
	defer archive.Close()
	imports := map[string]*types.Package{}
	for _, file := range archive.File {
		entry, err := file.Open()
		succeed(t, err)
		pkg, err := gcexportdata.Read(entry, token.NewFileSet(), imports, file.Name)
		succeed(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

func breaksBetween(before, after []*types.Package) (breaks []string) {
	report := apidiff.ModuleChanges(&apidiff.Module{Path: modulePath, Packages: before}, &apidiff.Module{Path: modulePath, Packages: after})
	for _, change := range report.Changes {
		if !change.Compatible {
			breaks = append(breaks, change.Message)
		}
	}
	return breaks
}

func TestPromisedGoAPIIsKept(t *testing.T) {
	now := publicPackages(t)
	if version := promise.Recording(); version != "" {
		writeAPI(t, "../api/go-"+version+".zip", now)
	}
	records, _ := filepath.Glob("../api/go-*.zip")
	if len(records) == 0 {
		t.Fatal("api/ has no record of the Go API")
	}
	for _, record := range records {
		promised := readAPI(t, record)
		for _, broken := range breaksBetween(promised, now) {
			t.Errorf("since %s: %s", filepath.Base(record), broken)
		}
		if len(breaksBetween(promised, now[1:])) == 0 {
			t.Errorf("%s does not miss the package %s", record, now[0].Path())
		}
	}

	t.Run("structs can gain fields", func(t *testing.T) {
		for _, pkg := range now {
			for _, name := range pkg.Scope().Names() {
				declared, ok := pkg.Scope().Lookup(name).(*types.TypeName)
				if !ok || !declared.Exported() || pkg.Name() == "op" || pkg.Name() == "libtf" {
					continue
				}
				_, isStruct := declared.Type().Underlying().(*types.Struct)
				if name = pkg.Name() + "." + name; isStruct && types.Comparable(declared.Type()) && !slices.Contains(plainValues, name) {
					t.Errorf("%s is comparable, so it could never gain a slice: start it with the field _ compat.Growable", name)
				}
			}
		}
	})
}

// plainValues are the structs that users may compare, besides the handles of libtf and the options of op.
var plainValues = []string{
	"constraints.NonNeg", "distribute.Replica", "distribute.Worker", "gradients.Gradient", "losses.Crossentropy", "redist.Progress",
	"serving.Target", "serving.VersionStatus", "tf.Device", "tf.Index", "tf.MemoryStats", "tf.OpTime",
}
