package redist

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tfgopher/tfgopher/third_party/pins"
)

const (
	libEnv         = "TFGOPHER_LIB"
	commandPackage = "github.com/tfgopher/tfgopher/cmd/tfgopher"
)

// ErrNotInstalled is wrapped by the error of [Locate] when the user's cache
// holds no library for this build, or a damaged one.
var ErrNotInstalled = errors.New("the TensorFlow library is not installed")

// Library says which files to load. Its paths are absolute, with symbolic links
// resolved.
type Library struct {
	// Path is the shared library that exports TensorFlow's C API.
	Path string
	// Preload lists the libraries to load before Path, in order.
	Preload []string
	// Source names what [Install] took the library from. It is empty for a
	// library named by TFGOPHER_LIB.
	Source string
	// Verified reports whether the source had a pinned SHA-256.
	Verified bool
	// LiteRT is the shared library of LiteRT, which runs .tflite files and speeds up
	// predictions. It is empty if there is none, and everything else works without it.
	LiteRT string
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
	lib, _, err := installedIn(dir)
	if err != nil {
		return Library{}, fmt.Errorf("%w (%w): run `%s` (get it with `go install %s@latest`), or set %s to a library of your own",
			ErrNotInstalled, err, installCommand(CUDA), commandPackage, libEnv)
	}
	return lib, nil
}

func installCommand(cuda bool) string {
	const command = "tfgopher install"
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
	name := fmt.Sprintf("libtensorflow-r%d-%s-%s-%s", pins.Revision, runtime.GOOS, runtime.GOARCH, flavor(cuda))
	return filepath.Join(cache, "tfgopher", name), nil
}

func flavor(cuda bool) string {
	if cuda {
		return "cuda"
	}
	return "cpu"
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
	return Library{Path: path, Preload: preloadFor(path), LiteRT: liteRTNear(path)}, nil
}

// The CUDA wheel's RUNPATH reaches NVIDIA's wheels in ../nvidia, except for
// these. Once they are loaded, the loader finds them by name.
var beyondRunpath = []string{
	"nvjitlink/lib/libnvJitLink.so.*",
	"cuda_nvrtc/lib/libnvrtc-builtins.so.*",
	"cuda_nvrtc/lib/libnvrtc.so.*",
	"curand/lib/libcurand.so.*",
	"cusolver/lib/libcusolver.so.*",
}

func preloadFor(library string) []string {
	nvidia := filepath.Join(filepath.Dir(library), "..", "nvidia")
	var paths []string
	for _, pattern := range beyondRunpath {
		names, _ := fs.Glob(os.DirFS(nvidia), pattern) // Only a bad pattern is an error.
		for _, name := range names {
			if path, err := resolve(filepath.Join(nvidia, name)); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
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
	return "", noLibraryIn(dir)
}

func noLibraryIn(place string) error {
	return fmt.Errorf("no TensorFlow library in %s or its lib and tensorflow folders (looked for %s)",
		place, strings.Join(libraryNames, ", "))
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
