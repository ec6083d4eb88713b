package redist

import (
	"cmp"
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
	// LiteRT's pinned wheel is taken from the same folder, or may be named itself.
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
// It then adds LiteRT's library if that is missing, also to an older install. Where
// opts.From lacks it or there is no package client, the result's LiteRT stays empty.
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
	tools := &toolbox{}
	defer tools.close()
	j := job{ctx: ctx, progress: opts.Progress, tools: tools}
	if opts.From == "" || filepath.Base(opts.From) != build.LiteRT.Name {
		if err := installTensorFlow(j, build, dir, opts); err != nil {
			return Library{}, err
		}
	}
	if _, _, err := installedIn(dir); err != nil {
		return Library{}, fmt.Errorf("LiteRT is added to an install of TensorFlow, and there is none: %w", err)
	}
	if err := installLiteRT(j, build, dir, opts); err != nil {
		return Library{}, fmt.Errorf("TensorFlow is installed, and works without LiteRT, which is not: %w", err)
	}
	lib, _, err := installedIn(dir)
	return lib, err
}

func installTensorFlow(j job, build pins.Build, dir string, opts InstallOptions) (err error) {
	var src source
	if opts.From != "" {
		if src, err = localSource(j, build, opts.From); err != nil {
			return err
		}
	}
	alreadyThere := func() bool {
		_, from, err := installedIn(dir)
		return err == nil && !opts.Force && (opts.From == "" || from.Digest == src.origin.Digest)
	}
	atomicfs.Clean(filepath.Dir(dir))
	return unlessDone(j, dir, alreadyThere, func() error {
		if opts.From == "" {
			if src, err = remoteSource(j, build); err != nil {
				return err
			}
		}
		return replace(j, dir, src, func(staged string) (string, error) {
			library, err := findLibrary(staged)
			if err != nil {
				return "", noLibraryIn(src.origin.Name)
			}
			return library, keepLiteRT(dir, staged)
		})
	})
}

// unlessDone does work on the install in dir, under its lock.
func unlessDone(j job, dir string, done func() bool, work func() error) error {
	if done() { // Before the lock, which a read-only cache refuses.
		return nil
	}
	j.step("waiting for the cache", 0)
	lock, err := atomicfs.Lock(j.ctx, dir+".lock")
	if err != nil {
		return fmt.Errorf("locking the cache: %w", err)
	}
	defer lock.Close()
	if done() {
		return nil
	}
	return work()
}

// replace puts the files of src in the place of dir, all at once. When they are
// unpacked, finish may add to them, and returns the library among them.
func replace(j job, dir string, src source, finish func(staged string) (string, error)) error {
	var cause error // reads better without the name of the folder being written
	err := atomicfs.WriteDir(dir, func(staged string) error {
		cause = fill(j, staged, src, finish)
		return cause
	})
	return cmp.Or(cause, err)
}

func fill(j job, dir string, src source, finish func(staged string) (string, error)) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	u := &unpacker{job: j, root: root, sizes: map[string]int64{}}
	if err := src.unpack(u); err != nil {
		return err
	}
	library, err := finish(dir)
	if err != nil {
		return err
	}
	if format, err := formatOf(library); err != nil {
		return err
	} else if format != nativeFormat {
		return fmt.Errorf("%s in %s is not a shared library", filepath.Base(library), src.origin.Name)
	}
	return writeManifest(dir, manifest{Origin: src.origin, Sizes: u.sizes})
}
