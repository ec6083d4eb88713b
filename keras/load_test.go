package keras

import (
	"archive/zip"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
)

// smallArchive returns a model with a nested one and a plain op, and its file.
func smallArchive(t testing.TB) (*Model, []byte) {
	inner, err := Sequential(Input(2), &layers.Dense{Units: 37})
	expect.NoError(t, err)
	x := Input(2)
	m, err := Functional([]*tf.Tensor{x}, []*tf.Tensor{layers.Apply(inner, x).Slice(tf.All, tf.To(2)).Mul(0.5)})
	expect.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	expect.NoError(t, m.Compile(CompileOptions{Loss: losses.MeanSquaredError{}}))
	path := filepath.Join(t.TempDir(), "model.keras")
	expect.NoError(t, m.Save(t.Context(), path))
	archive, err := os.ReadFile(path)
	expect.NoError(t, err)
	return m, archive
}

// repack returns an archive, compressed, with one entry changed. It is left out if edit returns nil.
func repack(t testing.TB, archive []byte, name string, edit func([]byte) []byte) []byte {
	r, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	expect.NoError(t, err)
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, entry := range r.File {
		file, err := entry.Open()
		expect.NoError(t, err)
		content, err := io.ReadAll(file)
		expect.NoError(t, err)
		if entry.Name == name {
			if content = edit(content); content == nil {
				continue
			}
		}
		target, err := w.Create(entry.Name)
		expect.NoError(t, err)
		_, err = target.Write(content)
		expect.NoError(t, err)
	}
	expect.NoError(t, w.Close())
	return out.Bytes()
}

func TestDamagedFilesAreExplained(t *testing.T) {
	_, good := smallArchive(t)
	replace := func(old, new string) []byte {
		return repack(t, good, "config.json", func(text []byte) []byte { return bytes.Replace(text, []byte(old), []byte(new), 1) })
	}
	var weights []byte
	flipped := bytes.Clone(good)
	flipped[len(flipped)-400] ^= 1
	for _, c := range []struct {
		want    string
		content []byte
	}{
		{"checksum", flipped},
		{"no model.weights.h5", repack(t, good, "model.weights.h5", func(b []byte) []byte { weights = b; return nil })},
		{"LoadWeights", weights},
		{"not JSON", replace(`"layers":`, `"layers"`)},
		{"more than the file holds", replace(`"units":37`, `"units":4000000000`)},
		{"the file has [2, 37]", replace(`"units":37`, `"units":36`)},
		{"its own output", replace(`"keras_history":["input_layer"`, `"keras_history":["multiply"`)},
		{"does not list", replace(`"keras_history":["input_layer"`, `"keras_history":["nothing"`)},
	} {
		path := filepath.Join(t.TempDir(), "model.keras")
		expect.NoError(t, os.WriteFile(path, c.content, 0o600))
		if _, err := Load(t.Context(), path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with the path and %q", err, c.want)
		}
	}
}

func TestAFailedSaveLeavesNoFile(t *testing.T) {
	m, _ := smallArchive(t)
	x := Input(2)
	unspelled, err := Functional([]*tf.Tensor{x}, []*tf.Tensor{x.Digamma()})
	expect.NoError(t, err)
	defer unspelled.Close()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	dir := t.TempDir()
	for want, err := range map[string]error{
		".keras":      m.Save(t.Context(), filepath.Join(dir, "model.h5")),
		".weights.h5": m.SaveWeights(t.Context(), filepath.Join(dir, "model.h5")),
		"Digamma":     unspelled.Save(t.Context(), filepath.Join(dir, "model.keras")),
		"canceled":    m.Save(ended, filepath.Join(dir, "model.keras")),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the folder holds %v (%v)", left, err)
	}
}

func TestWeightsThatDoNotAllFitChangeNone(t *testing.T) {
	build := func(last int) *Model {
		m, err := Sequential(Input(2), &layers.Dense{Units: 3}, &layers.Dense{Units: last})
		expect.NoError(t, err)
		t.Cleanup(func() { _ = m.Close() })
		return m
	}
	path, m := filepath.Join(t.TempDir(), "model.weights.h5"), build(5)
	expect.NoError(t, build(4).SaveWeights(t.Context(), path))
	before := m.Variables()[0].Read(nil)
	if err := m.LoadWeights(t.Context(), path); err == nil || !strings.Contains(err.Error(), `"dense_1"`) {
		t.Errorf("got %v, want an error that names the layer", err)
	}
	if same, err := tf.Value[bool](before.Equal(m.Variables()[0].Read(nil)).All()); err != nil || !same {
		t.Errorf("the first layer changed (%v)", err)
	}
}
