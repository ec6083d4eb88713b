package exec

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/cgo/redist"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/goroutine"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

const defaultMaxTraces = 32

// FunctionOptions mirrors tf.FunctionOptions, which documents the fields.
type FunctionOptions struct {
	Name      string
	Inputs    []engine.Spec
	XLA       bool
	MaxTraces int
}

// A Function traces a body once for each combination of input specs.
type Function struct {
	body    engine.Body
	options FunctionOptions

	tracing sync.Mutex    // held while the body runs
	tracer  atomic.Uint64 // the goroutine that runs it, or 0
	mu      sync.RWMutex
	traces  []*Executable
	closed  bool
}

// NewFunction returns a function that has not been traced yet.
func NewFunction(body engine.Body, options FunctionOptions) *Function {
	options.Name, options.MaxTraces = cmp.Or(options.Name, "function"), cmp.Or(options.MaxTraces, defaultMaxTraces)
	return &Function{body: body, options: options}
}

// Options returns the options, with defaults filled in.
func (f *Function) Options() FunctionOptions { return f.options }

// Call runs the trace that fits the inputs.
func (f *Function) Call(s *engine.Scope, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
	c, err := f.For(inputs)
	if err != nil {
		return nil, err
	}
	return c.Call(s, inputs)
}

// For returns the trace that a call on these inputs runs.
func (f *Function) For(inputs []*engine.Tensor) (*Executable, error) {
	if err := engine.FirstError(inputs); err != nil {
		return nil, err
	}
	if f == nil || f.options.Inputs != nil {
		return f.Trace(nil)
	}
	return f.find(len(inputs), func(i int) engine.Spec { return inputs[i].Spec() }, func() (*engine.Concrete, error) {
		b, err := f.traceOptions().Record(xslices.Map(inputs, (*engine.Tensor).Like), f.body)
		if err != nil {
			return nil, err
		}
		return b.Build(), nil
	})
}

// Trace returns the trace for inputs of these specs or, if the function's
// options declare its inputs, for those.
func (f *Function) Trace(specs []engine.Spec) (*Executable, error) {
	if f == nil {
		return nil, base.Errorf(base.InvalidArgument, "the function is nil")
	}
	if f.options.Inputs != nil {
		specs = f.options.Inputs
	}
	return f.find(len(specs), func(i int) engine.Spec { return specs[i] }, func() (*engine.Concrete, error) {
		return f.traceOptions().Trace(specs, f.body)
	})
}

func (f *Function) cached(count int, spec func(i int) engine.Spec) *Executable {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, c := range f.traces {
		fits := c.InputCount() == count
		for i := 0; fits && i < count; i++ {
			want := spec(i)
			fits = c.Args()[i].DType() == want.DType && c.Args()[i].Shape().Equal(want.Shape)
		}
		if fits {
			return c
		}
	}
	return nil
}

func (f *Function) find(count int, spec func(i int) engine.Spec, trace func() (*engine.Concrete, error)) (*Executable, error) {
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
		return nil, base.Errorf(base.InvalidArgument, "the function has no body: make it with NewFunction")
	case f.closed:
		return nil, base.Errorf(base.FailedPrecondition, "the function %s is closed", f.options.Name)
	case len(f.traces) >= f.options.MaxTraces:
		return nil, base.Errorf(base.ResourceExhausted, "%s has been traced for %d kinds of input, which is its limit: "+
			"declare the dimensions that vary as tf.Unknown in FunctionOptions.Inputs, or raise MaxTraces", f.options.Name, len(f.traces))
	}
	traced, err := trace()
	if err != nil {
		return nil, err
	}
	c := New(traced)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.traces = append(f.traces, c)
	return c, nil
}

func (f *Function) startTracing() error {
	caller := goroutine.ID()
	if f.tracer.Load() == caller {
		return base.Errorf(base.InvalidArgument, "%s calls itself, which a traced function cannot do: write the recursion as a tf.While", f.options.Name)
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
func (f *Function) Traces() []*Executable {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return slices.Clone(f.traces)
}

// AsAttr returns the trace that stands for the function in an op's attribute.
func (f *Function) AsAttr() (*engine.Concrete, error) {
	e, err := f.Trace(nil)
	switch {
	case err != nil:
		return nil, err
	case len(e.Captures()) == 0:
		return e.Concrete, nil
	case slices.ContainsFunc(e.Captures(), func(t *engine.Tensor) bool { return !t.IsConstant() }):
		return nil, base.Errorf(base.InvalidArgument, "%s uses variables or other resources, so an op cannot call it: pass their handles as inputs", f.options.Name)
	}
	embedding := e.Edit()
	embedding.Args, embedding.Captures = embedding.Args[:e.InputCount()], nil
	return embedding.Build(), nil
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

func (f *Function) traceOptions() engine.TraceOptions {
	// A capture would be copied to a GPU in every call.
	return engine.TraceOptions{Name: f.options.Name, XLA: f.options.XLA, CaptureLarge: !redist.CUDA}
}
