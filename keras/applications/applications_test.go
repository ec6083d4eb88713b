package applications

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	script = "testdata/applications.py"

	published, weightsOnly, whole, wholeLegacy = "model_weights.h5", "model.weights.h5", "model.keras", "model.h5"
)

type agreementCase struct {
	architecture Architecture
	options      Options
	files        []string
	downloaded   bool // Keras builds it as for weights="imagenet"
}

func classifier(options Options) Options {
	options.InputShape, options.Classes, options.ClassifierActivation = []int{32, 32, 3}, 3, activations.Linear
	return options
}

// These have each kind of block that the real ones have, and the script has their twins.
func init() {
	designs["ShallowResNet50"], designs["ShallowResNet50V2"] = resNet("shallow", 1, 2), resNetV2("shallow", 2, 2)
	designs["ShallowConvNeXtTiny"] = convNeXt("shallow", 4, 1, 1, 2, 1)
}

func agreementCases() []agreementCase {
	cases := []agreementCase{
		{architecture: "ShallowResNet50", options: classifier(Options{}), files: []string{published, weightsOnly, wholeLegacy}},
		{architecture: "ShallowResNet50V2", options: Options{NoTop: true}, files: []string{published, weightsOnly}},
		{architecture: "ShallowConvNeXtTiny", options: classifier(Options{}), files: []string{published, weightsOnly, whole}},
		{architecture: MobileNetV3Small, options: classifier(Options{Alpha: 0.75}), files: []string{weightsOnly}},
		{architecture: EfficientNetB0, options: Options{NoTop: true, Pooling: Max, InputShape: []int{33, 36, 3}}, files: []string{published}, downloaded: true},
	}
	if !reference.Full() {
		return cases
	}
	all := []string{published, weightsOnly, whole}
	cases = append(cases,
		agreementCase{architecture: ResNet50, options: Options{NoTop: true}, files: append(all, wholeLegacy)},
		agreementCase{architecture: MobileNetV2, options: Options{NoTop: true, Alpha: 0.35, Pooling: Average}, files: all},
		agreementCase{architecture: MobileNetV2, options: classifier(Options{Alpha: 1.3}), files: all},
		agreementCase{architecture: MobileNetV3Large, options: Options{NoTop: true, Minimalistic: true, InputShape: []int{35, 35, 1}}, files: all},
		agreementCase{architecture: ConvNeXtTiny, options: Options{NoTop: true, Pooling: Average}, files: all},
	)
	for _, architecture := range slices.Sorted(maps.Keys(designs)) {
		cases = append(cases, agreementCase{architecture: architecture, options: classifier(Options{}), files: []string{published}})
	}
	return cases
}

func (c agreementCase) pythonSettings() map[string]any {
	o := c.options
	settings := map[string]any{"include_top": !o.NoTop}
	for key, value := range map[string]any{"pooling": string(o.Pooling), "classes": o.Classes, "alpha": o.Alpha, "minimalistic": o.Minimalistic} {
		if !slices.Contains([]any{"", 0, 0.0, false}, value) {
			settings[key] = value
		}
	}
	if o.InputShape != nil {
		settings["input_shape"] = o.InputShape
	}
	if !o.NoTop {
		settings["classifier_activation"] = nil
	}
	return settings
}

type answer struct {
	Pixels, Y *tf.Tensor
	Names     []string
	Rates     []float64
}

func (want answer) agrees(t *testing.T, label string, architecture Architecture, m *keras.Model) {
	t.Helper()
	got, err := m.Predict(t.Context(), architecture.Preprocess(want.Pixels))
	expect.NoError(t, err)
	reference.Near(t, label, got, want.Y, 1e-4)
}

func TestModelsTakeKerasFilesAndAgreeWithIt(t *testing.T) {
	for _, c := range agreementCases() {
		t.Run(string(c.architecture), func(t *testing.T) {
			dir, shape := t.TempDir(), c.options.InputShape
			if shape == nil {
				shape = []int{37, 40, 3}
			}
			paths := xslices.Map(c.files, func(name string) string { return filepath.Join(dir, name) })
			var want answer
			call := reference.Call
			if reference.Full() {
				call = reference.Run // The files would push all else out of the cache.
			}
			call(t, script, "write", map[string]any{
				"name": c.architecture, "settings": c.pythonSettings(), "image_shape": shape, "paths": paths, "published": c.downloaded,
			}, &want)
			if spread, err := tf.Value[float32](want.Y.Std(0).Mean()); err != nil || spread < 0.002 {
				t.Fatalf("the outputs hardly depend on the image: %v, %v", spread, err)
			}
			for _, c.options.Weights = range paths {
				m, err := New(t.Context(), c.architecture, c.options)
				expect.NoError(t, err)
				want.agrees(t, filepath.Base(c.options.Weights), c.architecture, m)
				want.hasTheLayersOf(t, m)
				if filepath.Base(c.options.Weights) == whole {
					want.passesBothWays(t, c.architecture, m, c.options.Weights)
				}
				expect.NoError(t, m.Close())
			}
		})
	}
}

func (want answer) hasTheLayersOf(t *testing.T, m *keras.Model) {
	var names []string
	var rates []float64
	for _, layer := range m.Layers() {
		if base := layers.BaseOf(layer); len(base.Variables()) > 0 {
			names = append(names, base.Name)
		}
		if dropout, ok := layer.(*layers.Dropout); ok {
			rates = append(rates, dropout.Rate)
		}
	}
	// Python numbers the layers that have no name through the whole process.
	alike := func(got, want string) bool {
		return got == want || strings.HasSuffix(got, "normalization") && strings.HasPrefix(want, got)
	}
	if !slices.EqualFunc(names, want.Names, alike) || fmt.Sprintf("%.6f", rates) != fmt.Sprintf("%.6f", want.Rates) {
		t.Errorf("got the layers %q and the dropouts %v, want %q and %v", names, rates, want.Names, want.Rates)
	}
}

func (want answer) passesBothWays(t *testing.T, architecture Architecture, m *keras.Model, theirs string) {
	loaded, err := keras.Load(t.Context(), theirs)
	expect.NoError(t, err)
	defer loaded.Close()
	want.agrees(t, "Python's whole model", architecture, loaded)

	ours := filepath.Join(t.TempDir(), whole)
	expect.NoError(t, m.Save(t.Context(), ours))
	var got *tf.Tensor
	reference.Run(t, script, "predict", map[string]any{"path": ours, "x": architecture.Preprocess(want.Pixels)}, &got)
	reference.Near(t, "our model in Python", got, want.Y, 1e-4)
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, c := range map[string]agreementCase{
		"ResNet50V2":        {architecture: "VGG16"},
		"no option Alpha":   {options: Options{Alpha: 0.5}, architecture: ResNet50},
		"Alpha above 0":     {options: Options{Alpha: -1}},
		"downloads nothing": {options: Options{Weights: "imagenet"}},
		"at least 32":       {options: Options{InputShape: []int{3, 224, 224}}},
		"needs NoTop":       {options: Options{Pooling: Max}},
		`"mean"`:            {options: Options{NoTop: true, Pooling: "mean"}},
		"no classifier":     {options: Options{NoTop: true, Classes: 2}},
		"missing.h5":        {options: Options{NoTop: true, Alpha: 0.1, Weights: "missing.h5"}},
	} {
		expect.OneLine(t, expect.ErrorOf(New(t.Context(), cmp.Or(c.architecture, MobileNetV2), c.options)), want)
	}
}
