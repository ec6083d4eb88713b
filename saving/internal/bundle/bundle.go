// Package bundle reads the index of a TensorFlow checkpoint and checks it
// against the data files.
//
// TensorFlow's own reader aborts the process on a damaged index, and takes
// whatever memory an entry claims. So a checkpoint passes through here before
// TensorFlow reads a value from it.
package bundle

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

const (
	indexFormat filecheck.Format = "a checkpoint index"
	dataFormat  filecheck.Format = "checkpoint data"
)

// An Entry describes one stored tensor.
type Entry struct {
	DType tfpb.DataType
	Shape []int
	Shard int
}

// An Index lists the tensors of a checkpoint.
type Index struct {
	Entries map[string]Entry
	prefix  string
	shards  int
	ends    map[int]int64 // By shard, how far the entries reach.
}

// Open reads the index of the checkpoint whose files start with prefix.
func Open(prefix string) (*Index, error) {
	x := &Index{Entries: map[string]Entry{}, prefix: prefix, ends: map[int]int64{}}
	file, err := os.ReadFile(prefix + ".index")
	if err == nil {
		err = readTable(file, x.add)
	}
	if err == nil {
		err = x.checkClaims()
	}
	if err != nil {
		return nil, filecheck.ExplainPath(prefix+".index", indexFormat, err)
	}
	for shard, end := range x.ends {
		if err := checkSize(x.dataFile(shard), end); err != nil {
			return nil, filecheck.ExplainPath(x.dataFile(shard), dataFormat, err)
		}
	}
	return x, nil
}

// Explain names the data file in cause, the error from reading the tensor called key.
func (x *Index) Explain(key string, cause error) error {
	return filecheck.ExplainPath(x.dataFile(x.Entries[key].Shard), dataFormat, cause)
}

func (x *Index) dataFile(shard int) string {
	return fmt.Sprintf("%s.data-%05d-of-%05d", x.prefix, shard, x.shards)
}

func (x *Index) add(key string, value []byte) error {
	if key == "" {
		var header tfpb.BundleHeaderProto
		err := proto.Unmarshal(value, &header)
		x.shards = int(header.NumShards)
		return err
	}
	var stored tfpb.BundleEntryProto
	if err := proto.Unmarshal(value, &stored); err != nil {
		return err
	}
	entry := Entry{DType: stored.Dtype, Shape: []int{}, Shard: int(stored.ShardId)}
	for _, dim := range stored.Shape.GetDim() {
		entry.Shape = append(entry.Shape, int(dim.Size))
	}
	end := stored.Offset + stored.Size
	if entry.Shard < 0 || entry.Shard >= x.shards || stored.Offset < 0 || end < stored.Offset {
		return errDamaged
	}
	x.ends[entry.Shard] = max(x.ends[entry.Shard], end)
	if !strings.HasPrefix(key, "\x00") { // Such a key is one part of a partitioned tensor.
		x.Entries[key] = entry
	}
	return nil
}

// checkClaims refuses a tensor with more elements than the data files have bytes.
func (x *Index) checkClaims() error {
	if x.shards <= 0 {
		return errors.New("its header is missing")
	}
	var total int64
	for _, end := range x.ends {
		total += end
	}
	for key, entry := range x.Entries {
		elements, err := filecheck.ByteSize(entry.Shape, 1)
		if err != nil || int64(elements) > total {
			return fmt.Errorf("%q claims the shape %v, but the data has %d bytes", key, entry.Shape, total)
		}
	}
	return nil
}

func checkSize(path string, want int64) error {
	info, err := os.Stat(path)
	if err == nil && (info.IsDir() || info.Size() < want) {
		return fmt.Errorf("expected %d bytes, found %d: %w", want, info.Size(), io.ErrUnexpectedEOF)
	}
	return err
}

// WithPrefix calls restore with a prefix that TensorFlow's RestoreV2 can use.
// That op takes its prefix as a pattern, so a path with brackets needs links
// under a plain name.
func (x *Index) WithPrefix(restore func(prefix string) error) error {
	if !strings.ContainsAny(x.prefix, `*?[\`) {
		return restore(x.prefix)
	}
	links, err := os.MkdirTemp("", "tfgopher-checkpoint-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(links) }()
	files := []string{x.prefix + ".index"}
	for shard := range x.ends {
		files = append(files, x.dataFile(shard))
	}
	plain := filepath.Join(links, "variables")
	for _, file := range files {
		target, err := filepath.Abs(file)
		if err == nil {
			err = os.Symlink(target, plain+strings.TrimPrefix(file, x.prefix))
		}
		if err != nil {
			return err
		}
	}
	return restore(plain)
}
