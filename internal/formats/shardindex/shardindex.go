// Package shardindex reads and writes the JSON file that says which of several
// safetensors files holds each tensor.
package shardindex

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/filecheck"
)

// Suffix follows the name that the weights would have as one file.
const Suffix = ".index.json"

const maxSize = 32 << 20

// An Index maps each tensor's name to that of a safetensors file in the index's own folder.
type Index map[string]string

// Shards returns the names of the files, sorted.
func (x Index) Shards() []string { return slices.Compact(slices.Sorted(maps.Values(x))) }

// Read reads and checks the index at path.
func Read(path string) (Index, error) {
	x, err := read(path)
	return x, filecheck.ExplainPath(path, "an index of safetensors files", err)
}

func read(path string) (Index, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxSize:
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", info.Size(), maxSize)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Index Index `json:"weight_map"`
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, err
	}
	if len(file.Index) == 0 {
		return nil, errors.New("its weight_map is missing or empty")
	}
	for _, shard := range file.Index.Shards() {
		if strings.ContainsAny(shard, "/\\\x00") || filepath.Ext(shard) != ".safetensors" {
			return nil, fmt.Errorf("the shard %.200q is not the name of a .safetensors file in the same folder", shard)
		}
	}
	return file.Index, nil
}

// Write writes the index of tensors that have totalSize bytes together.
func (x Index) Write(w io.Writer, totalSize int64) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string]any{"metadata": map[string]int64{"total_size": totalSize}, "weight_map": x})
}
