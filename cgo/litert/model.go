package litert

// #include "api.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"github.com/tfgopher/tfgopher/internal/compat"
)

var errNotMade = errors.New("the LiteRT model was not made by NewModel or Compile, or is closed")

// A Model is a parsed .tflite file. It is safe for concurrent use.
type Model struct {
	_           compat.Growable
	mu          sync.Mutex // LiteRT promises nothing about compiling from several threads.
	environment *C.LiteRtEnvironment
	c           *C.LiteRtModel
	file        runtime.Pinner
}

// NewModel parses file, which it does not copy: that must stay as it is until [Model.Close].
func NewModel(file []byte) (*Model, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	return newModel(file)
}

func newModel(file []byte) (*Model, error) {
	var environment *C.LiteRtEnvironment
	if status := C.tfg_litert_environment(&environment); status != 0 {
		return nil, failure("start", status)
	}
	m := &Model{environment: environment}
	data := unsafe.Pointer(unsafe.SliceData(file))
	m.file.Pin(data)
	var model *C.LiteRtModel
	if status := C.LiteRtCreateModelFromBuffer(environment, data, C.size_t(len(file)), &model); status != 0 {
		m.Close()
		return nil, failure("read the model", status)
	}
	m.c = model
	return m, nil
}

// Compile prepares the model to run on so many threads, the caller's among them.
//
// Each compiled model packs its own copy of the weights, unless it is given a weightCache.
// If that file is empty, the packed weights are written to it. Otherwise it must have been filled so from this
// model, and is mapped. Open it read-only for that, or LiteRT may rewrite it under its other users.
func (m *Model) Compile(threads int, weightCache *os.File) (*Compiled, error) {
	if m == nil || m.c == nil {
		return nil, errNotMade
	}
	descriptor := -1
	if weightCache != nil {
		descriptor = int(weightCache.Fd())
	}
	c := &Compiled{model: m, cancelled: (*int32)(C.calloc(1, C.sizeof_int32_t))}
	var compiled *C.LiteRtCompiledModel
	m.mu.Lock()
	status := C.tfg_litert_compile(m.environment, m.c, C.int(max(threads, 1)), C.int(descriptor), (*C.int32_t)(c.cancelled), &compiled)
	m.mu.Unlock()
	runtime.KeepAlive(weightCache)
	if c.c = compiled; status != 0 {
		c.Close()
		return nil, failure("compile the model", status)
	}
	return c, nil
}

// Close frees the model.
func (m *Model) Close() {
	if m == nil || m.environment == nil {
		return
	}
	if m.c != nil {
		C.LiteRtDestroyModel(m.c)
	}
	C.LiteRtDestroyEnvironment(m.environment)
	m.file.Unpin()
	m.environment, m.c = nil, nil
}

func failure(action string, status C.int) error {
	return fmt.Errorf("LiteRT cannot %s (status %d)", action, int(status))
}
