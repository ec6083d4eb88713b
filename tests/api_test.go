package tests

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/promise"
)

// publicPackages returns what users may import, except the generated protobuf bindings.
func publicPackages(t *testing.T) (public []*types.Package) {
	list := func(args ...string) []string {
		command := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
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

func TestPromisedGoAPIIsKept(t *testing.T) {
	var features []string
	for _, pkg := range publicPackages(t) {
		for _, feature := range apiFeatures(pkg) {
			features = append(features, strings.TrimPrefix(pkg.Path(), modulePath+"/")+" "+feature)
		}
	}
	promise.Keep(t, filepath.Join("..", "api", "go.txt"), features)
}

// apiFeatures describes a package in lines, so that a change which can break a user's
// program, by the rules of golang.org/x/exp/apidiff, takes one of them away.
func apiFeatures(pkg *types.Package) (features []string) {
	add := func(format string, args ...any) { features = append(features, fmt.Sprintf(format, args...)) }
	spell := func(t types.Type) string {
		return types.TypeString(withoutParameterNames(t), func(other *types.Package) string {
			if other == pkg {
				return ""
			}
			return other.Name()
		})
	}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			if pkg.Name() == "redist" && name == "CUDA" { // its value follows the build tag
				add("const %s %s", name, spell(object.Type()))
				continue
			}
			add("const %s %s = %s", name, spell(object.Type()), object.Val().ExactString())
		case *types.Var:
			add("var %s %s", name, spell(object.Type()))
		case *types.Func:
			var constraints []string
			for parameter := range object.Signature().TypeParams().TypeParams() {
				constraints = append(constraints, "["+spell(parameter.Constraint())+"]")
			}
			add("func %s%s%s", name, strings.Join(constraints, ""), strings.TrimPrefix(spell(object.Type()), "func"))
		case *types.TypeName:
			features = append(features, typeFeatures(name, object.Type(), spell)...)
		}
	}
	return features
}

func typeFeatures(name string, t types.Type, spell func(types.Type) string) (features []string) {
	add := func(format string, args ...any) { features = append(features, fmt.Sprintf(format, args...)) }
	ofValue, receiver := types.NewMethodSet(t), types.Type(types.NewPointer(t))
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		add("type %s struct", name)
		for field := range underlying.Fields() {
			if field.Exported() {
				add("field %s.%s %s", name, field.Name(), spell(field.Type()))
			}
		}
		if types.Comparable(t) {
			add("comparable %s", name)
		}
	case *types.Interface:
		// One line has the whole of an interface that users can implement, since it must not grow.
		if receiver = t; slices.ContainsFunc(slices.Collect(underlying.Methods()), func(m *types.Func) bool { return !m.Exported() }) {
			add("type %s interface", name)
		} else if underlying.IsMethodSet() {
			add("type %s interface of %d methods", name, underlying.NumMethods())
		} else {
			add("type %s %s", name, spell(underlying))
		}
	default:
		add("type %s %s", name, spell(underlying))
	}
	for selection := range types.NewMethodSet(receiver).Methods() {
		method := selection.Obj()
		// What is promoted from an exported type is recorded with that type.
		if path := selection.Index(); !method.Exported() || len(path) > 1 && t.Underlying().(*types.Struct).Field(path[0]).Exported() {
			continue
		}
		if add("method %s.%s%s", name, method.Name(), strings.TrimPrefix(spell(method.Type()), "func")); receiver != t && ofValue.Lookup(nil, method.Name()) != nil {
			add("value method %s.%s", name, method.Name())
		}
	}
	return features
}

func withoutParameterNames(t types.Type) types.Type {
	signature, ok := t.(*types.Signature)
	if !ok {
		return t
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var list []*types.Var
		for v := range tuple.Variables() {
			list = append(list, types.NewParam(token.NoPos, nil, "", withoutParameterNames(v.Type())))
		}
		return types.NewTuple(list...)
	}
	return types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
}

func TestTheAPIRecordNoticesBreaksAndAllowsGrowth(t *testing.T) {
	features := func(source string) []string {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "", "package p; "+source, 0)
		succeed(t, err)
		pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
		succeed(t, err)
		return apiFeatures(pkg)
	}
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(a int) {}", "func F(b int) {}; func G() {}", false},
		{"func F(a int) {}", "func F(a int, more ...int) {}", true},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", true},
		{"const C = 1", "const C = 2", true},
		{"var V int", "var v int", true},
		{"type T struct{ A int }", "type T struct{ A, B, c int }", false},
		{"type T struct{ A int }", "type T struct{ A int64 }", true},
		{"type T struct{ A int }", "type T struct{ A int; b []int }", true},
		{"type T int; func (*T) M() {}", "type T int; func (T) M() {}", false},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		{"type I interface{ M() }", "type I interface{ M(); N() }", true},
		{"type I interface{ M(); m() }", "type I interface{ M(); N(); m() }", false},
	} {
		after := features(c.after)
		if broke := slices.ContainsFunc(features(c.before), func(f string) bool { return !slices.Contains(after, f) }); broke != c.breaks {
			t.Errorf("from %q to %q: break = %v", c.before, c.after, broke)
		}
	}
}
