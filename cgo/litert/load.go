package litert

/*
#cgo linux LDFLAGS: -ldl
#include "api.h"
*/
import "C"

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/tfgopher/tfgopher/cgo/redist"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

// ErrNotInstalled is wrapped by the error of [Load] when TensorFlow's library has no LiteRT with it.
var ErrNotInstalled = errors.New("LiteRT is not installed")

// Load loads the LiteRT library that [redist.Locate] finds. Only the first call
// does anything, and [NewModel] makes it.
func Load() error { return loadOnce() }

var loadOnce = sync.OnceValue(func() error {
	located, err := redist.Locate()
	switch {
	case err != nil:
		return err
	case located.LiteRT == "" && located.Source == "":
		return fmt.Errorf("%w beside the library that TFGOPHER_LIB names: point that at a folder that `tfgopher install` made", ErrNotInstalled)
	case located.LiteRT == "":
		return fmt.Errorf("%w: run `tfgopher install`", ErrNotInstalled)
	}
	path := C.CString(located.LiteRT)
	defer C.free(unsafe.Pointer(path))
	if problem := C.tfg_litert_open(path); problem != nil {
		defer C.free(unsafe.Pointer(problem))
		return fmt.Errorf("cannot load %s (%s): run `tfgopher install --force`", located.LiteRT, C.GoString(problem))
	}
	return useUpGreeting()
})

// useUpGreeting provokes the line that XNNPACK logs for the first model of a process, whatever the log level.
func useUpGreeting() error {
	g := &tflite.Subgraph{Tensors: make([]tflite.Tensor, 2), Inputs: []int{0}, Outputs: []int{1}}
	g.AddOperator(tflite.OpAbs, nil, g.Inputs, g.Outputs...)
	var file bytes.Buffer
	if err := (&tflite.Model{Subgraphs: []*tflite.Subgraph{g}}).Write(&file); err != nil {
		return err
	}
	m, err := newModel(file.Bytes())
	if err != nil {
		return err
	}
	defer m.Close()
	C.tfg_litert_compile_quietly(m.environment, m.c)
	return nil
}
