package api

import (
	"bytes"
	"encoding/json"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const modulePath = "github.com/tfgopher/tfgopher"

// layoutRows goes from the bottom up. A package may import its own row and lower
// ones. A name that ends in /... stands for a whole tree.
var layoutRows = [][]string{
	{"third_party/..."},
	{"cgo/redist"},
	{"cgo/libtf", "cgo/litert"},
	{"cgo/kernels"},
	{"internal/engine/base", "internal/engine/opinfo"},
	{"internal/engine/guards", "internal/engine/graphguards"},
	{"internal/engine/runtime"},
	{"internal/engine"},
	{"internal/engine/control"},
	{"internal/engine/passes", "internal/engine/recurrent"},
	{"internal/engine/lite/..."},
	{"internal/engine/exec"},
	{"tf"},
	{"tf/op"},
	{"tf/nn", "tf/image", "tf/data", "tf/distribute", "tf/tftest", "tf/typed"},
	{"gradients"},
	{"saving", "saving/safetensors"},
	{
		"keras/layers", "keras/activations", "keras/initializers", "keras/regularizers", "keras/constraints",
		"keras/optimizers", "keras/losses", "keras/metrics", "keras/callbacks", "keras/tokenizers",
	},
	{"keras"},
	{"keras/tabular"},
	{"keras/pretrained"},
	{"serving", "serving/grpc", "serving/client", "serving/predictjson", "serving/requestlog", "serving/kerasformat", "serving/bucket", "keras/plot", "keras/applications"},
	{"cmd/..."},
	{"examples/...", "scripts/...", "tests/...", "internal/testing/...", "internal/gen/..."},
}

// lightModules are all that a program may get by importing tf and saving.
var lightModules = []string{modulePath, "google.golang.org/protobuf", "golang.org/x/sys", "github.com/x448/float16", "github.com/google/flatbuffers"}

// cloudModules take minutes to compile.
var cloudModules = []string{"gocloud.dev", "github.com/aws", "cloud.google.com", "google.golang.org/api"}

func inTree(path, root string) bool { return path == root || strings.HasPrefix(path, root+"/") }

func isInternal(pkg string) bool { return slices.Contains(strings.Split(pkg, "/"), "internal") }

// layoutRow returns the row of a package of this module, or -1.
func layoutRow(pkg string) int {
	return slices.IndexFunc(layoutRows, func(row []string) bool {
		return slices.ContainsFunc(row, func(name string) bool {
			root, tree := strings.CutSuffix(modulePath+"/"+name, "/...")
			return pkg == root || tree && inTree(pkg, root)
		})
	})
}

type listedPackage struct {
	ImportPath string
	Standard   bool
	Deps       []string // transitive, so internal packages hide nothing
}

func listPackages(t *testing.T) []listedPackage {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("go", "list", "-deps", "-json=ImportPath,Standard,Deps", modulePath+"/...")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, &stderr)
	}
	var packages []listedPackage
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}

