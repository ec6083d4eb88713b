package npy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/tfgopher/tfgopher/internal/filecheck"
)

// File is an open .npy file. It is safe for concurrent use, and its errors name
// the file.
type File struct {
	source
	header header
}

// source is the bytes of a file, and its name for errors.
type source struct {
	name   string
	r      io.ReaderAt
	closer io.Closer // Nil if the caller owns r.
}

// Close closes the file, if it was opened by its path.
func (s *source) Close() error {
	if s.closer == nil {
		return nil
	}
	return s.closer.Close()
}

func (s *source) explain(want filecheck.Format, err error) error {
	if err == nil {
		return nil
	}
	return filecheck.Explain(s.name, filecheck.Head(s.r), want, err)
}

func openSource(path string, want filecheck.Format) (source, int64, error) {
	f, err := os.Open(path)
	if err != nil {
		return source{}, 0, filecheck.ExplainPath(path, want, err)
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	if err != nil {
		return source{}, 0, errors.Join(filecheck.ExplainPath(path, want, err), f.Close())
	}
	return source{path, f, f}, info.Size(), nil
}

// Open opens a .npy file and reads its header. The caller closes it.
func Open(path string) (*File, error) {
	s, size, err := openSource(path, filecheck.NPY)
	if err != nil {
		return nil, err
	}
	f, err := NewFile(path, s.r, size)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	f.source = s
	return f, nil
}

// NewFile reads the header of the size bytes in r. The name is for errors.
func NewFile(name string, r io.ReaderAt, size int64) (*File, error) {
	s := source{name: name, r: r}
	h, err := readHeader(io.NewSectionReader(r, 0, size), size)
	if err != nil {
		return nil, s.explain(filecheck.NPY, err)
	}
	return &File{s, h}, nil
}

// DType returns the type of the elements.
func (f *File) DType() DType { return f.header.dtype }

// Shape returns the shape of the whole array.
func (f *File) Shape() []int { return slices.Clone(f.header.shape) }

// Read returns the whole array.
func (f *File) Read() (Array, error) {
	return f.gather(f.Shape(), 0, f.header.dataSize, 1)
}

// Rows returns count rows from start, along the first axis, and takes memory for
// them alone. Ask for many at a time: in Fortran order each call makes one read
// for each element of a row.
func (f *File) Rows(start, count int) (Array, error) {
	h, shape := &f.header, f.Shape()
	if len(shape) == 0 {
		return Array{}, fmt.Errorf("%s: it holds a scalar, which has no rows", f.name)
	}
	rows := shape[0]
	if start < 0 || count < 0 || count > rows-start {
		return Array{}, fmt.Errorf("%s: cannot read %d rows from row %d of %d", f.name, count, start, rows)
	}
	if count == rows {
		return f.Read()
	}
	shape[0] = count
	rowSize := h.dataSize / rows
	if h.fortran && count > 0 {
		return f.gather(shape, start*h.itemSize, count*h.itemSize, rowSize/h.itemSize)
	}
	return f.gather(shape, start*rowSize, count*rowSize, 1)
}

// gather cuts the data into equal parts and decodes size bytes at offset in each.
func (f *File) gather(shape []int, offset, size, parts int) (Array, error) {
	h, raw := &f.header, make([]byte, size*parts)
	for i := range parts {
		at := h.offset + int64(offset+h.dataSize/parts*i)
		if _, err := io.ReadFull(io.NewSectionReader(f.r, at, int64(size)), raw[i*size:][:size]); err != nil {
			return Array{}, f.explain(filecheck.NPY, err)
		}
	}
	a, err := h.decode(raw, shape)
	return a, f.explain(filecheck.NPY, err)
}
