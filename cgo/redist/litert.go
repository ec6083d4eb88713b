package redist

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/third_party/pins"
)

// LiteRT is a small install of its own, with a manifest, in a folder of TensorFlow's. So it is
// added without touching the rest, goes wherever that is copied, and means nothing to older programs.
const (
	liteRTFolder  = "litert-" + pins.LiteRTVersion
	liteRTPackage = "ai_edge_litert"
)

var liteRTNames = []string{"libLiteRt.so", "libLiteRt.dylib"}

// liteRTNear returns the pinned version of LiteRT that goes with a TensorFlow library, or "".
func liteRTNear(library string) string {
	dir := filepath.Dir(library)
	for _, root := range []string{dir, filepath.Dir(dir)} {
		if path, ok := wholeLiteRT(root); ok {
			return path
		}
		if path, err := liteRTIn(root); err == nil { // among Python's packages
			return path
		}
	}
	return ""
}

func wholeLiteRT(install string) (path string, ok bool) {
	dir := filepath.Join(install, liteRTFolder)
	if _, err := checkedManifest(dir); err != nil {
		return "", false
	}
	path, err := liteRTIn(dir)
	return path, err == nil
}

// liteRTIn finds the library in an unpacked wheel, whose metadata tell its version.
func liteRTIn(dir string) (string, error) {
	if _, err := os.Stat(filepath.Join(dir, liteRTPackage+"-"+pins.LiteRTVersion+".dist-info")); err == nil {
		for _, name := range liteRTNames {
			if path, err := resolve(filepath.Join(dir, liteRTPackage, name)); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("the library of LiteRT %s is not there", pins.LiteRTVersion)
}

// keepLiteRT copies LiteRT from one install to another, if it is there.
func keepLiteRT(from, to string) error {
	if _, ok := wholeLiteRT(from); !ok {
		return nil
	}
	return os.CopyFS(filepath.Join(to, liteRTFolder), os.DirFS(filepath.Join(from, liteRTFolder)))
}

// installLiteRT adds LiteRT to the install in dir. Having nowhere to take it from is not an error.
func installLiteRT(j job, build pins.Build, dir string, opts InstallOptions) error {
	if build.LiteRT.Name == "" {
		return nil
	}
	atomicfs.Clean(dir)
	alreadyThere := func() bool {
		_, ok := wholeLiteRT(dir)
		return ok && !opts.Force
	}
	locked := false
	err := unlessDone(j, dir, alreadyThere, func() error {
		locked = true
		src, err := liteRTSource(j, build.LiteRT, opts.From)
		if err != nil || src.unpack == nil {
			return err
		}
		return replace(j, filepath.Join(dir, liteRTFolder), src, liteRTIn)
	})
	if !locked && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)) {
		return nil // An older install in a read-only cache is as good as it was.
	}
	return err
}

// liteRTSource returns the zero source if there is none.
func liteRTSource(j job, pin pins.File, from string) (source, error) {
	if from == "" {
		if client, err := j.tools.packageClient(j); err == nil {
			return downloads([]pins.File{pin}, client), nil
		}
		return source{}, j.ctx.Err()
	}
	info, err := os.Stat(from)
	if err != nil {
		return source{}, err
	}
	if !info.IsDir() {
		from = filepath.Dir(from)
	}
	if _, err := os.Stat(filepath.Join(from, pin.Name)); err == nil {
		return pinnedFiles(j, from, []pins.File{pin})
	}
	library, ok := wholeLiteRT(from)
	if !ok {
		return source{}, nil
	}
	return unpackedWheel(filepath.Dir(filepath.Dir(library))), nil
}

// unpackedWheel is the source that another install's copy of a wheel makes.
func unpackedWheel(dir string) source {
	return source{origin: origin{Name: dir}, unpack: func(u *unpacker) error { return u.wheelFolder(dir, "copying "+dir) }}
}
