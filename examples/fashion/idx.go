package main

import (
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/tfgopher/tfgopher/tf"
)

// readIDX reads a gzipped IDX file of bytes: two zeros, the type 8, the rank,
// a big-endian uint32 for each size, and the values.
func readIDX(path string) (*tf.Tensor, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w (install Debian's dataset-fashion-mnist, or give -data)", err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	content, err := io.ReadAll(unzipped)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(content) < 4 || string(content[:3]) != "\x00\x00\x08" || content[3] == 0 || len(content) < 4+4*int(content[3]) {
		return nil, fmt.Errorf("%s is not an IDX file of bytes", path)
	}
	dims := make([]int, content[3])
	for i := range dims {
		dims[i] = int(binary.BigEndian.Uint32(content[4+4*i:]))
	}
	t := tf.FromSlice(content[4+4*len(dims):], dims...)
	if err := t.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}
