package redist

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The CUDA build, the largest, comes to under 6 GiB in under 100 files.
const (
	maxUnpackedBytes = 16 << 30
	maxUnpackedFiles = 10_000
)

var (
	isSharedLibrary = regexp.MustCompile(`\.(so(\.\d+)*|dylib)$`).MatchString
	isLicence       = regexp.MustCompile(`^(?i:licen[cs]e)|^NOTICE|^THIRD_PARTY|^METADATA$`).MatchString
)

// An unpacker writes the files of an install, and nothing outside it.
type unpacker struct {
	job
	root  *os.Root
	sizes map[string]int64
	files int
	bytes int64
}

func (u *unpacker) archive(file string) error {
	format, err := formatOf(file)
	if err != nil {
		return err
	}
	switch format {
	case zipFormat:
		err = u.wheel(file)
	case gzipFormat:
		err = u.tarball(file)
	default:
		err = errors.New("expected a wheel, a .tar.gz archive or a folder")
	}
	if err != nil {
		return fmt.Errorf("unpacking %s: %w", filepath.Base(file), err)
	}
	return nil
}

func isHeader(name string) bool { return slices.Contains(strings.Split(name, "/"), "include") }

// neededFromWheel leaves out Python code and its extension modules.
func neededFromWheel(name string) bool {
	dir, base := path.Split(name)
	switch {
	case base == "" || isHeader(name):
		return false
	case dir == liteRTPackage+"/":
		return slices.Contains(liteRTNames, base)
	case strings.HasPrefix(dir, "nvidia/"):
		return path.Ext(base) != ".py"
	case dir == "tensorflow/" || strings.HasSuffix(dir, ".libs/"):
		return isSharedLibrary(base) || isLicence(base)
	}
	return strings.Contains(dir, ".dist-info/") && isLicence(base)
}

func (u *unpacker) wheel(file string) error {
	z, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer z.Close()
	entries := slices.DeleteFunc(slices.Clone(z.File), func(f *zip.File) bool { return !neededFromWheel(f.Name) })
	var total int64
	for _, entry := range entries {
		total += entry.FileInfo().Size()
	}
	m := u.step("unpacking "+filepath.Base(file), total)
	for _, entry := range entries {
		r, err := entry.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(u.file(entry.Name, entry.FileInfo(), m.watch(r)), r.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) tarball(file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	z, err := gzip.NewReader(u.step("unpacking "+filepath.Base(file), info.Size()).watch(f))
	if err != nil {
		return err
	}
	for entries := tar.NewReader(z); ; {
		h, err := entries.Next()
		switch {
		case err == io.EOF:
			// gzip checks its checksum at its own end, past tar's padding.
			_, err = io.Copy(io.Discard, io.LimitReader(z, maxUnpackedBytes))
			return err
		case err != nil:
		case h.Typeflag == tar.TypeDir || h.Typeflag == tar.TypeXGlobalHeader:
		case isHeader(h.Name):
			err = u.reserve(h.Size)
		case h.Typeflag == tar.TypeReg:
			err = u.file(h.Name, h.FileInfo(), entries)
		case h.Typeflag == tar.TypeSymlink:
			err = u.link(h.Name, h.Linkname)
		default:
			err = fmt.Errorf("%q is not a file, a folder or a symbolic link", h.Name)
		}
		if err != nil {
			return err
		}
	}
}

func (u *unpacker) reserve(size int64) error {
	if size < 0 || size > maxUnpackedBytes-u.bytes {
		return fmt.Errorf("the content exceeds the limit of %d GiB", maxUnpackedBytes>>30)
	}
	u.bytes += size
	return nil
}

// admit checks an entry's name and claimed size, and makes its folder.
func (u *unpacker) admit(name string, size int64) error {
	if !filepath.IsLocal(name) || path.Clean(name) == manifestName {
		return fmt.Errorf("%q is not a name that an install may hold", name)
	}
	if u.files++; u.files > maxUnpackedFiles {
		return fmt.Errorf("the content exceeds the limit of %d files", maxUnpackedFiles)
	}
	if err := u.reserve(size); err != nil {
		return err
	}
	return u.root.MkdirAll(path.Dir(name), 0o755)
}

func (u *unpacker) file(name string, info fs.FileInfo, content io.Reader) error {
	if err := u.admit(name, info.Size()); err != nil {
		return err
	}
	perm := fs.FileMode(0o644)
	if info.Mode()&0o111 != 0 {
		perm = 0o755 // NVIDIA's ptxas comes executable by its owner alone.
	}
	f, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	defer f.Close()
	if u.sizes[path.Clean(name)], err = io.Copy(f, content); err != nil {
		return err
	}
	return f.Close()
}

// link allows only links within one folder, of which no chain can lead outside.
func (u *unpacker) link(name, target string) error {
	target = path.Clean(target)
	if strings.Contains(target, "/") || target == "." || target == ".." {
		return fmt.Errorf("%q links to %q, which is not a file in the same folder", name, target)
	}
	if err := u.admit(name, 0); err != nil {
		return err
	}
	return u.root.Symlink(target, name)
}