func layoutFaults(packages []listedPackage) (faults []string) {
	standard := map[string]bool{}
	for _, p := range packages {
		standard[p.ImportPath] = p.Standard
	}
	for _, p := range packages {
		name, ours := strings.CutPrefix(p.ImportPath, modulePath+"/")
		// Other private packages are covered through the public ones that depend on them.
		if !ours || isInternal(name) && !inTree(name, "internal/engine") {
			continue
		}
		row := layoutRow(p.ImportPath)
		if row < 0 {
			faults = append(faults, name+" has no row in the layout")
			continue
		}
		mayUseClouds := name == "serving/bucket" || row >= layoutRow(modulePath+"/cmd")
		mayUseGRPC := mayUseClouds || name == "serving/grpc" || name == "serving/client"
		mustBeLight := name == "tf" || name == "saving"
		for _, dep := range p.Deps {
			light := standard[dep] || slices.ContainsFunc(lightModules, func(m string) bool { return inTree(dep, m) })
			switch {
			case layoutRow(dep) > row:
				faults = append(faults, name+" depends on the higher "+dep)
			case dep == "google.golang.org/grpc" && !mayUseGRPC:
				faults = append(faults, name+" depends on gRPC")
			case !mayUseClouds && slices.ContainsFunc(cloudModules, func(m string) bool { return inTree(dep, m) }):
				faults = append(faults, name+" depends on the cloud SDK "+dep)
			case inTree(dep, modulePath+"/keras") && inTree(name, "serving") && name != "serving/kerasformat":
				faults = append(faults, name+" depends on Keras")
			case inTree(dep, "go.opentelemetry.io") && row < layoutRow(modulePath+"/serving"),
				inTree(dep, "go.opentelemetry.io/otel/sdk") && inTree(name, "serving") && name != "serving/bucket":
				faults = append(faults, name+" depends on "+dep)
			case mustBeLight && !light:
				faults = append(faults, name+" depends on the heavy "+dep)
			}
		}
	}
	return faults
}

func TestImportOrder(t *testing.T) {
	for _, fault := range layoutFaults(listPackages(t)) {
		t.Errorf("%s (`go mod why` and `go list -deps` show how)", fault)
	}
}

func TestImportOrderNoticesFaults(t *testing.T) {
	for _, c := range []struct{ pkg, dep, want string }{
		{"keras/layers", modulePath + "/keras", "higher"},
		{"tf", modulePath + "/tf/op", "higher"},
		{"internal/engine", modulePath + "/internal/engine/passes", "higher"},
		{"keras", modulePath + "/internal/testing/zoo", "higher"},
		{"internal/engine/stray", modulePath + "/cgo/libtf", "no row"},
		{"serving", "google.golang.org/grpc", "gRPC"},
		{"serving", modulePath + "/keras", "Keras"},
		{"serving", "go.opentelemetry.io/otel/sdk/trace", "otel/sdk"},
		{"keras", "go.opentelemetry.io/otel/trace", "otel/trace"},
		{"serving", "gocloud.dev/blob", "cloud"},
		{"keras", "github.com/aws/smithy-go", "cloud"},
		{"saving", "gonum.org/v1/plot", "heavy"},
		{"stray", modulePath + "/tf", "no row"},
	} {
		faults := layoutFaults([]listedPackage{{ImportPath: modulePath + "/" + c.pkg, Deps: []string{c.dep}}})
		if len(faults) != 1 || !strings.Contains(faults[0], c.want) {
			t.Errorf("%s importing %s gives %q, want one fault with %q", c.pkg, c.dep, faults, c.want)
		}
	}
}

// cgoPackages are the thin binding, and all that is done to the library beside calling its C API.
var cgoPackages = []string{"cgo/libtf", "cgo/litert", "cgo/kernels", "cgo/internal/workarounds"}

// This reads the files itself, because go list leaves out those of other builds.
func TestCgoAndTheCUDATagStayInTheirPackages(t *testing.T) {
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".go" || strings.Contains(path, "/testdata/") || strings.Contains(path, "/.") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly|parser.ParseComments)
		if err != nil {
			return err
		}
		dir := strings.TrimPrefix(filepath.Dir(path), "../../")
		for _, spec := range file.Imports {
			if spec.Path.Value == `"C"` && !slices.Contains(cgoPackages, dir) {
				t.Errorf(`%s imports "C", which only %v may`, path, cgoPackages)
			}
			if spec.Path.Value == `"`+modulePath+`/cgo/internal/workarounds"` && dir != "cgo/libtf" {
				t.Errorf("%s imports the workarounds, which only cgo/libtf may", path)
			}
		}
		for _, group := range file.Comments {
			for _, line := range group.List {
				if constraint.IsGoBuild(line.Text) && strings.Contains(line.Text, "cuda") && dir != "cgo/redist" {
					t.Errorf("%s has the cuda tag, which only cgo/redist may", path)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
