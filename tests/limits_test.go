package tests

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"hash/crc32"
	goimage "image"
	"io"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tfgopher/tfgopher/internal/meter"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/image"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// A breach is input past the limit that docs/limits.md states in a row.
type breach struct {
	row   string // how the row starts, up to and with the limit
	names string // the limit, as the error spells it
	try   func() error
}

func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	if _, here := inOwnProcess(t, func() []string { return nil }); !here {
		return
	}
	manual, err := os.ReadFile("../docs/limits.md")
	succeed(t, err)
	for _, b := range slices.Concat(tensorBreaches(), fileBreaches(t), kerasBreaches(t), requestBreaches(t)) {
		if !bytes.Contains(manual, []byte("| "+b.row+" |")) {
			t.Errorf("the manual has no row %q", b.row)
		}
		err := withLimit(t, syscall.RLIMIT_DATA, uint64(measure(t, meter.Data)+512<<20), b.try)
		if err == nil || !strings.Contains(err.Error(), b.names) || len(err.Error()) > 2000 {
			t.Errorf("%s: want a short error with %q, got %.300v", b.row, b.names, err)
		}
	}
}

func tensorBreaches() []breach {
	x, rows := tf.Ones(tf.Float32, 1, 2, 2, 1), data.FromTensors(tf.Ones(tf.Float32, 2))
	return []breach{
		{"Axes of a tensor | 254", "254", func() error { return tf.FromSlice([]float32{1}, slices.Repeat([]int{1}, 255)...).Err() }},
		{"Parts of one `Split` or `Unstack` | 1,048,576", "1048576", func() error { return x.Split(1<<20+1, 0)[0].Err() }},
		{"Indices in one `Slice` | 31", "31", func() error { return x.Slice(slices.Repeat([]tf.Index{tf.At(0)}, 32)...).Err() }},
		{"A stride, dilation or pooling window | 1,048,576", "1048576", func() error { return nn.MaxPool(x, nn.PoolOptions{Window: []int{1<<20 + 1}}).Err() }},
		{"Pixels that `image.FromImage` takes | 536,870,912", "536870912", func() error { return image.FromImage(goimage.Black, 3).Err() }},
		{"Elements that `Prefetch` reads ahead, and workers of `ParallelMap` | 65,536", "65536", func() error { return rows.Prefetch(1<<16 + 1).Err() }},
		{"Traces of a function that declares no inputs | 32", "32", func() (err error) {
			f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return in, nil }, tf.FunctionOptions{})
			for size := 0; size <= 32 && err == nil; size++ {
				_, err = f.Call(nil, tf.Ones(tf.Float32, size))
			}
			return err
		}},
	}
}

// sparseFile writes a file that starts with head and goes on in zeros, which take no room.
func sparseFile(t *testing.T, name, head string, size int64) string {
	path := filepath.Join(t.TempDir(), name)
	succeed(t, os.WriteFile(path, []byte(head), 0o600))
	succeed(t, os.Truncate(path, max(size, int64(len(head)))))
	return path
}

