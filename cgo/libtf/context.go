package libtf

// #include "api.h"
import "C"

import "github.com/tfgopher/tfgopher/cgo/internal/workarounds"

// A Context is a TFE_Context: devices, functions and cached kernels. It is safe
// for concurrent use, and lasts as long as the process.
type Context struct{ c *C.TFE_Context }

// NewContext makes a context from a serialized ConfigProto.
func NewContext(config []byte) (*Context, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	options := C.TFE_NewContextOptions()
	defer C.TFE_DeleteContextOptions(options)
	var c Context
	err := withStatus(func(status *C.TF_Status) {
		C.TFE_ContextOptionsSetConfig(options, pointerTo(config), C.size_t(len(config)), status)
		if C.TF_GetCode(status) == 0 {
			c.c = C.TFE_NewContext(options, status)
		}
	})
	if err != nil {
		return nil, err
	}
	workarounds.CountContext()
	return &c, nil
}

// A Device is somewhere that kernels run.
type Device struct {
	Name        string // such as /job:localhost/replica:0/task:0/device:CPU:0
	Type        string // such as CPU or GPU
	MemoryBytes int64
}

// Devices lists the context's devices.
func (c *Context) Devices() (devices []Device, err error) {
	err = withStatus(func(status *C.TF_Status) {
		list := C.TFE_ContextListDevices(c.c, status)
		if C.TF_GetCode(status) != 0 {
			return
		}
		defer C.TF_DeleteDeviceList(list)
		for i := range C.TF_DeviceListCount(list) {
			devices = append(devices, Device{
				Name:        C.GoString(C.TF_DeviceListName(list, i, status)),
				Type:        C.GoString(C.TF_DeviceListType(list, i, status)),
				MemoryBytes: int64(C.TF_DeviceListMemoryBytes(list, i, status)),
			})
		}
	})
	return devices, err
}

// AddFunction registers a serialized FunctionDef, which then runs like an op.
func (c *Context) AddFunction(def []byte) error {
	return withStatus(func(status *C.TF_Status) {
		C.TFE_ContextAddFunctionDef(c.c, pointerTo(def), C.size_t(len(def)), status)
	})
}

// RemoveFunction frees a function and its cached kernels.
func (c *Context) RemoveFunction(name string) error {
	return withStatus(func(status *C.TF_Status) { C.TFE_ContextRemoveFunction(c.c, cString(name), status) })
}

// ClearCaches frees every cached kernel. Each is made again when next needed. It
// also does what [Context.ClearStepResources] does, on the same condition.
func (c *Context) ClearCaches() { C.TFE_ContextClearCaches(c.c) }

// ClearStepResources frees the tensor arrays, stacks and temporary variables of
// all calls. No call that uses one may be running.
func (c *Context) ClearStepResources() {
	C.TFE_ContextStartStep(c.c)
	C.TFE_ContextEndStep(c.c)
}
