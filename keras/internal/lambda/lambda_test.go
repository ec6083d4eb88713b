package lambda_test

import (
	"encoding/base64"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/lambda"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

const script = "testdata/sources.py"

// recorded returns the functions that package pycode reads, as each version of Python marshals them.
func recorded(t testing.TB) (sources []string, dumps []config.Dict) {
	text, err := os.ReadFile("../pycode/testdata/functions.json")
	expect.NoError(t, err)
	all, err := config.Parse(text)
	expect.NoError(t, err)
	for _, item := range all.([]any) {
		if r := item.(config.Dict); r["Refused"] == nil {
			sources, dumps = append(sources, config.Text(r, "Source")), append(dumps, config.Object(r, "Dumps"))
		}
	}
	return sources, dumps
}

func ofKeras2(function any) config.Dict {
	return config.Dict{"name": "f", "function": function, "function_type": "lambda"}
}

func apply(settings config.Dict, version string, inputs ...*tf.Tensor) ([]*tf.Tensor, error) {
	layer, err := lambda.New(settings, version, nil)
	if err != nil {
		return nil, err
	}
	defer layer.Close()
	return layers.ApplyWith(layer, nil, inputs...)
}

func TestTheCodeOfEachPythonComputesWhatItsSourceDoes(t *testing.T) {
	sources, dumps := recorded(t)
	pair := []*tf.Tensor{reference.Normal(1, tf.Float32, 2, 3, 4), reference.Normal(2, tf.Float32, 2, 3, 4)}
	var want [][]*tf.Tensor
	reference.Call(t, script, "run", map[string]any{"sources": sources, "pair": pair}, &want)
	for i, source := range sources {
		inputs := pair[:1+strings.Count(source[:10], "pai")]
		for version := range strings.FieldsSeq("3.6 3.7 3.8 3.9 3.10 3.11 3.12 3.13") {
			got, err := apply(ofKeras2(dumps[i][version]), "2.15.0", inputs...)
			if err == nil {
				err = reference.CompareEach("output", got, want[i], 1e-5)
			}
			if err != nil {
				t.Errorf("%.100q of Python %s: %v", source, version, err)
			}
		}
	}
}

func TestCodeThatOldKerasStoredAsTextIsRead(t *testing.T) {
	_, dumps := recorded(t)
	code, _ := base64.StdEncoding.DecodeString(config.List(dumps[0], "3.6")[0].(string))
	text := string(xslices.Map(code, func(b byte) rune { return rune(b) }))
	got, err := apply(ofKeras2([]any{text, nil, nil}), "2.0.8", tf.FromSlice([]float32{255}))
	expect.NoError(t, err)
	reference.Near(t, "output", got[0], tf.FromSlice([]float32{1}), 0)
}

func TestWhatIsInDoubtIsRefused(t *testing.T) {
	type refusal struct{ version, cause string }
	refusals := map[string]refusal{
		"lambda x: x * scale":                               {"2.15.0", "in scale: it is a global"},
		"lambda x: ops.sum(x)":                              {"2.15.0", "in ops: it is a global"},
		"lambda x: tf.io.read_file('secrets')":              {"2.15.0", "tf.io.read_file is not a function that is implemented"},
		"lambda x: tf.raw_ops.WriteFile(filename='a')":      {"2.15.0", "is not a function that is implemented"},
		"lambda x: __import__('os').system('true')":         {"2.15.0", "it is a global"},
		"def f(x):\n import os\n return x":                  {"2.15.0", `the module "os" is not known`},
		"def f(x):\n unused = print(x)\n return x":          {"2.15.0", "in print"},
		"lambda x: x.__class__":                             {"2.15.0", "that attribute"},
		"lambda x: tf.keras.layers.Dense(2)(x)":             {"2.15.0", "keras.layers.Dense is not a function"},
		"lambda x, n: x * n":                                {"2.15.0", "the file has no value for it"},
		"lambda x, training=None: x * training":             {"2.15.0", "the mode of training"},
		"lambda x: tf.stack(x)":                             {"2.15.0", "want a list of tensors"},
		"lambda x: 1":                                       {"2.15.0", "where tensors are wanted"},
		"lambda x: tf.transpose(x, conjugate=True)":         {"2.15.0", `"conjugate": only false`},
		"lambda x: tf.image.resize(x[..., None], (2, 2))":   {"2.2.4-tf", "TensorFlow 1"},
		"lambda x: tf.nn.dropout(x, 0.9)":                   {"2.3.1", "TensorFlow 1"},
		"lambda x: K.cast(x == 0, 'float32')":               {"", "TensorFlow 1"},
		"lambda x: K.concatenate([x, x])":                   {"3.16.0", "keras.backend or keras.ops"},
		"def f(x):\n a = b = [x]\n a += [x]\n return b":     {"2.15.0", "in place"},
		"lambda x: x * int(x.shape[1] / 0)":                 {"2.15.0", "divides by zero"},
		"lambda x: x * x.shape[1] ** 99":                    {"2.15.0", "too large"},
		"lambda x: tf.stack([[x] * 4000] * 4000)":           {"2.15.0", "past the limit of"},
		"lambda x: sum([x] * 2000)":                         {"2.15.0", "more than 1024"},
		"lambda x: tf.concat([[1.0]] * 2000, 0)":            {"2.15.0", "the limit of 1024"},
		"lambda x: tf.stack([x] * 2000000)":                 {"2.15.0", "past the limit of"},
		"lambda x: x * tf.linspace(0.0, 1.0, 10000000000)":  {"2.15.0", "the limit of 1048576"},
		"def f(x):\n" + strings.Repeat(" x = [x, x]\n", 60): {"2.15.0", "past the limit of"},
	}
	var code map[string]string
	reference.Call(t, script, "dump", map[string]any{"sources": slices.Sorted(maps.Keys(refusals))}, &code)
	for source, want := range refusals {
		settings := ofKeras2([]any{code[source], nil, nil})
		if strings.HasPrefix(want.version, "3") {
			delete(settings, "function_type")
		}
		_, err := apply(settings, want.version, graph.NewInput("", tf.Spec{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 3, 4}}))
		if err == nil || !strings.Contains(err.Error(), want.cause) || !strings.Contains(err.Error(), `LoadOptions.Lambdas["f"]`) {
			t.Errorf("%.100q: got %v, want an error with %q and the cure", source, err, want.cause)
		}
	}
}

