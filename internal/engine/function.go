package engine

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/cgo/redist"
	"github.com/tfgopher/tfgopher/internal/goroutine"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

const defaultMaxTraces = 32

// FunctionOptions mirrors tf.FunctionOptions, which documents the fields.
type FunctionOptions struct {
	Name      string
	Inputs    []Spec
	XLA       bool
	MaxTraces int
}

// A Function traces a body once for each combination of input specs.
type Function struct {
	body    Body
	options FunctionOptions

	tracing sync.Mutex    // held while the body runs
	tracer  atomic.Uint64 // the goroutine that runs it, or 0
	mu      sync.RWMutex
	traces  []*Concrete
	closed  bool
}

// NewFunction returns a function that has not been traced yet.
func NewFunction(body Body, options FunctionOptions) *Function {
	options.Name, options.MaxTraces = cmp.Or(options.Name, "function"), cmp.Or(options.MaxTraces, defaultMaxTraces)
	return &Function{body: body, options: options}
}

// Options returns the options, with defaults filled in.
func (f *Function) Options() FunctionOptions { return f.options }

// Call runs the trace that fits the inputs.
func (f *Function) Call(s *Scope, inputs []*Tensor) ([]*Tensor, error) {
	c, err := f.For(inputs)
	if err != nil {
		return nil, err
	}
	return c.Call(s, inputs)
}

// For returns the trace that a call on these inputs runs.
func (f *Function) For(inputs []*Tensor) (*Concrete, error) {
	if err := FirstError(inputs); err != nil {
		return nil, err
	}
	if f == nil || f.options.Inputs != nil {
		return f.Concrete(nil)
	}
	return f.find(len(inputs), func(i int) Spec { return inputs[i].Spec() }, func() (*Concrete, error) {
		return traceValues(f.options.Name, xslices.Map(inputs, like), f.traceBody)
	})
}

// Concrete returns the trace for inputs of these specs or, if the function's
// options declare its inputs, for those.
func (f *Function) Concrete(specs []Spec) (*Concrete, error) {
	if f == nil {
		return nil, Errorf(InvalidArgument, "the function is nil")
	}
	if f.options.Inputs != nil {
		specs = f.options.Inputs
	}
	return f.find(len(specs), func(i int) Spec { return specs[i] }, func() (*Concrete, error) {
		return Trace(f.options.Name, specs, f.traceBody)
	})
}

func (f *Function) cached(count int, spec func(i int) Spec) *Concrete {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, c := range f.traces {
		fits := len(c.args)-len(c.bound) == count
		for i := 0; fits && i < count; i++ {
			want := spec(i)
			fits = c.args[i].v.dtype == want.DType && c.args[i].v.shape.Equal(want.Shape)
		}
		if fits {
			return c
		}
	}
	return nil
}

func (f *Function) find(count int, spec func(i int) Spec, trace func() (*Concrete, error)) (*Concrete, error) {
	if c := f.cached(count, spec); c != nil {
		return c, nil
	}
	if err := f.startTracing(); err != nil {
		return nil, err
	}
	defer f.endTracing()
	if c := f.cached(count, spec); c != nil {
		return c, nil
	}
	switch {
	case f.body == nil:
		return nil, Errorf(InvalidArgument, "the function has no body: make it with NewFunction")
	case f.closed:
		return nil, Errorf(FailedPrecondition, "the function %s is closed", f.options.Name)
	case len(f.traces) >= f.options.MaxTraces:
		return nil, Errorf(ResourceExhausted, "%s has been traced for %d kinds of input, which is its limit: "+
			"declare the dimensions that vary as tf.Unknown in FunctionOptions.Inputs, or raise MaxTraces", f.options.Name, len(f.traces))
	}
	c, err := trace()
	if err != nil {
		return nil, err
	}
	c.xla = f.options.XLA
	f.mu.Lock()
	defer f.mu.Unlock()
	f.traces = append(f.traces, c)
	return c, nil
}

func (f *Function) startTracing() error {
	caller := goroutine.ID()
	if f.tracer.Load() == caller {
		return Errorf(InvalidArgument, "%s calls itself, which a traced function cannot do: write the recursion as a tf.While", f.options.Name)
	}
	f.tracing.Lock()
	f.tracer.Store(caller)
	return nil
}

func (f *Function) endTracing() {
	f.tracer.Store(0)
	f.tracing.Unlock()
}

// Traces returns the traces made so far.
func (f *Function) Traces() []*Concrete {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return slices.Clone(f.traces)
}

// asAttr returns the trace that stands for the function in an op's attribute.
func (f *Function) asAttr() (*Concrete, error) {
	c, err := f.Concrete(nil)
	if err != nil || len(c.bound) == 0 {
		return c, err
	}
	if !areConstants(c.bound) {
		return nil, Errorf(InvalidArgument, "%s uses variables or other resources, so an op cannot call it: pass their handles as inputs", f.options.Name)
	}
	embedding := newConcrete(f.options.Name, c.args[:len(c.args)-len(c.bound)], c.nodes, c.outputs)
	embedding.xla = c.xla
	return embedding, nil
}

// Close frees every trace.
func (f *Function) Close() {
	if f == nil {
		return
	}
	if f.startTracing() == nil { // Otherwise its own body closes it.
		defer f.endTracing()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.traces {
		c.Close()
	}
	f.traces, f.closed = nil, true
}

func (f *Function) traceBody(s *Scope, inputs []*Tensor) ([]*Tensor, error) {
	s.trace.xla = s.trace.xla || f.options.XLA
	s.trace.capturesLarge = !redist.CUDA // a capture would be copied to a GPU in every call
	return f.body(s, inputs)
}
