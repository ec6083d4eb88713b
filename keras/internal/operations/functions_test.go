package operations_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/internal/modelfile"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

const script = "testdata/functions.py"

// A call is a Python expression, what it gives, and the JSON of a model for each way in which a file can hold it.
type call struct {
	Text      string
	Functions []string
	Unsaved   bool
	Inputs    []string
	Want      []*tf.Tensor
	Models    map[string]string
}

// A bench runs models that have no weights.
type bench struct {
	dir    string
	inputs map[string]*tf.Tensor
}

func (b bench) run(t *testing.T, architecture string, c call) (*keras.Model, error) {
	path := filepath.Join(b.dir, "model.json")
	expect.NoError(t, os.WriteFile(path, []byte(architecture), 0o600))
	model, err := keras.LoadWith(t.Context(), path, keras.LoadOptions{Weights: filepath.Join(b.dir, "none.weights.h5")})
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	t.Cleanup(func() { _ = model.Close() })
	got, err := layers.ApplyWith(model, nil, xslices.Map(c.Inputs, func(name string) *tf.Tensor { return b.inputs[name] })...)
	if err != nil {
		return nil, err
	}
	for i, y := range model.Outputs() {
		if !y.Shape().Compatible(got[i].Shape()) {
			return nil, fmt.Errorf("the model expects shape %v, and gives %v", y.Shape(), got[i].Shape())
		}
	}
	return model, reference.CompareEach("output", got, c.Want, 1e-4)
}

func TestEveryFunctionAgreesWithPythonHoweverAFileHoldsIt(t *testing.T) {
	var recorded struct {
		Inputs        map[string]*tf.Tensor
		Calls         []call
		Disagreements []string
	}
	reference.Call(t, script, "record", map[string]any{"full": reference.Full()}, &recorded)
	for _, disagreement := range recorded.Disagreements {
		t.Errorf("in Python alone: %s", disagreement)
	}
	b := bench{t.TempDir(), recorded.Inputs}
	empty, err := keras.Sequential(keras.Input(1), &layers.Identity{})
	expect.NoError(t, err)
	defer empty.Close()
	expect.NoError(t, empty.SaveWeights(t.Context(), filepath.Join(b.dir, "none.weights.h5")))

	var saved []call
	untried, forms := map[*operations.Function]bool{}, map[string]int{}
	for _, f := range operations.Table() {
		untried[f] = !f.Draws()
	}
	for i, c := range recorded.Calls {
		for _, name := range c.Functions {
			untried[operations.Find(name)] = false
		}
		for _, form := range slices.Sorted(maps.Keys(c.Models)) {
			forms[form]++
			model, err := b.run(t, c.Models[form], c)
			if err != nil {
				t.Errorf("%s as %s: %v", c.Text, form, err)
				continue
			}
			entry, err := modelfile.EncodeModel(model)
			if err != nil || c.Unsaved {
				// A function may have a class where its ops have none.
				if c.Unsaved != (err != nil) && form == "Lambda" || err != nil && !c.Unsaved && form != "TensorFlowOpLayer" {
					t.Errorf("%s as %s: saving gives %v", c.Text, form, err)
				}
				continue
			}
			text, err := json.Marshal(entry)
			if _, runErr := b.run(t, string(text), c); cmp.Or(err, runErr) != nil {
				t.Errorf("%s as %s, saved and loaded: %v", c.Text, form, cmp.Or(err, runErr))
			}
			if form == "Lambda" && i%3 == 1 || reference.Full() {
				saved = append(saved, call{Text: c.Text + " as " + form, Inputs: c.Inputs, Want: c.Want, Models: map[string]string{"saved": string(text)}})
			}
		}
	}
	for f, is := range untried {
		if is {
			t.Errorf("no expression in %s calls %s", script, f.Name())
		}
	}
	if forms["TFOpLambda"] < 60 || forms["TensorFlowOpLayer"] < 50 || forms["keras.ops"] < 60 {
		t.Errorf("Python made too few of the models: %v", forms)
	}

	var failures []string
	reference.Call(t, script, "reopen", map[string]any{"calls": saved}, &failures)
	for _, failure := range failures {
		t.Errorf("in Keras 3: %s", failure)
	}
}

func TestSignaturesAreThoseOfPython(t *testing.T) {
	signatures := map[string][]operations.Parameter{}
	for key, f := range operations.Table() {
		signatures[key] = f.Parameters()
	}
	var differences []string
	reference.Call(t, script, "compare_signatures", map[string]any{"signatures": signatures}, &differences)
	for _, difference := range differences {
		t.Error(difference)
	}
}

// leftOut are the classes of keras.ops that are not implemented. The manual lists them.
// The first two are functions in a Lambda, and Keras cannot run them between layers.
var leftOut = strings.Fields(`Arange ViewAsComplex AssociativeScan Cond ForiLoop JVP Map Scan Switch VectorizedMap WhileLoop ElasticTransform
	Argpartition ReconstructPatches ScaleAndTranslate`)

func TestTheClassesThatAreLeftOutAreKnown(t *testing.T) {
	var theirs []string
	reference.Call(t, script, "classes", map[string]any{}, &theirs)
	missing := slices.DeleteFunc(theirs, operations.HasClass)
	if want := slices.Sorted(slices.Values(leftOut)); !slices.Equal(missing, want) {
		t.Errorf("the classes that are left out are\n%v, want\n%v", missing, want)
	}
}
