// Package attachments holds the named files that travel with a model, under the same
// rules in memory, in a .keras archive and in a SavedModel.
package attachments

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/tf"
)

const (
	maxFiles     = 256
	maxBytes     = 256 << 20 // of all together
	maxNameBytes = 200
)

// portableName matches the paths that stay in their folder, and mean the same on every system.
var portableName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*(/[\w-]+(\.[\w-]+)*)*$`)

// Files are contents by name. Neither the map nor a content changes once it is shared.
type Files map[string][]byte

// With returns the files with a copy of content under name, or without that name if content is nil.
func (f Files) With(name string, content []byte) (Files, error) {
	changed := Files{}
	maps.Copy(changed, f)
	delete(changed, name)
	if err := changed.admit(name, int64(len(content))); err != nil {
		return nil, err
	}
	if content != nil {
		changed[name] = slices.Clone(content)
	}
	return changed, nil
}

// Get returns a copy of a file's content.
func (f Files) Get(name string) ([]byte, bool) {
	content, ok := f[name]
	return slices.Clone(content), ok
}

// Names returns the names in order.
func (f Files) Names() []string { return slices.Sorted(maps.Keys(f)) }

// Check returns the first rule that the files break.
func (f Files) Check() error {
	admitted := Files{}
	for _, name := range f.Names() {
		if err := admitted.admit(name, int64(len(f[name]))); err != nil {
			return err
		}
		admitted[name] = f[name]
	}
	return nil
}

// admit returns why a further file cannot join the others.
func (f Files) admit(name string, size int64) error {
	if len(name) > maxNameBytes || !portableName.MatchString(name) {
		return tf.Errorf(tf.InvalidArgument, "%.300q cannot name an attachment: want up to %d ASCII letters, digits, _ and -, with single dots or slashes between them",
			name, maxNameBytes)
	}
	if len(f) >= maxFiles {
		return tf.Errorf(tf.ResourceExhausted, "a model may have at most %d attachments", maxFiles)
	}
	room := int64(maxBytes)
	for other, content := range f {
		a, b := strings.ToLower(name)+"/", strings.ToLower(other)+"/"
		if strings.HasPrefix(a, b) || strings.HasPrefix(b, a) {
			return tf.Errorf(tf.InvalidArgument, "the attachments %q and %q cannot both be files in one folder", other, name)
		}
		room -= int64(len(content))
	}
	if size < 0 || size > room {
		return tf.Errorf(tf.ResourceExhausted, "with %q, the model's attachments would take more than the limit of %d MiB", name, maxBytes>>20)
	}
	return nil
}

// Read adds a file that claims to have a size, and reads no more than that.
func (f Files) Read(name string, size int64, open func() (io.ReadCloser, error)) error {
	if err := f.admit(name, size); err != nil {
		return err
	}
	r, err := open()
	if err != nil {
		return err
	}
	defer r.Close()
	content, err := io.ReadAll(io.LimitReader(r, size+1))
	if err == nil && int64(len(content)) != size {
		err = errors.New("it does not have the size that it claims")
	}
	if err != nil {
		return fmt.Errorf("the attachment %q: %w", name, err)
	}
	f[name] = content
	return nil
}

// ReadFolder reads the files below dir, which need not exist. It passes over hidden
// ones, such as a file browser leaves.
func ReadFolder(dir string) (Files, error) {
	files, fsys := Files{}, os.DirFS(dir)
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == "." && errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || entry.IsDir() || strings.Contains("/"+name, "/."):
			return err
		}
		info, err := fs.Stat(fsys, name)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("the attachment %q is not a plain file", name)
		}
		return files.Read(name, info.Size(), func() (io.ReadCloser, error) { return fsys.Open(name) })
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return files, nil
}

// WriteFolder writes the files below dir, and makes the folders that they need.
func (f Files) WriteFolder(dir string) error {
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o666); err != nil {
			return err
		}
	}
	return nil
}
