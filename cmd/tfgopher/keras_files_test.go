package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/formats/hdf5"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/mockbucket"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// failure runs the command, and returns the message of its failure.
func failure(t *testing.T, args ...string) string {
	t.Helper()
	var log strings.Builder
	if status := run(t.Context(), args, nil, &log, &log); status != 1 {
		t.Fatalf("%q gave the status %d and %s", args, status, &log)
	}
	for _, word := range []string{"LoadOptions", "LoadWeights", "Register", "saving.", "modelfile", "NoCompile", "Export", "Compile"} {
		if strings.Contains(log.String(), word) {
			t.Errorf("%q speaks of Go: %s", args, &log)
		}
	}
	return log.String()
}

func wantFailure(t *testing.T, part string, args ...string) {
	t.Helper()
	if message := failure(t, args...); !strings.Contains(message, part) {
		t.Errorf("%q: got %s, want a message with %q", args, message, part)
	}
}

// rewriteConfig returns a copy of a .keras file with a text replaced in its config.
func rewriteConfig(t *testing.T, path, old, replacement string) string {
	members := fixture.Unzip(t, fixture.ReadFile(t, path))
	if !bytes.Contains(members["config.json"], []byte(old)) {
		t.Fatalf("the config lacks %s: %s", old, members["config.json"])
	}
	members["config.json"] = bytes.Replace(members["config.json"], []byte(old), []byte(replacement), 1)
	path = filepath.Join(t.TempDir(), "edited.keras")
	must(t, os.WriteFile(path, fixture.Zip(t, members), 0o600))
	return path
}

func twoSamples(t *testing.T) (x, y string) {
	return writeArray(t, tf.FromSlice([]float32{1, 2, -1, 0.5}, 2, 2)), writeArray(t, tf.FromSlice([]float32{1, 0, 0, 1}, 2, 2))
}

