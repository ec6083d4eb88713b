package libtf

// #include "execute.h"
import "C"

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"github.com/tfgopher/tfgopher/internal/compat"
)

const (
	replySize   = 32 << 10
	maxPrepared = 128
)

// sizeTable is DataType.Size for C.
var sizeTable = func() (table [256]C.uint8_t) {
	for dtype, size := range elementSizes {
		table[dtype] = C.uint8_t(size)
	}
	return table
}()

// An Op runs ops and functions eagerly, one after another, each in one crossing
// of cgo. It is not safe for concurrent use.
type Op struct {
	call    *C.tfg_call
	request []byte
	reply   []byte
	attrs   []C.tfg_attr
	inputs  []C.tfg_value
	handles []*C.TFE_TensorHandle
	outputs []C.tfg_value
	results []Result
	err     error

	header   int                  // the bytes of the request that name the call and give its attributes
	prepared map[string]*C.TFE_Op // by header
}

// A Result is an output of [Op.Execute]: a Handle that the caller owns or, if
// that is zero, Data. Dims and Data are valid until the Op is next used.
type Result struct {
	Handle   Handle
	DataType DataType
	Dims     []int
	Data     []byte
}

// NewOp returns an Op that runs in c.
func (c *Context) NewOp() *Op {
	return &Op{call: &C.tfg_call{context: c.c, status: C.TF_NewStatus(), reply_size: replySize}, reply: make([]byte, replySize)}
}

// Reset starts a call of the op or function name. An empty device lets TensorFlow choose.
func (o *Op) Reset(name, device string) {
	o.request, o.attrs, o.inputs, o.err = o.request[:0], o.attrs[:0], o.inputs[:0], nil
	o.addName(name)
	o.call.device = o.addName(device)
}

func (o *Op) addName(name string) C.size_t {
	if strings.IndexByte(name, 0) >= 0 {
		o.err = invalidf("the name %q holds a NUL", name)
	}
	offset := len(o.request)
	o.request = append(append(o.request, name...), 0)
	o.header = len(o.request)
	return C.size_t(offset)
}

// SetType sets an attribute that is a data type.
func (o *Op) SetType(name string, dtype DataType) {
	o.attrs = append(o.attrs, C.tfg_attr{name: o.addName(name), dtype: C.int(dtype)})
	o.request = append(o.request, byte(dtype)) // for the header to tell calls apart
	o.header = len(o.request)
}

// SetAttr sets an attribute to a serialized AttrValue.
func (o *Op) SetAttr(name string, value []byte) {
	attr := C.tfg_attr{name: o.addName(name), size: C.size_t(len(value))}
	attr.offset = C.size_t(len(o.request))
	o.request, o.attrs = append(o.request, value...), append(o.attrs, attr)
	o.header = len(o.request)
}

// AddHandle adds an input, which must stay alive until Execute returns.
func (o *Op) AddHandle(h Handle) {
	if h.c == nil {
		o.err = invalidf("input %d is the zero Handle", len(o.inputs))
	}
	o.inputs = append(o.inputs, C.tfg_value{handle: h.c})
}

// AddData adds an input that is copied from Go memory.
func (o *Op) AddData(dtype DataType, dims []int, data []byte) {
	if _, err := checkData(dtype, dims, len(data)); err != nil {
		o.err = err
	}
	var padding [8]byte
	o.request = append(o.request, padding[:-len(o.request)&7]...)
	o.inputs = append(o.inputs, C.tfg_value{
		offset: C.size_t(len(o.request)), size: C.size_t(len(data)), dtype: C.int(dtype), rank: C.int(len(dims)),
	})
	for _, dim := range dims {
		o.request = binary.NativeEndian.AppendUint64(o.request, uint64(dim))
	}
	o.request = append(o.request, data...)
}

// ExecuteOptions configures [Op.Execute].
type ExecuteOptions struct {
	_ compat.Growable

	// Outputs is at least the number of outputs that the call has.
	Outputs int
	// Dropped is how many of the last outputs are not wanted.
	Dropped int
	// CopyLimit is the size in bytes below which an output may come back as Data,
	// which saves its owner two more crossings.
	CopyLimit int
	// OneThread keeps the kernels that run on the calling thread from sharing out
	// their work, which is quicker if they are small.
	OneThread bool
	// Repeated keeps the call prepared, device included, for the next one with the same
	// name and attributes. It has no effect with a context that can end.
	Repeated bool
}

