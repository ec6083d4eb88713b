package redist

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const libEnv = "TFGOPHER_LIB"

// ErrNotInstalled is wrapped by the error of [Locate] when the user's cache
// holds no library for this build.
var ErrNotInstalled = errors.New("the TensorFlow library is not installed")

// Library says which files to load. Its paths are absolute, with symbolic links
// resolved.
type Library struct {
	// Path is the shared library that exports TensorFlow's C API.
	Path string
	// Preload lists the libraries to load before Path, in order.
	Preload []string
}

// Locate finds the library that this build wants: the file or folder named by
// the environment variable TFGOPHER_LIB if that is set, and otherwise the one
// that [Install] put in the user's cache. It neither loads nor downloads.
func Locate() (Library, error) {
	if path := os.Getenv(libEnv); path != "" {
		lib, err := libraryAt(path)
		if err != nil {
			return Library{}, fmt.Errorf("%s: %w; point it at the TensorFlow library or its folder, or unset it and run `%s`",
				libEnv, err, installCommand(CUDA))
		}
		return lib, nil
	}
	dir, err := cacheFolder(CUDA)
	if err != nil {
		return Library{}, err
	}
	lib, err := libraryAt(dir)
	if err == nil {
		return lib, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Library{}, fmt.Errorf("%w in %s: run `%s`, or set %s to a library of your own",
			ErrNotInstalled, dir, installCommand(CUDA), libEnv)
	}
	return Library{}, fmt.Errorf("%w; run `%s`", err, installCommand(CUDA))
}

func installCommand(cuda bool) string {
	const command = "go run github.com/tfgopher/tfgopher/cmd/tfgopher@latest install"
	if cuda {
		return command + " --cuda"
	}
	return command
}

func cacheFolder(cuda bool) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder for the TensorFlow library: %w; set HOME, or set %s to the library", err, libEnv)
	}
	flavor := "cpu"
	if cuda {
		flavor = "cuda"
	}
	return filepath.Join(cache, "tfgopher", fmt.Sprintf("libtensorflow-r1-%s-%s-%s", runtime.GOOS, runtime.GOARCH, flavor)), nil
}

// The C API is in libtensorflow in the makers' archives and conda's package,
// and in libtensorflow_cc in the wheels.
var libraryNames = []string{
	"libtensorflow.so.2", "libtensorflow.so", "libtensorflow_cc.so.2",
	"libtensorflow.2.dylib", "libtensorflow.dylib", "libtensorflow_cc.2.dylib",
}

// libraryAt describes the library that path is or holds.
func libraryAt(path string) (Library, error) {
	path, err := resolve(path)
	if err != nil {
		return Library{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return Library{}, err
	}
	if info.IsDir() {
		if path, err = findLibrary(path); err != nil {
			return Library{}, err
		}
	}
	return Library{Path: path}, nil
}

func findLibrary(dir string) (string, error) {
	for _, sub := range []string{".", "lib", "tensorflow"} {
		for _, name := range libraryNames {
			path, err := resolve(filepath.Join(dir, sub, name))
			if err == nil || errors.Is(err, fs.ErrPermission) {
				return path, err
			}
		}
	}
	return "", fmt.Errorf("no TensorFlow library in %s or its lib and tensorflow folders (looked for %s)",
		dir, strings.Join(libraryNames, ", "))
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
