package safetensors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/shardindex"
	"github.com/tfgopher/tfgopher/tf"
)

// WriteOptions configures [Write] and [WriteFunc].
type WriteOptions struct {
	// Metadata is stored with the tensors. Python's transformers expects "format": "pt".
	Metadata map[string]string
	// FloatType, such as tf.BFloat16, is what floats are stored as. By default each keeps its own.
	FloatType tf.DType
	// ShardBytes splits the tensors among files of at most this much data, or of one
	// tensor. By default, or if they fit, they go in one file.
	ShardBytes int64
}

// Write stores tensors at path. It replaces what was there, whole or in shards, all at
// once: if it fails or is killed, [Open] finds the old tensors or the new ones.
func Write(ctx context.Context, path string, tensors map[string]*tf.Tensor, options WriteOptions) error {
	var specs []tf.Spec
	for name, t := range tensors {
		if err := t.Err(); err != nil {
			return fmt.Errorf("writing %s: the tensor %q: %w", path, name, err)
		}
		specs = append(specs, tf.Spec{Name: name, DType: t.DType(), Shape: t.Shape()})
	}
	return WriteFunc(ctx, path, specs, func(name string) *tf.Tensor { return (*tf.Tensor)((*engine.Tensor)(tensors[name]).Detach()) }, options)
}

// WriteFunc is [Write] for tensors that need not be in memory together. It calls produce
// once for each of specs, in an order of its own, and closes each tensor when it is written.
func WriteFunc(ctx context.Context, path string, specs []tf.Spec, produce func(name string) *tf.Tensor, options WriteOptions) error {
	w := writer{options, map[string]tf.Spec{}, produce}
	stored, err := w.plan(specs)
	if err != nil {
		return tf.Errorf(tf.InvalidArgument, "writing %s: %w", path, err)
	}
	indexPath := path + shardindex.Suffix
	old, _ := shardindex.Read(indexPath) // The shards of an index that cannot be read are left alone.
	// Open prefers a whole file to an index, so in both cases one step changes what it finds.
	outdated := indexPath
	if groups := split(stored, options.ShardBytes); len(groups) > 1 {
		outdated, err = path, w.writeShards(ctx, path, groups)
	} else {
		err = w.writeFile(ctx, path, stored)
	}
	if err != nil {
		return err
	}
	if err := os.Remove(outdated); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if current, err := shardindex.Read(indexPath); err == nil || outdated == indexPath {
		kept := current.Shards()
		for _, name := range old.Shards() {
			if !slices.Contains(kept, name) && isShardOf(path, name) {
				_ = os.Remove(filepath.Join(filepath.Dir(path), name)) // Nothing refers to it now.
			}
		}
	}
	return nil
}

type writer struct {
	WriteOptions
	promised map[string]tf.Spec
	produce  func(name string) *tf.Tensor
}

// plan checks the specs, and returns them sorted and with the types that they are stored in.
func (w writer) plan(specs []tf.Spec) ([]tf.Spec, error) {
	switch {
	case w.produce == nil:
		return nil, errors.New("the function that produces the tensors is nil")
	case w.FloatType != 0 && !w.FloatType.IsFloat():
		return nil, fmt.Errorf("FloatType must be a type of float, got %v", w.FloatType)
	case w.ShardBytes < 0:
		return nil, fmt.Errorf("ShardBytes must not be negative, got %d", w.ShardBytes)
	}
	specs = slices.SortedFunc(slices.Values(specs), func(a, b tf.Spec) int { return cmp.Compare(a.Name, b.Name) })
	for i, spec := range specs {
		_, repeated := w.promised[spec.Name]
		_, err := filecheck.ByteSize(spec.Shape, spec.DType.Size())
		switch {
		case repeated:
			return nil, fmt.Errorf("two tensors have the name %q", spec.Name)
		case spec.Name == metadataKey || !utf8.ValidString(spec.Name):
			return nil, fmt.Errorf("a tensor cannot have the name %q", spec.Name)
		case dtypeCode(spec.DType) == "":
			return nil, fmt.Errorf("the tensor %q is of type %v, which the format cannot hold", spec.Name, spec.DType)
		case err != nil || spec.Shape == nil:
			return nil, fmt.Errorf("the tensor %q needs a known shape, got %v", spec.Name, spec.Shape)
		}
		if w.promised[spec.Name] = spec; spec.DType.IsFloat() {
			specs[i].DType = cmp.Or(w.FloatType, spec.DType)
		}
	}
	return specs, nil
}

