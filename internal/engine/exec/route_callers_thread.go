package exec

import (
	"errors"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/cgo/redist"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/passes"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// The eager context hands every function to a pool and waits, which takes longer than a small
// model does. Of the ops that run functions only While stays on the calling thread, so on this
// route the function becomes the body of a loop. It skips the graph optimizer.
//
// The route leans on private parts of TensorFlow: the op _While, a C++ function that limits a
// thread's parallelism, and dropping all cached kernels. So it is used only with tested builds.
func init() { register(route{name: "callers-thread", order: 50, prepare: newCallersThread}) }

// testedBuilds are the starts of the names of the wheels that the route is tested with.
var testedBuilds = []string{"tensorflow_cpu-2.21.0-", "tensorflow-2.21.0-"}

var isTestedBuild = sync.OnceValue(func() bool {
	library, err := redist.Locate()
	return err == nil && library.Verified && slices.ContainsFunc(testedBuilds, func(start string) bool { return strings.HasPrefix(library.Source, start) })
})

const (
	// kernelBytes is about what a node or argument takes in an instantiated function.
	kernelBytes = 5 << 10
	// constantCopies is how often it holds each constant.
	constantCopies = 4
	// maxRetiredBytes bounds the memory of kernels that nothing will run again.
	maxRetiredBytes = 8 << 20
	// maxConstantBytes keeps one function from using up much of that.
	maxConstantBytes = 1 << 20
)

type callersThread struct {
	*plan
	once, steps lazyLoop
}

type lazyLoop struct {
	sync.Once
	*loop
}

func newCallersThread(p *plan) (runner, error) {
	if err := fitsOneThread(p.function); err != nil {
		return nil, err
	}
	switch cost := p.cost(); {
	case !isTestedBuild():
		return nil, errors.New("this build of TensorFlow is not one that the route was tested with")
	case !p.copied || cost.constantBytes > maxConstantBytes:
		return nil, errors.New("it could not be rewritten, or has large constants")
	case cost.spatial:
		return nil, errors.New("the graph optimizer has much faster kernels for it")
	}
	return &callersThread{plan: p}, nil
}

func (r *callersThread) loopFor(c call) *loop {
	lazy := &r.once
	if c.steps {
		lazy = &r.steps
	}
	lazy.Do(func() { lazy.loop = newLoop(r.plan, c.steps) })
	return lazy.loop
}

func (r *callersThread) declines(c call) string {
	switch {
	case r.cost().heavy(scaleOf(r.function, c.args)):
		return "its large kernels gain from threads"
	case r.loopFor(c) == nil:
		return "it cannot be the body of a loop"
	}
	return ""
}

func (r *callersThread) run(c call) ([]*engine.Tensor, error) {
	l := r.loopFor(c)
	in, err := engine.ContextFor(c.scope, c.args)
	if err != nil {
		return nil, err
	}
	if err := l.cond.Use(in, nil); err != nil {
		return nil, err
	}
	defer l.cond.Done()
	if err := l.body.Use(in, nil); err != nil {
		return nil, err
	}
	defer l.body.Done()
	return l.call.Execute(in, c.scope, c.scope.WithoutContext(), c.args)
}

func (r *callersThread) close() {
	for _, lazy := range []*lazyLoop{&r.once, &r.steps} {
		if lazy.Do(func() {}); lazy.loop != nil {
			lazy.cond.Unregister()
			lazy.body.Unregister()
			lazy.retire()
		}
	}
}

// A loop has as its variables the results, a flag that ends it after one iteration, and the
// arguments. For several steps it has the arguments alone, since the first is the flag.
type loop struct {
	call       engine.NativeCall
	cond, body *engine.Concrete
	retire     func()
}

// newLoop returns nil on any failure, which a later route then reports.
func newLoop(p *plan, steps bool) *loop {
	l := &loop{}
	if !steps {
		l.call.Leading = xslices.Map(append(p.function.Outputs(), engine.Spec{DType: engine.Bool}), initialValue)
	}
	if engine.FirstError(l.call.Leading) != nil || l.build(p.function, steps) != nil {
		return nil
	}
	cost := p.cost()
	l.call.Interruptible, l.call.Repeated, l.call.OneThread = cost.loops, true, true
	size := constantCopies*cost.constantBytes + (len(cost.kernels)+len(l.body.Args()))*kernelBytes
	l.retire = sync.OnceFunc(func() { retireKernel(size) })
	goruntime.AddCleanup(l, func(retire func()) { retire() }, l.retire)
	return l
}

// initialValues holds a native scalar of each type, which is true if it is a bool.
var initialValues sync.Map

func initialValue(spec engine.Spec) *engine.Tensor {
	if t, ok := initialValues.Load(spec.DType); ok {
		return t.(*engine.Tensor)
	}
	scalar := engine.FromBytes(spec.DType, nil, slices.Repeat([]byte{1}, spec.DType.Size()))
	if spec.DType == engine.String {
		scalar = engine.FromStrings(nil, []string{""})
	}
	permanent, err := scalar.Permanent()
	if err != nil {
		return engine.Failed(err)
	}
	t, _ := initialValues.LoadOrStore(spec.DType, permanent)
	return t.(*engine.Tensor)
}

func (l *loop) build(c *engine.Concrete, steps bool) error {
	flag := len(c.Results())
	params := slices.Concat(
		xslices.Map(l.call.Leading, func(t *engine.Tensor) *engine.Tensor { return t.LikeWithShape(nil) }),
		xslices.Map(c.Args(), (*engine.Tensor).Like))
	body, err := engine.TraceOptions{Name: "callers_thread"}.Record(params, func(s *engine.Scope, vars []*engine.Tensor) ([]*engine.Tensor, error) {
		results, err := passes.Fuse.Inline(s, c, vars[len(l.call.Leading):])
		if steps {
			return slices.Concat([]*engine.Tensor{engine.Apply(s, "Sub", []*engine.Tensor{vars[0], engine.Int32Scalar(1)})}, vars[1:]), err
		}
		return slices.Concat(results, []*engine.Tensor{engine.FromBytes(engine.Bool, nil, []byte{0})}, vars[flag+1:]), err
	})
	if err != nil {
		return err
	}
	vars := xslices.Map(body.Args, (*engine.Tensor).Like)
	body.Bare = true
	l.body, l.cond = body.Build(), (&engine.Builder{Name: "callers_thread_flag", Args: vars, Outputs: vars[flag : flag+1], Bare: true}).Build()
	if base.Debugging() {
		base.Debugf("%s after the pass %s:\n%s", c.Name(), passes.Fuse.Name, passes.Print(l.body))
	}
	onThisThread := func(name string, c *engine.Concrete) engine.Attr {
		executor := &tfpb.AttrValue{Value: &tfpb.AttrValue_S{S: []byte(singleThreaded)}}
		ref := &tfpb.NameAttrList{Name: c.Name(), Attr: map[string]*tfpb.AttrValue{"_executor": executor}}
		return engine.Attr{Name: name, Value: &tfpb.AttrValue{Value: &tfpb.AttrValue_Func{Func: ref}}}
	}
	// This older name of the op has fewer attributes, which TensorFlow parses for each call.
	l.call.Name, l.call.Outputs, l.call.Dropped = "_While", len(vars), len(vars)-flag
	l.call.Attrs, err = engine.SerializeAttrs(
		engine.Attr{Name: "T", Value: xslices.Map(vars, (*engine.Tensor).DType)}, onThisThread("cond", l.cond), onThisThread("body", l.body))
	return err
}

var retiredBytes atomic.Int64

// retireKernel notes that a While kernel is no longer needed. TensorFlow can only drop all cached
// kernels at once, so that is rare. The next call of each function is then as slow as its first,
// and a raw op such as RandomUniform, whose kernel holds a seeded generator, starts its sequence again.
func retireKernel(size int) {
	if retiredBytes.Add(int64(size)) > maxRetiredBytes {
		retiredBytes.Store(0)
		runtime.DropKernels()
	}
}
