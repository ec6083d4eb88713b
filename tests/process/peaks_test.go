package process

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/meter"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// wantExtraPeak checks how far work raises the process above what it holds before.
func wantExtraPeak(t *testing.T, label string, mebibytes int, work func()) {
	t.Helper()
	debug.FreeOSMemory()
	libtf.ReleaseMemory()
	succeed(t, meter.ResetPeakOf(os.Getpid()))
	peak := func() (int, error) { return meter.PeakOf(os.Getpid()) }
	before := measure(t, peak)
	work()
	if extra := (measure(t, peak) - before) >> 20; extra > mebibytes {
		t.Errorf("%s took %d MiB more, want at most %d", label, extra, mebibytes)
	} else {
		t.Logf("%s took %d MiB more", label, extra)
	}
}

func TestSavingDoesNotCopyTheWeights(t *testing.T) {
	if _, here := subprocess.Rerun(t, nothing); !here {
		return
	}
	const mebibytes, width = 64, 256
	model, err := keras.Sequential(keras.InputWith(keras.InputOptions{DType: tf.Int32}, 1),
		&layers.Embedding{InputDim: mebibytes * floatsPerMiB / width, OutputDim: width})
	succeed(t, err)
	for _, store := range append(fixture.ModelStores, fixture.BackupStore) {
		// After a lookup, TensorFlow copies the table for each plain read.
		fixture.PredictAll(t, model, []*tf.Tensor{tf.Ones(tf.Int32, 2, 1)})
		wantExtraPeak(t, store.Name, mebibytes/2, func() { succeed(t, store.Write(model, t.Context(), filepath.Join(t.TempDir(), store.Name))) })
	}
}

func exportFunction(t *testing.T, f *tf.Function) (dir string) {
	dir = filepath.Join(t.TempDir(), "model")
	succeed(t, saving.Export(t.Context(), dir, saving.Module{Signatures: map[string]saving.Endpoint{saving.DefaultSignature: {Function: f}}}))
	return dir
}

// exportAndLoad returns a function that loads the export of f and predicts with it.
func exportAndLoad(t *testing.T, f *tf.Function, x *tf.Tensor) (load func()) {
	dir := exportFunction(t, f)
	return func() {
		succeed(t, predictAndClose(t, fixture.LoadSavedModel(t, dir, saving.LoadOptions{}), tf.Named{"x": x}))
	}
}

func TestACapturedConstantIsNotCopied(t *testing.T) {
	if _, here := subprocess.Rerun(t, nothing); !here {
		return
	}
	const mebibytes = 64
	x := tf.FromSlice([]int64{1, 2})
	gatherFrom := func(constant *tf.Tensor) (load func()) {
		f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{constant.Gather(in[0], 0)}, nil
		}, tf.FunctionOptions{Inputs: []tf.Spec{{Name: "x", DType: tf.Int64, Shape: tf.Shape{tf.Unknown}}}})
		defer f.Close()
		_, err := f.Call(nil, x)
		succeed(t, err)
		return exportAndLoad(t, f, x)
	}
	gatherFrom(tf.Ones(tf.Float32, 2*floatsPerMiB))() // brings in the library's code
	large := tf.Ones(tf.Float32, mebibytes*floatsPerMiB)
	var load func()
	wantExtraPeak(t, "tracing, calling and exporting", mebibytes/2, func() { load = gatherFrom(large) })
	wantExtraPeak(t, "loading", mebibytes*3/2, load)
}

func TestAnExportedVocabularyLoadsInLittleMemory(t *testing.T) {
	if _, here := subprocess.Rerun(t, nothing); !here {
		return
	}
	vocabularyOf := func(count int64) (load func()) {
		ids := tf.Range(int64(0), count, int64(1))
		table, err := saving.NewTable(ids.Mul(7919), ids)
		succeed(t, err)
		defer table.Close()
		return exportAndLoad(t, tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{table.Lookup(s, in[0], -1)}, nil
		}, tf.FunctionOptions{Inputs: []tf.Spec{{Name: "x", DType: tf.Int64, Shape: tf.Shape{tf.Unknown}}}}), tf.FromSlice([]int64{1, 2}))
	}
	vocabularyOf(140_000)() // brings in the library's code
	const hashTable, contents = 34, 16
	wantExtraPeak(t, "loading a million ids", (hashTable+contents)*3/2, vocabularyOf(1_000_000))
}
