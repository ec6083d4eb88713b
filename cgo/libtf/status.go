package libtf

// #include "api.h"
import "C"

import (
	"fmt"
	"unsafe"
)

// A StatusError is a failed TF_Status.
type StatusError struct {
	Code    int // a TF_Code
	Message string
}

// Error returns the message.
func (e *StatusError) Error() string { return e.Message }

const (
	codeInvalidArgument   = 3
	codeResourceExhausted = 8
)

func invalidf(format string, args ...any) error {
	return &StatusError{Code: codeInvalidArgument, Message: fmt.Sprintf(format, args...)}
}

func statusError(status *C.TF_Status) error {
	code := C.TF_GetCode(status)
	if code == 0 {
		return nil
	}
	return &StatusError{Code: int(code), Message: C.GoString(C.TF_Message(status))}
}

func withStatus(call func(status *C.TF_Status)) error {
	status := C.TF_NewStatus()
	defer C.TF_DeleteStatus(status)
	call(status)
	return statusError(status)
}

// cString returns s in Go memory, for a function that does not keep the pointer.
func cString(s string) *C.char { return (*C.char)(pointerTo(append([]byte(s), 0))) }

func pointerTo[T any](slice []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(slice)) }

// takeBuffer copies a buffer that the caller owns, and deletes it.
func takeBuffer(buffer *C.TF_Buffer) []byte {
	if buffer == nil {
		return nil
	}
	defer C.TF_DeleteBuffer(buffer)
	return append([]byte(nil), unsafe.Slice((*byte)(buffer.data), buffer.length)...)
}
