package api

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"

	"github.com/tfgopher/tfgopher/internal/testing/promise"
)

// publicPackages returns what users may import, except the generated protobuf
// bindings, and an importer for the packages that those use.
func publicPackages(t *testing.T) (public []*types.Package, from types.Importer) {
	list := func(args ...string) []string {
		command := exec.CommandContext(t.Context(), "go", append([]string{"list", "-tags="}, args...)...)
		command.Stderr = os.Stderr
		output, err := command.Output()
		succeed(t, err)
		return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
	}
	paths := slices.DeleteFunc(list("-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, modulePath+"/..."), func(path string) bool {
		return isInternal(path) || inTree(path, modulePath+"/third_party") || inTree(path, modulePath+"/examples")
	})
	compiled := map[string]string{}
	for _, pair := range list(append([]string{"-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}, paths...)...) {
		path, file, _ := strings.Cut(pair, "=")
		compiled[path] = file
	}
	from = importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	for _, path := range paths {
		pkg, err := from.Import(path)
		succeed(t, err)
		public = append(public, pkg)
	}
	return public, from
}

// An apiRecord is a folder with the outline of each public package of one version.
type apiRecord struct {
	dir    string
	others types.Importer // of other modules
	read   map[string]*types.Package
}

const outlineSuffix = ".go.txt"

func (r apiRecord) file(path string) string {
	return filepath.Join(r.dir, strings.TrimPrefix(path, modulePath)+outlineSuffix)
}

func (r apiRecord) write(t *testing.T, packages []*types.Package) {
	succeed(t, os.RemoveAll(r.dir))
	for _, pkg := range packages {
		outline, err := promise.Outline(pkg)
		succeed(t, err)
		succeed(t, os.MkdirAll(filepath.Dir(r.file(pkg.Path())), 0o755))
		succeed(t, os.WriteFile(r.file(pkg.Path()), outline, 0o644))
	}
}

func (r apiRecord) Import(path string) (*types.Package, error) {
	if !inTree(path, modulePath) {
		return r.others.Import(path)
	}
	if pkg, ok := r.read[path]; ok {
		return pkg, nil
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, r.file(path), nil, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	r.read[path], err = (&types.Config{Importer: r, IgnoreFuncBodies: true}).Check(path, files, []*ast.File{file}, nil)
	return r.read[path], err
}

func (r apiRecord) changesTo(t *testing.T, now []*types.Package) []apidiff.Change {
	promised := &apidiff.Module{Path: modulePath}
	succeed(t, fs.WalkDir(os.DirFS(r.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		pkg, err := r.Import(modulePath + "/" + strings.TrimSuffix(name, outlineSuffix))
		promised.Packages = append(promised.Packages, pkg)
		return err
	}))
	return apidiff.ModuleChanges(promised, &apidiff.Module{Path: modulePath, Packages: now}).Changes
}

func TestPromisedGoAPIIsKept(t *testing.T) {
	const records = "../../api/go"
	now, others := publicPackages(t)
	recordOf := func(version string) apiRecord {
		return apiRecord{filepath.Join(records, version), others, map[string]*types.Package{}}
	}
	if version := promise.Recording(); version != "" {
		recordOf(version).write(t, now)
		for _, change := range recordOf(version).changesTo(t, now) {
			t.Errorf("the outline is not the API: %s", change.Message)
		}
	}
	versions, err := os.ReadDir(records)
	succeed(t, err)
	for _, version := range versions {
		for _, change := range recordOf(version.Name()).changesTo(t, now) {
			if !change.Compatible {
				t.Errorf("since %s: %s", version.Name(), change.Message)
			}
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
	"serving.Target", "serving.VersionStatus", "tf.Device", "tf.Index", "tf.MemoryStats", "tf.OpTime", "tokenizers.Span",
}
