package exec

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/cgo/litert"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/lite"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
)

// On this route a function that predicts is compiled for LiteRT, once for each set of input shapes
// that has come often enough since its weights were last written. A call that
// LiteRT fails or cannot be trusted with is passed on to the next route.
func init() { register(route{name: "litert", order: liteOrder, prepare: newLiteRoute}) }

const liteOrder = 20

const (
	// maxPrograms and maxProgramBytes bound the compiled shapes of one function. They share
	// their packed weights, but each has working memory, and a model in a temporary file.
	maxPrograms     = 32
	maxProgramBytes = 2 << 30
	// maxCountedShapes bounds the shapes whose calls are counted.
	maxCountedShapes = 1024
	// optimism is how many further calls each call of a shape is taken to promise.
	optimism = 8
	// setback divides that whenever a compilation was lost to a write or an eviction.
	setback = 4
	// maxFailures is by how many the calls that were passed on may outnumber the others.
	maxFailures = 16
)

type liteRoute struct {
	*plan
	estimate lite.Estimate
	closing  context.Context // ends compilations
	cancel   func()
	working  sync.WaitGroup // compilations

	mu        sync.Mutex
	shapes    map[string]*liteShape
	writes    uint64 // of the variables, when the shapes were counted and compiled
	optimism  float64
	clock     uint64
	compiling *liteShape // one at a time, which bounds the memory and the cores that they take
}

// A liteShape is what is known of the calls with one set of input shapes.
type liteShape struct {
	calls, failures int
	usedAt          uint64
	done            chan struct{} // closed when its compilation has ended
	program         *lite.Program
	placement       lite.Placement
	refusal         error
	users           int
	dropped         bool
}

func newLiteRoute(p *plan) (runner, error) {
	switch {
	case p.inference == nil || p.inference.Engine == TensorFlow:
		return nil, errors.New("TensorFlow is its engine")
	case !runtime.HasOneDevice():
		return nil, errors.New("there are several devices")
	case !p.copied:
		return nil, errors.New("it cannot be rewritten")
	}
	if err := lite.CheckEffects(p.function); err != nil {
		return nil, err
	}
	r := &liteRoute{plan: p, estimate: lite.NewEstimate(p.function), shapes: map[string]*liteShape{}, optimism: optimism}
	if p.inference.Engine == Auto && !r.estimate.Gains() {
		return nil, errors.New("it has no product or convolution outside loops, which is where LiteRT gains")
	}
	r.closing, r.cancel = context.WithCancel(context.Background())
	return r, nil
}

func (r *liteRoute) declines(c call) string {
	if c.steps {
		return "it runs in steps"
	}
	return ""
}

func (r *liteRoute) run(c call) ([]*engine.Tensor, error) {
	shape, err := r.acquire(c, r.inference.Engine == LiteRT)
	if err == nil {
		var outputs []*engine.Tensor
		outputs, err = shape.program.Run(c.scope, c.args[:r.function.InputCount()])
		if r.release(shape, err != nil && c.scope.Context().Err() == nil); err == nil {
			return outputs, nil
		}
	}
	if ended := c.scope.Context().Err(); ended != nil {
		return nil, base.Wrap(ended)
	}
	return nil, passedOn{err}
}

// passedOn is errGaveUp, with a reason.
type passedOn struct{ error }

func (passedOn) Is(target error) bool { return target == errGaveUp }

var errNotYet = errors.New("its calls of these shapes have not yet paid for a compilation")