func TestEveryCommandTakesAModelInParts(t *testing.T) {
	whole, dir := saveClassifier(t, 2), t.TempDir()
	for name, content := range fixture.Unzip(t, fixture.ReadFile(t, whole)) {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	x, y := twoSamples(t)
	want := succeed(t, "", "predict", whole, "--x", x)
	architecture, weights := filepath.Join(dir, "config.json"), filepath.Join(dir, "model.weights.h5")
	for _, model := range [][]string{{dir}, {architecture, "--weights", weights}} {
		with := func(command string, args ...string) []string { return slices.Concat([]string{command}, model, args) }
		exported, out := filepath.Join(t.TempDir(), "exported"), filepath.Join(t.TempDir(), "out.keras")
		succeed(t, "", with("export", exported)...)
		if got, served := succeed(t, "", with("predict", "--x", x)...), succeed(t, "", "predict", exported, "--x", x); got != want || served != want {
			t.Errorf("%q: got %s and %s, want %s", model, got, served, want)
		}
		if summary := succeed(t, "", with("inspect")...); !strings.Contains(summary, "Dense") {
			t.Errorf("%q: the summary lacks the layers: %s", model, summary)
		}
		address, stop := startServe(t, append(model, "--model_name=m", "--port=0")...)
		wantServed(t, address+"/v1/models/m:predict", `{"inputs": [[0, 0]]}`, "[[0.5,0.5]]")
		stop()
		train(t, with("", "--x", x, "--y", y, "--loss=mse", "--out", out)[1:]...)
	}
	quoted, err := json.Marshal(string(fixture.ReadFile(t, architecture)))
	must(t, cmp.Or(err, os.WriteFile(architecture, quoted, 0o600)))
	if got := succeed(t, "", "predict", architecture, "--weights", weights, "--x", x); got != want {
		t.Errorf("from JSON in a string of JSON: got %s, want %s", got, want)
	}
	wantFailure(t, "checkpoint", "predict", architecture, "--x", x, "--weights", filepath.Join(exportTwoSignatures(t, nil), "variables", "variables"))
	wantFailure(t, "--weights", "predict", architecture, "--x", x)
	for _, version := range []string{`"keras_version":"1.2.2",`, ""} {
		first := `{"class_name":"Dense","config":{"name":"d","init":"uniform","output_dim":2,"batch_input_shape":[null,2]}}`
		must(t, os.WriteFile(architecture, []byte(`{`+version+`"class_name":"Sequential","config":[`+first+`]}`), 0o600))
		wantFailure(t, "written by Keras 1", "predict", architecture, "--weights", weights, "--x", x)
	}
	wantFailure(t, "--weights", "predict", weights, "--x", x)
	for _, command := range newRootCommand().Commands() {
		if strings.Contains(command.Use, "MODEL") && command.Flags().Lookup("weights") == nil {
			t.Errorf("%s takes a model, and no --weights", command.Name())
		}
	}
}

func TestWhatOnlyPythonHasNeedsJustItsOwnFlag(t *testing.T) {
	model, err := keras.Load(t.Context(), saveClassifier(t, 2))
	must(t, err)
	defer model.Close()
	must(t, model.Compile(keras.CompileOptions{
		Optimizer: &optimizers.Adagrad{}, Loss: losses.Huber{}, Metrics: []metrics.Metric{&metrics.Precision{}, &metrics.Recall{}},
	}))
	path, out := filepath.Join(t.TempDir(), "model.keras"), filepath.Join(t.TempDir(), "out.keras")
	must(t, model.Save(t.Context(), path))
	x, y := twoSamples(t)
	for class, c := range map[string]struct{ flag, value, kept string }{
		"Huber": {"--loss", "mse", `"Adagrad"`}, "Adagrad": {"--optimizer", "sgd", `"Huber"`},
	} {
		args := []string{rewriteConfig(t, path, `"`+class+`"`, `"Mystery"`), "--x", x, "--y", y, "--out", out}
		wantFailure(t, "give another with "+c.flag, append([]string{"train"}, args...)...)
		train(t, append(args, c.flag, c.value)...)
		if saved := fixture.Unzip(t, fixture.ReadFile(t, out))["config.json"]; !bytes.Contains(saved, []byte(c.kept)) {
			t.Errorf("with %s, the model lost its %s", c.flag, c.kept)
		}
	}
	log := train(t, rewriteConfig(t, path, `"Precision"`, `"Mystery"`), "--x", x, "--y", y, "--out", out)
	if !strings.Contains(log, "WARN") || !strings.Contains(log, "Mystery") || !strings.Contains(log, "recall") {
		t.Errorf("want a warning of one metric, and the other's values, got %s", log)
	}
	lines := strings.Split(strings.TrimSpace(failure(t, "predict", rewriteConfig(t, path, `"Dense"`, `"Dense2"`), "--x", x)), "\n")
	if len(lines) != 3 || !strings.Contains(lines[0], `"Dense2"`) || !strings.Contains(lines[1], "are Dense,") || !strings.Contains(lines[2], "SavedModel") {
		t.Errorf("want the layer, the nearest names and the cures, got %q", lines)
	}
}

func TestAModelWithoutALossForItsOutputs(t *testing.T) {
	model, err := keras.Sequential(keras.Input(2), &layers.Dense{Units: 2}, &layers.ActivityRegularization{L2: 1})
	must(t, err)
	defer model.Close()
	path := filepath.Join(t.TempDir(), "model.keras")
	must(t, model.Compile(keras.CompileOptions{Optimizer: &optimizers.SGD{}}))
	must(t, model.Save(t.Context(), path))
	x, y := twoSamples(t)
	wantFailure(t, "give --loss", "train", path, "--x", x, "--y", y, "--out", path)
	before := succeed(t, "", "predict", path, "--x", x)
	if train(t, path, "--x", x, "--out", path); succeed(t, "", "predict", path, "--x", x) == before {
		t.Error("the loss that its layer adds has changed nothing")
	}
}

func TestWhatNoKerasFileCanHoldTrainsIntoASavedModel(t *testing.T) {
	model, err := keras.Sequential(keras.Input(2), &layers.Dense{Units: 2}, &layers.Identity{})
	must(t, err)
	defer model.Close()
	path := filepath.Join(t.TempDir(), "model.keras")
	must(t, model.Save(t.Context(), path))
	path = rewriteConfig(t, path, `"Identity","config":{`,
		`"Lambda","config":{"activity_regularizer":"l2","function":{"class_name":"__lambda__","config":{"code":"`+scalingCode+`"}},`)
	x, y := twoSamples(t)
	args, out := []string{"train", path, "--x", x, "--y", y, "--loss=mse", "--out"}, filepath.Join(t.TempDir(), "out")
	wantFailure(t, "name a folder with --out", append(args, out+".keras")...)
	train(t, append(args[1:], out)...)
	succeed(t, "", "predict", out, "--x", x)
	wantFailure(t, "new folder", append(args, out)...)
}

// exportTwoSignatures exports w*x, with its sign, and w alone. W is 2.
func exportTwoSignatures(t *testing.T, shape tf.Shape) string {
	w, err := tf.NewVariable(tf.Scalar[float32](2), tf.VariableOptions{Name: "w"})
	must(t, err)
	options := tf.FunctionOptions{Inputs: []tf.Spec{{Name: "x", DType: tf.Float32, Shape: shape}}}
	scale := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		y := in[0].Mul(w.Read(s))
		return []*tf.Tensor{y, y.Greater(0), y.Neg()}, nil
	}, options)
	weight := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].Mul(0).Add(w.Read(s))}, nil
	}, options)
	dir := filepath.Join(t.TempDir(), "model")
	must(t, saving.Export(t.Context(), dir, saving.Module{Signatures: map[string]saving.Endpoint{
		"scale": {Function: scale, Outputs: []string{"y", "positive", "negated"}}, "weight": {Function: weight},
	}}))
	return dir
}

