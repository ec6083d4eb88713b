package tabular

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// ownClassifier returns a compiled model that knows no names.
func ownClassifier(t *testing.T, classes int, dims ...int) *keras.Model {
	t.Helper()
	model, err := keras.Sequential(keras.Input(dims...), &layers.Flatten{}, &layers.Dense{Units: classes})
	expect.NoError(t, err)
	t.Cleanup(func() { _ = model.Close() })
	expect.NoError(t, errors.Join(model.Initialize(1),
		model.Compile(keras.CompileOptions{Optimizer: &optimizers.SGD{LearningRate: 0.5}, Loss: losses.CategoricalCrossentropy{FromLogits: true}})))
	return model
}

func fitOn(t *testing.T, model *keras.Model, content string, o TrainOptions) (log string, err error) {
	t.Helper()
	var progress strings.Builder
	o.Progress, o.NoShuffle = &progress, true
	_, err = Fit(t.Context(), model, tableWith(t, content), o)
	return progress.String(), err
}

func labelOf(t *testing.T, model *keras.Model) Label {
	t.Helper()
	schema, err := SchemaOf(model)
	expect.NoError(t, err)
	return schema.Labels[0]
}

const threeKinds = "a,b,kind\n1,0,café\n0,1,tea\n-1,-1,beer\n"

func TestTrainingAgainMatchesByName(t *testing.T) {
	var kernels []*tf.Tensor
	for _, again := range []string{"a,b,kind\n1,2,café\n3,-1,tea\n", "Kind,extra,B,a\ncafe\u0301,x,2,1\ntea,y,-1,3\n"} {
		model := ownClassifier(t, 3, 2)
		expect.NoError(t, expect.ErrorOf(fitOn(t, model, threeKinds, TrainOptions{Label: "kind"})))
		before := layers.Apply(model, tf.FromSlice([]float32{3, -1}, 1, 2))
		expect.NoError(t, expect.ErrorOf(fitOn(t, model, again, TrainOptions{})))
		gains, err := tf.Values[float32](layers.Apply(model, tf.FromSlice([]float32{3, -1}, 1, 2)).Sub(before))
		expect.NoError(t, err)
		if classes := labelOf(t, model).Classes; !slices.Equal(classes, []string{"beer", "café", "tea"}) || gains[0] >= 0 || gains[2] <= 0 {
			t.Errorf("the classes are %q, and a row of tea has moved their logits by %v", classes, gains)
		}
		kernels = append(kernels, model.Variables()[0].Read(nil))
	}
	reference.Near(t, "kernel", kernels[1], kernels[0], 0)
}

func TestDataThatDoesNotFitWhatAModelKnowsIsRefused(t *testing.T) {
	model := ownClassifier(t, 4, 2)
	expect.NoError(t, expect.ErrorOf(fitOn(t, model, threeKinds, TrainOptions{Label: "kind"})))
	const newClass, newColumn = "a,b,kind\n1,1,tea\n2,2,ale\n", "a,c,kind\n1,1,tea\n"
	expect.OneLine(t, expect.ErrorOf(fitOn(t, model, newClass, TrainOptions{})), `line 3, column "kind": "ale" is a new class`, "train a new model", "Classes")
	expect.OneLine(t, expect.ErrorOf(fitOn(t, model, newColumn, TrainOptions{})), `no column is called "b"`, "ForgetSchema")
	expect.OneLine(t, expect.ErrorOf(fitOn(t, model, newClass, TrainOptions{Classes: []string{"ale", "beer", "café", "tea"}})), "must begin with")

	expect.NoError(t, expect.ErrorOf(fitOn(t, model, newClass, TrainOptions{Classes: []string{"beer", "café", "tea", "ale"}})))
	if classes := labelOf(t, model).Classes; len(classes) != 4 || classes[3] != "ale" {
		t.Errorf("got the classes %q", classes)
	}
	expect.NoError(t, expect.ErrorOf(fitOn(t, model, newColumn, TrainOptions{Label: "kind", ForgetSchema: true})))
	if classes := labelOf(t, model).Classes; !slices.Equal(classes, []string{"tea"}) {
		t.Errorf("got the classes %q", classes)
	}
}

