package workarounds

/*
#cgo linux LDFLAGS: -ldl
#include "workarounds.h"

static bool tfg_is_linux_with_avx2(void) {
#if defined(__linux__) && defined(__x86_64__)
  return __builtin_cpu_supports("avx2");
#else
  return false;
#endif
}
*/
import "C"

import (
	"errors"
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/tfgopher/tfgopher/cgo/redist"
)

const (
	offEnv             = "TFGOPHER_NO_WORKAROUNDS"
	systemAllocatorEnv = "TF_ONEDNN_USE_SYSTEM_ALLOCATOR"
	limitEnv           = "TF_MKL_ALLOC_MAX_BYTES"
)

// testedWheels are the builds whose private symbols and layouts the C files rely on.
// Add one only when the tests of memory in tests/process pass with it.
var testedWheels = []string{
	"tensorflow_cpu-2.21.0-cp311-cp311-manylinux_2_27_x86_64.whl",
	"tensorflow-2.21.0-cp311-cp311-manylinux_2_27_x86_64.whl",
}

func enabled() bool { return os.Getenv(offEnv) != "1" }

func isTested(library redist.Library) bool {
	return library.Verified && slices.Contains(testedWheels, library.Source)
}

// Open loads a library, with the workarounds that suit it, and returns its handle for dlsym.
// Call it once.
func Open(library redist.Library) (handle unsafe.Pointer, err error) {
	setDefault("TF_CPP_MIN_LOG_LEVEL", "2")
	if library.Verified && strings.HasSuffix(library.Source, ".whl") && bool(C.tfg_is_linux_with_avx2()) {
		setDefault("TF_ENABLE_ONEDNN_OPTS", "1")
	}
	private := enabled() && isTested(library)
	_, allocatorChosen := os.LookupEnv(systemAllocatorEnv)
	// Only the pool and the BFC allocator can enforce a limit.
	if _, limited := os.LookupEnv(limitEnv); private || !limited {
		setDefault(systemAllocatorEnv, "1")
	}
	for _, path := range append(slices.Clone(library.Preload), library.Path) {
		if handle, err = open(path, private); err != nil {
			return nil, err
		}
	}
	if private {
		C.tfg_bound_primitives(handle)
		if !allocatorChosen {
			C.tfg_install_pool(handle, C.size_t(memoryLimit(os.DirFS("/"), os.Getenv(limitEnv))))
		}
	}
	return handle, nil
}

// setDefault sets a variable in C's environment, which Go does not hand to the programs
// that it starts, unless the user has set it.
func setDefault(name, value string) {
	cName, cValue := C.CString(name), C.CString(value)
	defer C.free(unsafe.Pointer(cName))
	defer C.free(unsafe.Pointer(cValue))
	C.setenv(cName, cValue, 0)
}

func open(path string, private bool) (unsafe.Pointer, error) {
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))
	var problem *C.char
	handle := C.tfg_open(cPath, C.bool(enabled()), C.bool(private), &problem)
	if handle == nil {
		defer C.free(unsafe.Pointer(problem))
		return nil, errors.New(C.GoString(problem))
	}
	return handle, nil
}

// CountContext makes room for the primitives of a new eager context.
func CountContext() { C.tfg_count_context() }

// TrimLinkerTables releases the pages that linking has read. Call it after the last dlsym.
func TrimLinkerTables() {
	if enabled() {
		C.tfg_trim()
	}
}

// ReleaseMemory returns to the system what the pool and malloc hold and nothing uses.
func ReleaseMemory() {
	if enabled() {
		C.tfg_release_memory()
	}
}
