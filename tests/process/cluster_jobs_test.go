package process

import (
	"context"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// A clusterJob is a call of Fit. Each has 29 rows in batches of 7, so that no batch
// divides evenly and the last has fewer rows than there are replicas.
type clusterJob struct {
	model   *keras.Model
	data    *data.Dataset
	options keras.FitOptions
}

const jobRows, jobBatch = 29, 7

// exactJobs give the same weights however they are shared out.
var exactJobs = []string{"classifier", "masked embedding", "weighted stream", "summed", "own step"}

var clusterJobs = map[string]func(t *testing.T) clusterJob{
	"classifier": func(t *testing.T) clusterJob {
		job := newClusterJob(t, keras.CompileOptions{
			Optimizer: &optimizers.SGD{LearningRate: 0.1, Momentum: 0.9}, Loss: losses.SparseCategoricalCrossentropy{FromLogits: true},
			Metrics: []metrics.Metric{&metrics.Accuracy{}},
		}, keras.Input(4), &layers.Dense{Units: 5, Activation: activations.Tanh, KernelRegularizer: regularizers.L2{}}, &layers.Dense{Units: 3})
		job.data = data.FromTensors(jobFloats(1, 4), reference.Uniform(7, tf.Int32, 0, 3, jobRows))
		job.options.Validation = job.data
		job.options.Callbacks = []callbacks.Callback{callbacks.Hooks{StepEnd: func(_ context.Context, run *callbacks.Run) error {
			return optimizers.SetLearningRate(run.Optimizer, 0.1/float64(run.Step))
		}}}
		return job
	},
	"masked embedding": func(t *testing.T) clusterJob {
		job := newClusterJob(t, keras.CompileOptions{Optimizer: &optimizers.Adam{LearningRate: 0.01}, Loss: losses.MeanSquaredError{}},
			keras.InputWith(keras.InputOptions{DType: tf.Int32}, 3), &layers.Embedding{InputDim: 4, OutputDim: 2, MaskZero: true}, &layers.Dense{Units: 2})
		job.data = data.FromTensors(reference.Uniform(7, tf.Int32, 0, 4, jobRows, 3), jobFloats(2, 3, 2))
		return job
	},
	"weighted stream": func(t *testing.T) clusterJob {
		job := newRegressionJob(t, keras.CompileOptions{
			Loss: losses.MeanSquaredError{Common: losses.Common{Reduction: losses.WeightedMean}}, WeightedMetrics: []metrics.Metric{&metrics.RootMeanSquaredError{}},
		})
		job.data = data.FromTensors(jobFloats(1, 4), jobFloats(2, 1), jobFloats(3).Abs()).Shuffle(10, 1)
		return job
	},
	"summed": func(t *testing.T) clusterJob {
		return newRegressionJob(t, keras.CompileOptions{Loss: losses.MeanSquaredError{Common: losses.Common{Reduction: losses.Sum}}})
	},
	"own step":       func(t *testing.T) clusterJob { return newOwnStepJob(t, true) },
	"unreduced step": func(t *testing.T) clusterJob { return newOwnStepJob(t, false) },
	"eager": func(t *testing.T) clusterJob {
		return newRegressionJob(t, keras.CompileOptions{Loss: losses.MeanSquaredError{}, Eager: true})
	},
	"noisy": func(t *testing.T) clusterJob {
		return newRegressionJob(t, keras.CompileOptions{Loss: losses.MeanSquaredError{}},
			&layers.Dense{Units: 6}, &layers.BatchNormalization{}, &layers.Dropout{Rate: 0.5})
	},
	"bad label": func(t *testing.T) clusterJob {
		job := newClusterJob(t, keras.CompileOptions{Loss: losses.SparseCategoricalCrossentropy{FromLogits: true}}, keras.Input(4), &layers.Dense{Units: 3})
		job.data, job.options.NoShuffle = data.FromTensors(jobFloats(1, 4).Slice(tf.To(2)), tf.FromSlice([]int32{0, 99})), true
		return job
	},
}

func jobFloats(seed int64, dims ...int) *tf.Tensor {
	return reference.Normal(seed, tf.Float32, append([]int{jobRows}, dims...)...)
}

func newClusterJob(t *testing.T, options keras.CompileOptions, input *tf.Tensor, list ...layers.Layer) clusterJob {
	model, err := keras.Sequential(input, list...)
	if err != nil {
		t.Fatal(err)
	}
	if err := model.Compile(options); err != nil {
		t.Fatal(err)
	}
	return clusterJob{model: model, options: keras.FitOptions{BatchSize: jobBatch}}
}

func newRegressionJob(t *testing.T, options keras.CompileOptions, hidden ...layers.Layer) clusterJob {
	options.Optimizer = &optimizers.SGD{LearningRate: 0.02}
	job := newClusterJob(t, options, keras.Input(4), append(hidden, &layers.Dense{Units: 1})...)
	job.data = data.FromTensors(jobFloats(1, 4), jobFloats(2, 1))
	return job
}

func newOwnStepJob(t *testing.T, reduce bool) (job clusterJob) {
	job = newRegressionJob(t, keras.CompileOptions{TrainStep: func(step *keras.Step) error {
		tape := gradients.NewTape(step.Scope())
		defer tape.Close()
		misses := layers.NewCall(tape.Scope(), true).Apply(job.model, step.Inputs...).Sub(step.Targets[0])
		loss, weights := misses.Square().Mean(), job.model.TrainableVariables()
		grads, err := tape.Gradient(loss, gradients.Variables(weights)...)
		if err != nil {
			return err
		}
		if reduce {
			grads = step.Reduce(grads)
		}
		if err := step.Log("squares", loss); err != nil {
			return err
		}
		if err := step.Log("bias", misses); err != nil {
			return err
		}
		return optimizers.Apply(step.Scope(), job.model.Optimizer(), grads, weights)
	}})
	return job
}
