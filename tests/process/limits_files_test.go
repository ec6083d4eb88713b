package process

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/formats/hdf5"
	"github.com/tfgopher/tfgopher/internal/formats/tfrecord"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/saving/safetensors"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// sparseFile writes a file that starts with head and goes on in zeros, which take no room.
func sparseFile(t *testing.T, name, head string, size int64) string {
	path := filepath.Join(t.TempDir(), name)
	succeed(t, os.WriteFile(path, []byte(head), 0o600))
	succeed(t, os.Truncate(path, max(size, int64(len(head)))))
	return path
}

func fileBreaches(t *testing.T) []breach {
	csv := func(text string) error {
		return firstFailure(t.Context(), data.FromCSV(sparseFile(t, "a.csv", text, 0), []data.Column{{Name: "a"}}, data.CSVOptions{}))
	}
	npy := func(header string, claimed int) error {
		head := binary.LittleEndian.AppendUint32([]byte("\x93NUMPY\x02\x00"), uint32(claimed))
		return expect.ErrorOf(data.ReadNPY(sparseFile(t, "a.npy", string(head)+header, int64(len(head)+claimed+4))))
	}
	path := filepath.Join(t.TempDir(), "model.keras")
	succeed(t, summingDense(t).Save(t.Context(), path))
	members := fixture.Unzip(t, fixture.ReadFile(t, path))
	members["config.json"] = bytes.Replace(members["config.json"], []byte(`"units":1`), []byte(`"units":20000`), 1)
	succeed(t, os.WriteFile(path, fixture.Zip(t, members), 0o600))
	bomb := zipOf(t, "training.backup", " ", 64<<20+1, "manifest.json")
	return []breach{
		{"The manifest of a training backup | 64 MiB", "67108864", func() error { return fixture.BackupStore.Read(summingDense(t), t.Context(), bomb) }},
		{"What a `.keras` file unpacks to | 100 times its size, plus 64 MiB", "100 times", loadingKeras(t, archiveClaiming(t, 65<<20, 0))},
		{"The config or metadata in a `.keras` file | 128 MiB", "134217728", loadingKeras(t, archiveClaiming(t, 128<<20+1, 1<<20))},
		{"A JSON architecture, an index of Keras's shards, or a SavedModel's `keras_metadata.pb` | 128 MiB", "134217728",
			loadingKeras(t, sparseFile(t, "model.json", "{", 128<<20+1))},
		{"Shards of a Keras model's weights | 1,000", "1000", func() error {
			index, err := json.Marshal(map[string]any{"weight_map": map[string][]string{"/vars": xslices.Map(xslices.Range(0, 1001), strconv.Itoa)}})
			succeed(t, err)
			return loadingKeras(t, sparseFile(t, "model.weights.json", string(index), 0))()
		}},
		{"An asset of an unzipped `.keras` file | 2 GiB", "2147483648", func() error { return loadingKeras(t, unzippedWithAsset(t, 2<<30+1))() }},
		{"Elements of a loaded Keras model's variables, beyond what its file can hold | 16,777,216", "more than the file holds", loadingKeras(t, path)},
		{"A row of a table in CSV, JSON Lines or Parquet | 4 MiB", "4194304", func() error { return csv("a\n" + strings.Repeat("1", 5<<20)) }},
		{"Columns of such a table | 65,536", "65536", func() error { return csv(strings.Repeat("b,", 1<<16) + "a\n") }},
		{"The header of a `.npy` file | 64 KiB", "65536", func() error { return npy("{", 2<<30) }},
		{"Axes of an array in a `.npy` file | 64", "64", func() error {
			header := "{'descr': '<f4', 'fortran_order': False, 'shape': (" + strings.Repeat("1,", 65) + ")}\n"
			return npy(header, len(header))
		}},
		{"A `.tflite` file | 2 GiB", "2 GiB", func() error {
			return expect.ErrorOf(saving.Load(t.Context(), sparseFile(t, "a.tflite", "\x08\x00\x00\x00TFL3", 2<<30)))
		}},
		{"The header of a safetensors file | 32 MiB", "33554432", func() error {
			head := binary.LittleEndian.AppendUint64(nil, 1<<30)
			return closed(safetensors.Open(t.Context(), sparseFile(t, "a.safetensors", string(head), 2<<30)))
		}},
		{"An index of safetensors shards | 32 MiB", "33554432", func() error {
			return closed(safetensors.Open(t.Context(), sparseFile(t, "a.safetensors.index.json", "{", 2<<30)))
		}},
		{"A TFRecord record | 1 GiB", "1 GiB", func() error {
			length := binary.LittleEndian.AppendUint64(nil, 1<<30+1)
			head := binary.LittleEndian.AppendUint32(length, tfrecord.Checksum(length))
			return firstFailure(t.Context(), data.FromTFRecords(sparseFile(t, "a.tfrecord", string(head), 2<<30)))
		}},
		{"A `saved_model.pb` or frozen graph, without its variables | 2 GiB", "2 GiB", func() error {
			return expect.ErrorOf(saving.Load(t.Context(), filepath.Dir(sparseFile(t, "saved_model.pb", "\x08\x01", 3<<30))))
		}},
	}
}

