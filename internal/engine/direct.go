package engine

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A directCall runs a light function on its caller's thread.
//
// The eager context hands every function to a pool and waits, which takes longer
// than a small model does. Of the ops that run functions only While stays on the
// calling thread, so the function becomes the body of a loop. Its variables are the
// results, a flag that ends it after one iteration, and the arguments. In a countdown
// they are the arguments alone, since the first is the flag.
type directCall struct {
	call       nativeCall
	countdown  bool
	cond, body *Concrete
	cost       cost
	retire     func()
}

func newDirectCall(c *Concrete, args []*Tensor, countdown bool) *directCall {
	d := &directCall{countdown: countdown}
	if !countdown {
		d.call.leading = append(xslices.Map(c.outputs, func(t *Tensor) *Tensor { return placeholderOf(t.DType()) }), placeholderOf(Bool))
	}
	params := slices.Concat(xslices.Map(d.call.leading, func(t *Tensor) *value { return symbolicValue(Spec{DType: t.DType()}) }), c.params(args))
	if FirstError(d.call.leading) != nil || d.build(c, params) != nil {
		return nil // the optimized call reports whatever is wrong
	}
	d.cost = d.body.estimate()
	d.body.fuseProducts()
	d.call.interruptible, d.call.Repeated, d.call.OneThread = d.cost.loops, true, true
	size := constantCopies*d.cost.constantBytes + (len(d.cost.kernels)+len(d.body.args))*kernelBytes
	d.retire = sync.OnceFunc(func() { retireKernel(size) })
	runtime.AddCleanup(d, func(retire func()) { retire() }, d.retire)
	return d
}

// placeholders holds a native scalar of each type, which is true if it is a bool.
var placeholders sync.Map

func placeholderOf(dtype DType) *Tensor {
	if t, ok := placeholders.Load(dtype); ok {
		return t.(*Tensor)
	}
	scalar := FromBytes(dtype, nil, slices.Repeat([]byte{1}, dtype.Size()))
	if dtype == String {
		scalar = FromStrings(nil, []string{""})
	}
	handle, err := scalar.newHandle()
	if err != nil {
		return Failed(err)
	}
	// It lasts as long as the process, so it is not counted as live memory.
	t, _ := placeholders.LoadOrStore(dtype, &Tensor{v: &value{dtype: dtype, shape: Shape{}, native: &native{allocation: allocation{handle: handle}}}})
	return t.(*Tensor)
}

func (d *directCall) build(c *Concrete, params []*value) (err error) {
	flag := len(c.outputs)
	d.body, err = traceValues("direct", params, func(s *Scope, vars []*Tensor) ([]*Tensor, error) {
		results, err := c.replay(s, vars[len(d.call.leading):])
		if d.countdown {
			return slices.Concat([]*Tensor{apply(s, "Sub", []*Tensor{vars[0], Int32Scalar(1)})}, vars[1:]), err
		}
		return slices.Concat(results, []*Tensor{FromBytes(Bool, nil, []byte{0})}, vars[flag+1:]), err
	})
	if err != nil {
		return err
	}
	vars := standIns(d.body.args)
	d.cond = newConcrete("direct_flag", vars, nil, vars[flag:flag+1])
	d.body.bare, d.cond.bare = true, true
	onThisThread := func(c *Concrete) *tfpb.AttrValue {
		ref := &tfpb.NameAttrList{Name: c.name, Attr: map[string]*tfpb.AttrValue{"_executor": attrProto(singleThreaded)}}
		return &tfpb.AttrValue{Value: &tfpb.AttrValue_Func{Func: ref}}
	}
	// This older name of the op has fewer attributes, which TensorFlow parses for each call.
	d.call.name, d.call.Outputs, d.call.Dropped = "_While", len(vars), len(vars)-flag
	d.call.attrs, err = serializeAttrs(
		Attr{"T", xslices.Map(vars, (*Tensor).DType)}, Attr{"cond", onThisThread(d.cond)}, Attr{"body", onThisThread(d.body)})
	return err
}

func (d *directCall) run(in *eagerContext, s *Scope, args []*Tensor) ([]*Tensor, error) {
	if err := d.cond.use(in); err != nil {
		return nil, err
	}
	defer d.cond.done()
	if err := d.body.use(in); err != nil {
		return nil, err
	}
	defer d.body.done()
	return d.call.execute(in, s, s.withoutContext(), args)
}

func (d *directCall) close() {
	d.cond.Close()
	d.body.Close()
	d.retire()
}

const (
	// kernelBytes is about what a node or argument takes in an instantiated function.
	kernelBytes = 5 << 10
	// constantCopies is how often it holds each constant.
	constantCopies = 4
	// maxRetiredBytes bounds the memory of kernels that nothing will run again.
	maxRetiredBytes = 8 << 20
	// maxDirectConstants keeps one function from using up much of that.
	maxDirectConstants = 1 << 20
)

var retiredBytes atomic.Int64

// retireKernel notes that a While kernel is no longer needed. TensorFlow can only
// drop all cached kernels at once, and the next calls pay for that, so it is rare.
func retireKernel(size int) {
	if retiredBytes.Add(int64(size)) > maxRetiredBytes {
		retiredBytes.Store(0)
		dropKernels()
	}
}
