package engine

import (
	"slices"
	"unsafe"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// inlineTensor is a tensor and its value in one allocation, with room for the
// shape and elements of the smallest.
type inlineTensor struct {
	Tensor
	value value
	dims  [2]int
	bytes [16]byte
}

// newInline copies dims and data into Go's memory.
func newInline(dtype DType, dims []int, data []byte) *Tensor {
	t := &inlineTensor{}
	t.value.dtype, t.value.shape, t.value.data = dtype, append(t.dims[:0], dims...), append(t.bytes[:0], data...)
	t.value.shape = slices.Clip(t.value.shape)
	t.v = &t.value
	return &t.Tensor
}

// FromBytes copies data, which holds the elements in row-major order.
func FromBytes(dtype DType, dims []int, data []byte) *Tensor {
	count, err := libtf.ElementCount(dims)
	switch {
	case err != nil:
		return Failed(base.Wrap(err))
	case dtype.Size() == 0:
		return Failed(base.Errorf(base.InvalidArgument, "a %v tensor cannot be made from bytes", dtype))
	case count*dtype.Size() != len(data):
		return Failed(base.Errorf(base.InvalidArgument, "%v needs %d bytes, got %d", Spec{DType: dtype, Shape: base.CopyDims(dims)}, count*dtype.Size(), len(data)))
	case dtype == Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }):
		return Failed(base.Errorf(base.InvalidArgument, "the bytes of a bool tensor must be 0 or 1"))
	case len(data) < InlineLimit:
		return newInline(dtype, dims, data)
	}
	host, err := libtf.NewTensor(libtf.DataType(dtype), dims, data)
	if err != nil {
		return Failed(base.Wrap(err))
	}
	return FromHost(host)
}

// FromStrings copies values.
func FromStrings(dims []int, values []string) *Tensor {
	host, err := libtf.NewStringTensor(dims, values)
	if err != nil {
		return Failed(base.Wrap(err))
	}
	return FromHost(host)
}

// Int32s returns a vector of indices or sizes.
func Int32s(values ...int) *Tensor {
	return FromBytes(Int32, []int{len(values)}, base.AsBytes(xslices.Map(values, func(v int) int32 { return int32(v) })))
}

// Int32Scalar returns a scalar index or size.
func Int32Scalar(value int) *Tensor {
	return newInline(Int32, nil, base.AsBytes([]int32{int32(value)}))
}

// FromHost takes ownership of a native tensor.
func FromHost(host libtf.Tensor) *Tensor {
	defer host.Delete()
	dtype, dims, data := DType(host.DataType()%base.RefOffset), host.Dims(), host.Data()
	if dtype.Size() > 0 && len(data) < InlineLimit {
		return newInline(dtype, dims, data)
	}
	handle, err := libtf.NewHandle(host)
	if err != nil {
		return Failed(base.Wrap(err))
	}
	t := &Tensor{v: newNative(handle, dtype, dims, len(data)+host.StringBytes())}
	collectIfGrown()
	return t
}

func (t *Tensor) holdEager() error {
	if t.IsSymbolic() {
		return base.Errorf(base.FailedPrecondition, "the tensor %v is symbolic and has no values: read what the function or model returns when it is called", t.Spec())
	}
	return t.hold()
}

// Host returns t's values as a native tensor, which the caller must delete.
func (t *Tensor) Host() (libtf.Tensor, error) {
	if err := t.holdEager(); err != nil {
		return libtf.Tensor{}, err
	}
	defer t.v.release()
	if t.v.native == nil {
		host, err := libtf.NewTensor(libtf.DataType(t.v.dtype), t.v.shape, t.v.data)
		return host, base.Wrap(err)
	}
	host, err := t.v.native.handle.Resolve()
	return host, base.Wrap(err)
}

// View calls read with the bytes of t, which it must neither keep nor change.
func (t *Tensor) View(read func(data []byte)) error {
	if err := t.Err(); err != nil {
		return err
	}
	if t.v.dtype.Size() == 0 {
		return base.Errorf(base.InvalidArgument, "the elements of a %v tensor are not plain bytes", t.v.dtype)
	}
	if t.v.native == nil && !t.v.symbolic {
		read(t.v.data)
		return nil
	}
	host, err := t.Host()
	if err != nil {
		return err
	}
	defer host.Delete()
	read(host.Data())
	return nil
}

// Strings copies the elements of a string tensor.
func (t *Tensor) Strings() ([]string, error) {
	host, err := t.Host()
	if err != nil {
		return nil, err
	}
	defer host.Delete()
	return host.Strings(), nil
}

// Ints returns the elements of an int32 or int64 tensor, if they are known.
func (t *Tensor) Ints() (values []int, ok bool) {
	if t.DType() != Int32 && t.DType() != Int64 {
		return nil, false
	}
	static := t.Static()
	if static == nil {
		return nil, false
	}
	err := static.View(func(data []byte) {
		start := unsafe.Pointer(unsafe.SliceData(data))
		if t.DType() == Int32 {
			values = xslices.Map(unsafe.Slice((*int32)(start), len(data)/4), func(v int32) int { return int(v) })
		} else {
			values = slices.Clone(unsafe.Slice((*int)(start), len(data)/8))
		}
	})
	return values, err == nil
}

// Device returns the device whose memory holds t, or "" if there is none.
func (t *Tensor) Device() string {
	if t.IsSymbolic() || t.hold() != nil {
		return ""
	}
	defer t.v.release()
	if t.v.native == nil {
		return "CPU:0"
	}
	name, err := t.v.native.handle.Device()
	if err != nil {
		return ""
	}
	return runtime.ShortDeviceName(name)
}

// InNativeMemory returns a tensor of the same values that calls need not copy.
func (t *Tensor) InNativeMemory() (*Tensor, error) {
	if t.v.native != nil {
		return t.Detach(), nil
	}
	handle, err := t.newHandle()
	if err != nil {
		return nil, err
	}
	return &Tensor{v: newNative(handle, t.DType(), t.Shape(), len(t.v.data))}, nil
}

func (t *Tensor) newHandle() (libtf.Handle, error) {
	host, err := t.Host()
	if err != nil {
		return libtf.Handle{}, err
	}
	defer host.Delete()
	return libtf.NewHandle(host)
}

// Permanent returns a copy of t in native memory that is never freed, nor counted as live.
func (t *Tensor) Permanent() (*Tensor, error) {
	handle, err := t.newHandle()
	if err != nil {
		return nil, err
	}
	return &Tensor{v: &value{dtype: t.v.dtype, shape: t.v.shape, native: &native{allocation: allocation{handle: handle}}}}, nil
}

// ElementShape returns a shape as the ops on tensor lists take it.
func ElementShape(shape Shape) *Tensor {
	if shape == nil {
		return Int32Scalar(-1)
	}
	return Int32s(shape...)
}

// Zeros returns zeros of a spec, with no elements along unknown dimensions.
func Zeros(s *Scope, spec Spec) *Tensor {
	zero := FromBytes(spec.DType, nil, make([]byte, spec.DType.Size()))
	if spec.DType == String {
		zero = FromStrings(nil, []string{""})
	}
	return Apply(s, "Fill", []*Tensor{Int32s(xslices.Map(spec.Shape, func(dim int) int { return max(dim, 0) })...), zero})
}