// acquire returns a compiled shape, which must be released. If there is only a refusal, it returns that shape with it.
func (r *liteRoute) acquire(c call, now bool) (*liteShape, error) {
	ctx, inputs := c.scope.Context(), c.args[:r.function.InputCount()]
	key := make([]byte, 0, 64)
	for _, input := range inputs {
		key = binary.AppendUvarint(key, uint64(len(input.Shape())))
		for _, size := range input.Shape() {
			key = binary.AppendUvarint(key, uint64(size))
		}
	}
	writes, known := countWrites(r.function.Captures())
	if !known {
		return nil, errors.New(uncountedWrites)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.closing.Err() == nil {
		shape := r.count(key, writes)
		switch {
		case shape.refusal != nil:
			return shape, shape.refusal
		case shape.program != nil:
			shape.users++
			return shape, nil
		case !now && (r.compiling != nil || !r.hasPaid(shape, c)):
			return nil, errNotYet
		case r.compiling == nil:
			r.startCompiling(shape, runtime.TenantOf(ctx), engine.Specs(inputs))
		}
		if _, limited := ctx.Deadline(); limited && !now {
			return nil, errors.New("it is being compiled")
		}
		done := r.compiling.done
		r.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
		}
		if r.mu.Lock(); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return nil, errClosed()
}

// count notes a call that has seen so many writes.
func (r *liteRoute) count(key []byte, writes uint64) *liteShape {
	if writes > r.writes {
		r.writes = writes
		r.drop(func(*liteShape) bool { return true })
	}
	shape := r.shapes[string(key)]
	if shape == nil {
		if len(r.shapes) >= maxCountedShapes {
			r.drop(func(s *liteShape) bool { return s.program == nil && s != r.compiling })
		}
		shape = &liteShape{}
		r.shapes[string(key)] = shape
	}
	r.clock++
	shape.calls, shape.usedAt = shape.calls+1, r.clock
	return shape
}

func (r *liteRoute) hasPaid(shape *liteShape, c call) bool {
	return shape.calls > 1 && float64(shape.calls)*r.optimism >= r.estimate.Calls(int(scaleOf(r.function, c.args)))
}

func (r *liteRoute) drop(unwanted func(*liteShape) bool) {
	lost := false
	for key, shape := range r.shapes {
		if unwanted(shape) {
			delete(r.shapes, key)
			lost, shape.dropped = lost || shape.done != nil, true
			shape.freeIfUnused()
		}
	}
	if lost {
		r.optimism = max(r.optimism/setback, 1.0/optimism)
	}
}

func (s *liteShape) freeIfUnused() {
	if s.users == 0 && s.program != nil && (s.dropped || s.refusal != nil) {
		s.program.Close()
		s.program = nil
	}
}

func (r *liteRoute) release(shape *liteShape, failed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !failed {
		shape.failures = max(shape.failures-1, -maxFailures)
	} else if shape.failures++; shape.failures > maxFailures && r.inference.Engine == Auto {
		shape.refusal = errors.New("most of its calls had to be run again on TensorFlow")
	}
	shape.users--
	shape.freeIfUnused()
}

func (r *liteRoute) startCompiling(shape *liteShape, tenant *runtime.Tenant, inputs []engine.Spec) {
	r.compiling, shape.done = shape, make(chan struct{})
	r.working.Go(func() {
		program, err := r.compile(engine.NewScope(runtime.WithTenant(r.closing, tenant)), inputs)
		r.mu.Lock()
		defer r.mu.Unlock()
		defer close(shape.done)
		if r.compiling, shape.refusal = nil, err; err != nil {
			return
		}
		if shape.program, shape.placement = program, program.Placement; program.LiteRT == 0 {
			shape.refusal = errors.New("too little of it can be lowered")
		}
		shape.freeIfUnused()
		r.evict(shape)
	})
}

func (r *liteRoute) compile(s *engine.Scope, inputs []engine.Spec) (*lite.Program, error) {
	if err := litert.Load(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(inputs, func(input engine.Spec) bool { return input.Shape.Size() == 0 }) {
		return nil, errors.New("an input is empty")
	}
	program, err := lite.Compile(s, r.function, inputs, lite.Options{
		Thrifty: r.inference.Engine == Auto, Int8: r.inference.Int8,
		Prepare: func(part *engine.Concrete) lite.Stage { return stage{r.after(liteOrder, part)} },
	})
	if err != nil {
		return nil, fmt.Errorf("it cannot be lowered for %v: %w", inputs, err)
	}
	base.Debugf("%s is compiled for %v: %+v", r.function.Name(), inputs, program.Placement)
	return program, nil
}

// evict drops the programs that have gone unused for longest, until the rest are within bounds.
func (r *liteRoute) evict(kept *liteShape) {
	for {
		var oldest *liteShape
		count, bytes := 0, 0
		for _, shape := range r.shapes {
			if shape.program != nil {
				if count, bytes = count+1, bytes+shape.program.Bytes; shape != kept && (oldest == nil || shape.usedAt < oldest.usedAt) {
					oldest = shape
				}
			}
		}
		if oldest == nil || count <= maxPrograms && bytes <= maxProgramBytes {
			return
		}
		r.drop(func(shape *liteShape) bool { return shape == oldest })
	}
}

func (r *liteRoute) close() {
	r.mu.Lock()
	r.cancel()
	r.drop(func(*liteShape) bool { return true })
	r.mu.Unlock()
	r.working.Wait()
}

// A stage is a part of a function that stays on TensorFlow.
type stage struct{ *plan }

func (s stage) Run(scope *engine.Scope, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
	return s.run(call{scope: scope, args: slices.Concat(inputs, s.function.Captures())})
}

func (s stage) Close() { s.close() }
