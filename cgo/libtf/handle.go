package libtf

// #include "api.h"
import "C"

// A Handle is a TFE_TensorHandle: a tensor on any device of a [Context].
type Handle struct{ c *C.TFE_TensorHandle }

// NewHandle returns a handle that shares t's memory and outlives it.
func NewHandle(t Tensor) (h Handle, err error) {
	if t.c == nil {
		return h, invalidf("a handle needs a tensor")
	}
	err = withStatus(func(status *C.TF_Status) { h.c = C.TFE_NewTensorHandle(t.c, status) })
	return h, err
}

// Resolve returns the values on the host. It copies only from another device.
func (h Handle) Resolve() (t Tensor, err error) {
	err = withStatus(func(status *C.TF_Status) { t.c = C.TFE_TensorHandleResolve(h.c, status) })
	return t, err
}

// Device returns the full name of the device whose memory holds the tensor.
func (h Handle) Device() (name string, err error) {
	err = withStatus(func(status *C.TF_Status) { name = C.GoString(C.TFE_TensorHandleBackingDeviceName(h.c, status)) })
	return name, err
}

// OpDevice returns the full name of the device whose kernel made the tensor.
// For the handle of a resource, that is where the resource lives.
func (h Handle) OpDevice() (name string, err error) {
	err = withStatus(func(status *C.TF_Status) { name = C.GoString(C.TFE_TensorHandleDeviceName(h.c, status)) })
	return name, err
}

// CopyTo returns a handle to the same values on another device.
func (h Handle) CopyTo(c *Context, device string) (copied Handle, err error) {
	err = withStatus(func(status *C.TF_Status) {
		copied.c = C.TFE_TensorHandleCopyToDevice(h.c, c.c, cString(device), status)
	})
	return copied, err
}

func (h Handle) dims() (dims []int, err error) {
	err = withStatus(func(status *C.TF_Status) {
		dims = make([]int, max(0, C.TFE_TensorHandleNumDims(h.c, status)))
		for i := range dims {
			dims[i] = int(C.TFE_TensorHandleDim(h.c, C.int(i), status))
		}
	})
	return dims, err
}

// Delete drops the handle. It does nothing to the zero Handle.
func (h Handle) Delete() {
	if h.c != nil {
		C.TFE_DeleteTensorHandle(h.c)
	}
}
