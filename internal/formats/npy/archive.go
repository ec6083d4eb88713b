package npy

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/filecheck"
)

// Archive is an open .npz file. It is safe for concurrent use, and its errors
// name the file.
type Archive struct {
	source
	size    int64
	names   []string
	entries map[string]*zip.File
}

// OpenArchive opens a .npz file. The caller closes it.
func OpenArchive(path string) (*Archive, error) {
	s, size, err := openSource(path, filecheck.Zip)
	if err != nil {
		return nil, err
	}
	z, err := NewArchive(path, s.r, size)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	z.source = s
	return z, nil
}

// NewArchive reads the index of the size bytes in r. The name is for errors.
func NewArchive(name string, r io.ReaderAt, size int64) (*Archive, error) {
	z := &Archive{source: source{name: name, r: r}, size: size, entries: map[string]*zip.File{}}
	index, err := zip.NewReader(r, size)
	if err != nil {
		return nil, z.explain(filecheck.Zip, err)
	}
	for _, entry := range index.File {
		key, ok := strings.CutSuffix(entry.Name, ".npy")
		if !ok {
			continue
		}
		if z.entries[key] != nil {
			return nil, fmt.Errorf("%s: two arrays are called %q", name, key)
		}
		z.names, z.entries[key] = append(z.names, key), entry
	}
	if len(z.names) == 0 && len(index.File) > 0 {
		return nil, fmt.Errorf("%s: expected a NumPy .npz file, but this zip archive holds no .npy file", name)
	}
	return z, nil
}

// Names returns the names of the arrays, in the archive's order.
func (z *Archive) Names() []string { return slices.Clone(z.names) }

// Read returns a whole array, and verifies its checksum.
func (z *Archive) Read(name string) (Array, error) {
	entry := z.entries[name]
	if entry == nil {
		return Array{}, fmt.Errorf("%s: no array is called %q; there are %q", z.name, name, z.names)
	}
	a, err := z.read(entry)
	if err != nil {
		return Array{}, fmt.Errorf("%s: %w", z.name, err)
	}
	return a, nil
}

// read's errors name the entry.
func (z *Archive) read(entry *zip.File) (Array, error) {
	name := fmt.Sprintf("array %q", strings.TrimSuffix(entry.Name, ".npy"))
	packed, size, ratio := entry.CompressedSize64, entry.UncompressedSize64, uint64(maxDeflateRatio)
	if entry.Method == zip.Store {
		ratio = 1
	}
	r, err := entry.Open()
	if err != nil {
		return Array{}, fmt.Errorf("%s: %w", name, err)
	}
	defer func() { _ = r.Close() }()
	if packed > uint64(z.size) || size > packed*ratio {
		return Array{}, fmt.Errorf("%s claims %d bytes stored in %d, which a file of %d cannot hold", name, size, packed, z.size)
	}
	content := bufio.NewReader(r)
	head, err := content.Peek(filecheck.HeadSize)
	if err != nil && err != io.EOF {
		return Array{}, fmt.Errorf("%s: %w", name, err)
	}
	head = bytes.Clone(head)
	a, err := readWhole(content, int64(size))
	return a, filecheck.Explain(name, head, filecheck.NPY, err)
}

func readWhole(r io.Reader, size int64) (Array, error) {
	h, err := readHeader(r, size)
	if err != nil {
		return Array{}, err
	}
	raw := make([]byte, h.dataSize)
	if _, err := io.ReadFull(r, raw); err != nil {
		return Array{}, err
	}
	if _, err := io.Copy(io.Discard, r); err != nil { // The checksum is compared at the end.
		return Array{}, err
	}
	return h.decode(raw, h.shape)
}

// WriteArchive writes a .npz file, uncompressed and sorted by name.
func WriteArchive(w io.Writer, arrays map[string]Array) error {
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store})
		if err == nil {
			err = Write(entry, arrays[name])
		}
		if err != nil {
			return fmt.Errorf("array %q: %w", name, err)
		}
	}
	return archive.Close()
}
