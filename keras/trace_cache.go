package keras

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// exactTraces is how many shapes of a batch get a trace of their own: enough for
// full and short batches of two datasets. Static shapes make faster graphs.
const exactTraces = 4

// A body is code on tensors that runs traced or eagerly.
type body func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error)

// A traceCache holds the traces of one body. Past exactTraces, each new trace
// leaves open the sizes that have varied, so their number stays small however
// many lengths of sequence come.
type traceCache struct {
	mu     sync.Mutex
	traces []trace
}

type trace struct {
	inputs   []tf.Spec
	function *tf.Function
	traced   *engine.Concrete
}

// traceFor returns a trace of the body that accepts the tensors.
func (c *traceCache) traceFor(b body, options tf.FunctionOptions, tensors []*tf.Tensor) (*engine.Concrete, error) {
	if err := bridge.FirstError(tensors); err != nil {
		return nil, err
	}
	specs := bridge.Specs(tensors)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.traces {
		if slices.EqualFunc(t.inputs, specs, accepts) {
			return t.traced, nil
		}
	}
	if len(c.traces) >= exactTraces {
		for _, t := range c.traces {
			relax(specs, t.inputs)
		}
	}
	options.Inputs = specs
	function := tf.NewFunction(b, options)
	// Trace now, so that shapes which the body refuses are not kept, and relax no others.
	traced, err := (*engine.Function)(function).Concrete(nil)
	if err != nil {
		return nil, err
	}
	c.traces = append(c.traces, trace{specs, function, traced})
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

// close frees the traces. The cache can be filled again.
func (c *traceCache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.traces {
		_ = t.function.Close()
	}
	c.traces = nil
}

// eagerly runs a body op by op, and frees all that it made but the results, which are the caller's to close.
func eagerly(s *tf.Scope, b body, in []*tf.Tensor) ([]*tf.Tensor, error) {
	return bridge.Tidy(s, func(s *tf.Scope) ([]*tf.Tensor, error) {
		out, err := b(s, xslices.Map(in, func(t *tf.Tensor) *tf.Tensor { return t.In(s) }))
		return out, cmp.Or(err, bridge.FirstError(out))
	})
}
