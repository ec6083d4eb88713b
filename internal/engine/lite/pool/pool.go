package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"sync"

	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

// ErrClosed is the error of a call after [Pool.Close].
var ErrClosed = errors.New("the LiteRT model is closed")

// largeCall is the working memory from which a call counts as large.
const largeCall = 4 << 20

// Options configures [New].
type Options struct {
	// Threads is the most that one call uses. The default is tf.Options.Threads.
	Threads int
	// CacheBytes bounds the estimated working memory of idle instances. The default is 256 MiB.
	// The instances of the latest calls, one for each core, are kept whatever their size.
	CacheBytes int
}

// A Tensor is an input or an output. The model says what its type is.
type Tensor struct {
	Shape []int
	Data  []byte // the elements in row-major order
}

// A Pool runs one model. It is safe for concurrent use, and must be closed.
type Pool struct {
	program *program
	threads int
	cores   int
	// turns has a token for each running call. It has more than there are cores, so that a small call
	// need not wait for large ones. Those also need one of largeTurns, since more of them would only take memory.
	turns, largeTurns chan struct{}
	closing           chan struct{}
	close             sync.Once
	idle              cache
}

// New checks and compiles a model, which takes about as long as copying its weights twice.
// Its error wraps litert.ErrNotInstalled if that is the cause; call litert.Load to learn so beforehand.
//
// The model must keep no state between runs, since calls go to any instance.
func New(model *tflite.Model, opts Options) (*Pool, error) {
	program, err := newProgram(model)
	if err != nil {
		return nil, err
	}
	cores := goruntime.GOMAXPROCS(0)
	return &Pool{
		program:    program,
		threads:    cmp.Or(opts.Threads, runtime.KernelThreads()),
		cores:      cores,
		turns:      make(chan struct{}, 2*cores+2),
		largeTurns: make(chan struct{}, cores),
		closing:    make(chan struct{}),
		idle:       cache{least: cores, most: 32 + 2*cores, budget: cmp.Or(opts.CacheBytes, 256<<20)},
	}, nil
}

// Accelerated reports whether XNNPACK took the whole model. Other operators run on LiteRT's own, slower kernels.
func (p *Pool) Accelerated() bool { return p.program.accelerated }

// Run calls one of the model's [tflite.Model.EntryPoints], by index, and passes its outputs to use.
// Inputs and outputs are in the order of that signature's ports. An input may have any
// shape that fits its tensor's ShapeSignature.
//
// The outputs are the pool's memory: use must copy what it keeps, change nothing and not call the pool.
// It runs on the caller's goroutine, and its error is Run's. If ctx ends first, Run returns
// ctx.Err() within a few milliseconds. The inputs are not touched once Run has returned.
func (p *Pool) Run(ctx context.Context, signature int, inputs []Tensor, use func(outputs []Tensor) error) error {
	if signature < 0 || signature >= len(p.program.entries) {
		return fmt.Errorf("the model has no signature %d", signature)
	}
	entry := p.program.entries[signature]
	if err := entry.check(inputs); err != nil {
		return err
	}
	large := entry.workingBytes(inputs) >= largeCall
	if err := p.admit(ctx, large); err != nil {
		return err
	}
	threads := min(p.threads, share(p.cores, callers.enter()))
	in := p.idle.take(entry, threads, inputs)
	if in == nil {
		in = &instance{program: p.program, entry: entry, threads: threads}
	}
	in.large = large
	err := in.load(inputs)
	if err == nil {
		var abandoned bool
		if abandoned, err = p.await(ctx, in); abandoned {
			return err
		}
	}
	defer p.finish(in, err)
	if err != nil {
		return err
	}
	return use(in.results)
}

func (p *Pool) admit(ctx context.Context, large bool) error {
	if large {
		if err := p.take(ctx, p.largeTurns); err != nil {
			return err
		}
	}
	err := p.take(ctx, p.turns)
	if err != nil && large {
		<-p.largeTurns
	}
	return err
}

func (p *Pool) take(ctx context.Context, turns chan struct{}) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case <-p.closing:
		return ErrClosed
	default:
	}
	select {
	case turns <- struct{}{}: // A select of one case costs less.
		return nil
	default:
	}
	select {
	case turns <- struct{}{}:
		return nil
	case <-p.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// await runs an instance. If it reports that it has abandoned the run, the call is finished when that ends.
func (p *Pool) await(ctx context.Context, in *instance) (abandoned bool, err error) {
	if ctx.Done() == nil || in.isBrief() {
		return false, in.run()
	}
	done := make(chan error, 1)
	go func() { done <- in.run() }()
	select {
	case err := <-done:
		return false, err
	case <-ctx.Done():
		in.cancel()
		go func() { p.finish(in, <-done) }()
		return true, ctx.Err()
	}
}

// finish ends a call. What a failure leaves in an instance is unknown, so it is not used again.
func (p *Pool) finish(in *instance, err error) {
	callers.leave()
	large := in.large
	if err != nil || in.cancelled.Load() {
		in.close()
	} else {
		for _, evicted := range p.idle.put(in) {
			evicted.close()
		}
	}
	if <-p.turns; large {
		<-p.largeTurns
	}
}

// Close waits for the running calls, abandoned ones too, and frees everything. It may be called again.
func (p *Pool) Close() {
	p.close.Do(func() {
		close(p.closing)
		for range cap(p.turns) {
			p.turns <- struct{}{}
		}
		for _, in := range p.idle.instances {
			in.close()
		}
		p.idle.instances = nil
		p.program.close()
	})
}
