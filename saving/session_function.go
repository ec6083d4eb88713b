package saving

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// callsBeforeTracing is how many calls a session answers, with no write between them, before [Auto] looks at its graph.
const callsBeforeTracing = 16

// A sessionFunction is what a signature needs of a session's graph, as a function that LiteRT can be given.
// It holds the values of the variables, and so lasts until a run may have written one.
type sessionFunction struct {
	session         *Session
	inputs, outputs graphdef.Ports
	calls           atomic.Int64
	counted         atomic.Uint64 // the session's writes when calls was 0

	mu      sync.RWMutex
	traced  *exec.Executable
	refusal error
	writes  uint64
}

// try makes a call on LiteRT if it can.
func (f *sessionFunction) try(s *engine.Scope, arguments []*engine.Tensor) (outputs []*engine.Tensor, took bool) {
	if writes := f.session.writes.Load(); f.counted.Swap(writes) != writes {
		f.calls.Store(0)
	}
	if chosen := f.session.life.inference.Engine; chosen == exec.TensorFlow || chosen == exec.Auto && f.calls.Add(1) < callsBeforeTracing {
		return nil, false
	}
	_ = f.with(s.Context(), func(traced *exec.Executable) error {
		outputs, took = traced.TryLiteRT(s, arguments)
		return nil
	})
	return outputs, took
}

// lend is with, after which calls use the function at once.
func (f *sessionFunction) lend(ctx context.Context, use func(*exec.Executable) error) error {
	f.counted.Store(f.session.writes.Load())
	f.calls.Store(callsBeforeTracing)
	return f.with(ctx, use)
}

func (f *sessionFunction) with(ctx context.Context, use func(*exec.Executable) error) error {
	writes := f.session.writes.Load()
	isCurrent := func() bool { return f.refusal != nil || f.traced != nil && f.writes >= writes }
	f.mu.RLock()
	defer f.mu.RUnlock()
	if !isCurrent() {
		f.mu.RUnlock()
		f.mu.Lock()
		if !isCurrent() {
			f.traced.Close()
			if f.traced, f.refusal = f.trace(ctx); ctx.Err() != nil {
				f.refusal = nil
			}
			f.writes = writes
			f.session.functions.Store(weak.Make(f), nil)
		}
		f.mu.Unlock()
		f.mu.RLock()
	}
	if f.traced == nil {
		return errors.Join(f.refusal, ctx.Err())
	}
	return use(f.traced)
}

func (s *Session) closeFunctions() {
	for f := range s.functions.Range {
		if function := f.(weak.Pointer[sessionFunction]).Value(); function != nil {
			function.traced.Close()
		}
	}
}

// isStored reports whether only the session has a node's value.
func isStored(node *tfpb.NodeDef) bool {
	return node.Op == "Const" || node.Op == "Variable" || node.Op == "VariableV2" || node.Op == "ReadVariableOp"
}

// fetchStored returns the constants and variables that the signature needs, by their tensors' names.
func (f *sessionFunction) fetchStored(ctx context.Context) (map[string]*engine.Tensor, error) {
	var stored graphdef.Ports
	nodes := f.session.index.Needed(f.outputs.Tensors, f.inputs.Tensors)
	for _, node := range nodes {
		def, _ := engine.OpDef(node.Op)
		switch traits := opinfo.Of(node.Op); {
		case isStored(node):
			stored.Tensors = append(stored.Tensors, graphdef.TensorName(node.Name, 0))
		case node.Op == "VarHandleOp" || node.Op == "Assert":
		case def == nil || opinfo.HasState(def) || traits.Control != opinfo.NotControl:
			return nil, fmt.Errorf("its op %s runs only in a session", node.Op)
		}
	}
	plan, err := f.session.native.Prepare(nil, endpoints(stored), nil, false)
	if err != nil {
		return nil, err
	}
	values, err := plan.Run(ctx, nil, func(string) []engine.Spec { return nil })
	named := map[string]*engine.Tensor{}
	for i, value := range values {
		named[stored.Tensors[i]] = value
	}
	return named, err
}