func TestAHugeConstantTakesNoMemoryWhileAModelIsLoaded(t *testing.T) {
	const source = "lambda x: x * tf.reduce_sum(tf.ones((1000000, 1000000)) + tf.tile([[1.0]], [1000000, 1000000]) + tf.eye(1000000))"
	var code map[string]string
	reference.Call(t, script, "dump", map[string]any{"sources": []string{source}}, &code)
	_, err := apply(ofKeras2([]any{code[source], nil, nil}), "2.15.0", graph.NewInput("", tf.Spec{DType: tf.Float32, Shape: tf.Shape{tf.Unknown}}))
	expect.NoError(t, err)
}

func FuzzLambda(f *testing.F) {
	_, dumps := recorded(f)
	for _, dump := range dumps {
		for _, version := range []string{"3.7", "3.13"} {
			if code, _ := base64.StdEncoding.DecodeString(config.List(dump, version)[0].(string)); len(code) < 1000 {
				f.Add(code)
			}
		}
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		x := graph.NewInput("", tf.Spec{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 3, 4}})
		outputs, err := apply(ofKeras2([]any{base64.StdEncoding.EncodeToString(code), nil, nil}), "2.15.0", x)
		if (err == nil) == (len(outputs) == 0) {
			t.Errorf("got %d outputs and the error %v", len(outputs), err)
		}
	})
}
