package safetensors

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
)

func holds(t *testing.T, path string, want map[string]*tf.Tensor) *File {
	t.Helper()
	f, err := Open(t.Context(), path)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	if names := slices.Sorted(maps.Keys(want)); !slices.Equal(f.Names(), names) {
		t.Fatalf("got the names %q, want %q", f.Names(), names)
	}
	for name := range want {
		got, err := f.Tensor(t.Context(), name)
		expect.NoError(t, err)
		reference.Near(t, name, got, want[name], 0)
	}
	return f
}

func TestPythonReadsOursAndWeReadPythons(t *testing.T) {
	tensors := map[string]*tf.Tensor{"scalar": tf.Scalar(int64(7)), "empty": tf.Zeros(tf.Float32, 0, 3), `<"é">`: reference.Normal(1, tf.Float32, 40, 50)}
	for code, dtype := range dtypes {
		tensors[code] = reference.Uniform(2, tf.Float32, 0, 100, 3, 1).Cast(dtype)
	}
	dir, metadata := t.TempDir(), map[string]string{"format": "pt"}
	expect.NoError(t, Write(t.Context(), filepath.Join(dir, "go.safetensors"), tensors, WriteOptions{Metadata: metadata, ShardBytes: 100}))
	var read map[string]*tf.Tensor
	reference.Call(t, "testdata/peer.py", "rewrite", map[string]any{"folder": dir}, &read)
	for name, want := range tensors {
		reference.Near(t, name, read[name], want, 0)
	}
	for _, name := range []string{"python.safetensors", "go.safetensors", "go.safetensors.index.json"} {
		if got := holds(t, filepath.Join(dir, name), tensors).Metadata(); !maps.Equal(got, metadata) {
			t.Errorf("%s has the metadata %v", name, got)
		}
	}
}

func TestEachWriteReplacesTheLastWhollyOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "model.safetensors")
	for i, c := range []struct{ shardBytes, files int }{{0, 1}, {6, 4}, {6, 4}, {12, 3}, {1000, 1}} {
		x := reference.Normal(int64(i), tf.Float32, 3)
		options := WriteOptions{ShardBytes: int64(c.shardBytes), FloatType: tf.Float16}
		expect.NoError(t, Write(t.Context(), path, map[string]*tf.Tensor{"a": x, "b": x, "c": tf.Scalar(int32(i))}, options))

		specs := []tf.Spec{{Name: "a", DType: tf.Float32, Shape: tf.Shape{3}}, {Name: "b", DType: tf.Float32, Shape: tf.Shape{3}}, {Name: "c", DType: tf.Float32, Shape: tf.Shape{2}}}
		err := WriteFunc(t.Context(), path, specs, func(string) *tf.Tensor { return tf.Ones(tf.Float32, 3) }, options)
		expect.Error(t, err, `"c"`, "expected float32[2], got float32[3]")

		holds(t, dir, map[string]*tf.Tensor{"a": x.Cast(tf.Float16), "b": x.Cast(tf.Float16), "c": tf.Scalar(int32(i))})
		if entries, _ := os.ReadDir(dir); len(entries) != c.files {
			t.Errorf("write %d left %v, want %d files", i, entries, c.files)
		}
	}
}

func TestWhatCannotBeWrittenIsNamed(t *testing.T) {
	path, one := filepath.Join(t.TempDir(), "a.safetensors"), tf.Scalar(float32(1))
	expect.Error(t, Write(t.Context(), path, map[string]*tf.Tensor{"words": tf.Scalar("a")}, WriteOptions{}), `"words"`, "string")
	expect.Error(t, Write(t.Context(), path, map[string]*tf.Tensor{"none": nil}, WriteOptions{}), `"none"`)
	expect.Error(t, Write(t.Context(), path, map[string]*tf.Tensor{metadataKey: one}, WriteOptions{}), metadataKey)
	expect.Error(t, Write(t.Context(), path, map[string]*tf.Tensor{"a": one}, WriteOptions{FloatType: tf.Int8}), "FloatType")
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Write(canceled, path, map[string]*tf.Tensor{"a": one}, WriteOptions{}); !errors.Is(err, context.Canceled) || exists(path) {
		t.Errorf("got %v, want a cancellation and no file", err)
	}
}

func fileOf(header string, data int) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), bytes.Repeat([]byte{2}, data))
}

func tensorOf(name, dtype, shape string, start, end int) string {
	return fmt.Sprintf(`%q:{"dtype":%q,"shape":[%s],"data_offsets":[%d,%d]}`, name, dtype, shape, start, end)
}

