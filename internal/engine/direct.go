package engine

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A directCall runs a light function on its caller's thread.
//
// The eager context hands every function to a pool and waits, which takes longer
// than a small model does. Of the ops that run functions only While stays on the
// calling thread, so the function becomes the body of a loop of one iteration. The
// loop's variables are the results, a flag and the arguments.
type directCall struct {
	call       nativeCall
	cond, body *Concrete
	cost       cost
	varying    []int // the inputs that have unknown dimensions
	unit       int   // their elements, when those dimensions are 1
	retire     func()
}

// newDirectCall returns nil for a function that gains from the graph optimizer, or
// whose kernel would hold much memory after it is closed.
func newDirectCall(c *Concrete, args []*Tensor) *directCall {
	if cost := c.estimate(); cost.optimizable || cost.initializes {
		return nil
	}
	d := &directCall{}
	for _, output := range c.outputs {
		d.call.leading = append(d.call.leading, placeholderOf(output.DType()))
	}
	d.call.leading = append(d.call.leading, placeholderOf(Bool))
	params := slices.Concat(xslices.Map(d.call.leading, func(t *Tensor) *value { return symbolicValue(Spec{DType: t.DType()}) }), xslices.Map(args, like))
	flag := len(c.outputs)
	for i, arg := range c.args[:len(c.args)-len(c.bound)] {
		if params[flag+1+i].shape = arg.Shape(); !arg.Shape().Known() {
			d.varying, d.unit = append(d.varying, i), d.unit+leastSize(arg.Shape())
		}
	}
	if FirstError(d.call.leading) != nil || d.build(c, params, flag) != nil {
		return nil // the optimized call reports whatever is wrong
	}
	if d.cost = d.body.estimate(); d.cost.constantBytes > maxDirectConstants {
		return nil
	}
	d.body.fuseProducts()
	d.call.interruptible, d.call.Repeated = d.cost.loops, true
	size := constantCopies*d.cost.constantBytes + (d.cost.nodes+len(d.body.args))*kernelBytes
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
	host, err := scalar.Host()
	if err != nil {
		return Failed(err)
	}
	defer host.Delete()
	handle, err := libtf.NewHandle(host)
	if err != nil {
		return Failed(err)
	}
	// It lasts as long as the process, so it is not counted as live memory.
	t, _ := placeholders.LoadOrStore(dtype, &Tensor{v: &value{dtype: dtype, shape: Shape{}, native: &native{allocation: allocation{handle: handle}}}})
	return t.(*Tensor)
}

func (d *directCall) build(c *Concrete, params []*value, flag int) (err error) {
	d.body, err = traceValues("direct", params, func(s *Scope, vars []*Tensor) ([]*Tensor, error) {
		results, err := c.replay(s, vars[flag+1:])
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
	d.call.name, d.call.Outputs, d.call.Dropped = "While", len(vars), len(vars)-flag
	d.call.attrs, err = serializeAttrs(
		Attr{"T", xslices.Map(vars, (*Tensor).DType)}, Attr{"cond", onThisThread(d.cond)}, Attr{"body", onThisThread(d.body)})
	return err
}

// workFor estimates the operations in a call, from the size of its inputs.
func (d *directCall) workFor(args []*Tensor) int {
	elements := 0
	for _, i := range d.varying {
		elements += args[i].Shape().Size()
	}
	return d.cost.work * max(1, elements/max(d.unit, 1))
}

func (d *directCall) suits(args []*Tensor) bool {
	return d.workFor(args) <= maxDirectWork
}

func (d *directCall) run(s *Scope, args []*Tensor) ([]*Tensor, error) {
	if err := d.cond.use(); err != nil {
		return nil, err
	}
	defer d.cond.done()
	if err := d.body.use(); err != nil {
		return nil, err
	}
	defer d.body.done()
	call := d.call
	call.OneThread = d.workFor(args) <= maxUnsharedWork
	return call.execute(s, s.withoutContext(), args)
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
