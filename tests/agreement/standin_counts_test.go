package agreement

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/standin"
	"github.com/tfgopher/tfgopher/internal/testing/zoo"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const countedBatch = 32

// A countedModel is a row of the table in docs/gpus.md.
type countedModel struct {
	name  string
	build func() (*keras.Model, error)
	x     func(rows int) *tf.Tensor
}

var countedModels = []countedModel{
	{"MLP", zoo.MLP, func(rows int) *tf.Tensor { return floatBatch(rows, 784) }},
	{"Toy ResNet", func() (*keras.Model, error) { return zoo.ResNet(0.5) }, func(rows int) *tf.Tensor { return floatBatch(rows, 32, 32, 3) }},
	{"LSTM", func() (*keras.Model, error) { return zoo.LSTM(80, 64) }, func(rows int) *tf.Tensor { return idBatch(100, rows, 80) }},
	{"Transformer block", func() (*keras.Model, error) { return zoo.Transformer(80, 0.1) }, func(rows int) *tf.Tensor { return idBatch(100, rows, 80) }},
}

func classifierOptions() keras.CompileOptions {
	return keras.CompileOptions{
		Optimizer: &optimizers.Adam{}, Loss: losses.SparseCategoricalCrossentropy{FromLogits: true},
		Metrics: []metrics.Metric{&metrics.SparseCategoricalAccuracy{}},
	}
}

func (c countedModel) compiled(t *testing.T) *keras.Model {
	model, err := c.build()
	succeed(t, err)
	t.Cleanup(func() { _ = model.Close() })
	succeed(t, model.Compile(classifierOptions()))
	return model
}

func (c countedModel) data(rows int) *data.Dataset {
	return data.FromTensors(c.x(rows), idBatch(2, rows))
}

type batchCost struct{ Launches, Reads int64 }

// costOfOneBatch is the difference between a pass over two batches and over one.
func costOfOneBatch(t *testing.T, c countedModel, pass func(*data.Dataset) error) batchCost {
	var totals []standin.Counts
	for _, batches := range []int{1, 2, 1, 2} { // The first passes trace and tune.
		ds := c.data(batches * countedBatch)
		totals = append(totals, standin.Count(t, func() { succeed(t, pass(ds)) }))
	}
	return batchCost{totals[3].Launches[0] - totals[2].Launches[0], totals[3].Reads - totals[2].Reads}
}

func TestBatchesCostNoMoreThanInKerasOnStandIn(t *testing.T) {
	standin.Require(t)
	manual := strings.Split(string(fixture.ReadFile(t, "../../docs/gpus.md")), "\n")
	for _, c := range countedModels {
		t.Run(c.name, func(t *testing.T) {
			ctx, model, file := t.Context(), c.compiled(t), filepath.Join(t.TempDir(), "model.keras")
			succeed(t, model.Save(ctx, file))
			var ours, python struct{ Fit, Predict batchCost }
			ours.Fit = costOfOneBatch(t, c, func(ds *data.Dataset) error { return expect.ErrorOf(model.Fit(ctx, ds, standin.Quietly)) })
			ours.Predict = costOfOneBatch(t, c, func(ds *data.Dataset) error {
				outputs, err := model.PredictDataset(ctx, ds, keras.PredictOptions{})
				if err != nil {
					return err
				}
				return expect.ErrorOf(tf.Values[float32](outputs[0]))
			})
			reference.Run(t, standin.Script(), "counts", map[string]any{
				"path": file, "x": c.x(2 * countedBatch), "y": idBatch(2, 2*countedBatch), "batch_size": countedBatch,
			}, &python)

			row := "| " + c.name + " |"
			for _, pair := range [][2]int64{
				{ours.Fit.Launches, python.Fit.Launches}, {ours.Fit.Reads, python.Fit.Reads},
				{ours.Predict.Launches, python.Predict.Launches}, {ours.Predict.Reads, python.Predict.Reads},
			} {
				if row += fmt.Sprintf(" %d (%d) |", pair[0], pair[1]); pair[0] > pair[1] {
					t.Errorf("a batch costs %+v, and in Keras %+v", ours, python)
				}
			}
			if !slices.Contains(manual, row) {
				t.Errorf("docs/gpus.md lacks the row\n%s", row)
			}
		})
	}
}
