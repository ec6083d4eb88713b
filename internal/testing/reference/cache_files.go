package reference

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// absolutePaths returns those among the strings of what toWire gave, in a fixed order.
func absolutePaths(wire any) (paths []string) {
	switch wire := wire.(type) {
	case []any:
		for _, item := range wire {
			paths = append(paths, absolutePaths(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(wire)) {
			paths = append(paths, absolutePaths([]any{key, wire[key]})...)
		}
	case special:
		for _, text := range wire.Strings {
			paths = append(paths, absolutePaths(string(text))...)
		}
	default:
		if v := reflect.ValueOf(wire); v.Kind() == reflect.String && filepath.IsAbs(v.String()) {
			paths = append(paths, v.String())
		}
	}
	return paths
}

// folders are those that a call may read and write. Temporary ones have another
// path in each run, so the cache knows them by position and last name.
type folders []string

// plainPath is spelled alike in Go's JSON, Python's JSON and files.
var plainPath = regexp.MustCompile(`^(/[\w.,=+@#-]+){2,}$`)

// foldersOf returns each path that is a folder, and the parent of each other one,
// since such a path may be the prefix of several files.
func foldersOf(paths []string) (f folders, err error) {
	for _, path := range paths {
		folder := filepath.Clean(path)
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			folder = filepath.Dir(folder)
		}
		if !plainPath.MatchString(folder) || !strings.HasPrefix(path, folder) {
			return nil, fmt.Errorf("the path %q is not plain", path)
		}
		if !slices.Contains(f, folder) {
			f = append(f, folder)
		}
	}
	return f, nil
}

func (f folders) placeholder(i int) string {
	return fmt.Sprintf("$folder%d$%s", i, filepath.Base(f[i]))
}

func (f folders) hide(text []byte) []byte {
	for i, folder := range f {
		text = bytes.ReplaceAll(text, []byte(folder), []byte(f.placeholder(i)))
	}
	return text
}

func (f folders) reveal(text []byte) []byte {
	for i, folder := range f {
		text = bytes.ReplaceAll(text, []byte(f.placeholder(i)), []byte(folder))
	}
	return text
}

// files maps hidden paths to contents. A folder's path ends in a slash.
type files map[string][]byte

func (all files) digests() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		lines = append(lines, fmt.Sprintf("%s %x", name, sha256.Sum256(all[name])))
	}
	return lines
}

func (f folders) read() (files, error) {
	const mostFiles, mostBytes = 2000, 256 << 20
	all, size := files{}, int64(0)
	visit := func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		name := string(f.hide([]byte(path)))
		switch size += info.Size(); {
		case len(all) >= mostFiles || size > mostBytes:
			return errors.New("its folders hold too much")
		case info.IsDir():
			all[name+"/"] = nil
		case info.Mode().IsRegular():
			all[name], err = os.ReadFile(path)
		default:
			return fmt.Errorf("%s is not a plain file", path)
		}
		return err
	}
	for _, folder := range f {
		if err := filepath.WalkDir(folder, visit); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// writtenSince returns the new and changed files, or an error if writing them
// elsewhere would not do what the call did.
func (f folders) writtenSince(before files) (files, error) {
	written, err := f.read()
	if err != nil {
		return nil, err
	}
	for name, old := range before {
		content, kept := written[name]
		if !kept {
			return nil, fmt.Errorf("it removed %s", name)
		}
		if bytes.Equal(content, old) {
			delete(written, name)
		}
	}
	for name, content := range written {
		if slices.ContainsFunc(f, func(folder string) bool { return bytes.Contains(content, []byte(folder)) }) {
			return nil, fmt.Errorf("%s holds the path of its folder", name)
		}
	}
	return written, nil
}

func (f folders) write(written files) error {
	for name, content := range written {
		path := string(f.reveal([]byte(name)))
		folder, file := filepath.Split(path)
		err := os.MkdirAll(folder, 0o777)
		if err == nil && file != "" {
			err = os.WriteFile(path, content, 0o666)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
