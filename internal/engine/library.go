package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A Library holds the functions of a loaded model, under names of their own.
type Library struct {
	mu        sync.Mutex
	sources   map[string]*tfpb.FunctionDef
	functions map[string]*Concrete // nil while one is being loaded
}

// An importedFunction is what a definition keeps of the FunctionDef it came from.
type importedFunction struct {
	def     *tfpb.FunctionDef // renamed, and never changed
	callees []*Concrete
	opaque  error // why the function can only run whole, if so
}

// Opaque returns why the function cannot run op by op, or nil if it can.
func (d *definition) Opaque() error {
	if d.imported == nil {
		return nil
	}
	return d.imported.opaque
}

// Imported reports whether the function comes from a file.
func (d *definition) Imported() bool { return d.imported != nil }

// Inlinable reports whether a trace takes in the function's ops in place of a call. On a GPU,
// the graph optimizer swaps a function of Keras 2 for another implementation, such as cuDNN's.
func (d *definition) Inlinable() bool {
	return !d.xla && (d.imported == nil || d.imported.def.Attr["api_implements"] == nil || !runtime.HasGPU())
}

// Import returns a library that loads each function when it is first needed.
func Import(library *tfpb.FunctionDefLibrary) (*Library, error) {
	l := &Library{sources: map[string]*tfpb.FunctionDef{}, functions: map[string]*Concrete{}}
	for _, def := range library.GetFunction() {
		name := def.GetSignature().GetName()
		if name == "" {
			return nil, base.Errorf(base.DataLoss, "a function of the library has no name")
		}
		l.sources[name] = def
	}
	return l, nil
}

// Bind returns a function whose last arguments are always the captures.
func (l *Library) Bind(name string, captures []*Tensor) (*Concrete, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c, err := l.load(name)
	if err != nil {
		return nil, err
	}
	if len(captures) > len(c.args) {
		return nil, base.Errorf(base.DataLoss, "the function %s takes %d arguments, fewer than its %d captures", name, len(c.args), len(captures))
	}
	bound := xslices.Map(captures, (*Tensor).Detach)
	return &Concrete{definition: c.definition, bound: bound}, FirstError(bound)
}

// Close frees the kernels of the library's functions. Those that a trace
// calls are left to the collector.
func (l *Library) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.functions {
		c.Unregister()
	}
	l.sources, l.functions = nil, nil
}

func (l *Library) load(name string) (*Concrete, error) {
	if c, seen := l.functions[name]; seen {
		if c == nil {
			return nil, base.Errorf(base.Unimplemented, "the function %s calls itself", name)
		}
		return c, nil
	}
	source := l.sources[name]
	if source == nil {
		return nil, base.Errorf(base.NotFound, "the model has no function %s, or is closed", name)
	}
	l.functions[name] = nil
	defer func() {
		if l.functions[name] == nil {
			delete(l.functions, name)
		}
	}()
	imported := &importedFunction{def: proto.CloneOf(source)}
	d := &definition{name: uniqueName(name), imported: imported, xla: source.GetAttr()["_XlaMustCompile"].GetB()}
	imported.def.Signature.Name = d.name
	callees := map[string]*Concrete{}
	for _, node := range imported.def.GetNodeDef() {
		// Lowering would rule out the caller's thread. On a GPU, package exec asks for it again.
		delete(node.Attr, "_lower_using_switch_merge")
		if err := l.renameCallees(node, callees); err != nil {
			return nil, err
		}
	}
	imported.callees = slices.SortedFunc(maps.Values(callees), func(a, b *Concrete) int { return strings.Compare(a.name, b.name) })
	if err := d.parse(callees); err != nil {
		imported.opaque = base.Errorf(base.Unimplemented, "the loaded function %s can only run whole, not in a trace or under a tape: %w", name, err)
		d.access = writes
	}
	l.functions[name] = &Concrete{definition: d}
	return l.functions[name], nil
}

// renameCallees loads the functions that a node names, and gives it their new names.
func (l *Library) renameCallees(node *tfpb.NodeDef, callees map[string]*Concrete) error {
	for _, name := range base.FunctionNames(node) {
		if l.sources[*name] == nil {
			continue
		}
		callee, err := l.load(*name)
		if err != nil {
			return fmt.Errorf("node %s: %w", node.GetName(), err)
		}
		*name, callees[callee.name] = callee.name, callee
	}
	return nil
}
