package kernels

/*
// CGO_CFLAGS replaces the default of -O2, without which the kernels would crawl.
#cgo CFLAGS: -O2
#cgo linux LDFLAGS: -ldl
#include "api.h"
*/
import "C"

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/cgo/redist"
)

// Register loads TensorFlow, and adds the ops and their kernels to it for the rest of
// the process's life. Only the first call does anything.
func Register() error { return registerOnce() }

var registerOnce = sync.OnceValue(func() error {
	if err := libtf.Load(); err != nil {
		return err
	}
	located, err := redist.Locate()
	if err != nil {
		return err
	}
	path := C.CString(located.Path)
	defer C.free(unsafe.Pointer(path))
	if problem := C.tfk_register(path); problem != nil {
		defer C.free(unsafe.Pointer(problem))
		return fmt.Errorf("cannot add tfgopher's kernels to %s: %s", located.Path, C.GoString(problem))
	}
	return nil
})