func fileBreaches(t *testing.T) []breach {
	drain := func(ds *data.Dataset) error {
		for _, err := range ds.All(t.Context()) {
			if err != nil {
				return err
			}
		}
		return nil
	}
	csv := func(text string) error {
		return drain(data.FromCSV(sparseFile(t, "a.csv", text, 0), []data.Column{{Name: "a"}}, data.CSVOptions{}))
	}
	npy := func(header string, claimed int) error {
		head := binary.LittleEndian.AppendUint32([]byte("\x93NUMPY\x02\x00"), uint32(claimed))
		return failureOf(data.ReadNPY(sparseFile(t, "a.npy", string(head)+header, int64(len(head)+claimed+4))))
	}
	return []breach{
		{"A row of a CSV file | 4 MiB", "4194304", func() error { return csv("a\n" + strings.Repeat("1", 5<<20)) }},
		{"Columns of a CSV file | 65,536", "65536", func() error { return csv(strings.Repeat("b,", 1<<16) + "a\n") }},
		{"The header of a `.npy` file | 64 KiB", "65536", func() error { return npy("{", 2<<30) }},
		{"Axes of an array in a `.npy` file | 64", "64", func() error {
			header := "{'descr': '<f4', 'fortran_order': False, 'shape': (" + strings.Repeat("1,", 65) + ")}\n"
			return npy(header, len(header))
		}},
		{"A TFRecord record | 1 GiB", "1 GiB", func() error {
			length := binary.LittleEndian.AppendUint64(nil, 1<<30+1)
			sum := crc32.Checksum(length, crc32.MakeTable(crc32.Castagnoli))
			head := binary.LittleEndian.AppendUint32(length, (sum>>15|sum<<17)+0xa282ead8)
			return drain(data.FromTFRecords(sparseFile(t, "a.tfrecord", string(head), 2<<30)))
		}},
		{"A `saved_model.pb` or frozen graph, without its variables | 2 GiB", "2 GiB", func() error {
			return failureOf(saving.Load(t.Context(), filepath.Dir(sparseFile(t, "saved_model.pb", "\x08\x01", 3<<30))))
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
		succeed(t, failureOf(io.WriteString(w, strings.Repeat(piece, times))))
	}
	succeed(t, archive.Close())
	return sparseFile(t, file, zipped.String(), 0)
}

func kerasBreaches(t *testing.T) []breach {
	build := func(layer layers.Layer, dims ...int) func() error {
		return func() error { return failureOf(keras.Sequential(keras.Input(dims...), layer)) }
	}
	fit := func(compile keras.CompileOptions, options keras.FitOptions) func() error {
		return func() error {
			model, ones := summingDense(t), tf.Ones(tf.Float32, 1, 1)
			compile.Loss, options.Progress = losses.MeanSquaredError{}, io.Discard
			if err := model.Compile(compile); err != nil {
				return err
			}
			return failureOf(model.Fit(t.Context(), data.FromTensors(nativeOnes(), ones), options))
		}
	}
	measuring := func(m metrics.Metric) func() error {
		return fit(keras.CompileOptions{Metrics: []metrics.Metric{m}}, keras.FitOptions{})
	}
	const sizes = "A layer's margin, upsampling factor, number of repeats or adaptive output size | 1,048,576"
	return []breach{
		{sizes, "1048576", build(&layers.RepeatVector{N: 1<<20 + 1}, 2)},
		{sizes, "1048576", build(&layers.UpSampling1D{Size: 1<<20 + 1}, 2, 2)},
		{"`SpectralNormalization.PowerIterations` | 1,000", "1000", build(&layers.SpectralNormalization{Layer: &layers.Dense{Units: 1}, PowerIterations: 1001}, 2)},
		{"A class in `FitOptions.ClassWeights` | 16,777,216", "16777216", fit(keras.CompileOptions{}, keras.FitOptions{ClassWeights: map[int]float64{1<<24 + 1: 1}})},
		{"Thresholds of a metric | 1,000,000", "1000000", measuring(&metrics.AUC{NumThresholds: 1_000_001})},
		{"Classes of an IoU metric | 10,000", "10000", measuring(&metrics.MeanIoU{NumClasses: 10_001})},
		{"Newton-Schulz iterations of Muon | 100", "100", fit(keras.CompileOptions{Optimizer: &optimizers.Muon{Iterations: 101}}, keras.FitOptions{})},
		{"Nesting of a Keras config | 200 levels", "200", func() error {
			return failureOf(layers.Unmarshal([]byte(strings.Repeat("[", 201) + strings.Repeat("]", 201))))
		}},
		{"The manifest of a training backup | 64 MiB", "67108864", func() error {
			return backupStore.read(summingDense(t), t.Context(), zipOf(t, "training.backup", " ", 64<<20+1, "manifest.json"))
		}},
	}
}

func requestBreaches(t *testing.T) []breach {
	manager, err := serving.NewManager(serving.Options{Logger: slog.New(slog.DiscardHandler)})
	succeed(t, err)
	t.Cleanup(func() { _ = manager.Close() })
	succeed(t, manager.Configure(t.Context(), serving.ModelConfig{Name: "m", FS: os.DirFS("../examples/service/model")}))
	post := func(body io.Reader, encoding string) error {
		request, response := httptest.NewRequest("POST", "/v1/models/m:predict", body), httptest.NewRecorder()
		request.Header.Set("Content-Encoding", encoding)
		serving.NewHandler(manager).ServeHTTP(response, request)
		return errors.New(response.Body.String())
	}
	var spaces bytes.Buffer
	zipper := gzip.NewWriter(&spaces)
	succeed(t, failureOf(zipper.Write(bytes.Repeat([]byte(" "), 1<<20))))
	succeed(t, zipper.Close())
	return []breach{
		{"A REST request's body, after decompression; a gRPC request to `tfgopher serve` | 64 MiB", "67108864", func() error {
			return post(bytes.NewReader(bytes.Repeat(spaces.Bytes(), 4096)), "gzip")
		}},
		{"Nesting in a JSON request | 64 levels", "64", func() error {
			return post(strings.NewReader(`{"instances": `+strings.Repeat("[", 1<<20)), "")
		}},
	}
}