func TestASignatureTrainsAndTheOthersAreKept(t *testing.T) {
	x, y := writeArray(t, tf.FromSlice([]float32{1, 1}, 2, 1)), writeArray(t, tf.FromSlice([]float32{3, 3}, 2, 1))
	for _, shape := range []tf.Shape{{tf.Unknown, 1}, {2, 1}, nil} {
		dir, out := exportTwoSignatures(t, shape), filepath.Join(t.TempDir(), "tuned")
		train(t, dir, "--signature=scale", "--x", x, "--y", "y="+y, "--loss=mse", "--optimizer=sgd", "--out", out)
		result := filepath.Join(t.TempDir(), "w.npy")
		succeed(t, "", "predict", out, "--signature=weight", "--x", x, "--out", result)
		w, err := data.ReadNPY(result)
		must(t, err)
		reference.Near(t, "w after a step of 0.01 down a slope of 2", w, tf.FromSlice([]float32{2.02, 2.02}, 2, 1), 1e-6)
	}
	dir, crowded := exportTwoSignatures(t, tf.Shape{tf.Unknown, 1}), filepath.Dir(x)
	common := []string{"train", dir, "--x", x, "--y", y, "--out", filepath.Join(t.TempDir(), "out")}
	wantFailure(t, "--loss", common...)
	wantFailure(t, `"scale"`, append(common, "--loss=mse")...)
	wantFailure(t, `"negated"`, append(common, "--loss=mse", "--signature=scale")...)
	wantFailure(t, "would be lost", append(common, "--loss=mse", "--out", crowded)...)
	wantFailure(t, "--out", append(common, "--loss=mse", "--out", filepath.Join(crowded, "out.keras"))...)
}

func TestASignatureTrainsOnTheClassesOfItsExport(t *testing.T) {
	file, first, second := saveClassifier(t, 1), filepath.Join(t.TempDir(), "1"), filepath.Join(t.TempDir(), "2")
	common := []string{"--x", writeTable(t, "size,kind\n1,ant\n2,bee\n"), "--label=kind", "--loss=sparse_categorical_crossentropy"}
	train(t, append(common, file, "--classes=bee,ant", "--out", file)...)
	succeed(t, "", "export", file, first)
	if log := train(t, append(common, first, "--out", second)...); !strings.Contains(log, `["bee" "ant"]`) {
		t.Errorf("want the classes in the model's order, got %s", log)
	}
}

func TestALayerRunsOnlyTheSavedModelThatIsNamed(t *testing.T) {
	dir, out := exportTwoSignatures(t, tf.Shape{tf.Unknown, 2}), filepath.Join(t.TempDir(), "out.keras")
	model, err := keras.Sequential(keras.Input(2), &layers.Identity{Base: layers.Base{Name: "base"}})
	must(t, err)
	defer model.Close()
	must(t, model.Save(t.Context(), out))
	path := rewriteConfig(t, out, `"Identity","config":{`, fmt.Sprintf(`"TFSMLayer","config":{"filepath":%q,"call_endpoint":"weight",`, dir))
	members := fixture.Unzip(t, fixture.ReadFile(t, path))
	var weights bytes.Buffer
	root := &hdf5.Group{}
	root.Group("layers/tfsm_layer/vars").SetDataset("0", hdf5.Dataset{Array: hdf5.Array{DType: "int8", Data: []byte{5}}})
	must(t, hdf5.Write(&weights, root))
	members["model.weights.h5"] = weights.Bytes()
	must(t, os.WriteFile(path, fixture.Zip(t, members), 0o600))

	x, y := twoSamples(t)
	wantFailure(t, "--saved-model base=DIR", "predict", path, "--x", x)
	wantFailure(t, "--saved-model base=DIR", "predict", path, "--x", x, "--saved-model", "other="+dir)
	if got := succeed(t, "", "predict", path, "--x", x, "--saved-model", "base="+dir); !strings.Contains(got, "[[5") {
		t.Errorf("got %s, want the weight of the Keras file", got)
	}
	mockbucket.Start(t).PutFolder("base", dir)
	train(t, path, "--x", x, "--y", y, "--loss=mse", "--optimizer=sgd", "--saved-model", "gs://models/base", "--out", out)
	if got := succeed(t, "", "predict", out, "--x", x, "--saved-model", dir); !strings.Contains(got, "[[4.91") {
		t.Errorf("got %s, want the trained weight, 4.91", got)
	}
}
