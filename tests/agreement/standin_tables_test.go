package agreement

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/standin"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/keras/tabular"
	"github.com/tfgopher/tfgopher/tf"
)

func TestTableModelOnStandIn(t *testing.T) {
	train := func() *tabular.Model {
		table, err := tabular.OpenTable(t.Context(), "../../examples/table/customers.csv", tabular.ReadOptions{})
		succeed(t, err)
		defer table.Close()
		m, err := tabular.Train(t.Context(), table, tabular.TrainOptions{Label: "churned", Epochs: 1, Progress: io.Discard})
		succeed(t, err)
		t.Cleanup(func() { _ = m.Close() })
		return m
	}
	if file, ok := os.LookupEnv(subprocess.Variable); ok {
		succeed(t, train().Save(t.Context(), file))
		return
	}
	standin.Require(t)
	train()

	// That one saw only zeros, and so has no ramps and no trees. A process with no driver makes a whole one.
	file := filepath.Join(t.TempDir(), "churn.keras")
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), subprocess.Variable+"="+file, "LD_LIBRARY_PATH=", "CUDA_VISIBLE_DEVICES=-1", "TFGOPHER_ALLOW_CPU=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	m, err := tabular.Load(t.Context(), file)
	succeed(t, err)

	// A kernel decides whether a date is valid, so it may be refused here.
	standin.AnswerFlags(t, true)
	cells := tf.Named{}
	for _, spec := range m.Signature().Inputs() {
		cells[spec.Name] = threeEmptyRows(spec)
	}
	if err := expect.ErrorOf(m.Signature().Predict(t.Context(), cells)); err != nil && !strings.Contains(err.Error(), "want a date") {
		t.Error(err)
	}

	subject := standin.Subject{
		Model: m.Keras(), Y: []*tf.Tensor{tf.FromSlice([]int32{0, 1, 0})},
		Compile: keras.CompileOptions{Optimizer: &optimizers.Adam{}, Loss: losses.SparseCategoricalCrossentropy{}},
	}
	inputs, _ := m.Keras().Specs()
	for _, spec := range inputs {
		subject.X = append(subject.X, threeEmptyRows(spec))
	}
	standin.Drill(t, standin.Modes[0], subject)
}

func threeEmptyRows(spec tf.Spec) *tf.Tensor {
	shape := append(tf.Shape{3}, spec.Shape[1:]...)
	if spec.DType == tf.String {
		return tf.FromSlice(make([]string, shape.Size()), shape...)
	}
	return tf.FromSlice(make([]float32, shape.Size()), shape...)
}
