package engine

import (
	"cmp"
	goruntime "runtime"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/graphguards"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A registration tracks a function's presence in the eager contexts. It is added
// to each on first use there, and removed when it is closed and idle, or is collected.
type registration struct {
	mu      sync.Mutex
	present uint32   // a bit for each context
	names   []string // of what was added
	running int
	leaving bool
	cleanup goruntime.Cleanup
	shared  atomic.Bool // a trace calls it by name and may outlive it, so only the collector removes it
}

// A Finish edits the message of a function, and of each that it calls, as a context first gets it.
// It may be nil. What XLA compiles is left alone.
type Finish func(*tfpb.FunctionDef)

// register adds the function and its callees to a context.
func (d *definition) register(in *runtime.Context, finish Finish) error {
	r := &d.registration
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leaving = false
	return d.registerLocked(in, finish)
}

func (d *definition) registerLocked(in *runtime.Context, finish Finish) error {
	r := &d.registration
	if r.present&(1<<in.Index()) != 0 {
		return nil
	}
	defs, err := d.runnable(in, finish)
	if err != nil {
		return err
	}
	if r.present == 0 {
		r.names = xslices.Map(defs, func(def *tfpb.FunctionDef) string { return def.Signature.Name })
	}
	for _, def := range slices.Backward(defs) {
		serialized, err := proto.Marshal(def)
		if err != nil {
			return err
		}
		if err := in.AddFunction(serialized); err != nil {
			return err
		}
	}
	if r.present == 0 {
		r.cleanup = goruntime.AddCleanup(d, removeFunctions, r.names)
	}
	r.present |= 1 << in.Index()
	return nil
}

// runnable returns what must be added to a context for the function to run there.
func (d *definition) runnable(in *runtime.Context, finish Finish) ([]*tfpb.FunctionDef, error) {
	if d.xla {
		return d.forXLA()
	}
	for _, callee := range d.callees() {
		if err := callee.register(in, finish); err != nil {
			return nil, err
		}
	}
	def, err := d.functionDef()
	if err != nil {
		return nil, err
	}
	if finish != nil {
		finish(def)
	}
	def.NodeDef, err = graphguards.Insert(def.NodeDef, true, runtime.HasGPU())
	return []*tfpb.FunctionDef{def}, err
}

// forXLA returns the function with its own copies of all that it calls, since
// XLA cannot compile the guards that those have for other callers.
func (d *definition) forXLA() ([]*tfpb.FunctionDef, error) {
	defs, err := xslices.TryMap(d.withCallees(), (*definition).functionDef)
	if err != nil {
		return nil, err
	}
	renamed := map[string]string{}
	for _, def := range defs[1:] {
		renamed[def.Signature.Name] = def.Signature.Name + d.name
		def.Signature.Name += d.name
	}
	for _, def := range defs {
		for _, node := range def.NodeDef {
			for _, name := range base.FunctionNames(node) {
				*name = cmp.Or(renamed[*name], *name)
			}
		}
	}
	return defs, nil
}

func removeFunctions(names []string) {
	contexts, _ := runtime.Contexts() // It has started.
	for _, c := range contexts {
		for _, name := range names {
			_ = c.RemoveFunction(name) // it fails only for an unknown name
		}
	}
}

// Use registers the function and keeps it so until Done is called.
func (d *definition) Use(in *runtime.Context, finish Finish) error {
	r := &d.registration
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := d.registerLocked(in, finish); err != nil {
		return err
	}
	r.running++
	return nil
}

// Done undoes Use.
func (d *definition) Done() {
	r := &d.registration
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running--
	d.leaveIfIdle()
}

// Unregister frees the function's kernels once no call runs, unless a trace calls it.
func (d *definition) Unregister() {
	r := &d.registration
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leaving = !r.shared.Load()
	d.leaveIfIdle()
}

func (d *definition) leaveIfIdle() {
	if r := &d.registration; r.leaving && r.present != 0 && r.running == 0 {
		r.cleanup.Stop()
		r.present = 0
		removeFunctions(r.names)
	}
}

func (d *definition) callees() []*Concrete {
	if d.imported != nil {
		return d.imported.callees
	}
	var callees []*Concrete
	for _, n := range d.nodes {
		callees = append(callees, n.Callees()...)
	}
	return callees
}

// withCallees returns the function and all that it calls, each once.
func (d *definition) withCallees() []*definition {
	all, seen := []*definition{d}, map[*definition]bool{d: true}
	for i := 0; i < len(all); i++ {
		for _, callee := range all[i].callees() {
			if !seen[callee.definition] {
				all, seen[callee.definition] = append(all, callee.definition), true
			}
		}
	}
	return all
}

// Library returns new FunctionDefs of the function and then of all that it calls.
func (c *Concrete) Library() ([]*tfpb.FunctionDef, error) {
	return xslices.TryMap(c.withCallees(), (*definition).functionDef)
}

// Ops yields the op of each node of the function and of all that it calls.
func (d *definition) Ops(yield func(op string) bool) {
	for _, f := range d.withCallees() {
		ops := xslices.Map(f.nodes, func(n *Node) string { return n.Op })
		if f.Opaque() != nil {
			ops = xslices.Map(f.imported.def.GetNodeDef(), (*tfpb.NodeDef).GetOp)
		}
		if slices.ContainsFunc(ops, func(op string) bool { return !yield(op) }) {
			return
		}
	}
}
