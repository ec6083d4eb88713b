package redist

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/tfgopher/tfgopher/third_party/pins"
)

func localSource(j job, build pins.Build, from string) (source, error) {
	info, err := os.Stat(from)
	if err != nil {
		return source{}, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return source{}, fmt.Errorf("%s is neither a file nor a folder", from)
	}
	for _, files := range downloadSets(build) {
		if !info.IsDir() && filepath.Base(from) == files[0].Name {
			return pinnedFiles(j, filepath.Dir(from), files)
		}
		if _, err := os.Stat(filepath.Join(from, files[0].Name)); err == nil {
			return pinnedFiles(j, from, files)
		}
	}
	if info.IsDir() {
		return libraryFolder(from)
	}
	return otherArchive(j, build, from)
}

// downloadSets lists the alternative sets of files that make up a build.
func downloadSets(build pins.Build) (sets [][]pins.File) {
	if len(build.Wheels) > 0 {
		sets = append(sets, build.Wheels)
	}
	if build.Archive.Name != "" {
		sets = append(sets, []pins.File{build.Archive})
	}
	return sets
}

func pinnedFiles(j job, dir string, files []pins.File) (source, error) {
	for _, pin := range files {
		if err := verify(j, filepath.Join(dir, pin.Name), pin); err != nil {
			return source{}, err
		}
	}
	return source{origin: pinnedOrigin(files[0]), unpack: func(u *unpacker) error {
		for _, pin := range files {
			if err := u.archive(filepath.Join(dir, pin.Name)); err != nil {
				return err
			}
		}
		return nil
	}}, nil
}

func otherArchive(j job, build pins.Build, file string) (source, error) {
	name := filepath.Base(file)
	for _, other := range pins.Builds() {
		for _, files := range downloadSets(other) {
			if name == files[0].Name {
				return source{}, fmt.Errorf("%s is %s, expected %s", name, buildName(other), buildName(build))
			}
		}
	}
	digest, err := digestOf(j, file)
	return source{
		origin: origin{Name: name, Digest: digest},
		unpack: func(u *unpacker) error { return u.archive(file) },
	}, err
}

// libraryFolder copies the library with the shared libraries beside it, which
// it may need, and the licences.
func libraryFolder(from string) (source, error) {
	from, err := resolve(from)
	if err != nil {
		return source{}, err
	}
	library, err := findLibrary(from)
	if err != nil {
		return source{}, err
	}
	libraries, err := filesIn(filepath.Dir(library), "lib", func(name string) bool { return isSharedLibrary(name) || isLicence(name) })
	if err != nil {
		return source{}, err
	}
	licences, err := filesIn(from, ".", isLicence)
	if err != nil {
		return source{}, err
	}
	files := append(libraries, licences...)

	var total int64
	fingerprint := sha256.New()
	for _, f := range files {
		total += f.info.Size()
		fingerprint.Write(fmt.Appendln(nil, f.path, f.info.Size(), f.info.ModTime().UnixNano()))
	}
	return source{
		origin: origin{Name: from, Digest: hex.EncodeToString(fingerprint.Sum(nil))},
		unpack: func(u *unpacker) error {
			m := u.step("copying "+from, total)
			for _, f := range files {
				if err := f.copy(u, m); err != nil {
					return err
				}
			}
			return nil
		},
	}, nil
}

type localFile struct {
	name string      // in the install
	path string      // on disk, with links resolved
	link string      // the sibling that it links to, if any
	info fs.FileInfo // of the link, if it stays one
}

func filesIn(dir, into string, wanted func(name string) bool) ([]localFile, error) {
	entries, err := os.ReadDir(dir)
	var files []localFile
	for _, entry := range entries {
		if !wanted(entry.Name()) {
			continue
		}
		own := filepath.Join(dir, entry.Name())
		target, err := resolve(own)
		if err != nil {
			continue // A dangling link holds nothing to copy.
		}
		f := localFile{name: path.Join(into, entry.Name()), path: target}
		if target != own && filepath.Dir(target) == dir && wanted(filepath.Base(target)) {
			f.path, f.link = own, filepath.Base(target)
		}
		if f.info, err = os.Lstat(f.path); err != nil {
			return nil, err
		}
		if f.link != "" || f.info.Mode().IsRegular() {
			files = append(files, f)
		}
	}
	return files, err
}

func (f localFile) copy(u *unpacker, m *progressTracker) error {
	if f.link != "" {
		return u.link(f.name, f.link)
	}
	r, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer r.Close()
	return u.file(f.name, f.info, m.watch(r))
}