// zipOf writes an archive in which each name holds a piece of text, repeated.
func zipOf(t *testing.T, file, piece string, times int, names ...string) string {
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	for _, name := range names {
		w, err := archive.Create(name)
		succeed(t, err)
		succeed(t, expect.ErrorOf(io.WriteString(w, strings.Repeat(piece, times))))
	}
	succeed(t, archive.Close())
	return sparseFile(t, file, zipped.String(), 0)
}

func loadingKeras(t *testing.T, path string) func() error {
	return func() error { return closed(keras.Load(t.Context(), path)) }
}

// unzippedWithAsset writes the folder of a model whose vocabulary has a size.
func unzippedWithAsset(t *testing.T, size int64) string {
	model, err := keras.Sequential(keras.InputWith(keras.InputOptions{DType: tf.String}), &layers.StringLookup{Vocabulary: []string{"a"}})
	succeed(t, err)
	defer model.Close()
	dir, path := t.TempDir(), filepath.Join(t.TempDir(), "model.keras")
	succeed(t, model.Save(t.Context(), path))
	archive, err := zip.OpenReader(path)
	succeed(t, err)
	defer archive.Close()
	succeed(t, os.CopyFS(dir, archive))
	vocabulary := filepath.Join(dir, "assets/layers/string_lookup/vocabulary.txt")
	succeed(t, os.MkdirAll(filepath.Dir(vocabulary), 0o700))
	succeed(t, os.Rename(sparseFile(t, "vocabulary.txt", "a", size), vocabulary))
	return dir
}

// archiveClaiming writes a .keras file whose metadata claims a size, and whose weights fill some room.
func archiveClaiming(t *testing.T, size uint64, room int) string {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	succeed(t, expect.ErrorOf(archive.CreateRaw(&zip.FileHeader{Name: "metadata.json", Method: zip.Deflate, UncompressedSize64: size})))
	succeed(t, expect.ErrorOf(archive.Create("config.json")))
	weights, err := archive.CreateHeader(&zip.FileHeader{Name: "model.weights.h5"})
	succeed(t, err)
	succeed(t, expect.ErrorOf(weights.Write(make([]byte, room))))
	succeed(t, archive.Close())
	return sparseFile(t, "model.keras", file.String(), 0)
}

// hdf5Breaches are made by hand, since our writer keeps to the limits.
func hdf5Breaches(t *testing.T) []breach {
	const rootAt, linkMessage, attributeMessage = 96, 6, 12
	le := binary.LittleEndian
	message := func(kind uint16, body ...byte) []byte {
		return append(le.AppendUint32(le.AppendUint16(le.AppendUint16(nil, kind), uint16(len(body))), 0), body...)
	}
	link := func(name string, address int) []byte {
		return message(linkMessage, le.AppendUint64(append(le.AppendUint16([]byte{1, 1}, uint16(len(name))), name...), uint64(address))...)
	}
	header := func(size int, messages ...[]byte) []byte {
		body := slices.Concat(messages...)
		return append(le.AppendUint64([]byte{1, 7: 0}, uint64(max(size, len(body)))), body...)
	}
	load := func(size int64, objects []byte) func() error {
		superblock := append([]byte("\x89HDF\r\n\x1a\n"), make([]byte, rootAt-8)...)
		superblock[13], superblock[14], superblock[64] = 8, 8, rootAt
		le.PutUint64(superblock[48:], 1<<64-1) // There is no driver's block.
		return loadingKeras(t, sparseFile(t, "model.h5", string(superblock)+string(objects), size))
	}
	// chain has groups of which each leads to the next under all the names, and an empty one at the end.
	chain := func(groups int, names ...string) (objects []byte) {
		for range groups {
			links := make([][]byte, len(names))
			for range 2 { // The first time gives the size.
				next := rootAt + len(objects) + len(header(0, links...))
				for i, name := range names {
					links[i] = link(name, next)
				}
			}
			objects = append(objects, header(0, links...)...)
		}
		const linkInfoMessage = 2
		return append(objects, header(0, message(linkInfoMessage, le.AppendUint64([]byte{0, 0}, 1<<64-1)...))...)
	}
	manyAxes := message(attributeMessage, slices.Concat([]byte{2, 0, 13, 0, 8, 0, 4, 0}, []byte("model_config\x00"),
		[]byte{0x13, 0, 0, 0, 1, 0, 0, 0}, []byte{2, 33, 0, 1})...)
	return []breach{
		{"Nesting of groups in an HDF5 file | 64 levels", "limit of 64", load(0, chain(65, "a"))},
		{"Axes of an HDF5 array | 32", "limit is 32", load(0, header(0, link("a", 0), manyAxes))},
		{"A name in an HDF5 file | 4,096 bytes", "4096", load(0, chain(1, strings.Repeat("a", 4097)))},
		{"Metadata of one group or array in an HDF5 file | 64 MiB", "67108864", load(65<<20, header(64<<20))},
		{"Objects that the links of an HDF5 file lead to | 4 times its size, plus 64 KiB", "too many links", load(0, chain(60, "a", "b"))},
		{"Children and attributes of an HDF5 group that is written | 65,000, in 64 MiB", "65000", func() error {
			var root hdf5.Group
			for i := range 65_001 {
				root.Group(strconv.Itoa(i))
			}
			return hdf5.Write(io.Discard, &root)
		}},
	}
}
