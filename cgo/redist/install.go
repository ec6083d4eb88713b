package redist

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/third_party/pins"
)

// Build selects a build of the library.
type Build int

// The builds. Each has a folder of its own in the cache.
const (
	DefaultBuild Build = iota // the one that this program loads: see [CUDA]
	CPUBuild
	CUDABuild
)

// InstallOptions configures [Install]. The zero value downloads the pinned
// library that this program loads.
type InstallOptions struct {
	Build Build
	// From is a local source to use in place of a download: a wheel, a .tar.gz
	// archive, a folder that holds the pinned downloads, or a folder that holds
	// a library. A file with the name of a pinned one must have its SHA-256.
	From string
	// Force installs again even if the library is there and whole.
	Force bool
	// Progress, if not nil, is called as the work advances, on the goroutine
	// that called Install.
	Progress func(Progress)
}

// Install puts the library in the user's cache and returns it. It does nothing
// if the library is already there, unless opts.From names a different one.
//
// It downloads the pinned wheels with the user's pip or uv, or with a pip that it
// borrows from Python or apt for the occasion. With none of them it downloads the
// pinned archive over HTTPS. Each file is verified against its pinned SHA-256. An
// install that fails or is killed leaves the cache as it was, and concurrent
// installs take turns. TFGOPHER_LIB has no effect on it.
func Install(ctx context.Context, opts InstallOptions) (Library, error) {
	if opts.Build < DefaultBuild || opts.Build > CUDABuild {
		return Library{}, fmt.Errorf("unknown build %d: expected DefaultBuild, CPUBuild or CUDABuild", opts.Build)
	}
	cuda := opts.Build == CUDABuild || opts.Build == DefaultBuild && CUDA
	return install(ctx, pinnedBuild(cuda), opts)
}

// pinnedBuild has no files if nothing is pinned for this machine.
func pinnedBuild(cuda bool) pins.Build {
	for _, build := range pins.Builds() {
		if build.OS == runtime.GOOS && build.Arch == runtime.GOARCH && build.CUDA == cuda {
			return build
		}
	}
	return pins.Build{OS: runtime.GOOS, Arch: runtime.GOARCH, CUDA: cuda}
}

func buildName(build pins.Build) string {
	return fmt.Sprintf("the %s build for %s/%s", flavor(build.CUDA), build.OS, build.Arch)
}

// A source is where an install gets its files.
type source struct {
	origin origin
	unpack func(*unpacker) error
}

func install(ctx context.Context, build pins.Build, opts InstallOptions) (Library, error) {
	dir, err := cacheFolder(build.CUDA)
	if err != nil {
		return Library{}, err
	}
	j := job{ctx: ctx, progress: opts.Progress}
	var src source
	if opts.From != "" {
		if src, err = localSource(j, build, opts.From); err != nil {
			return Library{}, err
		}
	}
	alreadyThere := func() (Library, bool) {
		lib, from, err := installedIn(dir)
		return lib, err == nil && !opts.Force && (opts.From == "" || from.Digest == src.origin.Digest)
	}

	atomicfs.Clean(filepath.Dir(dir))
	if lib, ok := alreadyThere(); ok { // Before the lock, which a read-only cache refuses.
		return lib, nil
	}
	j.step("waiting for the cache", 0)
	lock, err := atomicfs.Lock(ctx, dir+".lock")
	if err != nil {
		return Library{}, fmt.Errorf("locking the cache: %w", err)
	}
	defer lock.Close()
	if lib, ok := alreadyThere(); ok {
		return lib, nil
	}

	if opts.From == "" {
		tools, err := os.MkdirTemp("", "tfgopher")
		if err != nil {
			return Library{}, err
		}
		defer func() { _ = os.RemoveAll(tools) }()
		if src, err = remoteSource(j, build, tools); err != nil {
			return Library{}, err
		}
	}
	var cause error // reads better without the name of the folder being written
	err = atomicfs.WriteDir(dir, func(staged string) error {
		cause = fill(j, staged, src)
		return cause
	})
	if cause != nil {
		return Library{}, cause
	}
	if err != nil {
		return Library{}, err
	}
	lib, _, err := installedIn(dir)
	return lib, err
}

func fill(j job, dir string, src source) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	u := &unpacker{job: j, root: root, sizes: map[string]int64{}}
	if err := src.unpack(u); err != nil {
		return err
	}
	library, err := findLibrary(dir)
	if err != nil {
		return noLibraryIn(src.origin.Name)
	}
	if format, err := formatOf(library); err != nil {
		return err
	} else if format != nativeFormat {
		return fmt.Errorf("%s in %s is not a shared library", filepath.Base(library), src.origin.Name)
	}
	return writeManifest(dir, manifest{Origin: src.origin, Sizes: u.sizes})
}
