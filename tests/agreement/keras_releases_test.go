package agreement

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/serving/predictjson"
	"github.com/tfgopher/tfgopher/tf"
)

// A recordedModel is a folder in which Python left a model, in any of its forms.
type recordedModel string

// open returns the path and the options that load the model.
func (dir recordedModel) open(t *testing.T) (path string, options keras.LoadOptions) {
	find := func(names ...string) string {
		for _, name := range names {
			if _, err := os.Stat(filepath.Join(string(dir), name)); err == nil {
				return filepath.Join(string(dir), name)
			}
		}
		return ""
	}
	options.Weights = find("weights.h5", "model.weights.h5", "model.weights.json")
	if module := find("module"); module != "" {
		options.SavedModels = map[string]string{"": module}
	}
	if path = find("model.keras", "model.h5", "model.json", "model.saved", "model"); path == "" {
		t.Fatalf("%s holds no model", dir)
	}
	return path, options
}

// load also fails the test for a warning, unless one is expected.
func (dir recordedModel) load(t *testing.T, warning string) *keras.Model {
	t.Helper()
	var log bytes.Buffer
	path, options := dir.open(t)
	options.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	model, err := keras.LoadWith(t.Context(), path, options)
	succeed(t, err)
	t.Cleanup(func() { _ = model.Close() })
	if !strings.Contains(log.String(), warning) || warning == "" && log.Len() > 0 {
		t.Errorf("want the warning %q, got %q", warning, log.String())
	}
	return model
}

// parseTensors reads JSON values as tensors of the given dtypes, in order.
func parseTensors(t *testing.T, specs []tf.Spec, values ...json.RawMessage) []*tf.Tensor {
	t.Helper()
	keyed := map[string]json.RawMessage{}
	for i, spec := range specs {
		keyed[spec.Name] = values[i]
	}
	text, err := json.Marshal(map[string]any{"inputs": keyed})
	succeed(t, err)
	request, err := predictjson.ParseRequest(text, func(string) ([]tf.Spec, error) { return specs, nil }, predictjson.Options{})
	succeed(t, err)
	return xslices.Map(specs, func(spec tf.Spec) *tf.Tensor { return request.Inputs[spec.Name] })
}

// unpackRelease writes out what scripts/record-keras-releases has recorded of a release.
func unpackRelease(t testing.TB, release string) string {
	archive, err := zip.OpenReader(filepath.Join("testdata", "keras_releases", release+".zip"))
	succeed(t, err)
	defer archive.Close()
	dir := t.TempDir()
	succeed(t, os.CopyFS(dir, archive))
	return dir
}

// trainedReleases are those whose files also take a step by default. Each stands for a layout of the optimizer's state.
var trainedReleases = []string{"2.2.4-theano", "2.3.1-theano", "2.13.1", "2.15.0"}

func TestFilesOfEveryReleaseOfKeras(t *testing.T) {
	archives, err := filepath.Glob("testdata/keras_releases/*.zip")
	if err != nil || len(archives) == 0 {
		t.Fatalf("no release is recorded: %v", err)
	}
	for _, archive := range archives {
		release := strings.TrimSuffix(filepath.Base(archive), ".zip")
		t.Run(release, func(t *testing.T) {
			root := unpackRelease(t, release)
			folders, err := os.ReadDir(root)
			succeed(t, err)
			for _, folder := range folders {
				t.Run(folder.Name(), func(t *testing.T) {
					if folder.Name() == "refused" {
						expect.Error(t, expect.ErrorOf(keras.Load(t.Context(), filepath.Join(root, "refused", "model.keras"))), "shared layer", "Keras 3.2")
						return
					}
					checkRecordedAnswers(t, filepath.Join(root, folder.Name()), reference.Full() || slices.Contains(trainedReleases, release))
				})
			}
		})
	}
}

func checkRecordedAnswers(t *testing.T, dir string, train bool) {
	var answers struct {
		X                 []json.RawMessage
		Y, Saved, Stepped json.RawMessage
	}
	succeed(t, json.Unmarshal(fixture.ReadFile(t, filepath.Join(dir, "answers.json")), &answers))
	model := recordedModel(dir).load(t, "")
	inputs, outputs := model.Specs()
	x := parseTensors(t, inputs, answers.X...)
	predict := func() []*tf.Tensor { // eagerly, which is cheaper for one call
		y, err := layers.ApplyWith(model, nil, x...)
		succeed(t, err)
		return y
	}
	reference.NearEach(t, "as loaded", predict(), parseTensors(t, outputs, answers.Saved), 1e-5)
	if answers.Y != nil && train {
		trainOneEpoch(t, model, x, parseTensors(t, outputs, answers.Y))
		reference.NearEach(t, "after the next step", predict(), parseTensors(t, outputs, answers.Stepped), 1e-4)
	}
}
