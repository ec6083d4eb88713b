package keras_test

import (
	"errors"
	"io"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// times is a member of every family whose members have no state.
type times struct {
	Factor float64 `keras:"factor"`
}

func (c times) Apply(x *tf.Tensor) *tf.Tensor        { return x.Mul(c.Factor) }
func (c times) Constrain(w *tf.Tensor) *tf.Tensor    { return w.Mul(c.Factor) }
func (c times) Penalty(w *tf.Tensor) *tf.Tensor      { return w.Sum().Mul(c.Factor) }
func (c times) PerSample(y, p *tf.Tensor) *tf.Tensor { return y.Sub(p).Square().Mean(-1).Mul(c.Factor) }
func (c times) Rate(*tf.Tensor) *tf.Tensor           { return tf.Scalar(float32(c.Factor)) }
func (c times) Initialize(_ int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return tf.Ones(dtype, shape...).Mul(c.Factor)
}

type ownOptimizer struct{ optimizers.SGD }

type ownMetric struct{ metrics.MeanAbsoluteError }

func TestRegisteredClassesOfEveryFamilyPassThroughAFile(t *testing.T) {
	const name = "test>Times"
	expect.NoError(t, errors.Join(
		activations.Register(name, times{}), constraints.Register(name, times{}), initializers.Register(name, times{}),
		regularizers.Register(name, times{}), losses.Register(name, times{}), optimizers.RegisterSchedule(name, times{}),
		optimizers.Register("test>Optimizer", &ownOptimizer{}), metrics.Register("test>Metric", &ownMetric{}),
	))
	saved, err := keras.Sequential(keras.Input(2), &layers.Dense{
		Units: 1, Activation: times{2}, KernelInitializer: times{0.5}, KernelRegularizer: times{0.25}, KernelConstraint: times{0.75},
	})
	expect.NoError(t, err)
	defer saved.Close()
	expect.NoError(t, saved.Compile(keras.CompileOptions{
		Optimizer: &ownOptimizer{optimizers.SGD{LearningRate: times{0.01}}}, Loss: times{3}, Metrics: []metrics.Metric{&ownMetric{}},
	}))
	path := filepath.Join(t.TempDir(), "model.keras")
	expect.NoError(t, saved.Save(t.Context(), path))
	loaded, err := keras.Load(t.Context(), path)
	expect.NoError(t, err)
	defer loaded.Close()

	train := func(m *keras.Model) keras.History {
		samples := data.FromTensors(tf.Ones(tf.Float32, 4, 2), tf.Zeros(tf.Float32, 4, 1))
		history, err := m.Fit(t.Context(), samples, keras.FitOptions{Epochs: 3, Progress: io.Discard})
		expect.NoError(t, err)
		return history
	}
	if got, want := train(loaded), train(saved); !reflect.DeepEqual(got, want) {
		t.Errorf("the loaded model trains to %v, and the saved one to %v", got, want)
	}
}