func TestFoldersOfImagesMatchByName(t *testing.T) {
	dir, model := colorFolder(t), ownClassifier(t, 2, 1, 1, 3)
	fit := func() error {
		return expect.ErrorOf(FitImages(t.Context(), model, dir, TrainOptions{Epochs: 5, SkipUnreadable: true, BalanceClasses: true, Progress: io.Discard}))
	}
	expect.NoError(t, fit())
	classes := labelOf(t, model).Classes
	expect.NoError(t, os.RemoveAll(filepath.Join(dir, classes[0])))
	expect.NoError(t, fit())
	m, err := FromKeras(model)
	expect.NoError(t, err)
	e, err := m.EvaluateImages(t.Context(), dir, EvaluateOptions{SkipUnreadable: true, Progress: io.Discard})
	if err != nil || e.Metrics["accuracy"] != 1 || len(m.Schema().Labels[0].Classes) != 2 {
		t.Errorf("after training without %s, got %v, %v", classes[0], e, err)
	}
	expect.NoError(t, os.Rename(filepath.Join(dir, classes[1]), filepath.Join(dir, "mauve")))
	expect.OneLine(t, fit(), `"mauve" is a new class`)
}

func TestFitStopsEarlyAndWeighsClasses(t *testing.T) {
	noise := csvOf("a,b,kind", 60, 1, func(i int, random *rand.Rand) string {
		return fmt.Sprint(random.NormFloat64(), ",", random.NormFloat64(), ",", []string{"p", "q"}[i/30])
	})
	model := ownClassifier(t, 2, 2)
	log, err := fitOn(t, model, noise, TrainOptions{Label: "kind", Epochs: 200, Patience: 2, ClassWeights: map[string]float64{"p": 0.01}})
	expect.NoError(t, err)
	schema, _ := SchemaOf(model)
	if record := schema.Training; len(record.Curves["val_loss"]) != record.BestEpoch+2 || !strings.Contains(log, "Kept the weights") {
		t.Errorf("got the record %v, and the log %s", record, log)
	}
	if bias, _ := tf.Values[float32](model.Variables()[1].Read(nil)); bias[1] < 0.1 {
		t.Errorf("the heavy class has the bias %v", bias[1])
	}
}

func TestLayersThatHaveSeenNoDataAreAdapted(t *testing.T) {
	file := filepath.Join(t.TempDir(), "m.keras")
	reference.Call(t, "testdata/models.py", "save_unadapted", map[string]any{"file": file}, nil)
	model, err := keras.Load(t.Context(), file)
	expect.NoError(t, err)
	defer model.Close()
	content := csvOf("remark,colour,size,y", 200, 1, func(_ int, random *rand.Rand) string {
		remark, colour, size := random.IntN(2), random.IntN(2), random.NormFloat64()
		return fmt.Sprint([]string{"so bad", "so good"}[remark], ",", []string{"red", "blue"}[colour], ",", 5000+1000*size, ",", size+float64(2*remark+2*colour))
	})
	log, err := fitOn(t, model, content, TrainOptions{Label: "y", Epochs: 12})
	expect.NoError(t, err)
	expectParts(t, log, "Adapted", `"scale"`, `"colours"`, `"words"`)
	expect.NoError(t, model.Save(t.Context(), file))
	m := loaded(t, file)
	if r2 := metricOn(t, m, content, "r2"); r2 < 0.98 {
		t.Errorf("got R² %v", r2)
	}
	if log, err = fitOn(t, m.Keras(), content, TrainOptions{}); err != nil || strings.Contains(log, "Adapted") {
		t.Errorf("the second training gave %v and %s", err, log)
	}
}
