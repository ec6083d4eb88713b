// Package tracecache keeps the traces of a model's train, test and predict functions
// by the shapes of their inputs, and runs the same code eagerly.
package tracecache

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// exactTraces is how many shapes of a batch get a trace of their own: enough for
// full and short batches of two datasets. Static shapes make faster graphs.
const exactTraces = 4

// A Body is code on tensors that runs traced or Eagerly.
type Body func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error)

// A Cache holds the traces of one body. Past exactTraces, each new trace
// leaves open the sizes that have varied, so their number stays small however
// many lengths of sequence come.
type Cache struct {
	mu     sync.Mutex
	traces []trace
}

type trace struct {
	inputs   []tf.Spec
	xla      bool
	function *tf.Function
	traced   *exec.Executable
}

// For returns a trace of the body that accepts the tensors.
func (c *Cache) For(b Body, options tf.FunctionOptions, tensors []*tf.Tensor) (*exec.Executable, error) {
	if err := tensorlist.FirstError(tensors); err != nil {
		return nil, err
	}
	specs := tensorlist.Specs(tensors)
	c.mu.Lock()
	defer c.mu.Unlock()
	alike := 0
	for _, t := range c.traces {
		if t.xla != options.XLA {
			continue
		}
		if alike++; slices.EqualFunc(t.inputs, specs, accepts) {
			return t.traced, nil
		}
	}
	if alike >= exactTraces {
		for _, t := range c.traces {
			relax(specs, t.inputs)
		}
	}
	options.Inputs = specs
	function := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		(*engine.Scope)(s).KeepLocal()
		return b(s, in)
	}, options)
	// Trace now, so that shapes which the body refuses are not kept, and relax no others.
	traced, err := (*exec.Function)(function).Trace(nil)
	if err != nil {
		return nil, err
	}
	c.traces = append(c.traces, trace{specs, options.XLA, function, traced})
	return traced, nil
}

func accepts(traced, given tf.Spec) bool {
	return traced.DType == given.DType && traced.Shape.Compatible(given.Shape)
}

// relax forgets the sizes in which specs differ from others of the same kind.
func relax(specs, others []tf.Spec) {
	sameKind := func(a, b tf.Spec) bool { return a.DType == b.DType && len(a.Shape) == len(b.Shape) }
	if !slices.EqualFunc(specs, others, sameKind) {
		return
	}
	for i, spec := range specs {
		for axis, size := range others[i].Shape {
			if spec.Shape[axis] != size {
				spec.Shape[axis] = tf.Unknown
			}
		}
	}
}

// Close frees the traces. The cache can be filled again.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.traces {
		_ = t.function.Close()
	}
	c.traces = nil
}

// Eagerly runs a body op by op, and frees all that it made but the results, which are the caller's to close.
func Eagerly(s *tf.Scope, b Body, in []*tf.Tensor) ([]*tf.Tensor, error) {
	return tf.Tidy(s, func(s *tf.Scope) ([]*tf.Tensor, error) {
		out, err := b(s, xslices.Map(in, func(t *tf.Tensor) *tf.Tensor { return t.In(s) }))
		return out, cmp.Or(err, tensorlist.FirstError(out))
	})
}