func (f *sessionFunction) trace(ctx context.Context) (*exec.Executable, error) {
	if len(slices.Compact(slices.Sorted(slices.Values(xslices.Map(f.inputs.Tensors, graphdef.Canonical))))) < len(f.inputs.Tensors) {
		return nil, errors.New("two of its inputs are one tensor")
	}
	stored, err := f.fetchStored(ctx)
	defer func() {
		for _, value := range stored {
			value.Close()
		}
	}()
	if err != nil {
		return nil, err
	}
	specs := make([]engine.Spec, len(f.inputs.Specs))
	for i, spec := range f.inputs.Specs {
		specs[i] = engine.Spec{DType: engine.DType(spec.DType), Shape: engine.Shape(spec.Shape)}
	}
	traced, err := engine.TraceOptions{Name: "session", CaptureLarge: true}.Trace(specs, func(s *engine.Scope, in []*engine.Tensor) ([]*engine.Tensor, error) {
		t := graphTracer{s, f.session.index, stored, map[string]*engine.Tensor{}, map[string][]*engine.Tensor{}}
		for i, tensor := range f.inputs.Tensors {
			t.fed[graphdef.Canonical(tensor)] = in[i]
		}
		return xslices.TryMap(f.outputs.Tensors, t.tensor)
	})
	if err != nil {
		return nil, err
	}
	executable := exec.New(traced)
	executable.Infer(&f.session.life.inference)
	return executable, nil
}

// A graphTracer adds the nodes of a graph to a trace.
type graphTracer struct {
	scope       *engine.Scope
	index       *graphdef.Index
	stored, fed map[string]*engine.Tensor
	outputs     map[string][]*engine.Tensor // by node
}

func (t graphTracer) tensor(name string) (*engine.Tensor, error) {
	for _, known := range []map[string]*engine.Tensor{t.fed, t.stored} {
		if value := known[graphdef.Canonical(name)]; value != nil {
			return value, nil
		}
	}
	node, output := graphdef.SplitName(name)
	outputs, err := t.node(node)
	if err != nil {
		return nil, err
	}
	if output < 0 || output >= len(outputs) {
		return nil, fmt.Errorf("it lacks the tensor %q", name)
	}
	return outputs[output], nil
}

func (t graphTracer) node(name string) ([]*engine.Tensor, error) {
	node := t.index.Nodes[name]
	if outputs, seen := t.outputs[name]; seen || node == nil || isStored(node) {
		return outputs, nil
	}
	if node.Op == "VarHandleOp" || node.Op == "Placeholder" {
		return nil, fmt.Errorf("its %s %q has a value only in the session", node.Op, name)
	}
	t.outputs[name] = nil
	call := engine.Call{Op: node.Op, Scope: t.scope}
	for _, input := range node.Input {
		var err error
		if earlier, isControl := strings.CutPrefix(input, "^"); isControl {
			_, err = t.node(earlier)
		} else {
			call.Inputs = append(call.Inputs, nil)
			call.Inputs[len(call.Inputs)-1], err = t.tensor(input)
		}
		if err != nil {
			return nil, err
		}
	}
	def, err := engine.OpDef(node.Op)
	if err != nil {
		return nil, err
	}
	for _, arg := range def.InputArg {
		if arg.NumberAttr != "" || arg.TypeListAttr != "" {
			call.Lists = append(call.Lists, int(node.Attr[arg.NumberAttr].GetI())+len(node.Attr[arg.TypeListAttr].GetList().GetType()))
		}
	}
	for _, attr := range def.Attr {
		if value := node.Attr[attr.Name]; value != nil {
			call.Attrs = append(call.Attrs, engine.Attr{Name: attr.Name, Value: value})
		}
	}
	t.outputs[name], err = call.Run()
	return t.outputs[name], err
}
