package libtf

/*
#cgo linux LDFLAGS: -ldl
#include "api.h"
*/
import "C"

import (
	"fmt"
	"go/version"
	"strings"
	"sync"

	"github.com/tfgopher/tfgopher/cgo/internal/workarounds"
	"github.com/tfgopher/tfgopher/cgo/redist"
)

const (
	oldestVersion = "2.18"
	reinstall     = "run `tfgopher install`, and unset TFGOPHER_LIB if it is set"
)

// Load loads the library that [redist.Locate] finds. Only the first call does
// anything, and the functions of this package make it when they need to.
func Load() error { return loadOnce() }

var loadOnce = sync.OnceValue(func() error {
	located, err := redist.Locate()
	if err != nil {
		return err
	}
	library, err := workarounds.Open(located)
	if err != nil {
		return fmt.Errorf("cannot load the TensorFlow library (%w): %s", err, reinstall)
	}
	missing := C.tfg_bind(library)
	if C.tfg_TF_Version == nil {
		return fmt.Errorf("%s is not TensorFlow's C library: %s", located.Path, reinstall)
	}
	if found := C.GoString(C.TF_Version()); isTooOld(found) {
		return fmt.Errorf("%s is TensorFlow %s, and %s or later is needed: %s", located.Path, found, oldestVersion, reinstall)
	}
	if missing != nil {
		return fmt.Errorf("%s lacks the function %s: %s", located.Path, C.GoString(missing), reinstall)
	}
	workarounds.TrimLinkerTables()
	return nil
})

func isTooOld(found string) bool {
	release, _, _ := strings.Cut(found, "-")
	return version.Compare("go"+release, "go"+oldestVersion) < 0
}

// ReleaseMemory returns to the system at once the native memory that is free. Without it, what
// large tensors have left is kept for a few seconds, for the next ones. It loads nothing.
func ReleaseMemory() { workarounds.ReleaseMemory() }

// Version returns the loaded library's version, such as "2.21.0".
func Version() (string, error) {
	if err := Load(); err != nil {
		return "", err
	}
	return C.GoString(C.TF_Version()), nil
}

// LoadOpLibrary registers the ops and kernels of a shared library for the rest
// of the process's life.
func LoadOpLibrary(path string) error {
	if err := Load(); err != nil {
		return err
	}
	if strings.IndexByte(path, 0) >= 0 {
		return invalidf("the path %q holds a NUL", path)
	}
	// Deleting the handle does not unload the library.
	return withStatus(func(status *C.TF_Status) { C.TF_DeleteLibraryHandle(C.TF_LoadLibrary(cString(path), status)) })
}

// OpList returns every registered op as a serialized OpList.
func OpList() ([]byte, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	return takeBuffer(C.TF_GetAllOpList()), nil
}