func split(specs []tf.Spec, limit int64) (groups [][]tf.Spec) {
	var filled int64
	for _, spec := range specs {
		if groups == nil || limit > 0 && filled+byteSize(spec) > limit {
			groups, filled = append(groups, nil), 0
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], spec)
		filled += byteSize(spec)
	}
	return groups
}

func shardPrefix(path string) string {
	return strings.TrimSuffix(filepath.Base(path), ".safetensors") + "-"
}

func isShardOf(path, name string) bool { return strings.HasPrefix(name, shardPrefix(path)) }

func (w writer) writeShards(ctx context.Context, path string, groups [][]tf.Spec) (err error) {
	var written []string
	defer func() {
		if err != nil {
			for _, shard := range written {
				_ = os.Remove(shard)
			}
		}
	}()
	index, total := shardindex.Index{}, int64(0)
	for i, group := range groups {
		stem := filepath.Join(filepath.Dir(path), fmt.Sprintf("%s%05d-of-%05d", shardPrefix(path), i+1, len(groups)))
		shard := stem + ".safetensors"
		for n := 2; exists(shard); n++ { // The old index needs its shards until it is replaced.
			shard = fmt.Sprintf("%s.%d.safetensors", stem, n)
		}
		if err := w.writeFile(ctx, shard, group); err != nil {
			return err
		}
		written = append(written, shard)
		for _, spec := range group {
			index[spec.Name] = filepath.Base(shard)
			total += byteSize(spec)
		}
	}
	return atomicfs.WriteFile(path+shardindex.Suffix, func(out io.Writer) error { return index.Write(out, total) })
}

func (w writer) writeFile(ctx context.Context, path string, specs []tf.Spec) error {
	// With the widest elements first, each tensor is aligned.
	specs = slices.SortedStableFunc(slices.Values(specs), func(a, b tf.Spec) int { return b.DType.Size() - a.DType.Size() })
	return atomicfs.WriteFile(path, func(out io.Writer) error {
		header, err := encodeHeader(specs, w.Metadata)
		if err != nil {
			return err
		}
		if _, err := out.Write(header); err != nil {
			return err
		}
		for _, spec := range specs {
			if err := w.writeTensor(ctx, out, spec); err != nil {
				return fmt.Errorf("the tensor %q: %w", spec.Name, err)
			}
		}
		return ctx.Err()
	})
}

func (w writer) writeTensor(ctx context.Context, out io.Writer, stored tf.Spec) error {
	t := w.produce(stored.Name)
	if err := t.Err(); err != nil {
		return err
	}
	defer t.Close()
	if want := w.promised[stored.Name]; t.DType() != want.DType || !slices.Equal(t.Shape(), want.Shape) {
		return tf.Errorf(tf.InvalidArgument, "expected %v%v, got %v%v", want.DType, want.Shape, t.DType(), t.Shape())
	}
	if t.DType() != stored.DType {
		t = t.Cast(stored.DType)
		defer t.Close()
	}
	var err error
	viewErr := (*engine.Tensor)(t).View(func(data []byte) {
		for chunk := range slices.Chunk(data, chunkSize) {
			if err = ctx.Err(); err == nil {
				_, err = out.Write(chunk)
			}
			if err != nil {
				return
			}
		}
	})
	return cmp.Or(viewErr, err)
}