var damaged = map[string][]byte{
	"empty":                     {},
	"Git LFS":                   []byte("version https://git-lfs.github.com/spec/v1\n"),
	"zip archive":               []byte("PK\x03\x04, as PyTorch's pickles are"),
	"limit is 33554432":         binary.LittleEndian.AppendUint64(nil, 1<<63),
	"claims 100 bytes":          binary.LittleEndian.AppendUint64(nil, 100),
	"not a JSON object":         fileOf(`{} {}`, 0),
	"metadata":                  fileOf(`{"__metadata__":{"a":1}}`, 0),
	"needs a dtype":             fileOf(`{"a":null}`, 0),
	`"a" twice`:                 fileOf("{"+tensorOf("a", "U8", "0", 0, 0)+","+tensorOf("a", "U8", "1", 0, 1)+"}", 1),
	"negative":                  fileOf("{"+tensorOf("a", "U8", "-1,-1", 0, 1)+"}", 1),
	"too large":                 fileOf("{"+tensorOf("a", "F32", "4611686018427387904,4", 0, 0)+"}", 0),
	"255 axes":                  fileOf("{"+tensorOf("a", "U8", strings.Repeat("1,", 254)+"1", 0, 1)+"}", 1),
	"not a range":               fileOf("{"+tensorOf("a", "U8", "1", 1, 0)+"}", 1),
	"needs 8 bytes":             fileOf("{"+tensorOf("a", "F32", "2", 0, 4)+"}", 4),
	`"b" starts at 0`:           fileOf("{"+tensorOf("a", "U8", "1", 0, 1)+","+tensorOf("b", "U8", "1", 0, 1)+"}", 1),
	"need 1000000000000 bytes":  fileOf("{"+tensorOf("a", "U8", "1000000000000", 0, 1e12)+"}", 1),
	"3 bytes after its last te": fileOf("{"+tensorOf("a", "U8", "1", 0, 1)+"}", 4),
}

func TestDamageIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.safetensors")
	if _, err := Open(t.Context(), path); !errors.Is(err, tf.NotFound) || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v for a missing file", err)
	}
	for want, content := range damaged {
		expect.NoError(t, os.WriteFile(path, content, 0o600))
		expect.OneLine(t, expect.ErrorOf(Open(t.Context(), path)), path, want)
	}

	header := "{" + tensorOf("tiny", "F8_E4M3", "1", 0, 1) + "," + tensorOf("flag", "BOOL", "", 1, 2) + "," + tensorOf("fine", "U8", "", 2, 3) + "}"
	expect.NoError(t, os.WriteFile(path, fileOf(header, 3), 0o600))
	f, err := Open(t.Context(), path)
	expect.NoError(t, err)
	expect.NoError(t, expect.ErrorOf(f.Tensor(t.Context(), "fine")))
	expect.NoError(t, os.Truncate(path, int64(len(fileOf(header, 2)))))
	for name, want := range map[string]string{"tiny": "F8_E4M3", "flag": "0 or 1", "fine": "EOF", "other": "no tensor"} {
		expect.OneLine(t, expect.ErrorOf(f.Tensor(t.Context(), name)), name, want)
	}
	expect.NoError(t, f.Close())
	expect.Error(t, expect.ErrorOf(f.Tensor(t.Context(), "flag")), "closed")
}

func TestAnIndexIsCheckedAndCannotLeaveItsFolder(t *testing.T) {
	outer := t.TempDir()
	dir := filepath.Join(outer, "model")
	for _, folder := range []string{outer, dir} {
		expect.NoError(t, Write(t.Context(), filepath.Join(folder, "a.safetensors"), map[string]*tf.Tensor{"b": tf.Scalar(1)}, WriteOptions{}))
	}
	const outside = "in the same folder"
	for shard, want := range map[string]string{
		"../a.safetensors": outside, filepath.Join(outer, "a.safetensors"): outside, `..\a.safetensors`: outside, "..": outside, "pytorch_model.bin": outside,
		"gone.safetensors": "gone.safetensors", "a.safetensors": `"c" is in a.safetensors, but it is not`,
	} {
		index := fmt.Sprintf(`{"weight_map":{"b":%[1]q,"c":%[1]q}}`, shard)
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "model.safetensors.index.json"), []byte(index), 0o600))
		expect.OneLine(t, expect.ErrorOf(Open(t.Context(), dir)), want)
	}
}

func TestValuesNeverPassThroughGosMemory(t *testing.T) {
	path, large := filepath.Join(t.TempDir(), "a.safetensors"), map[string]*tf.Tensor{"a": tf.Ones(tf.Float32, 1<<20)}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	expect.NoError(t, Write(t.Context(), path, large, WriteOptions{}))
	f, err := Open(t.Context(), path)
	expect.NoError(t, err)
	defer f.Close()
	expect.NoError(t, expect.ErrorOf(f.Tensor(t.Context(), "a")))
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("4 MiB of values took %d bytes of Go's memory", after.TotalAlloc-before.TotalAlloc)
	}
	expect.NoError(t, large["a"].Err())
}

func FuzzHeader(f *testing.F) {
	f.Add(fileOf(`{"__metadata__":{"format":"pt"},`+tensorOf("a", "F32", "2,1", 0, 8)+","+tensorOf("b", "BF16", "", 8, 10)+"}", 10))
	for _, content := range damaged {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		h, err := readHeader(bytes.NewReader(content), int64(len(content)))
		if err != nil {
			return
		}
		total := h.dataAt
		for name, e := range h.entries {
			if dtype, ok := dtypes[e.DType]; ok && byteSize(tf.Spec{DType: dtype, Shape: e.Shape}) != e.size() {
				t.Errorf("%q is accepted as %v", name, e)
			}
			total += e.size()
		}
		if total != int64(len(content)) {
			t.Errorf("a file of %d bytes is accepted as one of %d", len(content), total)
		}
	})
}
