package safetensors

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/shardindex"
	"github.com/tfgopher/tfgopher/tf"
)

// A File is an open set of tensors, whole or in shards. It is safe for concurrent use.
type File struct {
	path   string
	shards []*shard
	holder map[string]*shard // by the tensor's name
}

type shard struct {
	*header
	file *os.File
}

// Open reads the names, types and shapes of the tensors at path, and none of their values.
// The path is that of a .safetensors file, of an index of shards, or of a folder that has
// a model.safetensors. A file that is missing is looked for as shards. The caller closes the result.
func Open(ctx context.Context, path string) (*File, error) {
	f := &File{path: locate(path), holder: map[string]*shard{}}
	if err := f.open(ctx); err != nil {
		_ = f.Close()
		return nil, withCode(err)
	}
	return f, nil
}

func locate(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "model.safetensors")
	}
	if !exists(path) && exists(path+shardindex.Suffix) {
		return path + shardindex.Suffix
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (f *File) open(ctx context.Context) error {
	if !strings.HasSuffix(f.path, shardindex.Suffix) {
		s, err := f.addShard(ctx, f.path)
		if err != nil {
			return err
		}
		for name := range s.entries {
			f.holder[name] = s
		}
		return nil
	}
	index, err := shardindex.Read(f.path)
	if err != nil {
		return err
	}
	opened := map[string]*shard{}
	for _, name := range index.Shards() {
		if opened[name], err = f.addShard(ctx, filepath.Join(filepath.Dir(f.path), name)); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(index)) {
		s := opened[index[name]]
		if _, ok := s.entries[name]; !ok {
			return fmt.Errorf("%s says that the tensor %.200q is in %s, but it is not", f.path, name, index[name])
		}
		f.holder[name] = s
	}
	return nil
}

func (f *File) addShard(ctx context.Context, path string) (*shard, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s := &shard{}
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() { // Opening a pipe would wait.
		err = errors.New("it is not a regular file")
	}
	if err == nil {
		s.file, err = os.Open(path)
	}
	if err == nil {
		f.shards = append(f.shards, s)
		s.header, err = readHeader(s.file, info.Size())
	}
	return s, filecheck.ExplainPath(path, format, err)
}

// withCode gives a failure to read its status code.
func withCode(err error) error {
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return base.Wrap(err)
	case errors.Is(err, fs.ErrNotExist):
		return tf.Errorf(tf.NotFound, "%w", err)
	case errors.Is(err, fs.ErrPermission):
		return tf.Errorf(tf.PermissionDenied, "%w", err)
	case errors.Is(err, fs.ErrClosed):
		return tf.Errorf(tf.FailedPrecondition, "%w", err)
	}
	return tf.Errorf(tf.DataLoss, "%w", err)
}

// Names returns the names of the tensors, sorted.
func (f *File) Names() []string {
	if f == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(f.holder))
}

// Spec returns the type and shape of a tensor, and whether there is one of that name.
// The type is zero if TensorFlow has none like it.
func (f *File) Spec(name string) (tf.Spec, bool) {
	if f == nil || f.holder[name] == nil {
		return tf.Spec{}, false
	}
	e := f.holder[name].entries[name]
	return tf.Spec{Name: name, DType: dtypes[e.DType], Shape: slices.Clone(e.Shape)}, true
}

// Metadata returns the notes that the writer stored with the tensors.
func (f *File) Metadata() map[string]string {
	metadata := map[string]string{}
	if f != nil {
		for _, s := range f.shards {
			maps.Copy(metadata, s.metadata)
		}
	}
	return metadata
}

// Tensor reads one tensor, straight into its own memory. A variable that starts with
// it, or is assigned it, takes that memory over and makes no copy.
func (f *File) Tensor(ctx context.Context, name string) (*tf.Tensor, error) {
	if f == nil || f.holder == nil {
		return nil, tf.Errorf(tf.InvalidArgument, "the file is nil, or was not made by Open")
	}
	spec, ok := f.Spec(name)
	if !ok {
		return nil, tf.Errorf(tf.NotFound, "%s has no tensor %q", f.path, name)
	}
	s := f.holder[name]
	if spec.DType == 0 {
		return nil, tf.Errorf(tf.Unimplemented, "%s: the tensor %q has the type %.20q, which cannot be read", f.path, name, s.entries[name].DType)
	}
	host, err := libtf.AllocateTensor(libtf.DataType(spec.DType), spec.Shape)
	if err != nil {
		return nil, base.Wrap(err)
	}
	err = s.read(ctx, name, host.Data())
	if err == nil && spec.DType == tf.Bool && slices.ContainsFunc(host.Data(), func(b byte) bool { return b > 1 }) {
		err = errors.New("the bytes of a bool must be 0 or 1")
	}
	if err != nil {
		host.Delete()
		return nil, withCode(fmt.Errorf("%s: reading the tensor %q: %w", s.file.Name(), name, err))
	}
	t := (*tf.Tensor)(engine.FromHost(host))
	return t, t.Err()
}

// chunkSize is how much is read or written between two looks at the context.
const chunkSize = 32 << 20

func (s *shard) read(ctx context.Context, name string, data []byte) error {
	r := io.NewSectionReader(s.file, s.dataAt+s.entries[name].Offsets[0], int64(len(data)))
	for chunk := range slices.Chunk(data, chunkSize) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := io.ReadFull(r, chunk); err != nil {
			return err
		}
	}
	return nil
}

// Close closes the files. The tensors that were read stay valid. It always returns nil.
func (f *File) Close() error {
	if f != nil {
		for _, s := range f.shards {
			_ = s.file.Close() // It was only read, and may be closed already.
		}
	}
	return nil
}