// Execute runs the call. When ctx ends, a function stops after its running kernels.
func (o *Op) Execute(ctx context.Context, options ExecuteOptions) ([]Result, error) {
	if o.err != nil {
		return nil, o.err
	}
	if len(o.request) == 0 || min(options.Outputs, options.Dropped, options.CopyLimit) < 0 {
		return nil, invalidf("Execute needs a Reset before it, and no negative option")
	}
	call := o.call
	call.cancellable, call.one_thread, call.repeat = 0, 0, 0
	if ctx.Done() != nil {
		defer o.cancelWith(ctx)()
	} else if options.Repeated {
		header, general := o.request[:o.header], call.op
		known := o.prepared[string(header)]
		call.op, call.repeat = known, 1
		defer func() {
			if call.op != known {
				o.remember(header, call.op)
			}
			call.op = general
		}()
	}
	if options.OneThread {
		call.one_thread = 1
	}
	o.handles = slices.Grow(o.handles[:0], options.Outputs+1)
	o.outputs = slices.Grow(o.outputs[:0], options.Outputs+1)
	call.attr_count, call.input_count = C.int(len(o.attrs)), C.int(len(o.inputs))
	call.output_count, call.dropped_outputs = C.int(options.Outputs), C.int(options.Dropped)
	call.copy_limit = C.size_t(options.CopyLimit)
	if C.tfg_execute(call, (*C.char)(pointerTo(o.request)), unsafe.SliceData(o.attrs), unsafe.SliceData(o.inputs),
		&sizeTable[0], unsafe.SliceData(o.handles), unsafe.SliceData(o.outputs), (*C.char)(pointerTo(o.reply))) != 0 {
		return nil, statusError(call.status)
	}
	return o.collect(o.outputs[:call.output_count])
}

// remember keeps a prepared op, or forgets one that failed and is now nil.
func (o *Op) remember(header []byte, op *C.TFE_Op) {
	delete(o.prepared, string(header))
	if o.prepared == nil || len(o.prepared) >= maxPrepared {
		o.forgetPrepared()
	}
	if op != nil {
		o.prepared[string(header)] = op
	}
}

func (o *Op) forgetPrepared() {
	for _, op := range o.prepared {
		C.TFE_DeleteOp(op)
	}
	o.prepared = map[string]*C.TFE_Op{}
}

// cancelWith ties the call to ctx until the returned function is called.
func (o *Op) cancelWith(ctx context.Context) (untie func()) {
	if o.call.cancellation == nil {
		o.call.cancellation = C.TFE_NewCancellationManager()
	}
	o.call.cancellable = 1
	manager, cancelled := o.call.cancellation, make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		C.TFE_CancellationManagerStartCancel(manager)
		close(cancelled)
	})
	return func() {
		ended := !stop()
		if ended {
			<-cancelled
		}
		// A cancelled manager is spent, and a function whose kernel fails cancels its own.
		if ended || C.TF_GetCode(o.call.status) != 0 {
			C.TFE_DeleteCancellationManager(manager)
			o.call.cancellation = nil
		}
	}
}

func (o *Op) collect(outputs []C.tfg_value) ([]Result, error) {
	o.results = o.results[:0]
	for _, output := range outputs {
		result := Result{Handle: Handle{output.handle}, DataType: DataType(output.dtype)}
		if output.rank >= 0 {
			rest := o.reply[output.offset:]
			result.Dims = unsafe.Slice((*int)(pointerTo(rest)), output.rank)
			result.Data = rest[8*output.rank:][:output.size]
		} else if dims, err := result.Handle.dims(); err == nil {
			result.Dims = dims
		} else {
			for _, output := range outputs {
				Handle{output.handle}.Delete()
			}
			return nil, err
		}
		o.results = append(o.results, result)
	}
	return o.results, nil
}

// Delete frees the Op.
func (o *Op) Delete() {
	o.forgetPrepared()
	C.TFE_DeleteOp(o.call.op)
	C.TFE_DeleteCancellationManager(o.call.cancellation)
	C.TF_DeleteStatus(o.call.status)
}
