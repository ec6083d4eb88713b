package hdf5

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// ErrNotFound is wrapped by the error for a child or attribute that is absent.
var ErrNotFound = errors.New("not found")

// Object is a group or a dataset of an open file. It is safe for concurrent
// use. Its errors give the path in the file; the caller adds the file's name.
type Object struct {
	file    source
	parent  *Object
	name    string
	address uint64
	cost    uint64 // Bytes of metadata read to load it.

	attrs   map[string]attribute
	links   map[string]link // Nil unless this is a group.
	dataset map[uint64]message
}

// Open returns the root group of the file in r, which has size bytes and must
// stay open while its objects are in use.
func Open(r io.ReaderAt, size int64) (*Object, error) {
	file := source{r: r, size: uint64(max(size, 0)), budget: superblockSize}
	c, err := file.read("the superblock", 0, min(file.size, superblockSize))
	if err != nil {
		return nil, err
	}
	if string(c.take(8)) != signature {
		return nil, errors.New("it does not start with the HDF5 signature")
	}
	if version := c.uint(1); version != 0 {
		return nil, unsupportedf("superblock version %d; save the file with h5py's default libver", version)
	}
	c.take(4)
	addressSize, lengthSize := c.uint(1), c.uint(1)
	c.take(9)
	base, _, end, driver := c.uint(8), c.uint(8), c.uint(8), c.uint(8)
	_, root := c.uint(8), c.uint(8)
	switch {
	case c.short:
		return nil, fmt.Errorf("%w in the superblock", io.ErrUnexpectedEOF)
	case addressSize != 8 || lengthSize != 8:
		return nil, unsupportedf("addresses of %d bytes and lengths of %d", addressSize, lengthSize)
	case base != 0:
		return nil, unsupported("a user block")
	case driver != undefined:
		return nil, unsupported("a file split into several")
	case end > file.size:
		return nil, fmt.Errorf("%w after %d of %d bytes", io.ErrUnexpectedEOF, size, end)
	}
	o := &Object{file: file, address: root}
	if err := o.load(); err != nil {
		return nil, o.wrap(err)
	}
	if !o.IsGroup() {
		return nil, damagedf("the root is not a group")
	}
	return o, nil
}

// Path returns the object's path from the root, such as "/layers/dense".
func (o *Object) Path() string {
	var names []string
	for ; o.parent != nil; o = o.parent {
		names = append(names, o.name)
	}
	slices.Reverse(names)
	return "/" + strings.Join(names, "/")
}

// IsGroup tells a group from a dataset.
func (o *Object) IsGroup() bool { return o.links != nil }

// Children returns the names in a group, sorted as text: "10" precedes "2".
func (o *Object) Children() []string { return slices.Sorted(maps.Keys(o.links)) }

// Child returns the object at path, which is names joined by slashes.
func (o *Object) Child(path string) (*Object, error) {
	for _, name := range splitPath(path) {
		l, ok := o.links[name]
		if !ok {
			return nil, o.wrap(notFound("child", name, o.Children()))
		}
		o = &Object{file: o.file, parent: o, name: name, address: l.address}
		if l.refused != nil {
			return nil, o.wrap(l.refused)
		}
		if err := o.load(); err != nil {
			return nil, o.wrap(err)
		}
	}
	return o, nil
}

// Walk visits o and all below it, parents first, and stops at the first error.
// Prefer it to recursion of your own: it refuses a file whose groups are linked
// so often that the walk would take far longer than reading the file.
func (o *Object) Walk(visit func(*Object) error) error {
	budget := 4*o.file.size + 1<<16
	var walk func(*Object) error
	walk = func(o *Object) error {
		if o.cost > budget {
			return o.wrap(damagedf("too many links lead to the same objects"))
		}
		budget -= o.cost
		if err := visit(o); err != nil {
			return err
		}
		for _, name := range o.Children() {
			child, err := o.Child(name)
			if err != nil {
				return err
			}
			if err := walk(child); err != nil {
				return err
			}
		}
		return nil
	}
	return walk(o)
}

func (o *Object) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%q: %w", o.Path(), err)
}

func notFound(kind, name string, names []string) error {
	const shown = 20
	more := ""
	if len(names) > shown {
		names, more = names[:shown], fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return fmt.Errorf("%s %q %w; there are %q%s", kind, name, ErrNotFound, names, more)
}

func splitPath(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

func checkName(name string) error {
	if name == "" || name == "." || len(name) > maxName || strings.ContainsAny(name, "/\x00") {
		return fmt.Errorf("%.80q is not a valid name of 1 to %d bytes", name, maxName)
	}
	return nil
}
