package process

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// doomedRunVariable tells a child process its backup folder and where to await its death.
const doomedRunVariable = "TFGOPHER_TEST_DOOMED_RUN"

// trainWithBackups runs 4 epochs of 6 steps, with dropout, shuffling and a changing learning rate.
func trainWithBackups(t *testing.T, seed int64, dir string, extra callbacks.Hooks) ([]*tf.Tensor, keras.History) {
	model, err := keras.Sequential(keras.Input(5),
		&layers.Dense{Units: 8, Activation: activations.ReLU}, &layers.BatchNormalization{},
		&layers.Dropout{Rate: 0.3}, &layers.Dense{Units: 3})
	succeed(t, err)
	defer model.Close()
	succeed(t, model.Initialize(seed))
	succeed(t, model.Compile(keras.CompileOptions{
		Optimizer: &optimizers.Adam{LearningRate: 0.05},
		Loss:      losses.SparseCategoricalCrossentropy{FromLogits: true},
		Metrics:   []metrics.Metric{&metrics.Accuracy{}},
	}))
	rows := data.FromTensors(reference.Normal(1, tf.Float32, 45, 5), reference.Uniform(2, tf.Int32, 0, 3, 45))
	history, err := model.Fit(t.Context(), rows, keras.FitOptions{
		Epochs: 4, BatchSize: 8, Progress: io.Discard,
		Callbacks: []callbacks.Callback{
			callbacks.BackupAndRestore{Dir: dir, Every: 2},
			callbacks.LearningRateScheduler{Schedule: func(_ int, rate float64) float64 { return rate * 0.8 }},
			extra,
		},
	})
	succeed(t, err)
	return fixture.Weights(t, model), history
}

func TestAKilledRunResumesToTheSameWeights(t *testing.T) {
	if order := os.Getenv(doomedRunVariable); order != "" {
		awaitDeathInTraining(t, order)
	}
	want, unbroken := trainWithBackups(t, 1, t.TempDir(), callbacks.Hooks{})

	// One run dies twice: just after an epoch's backup, and between two backups of steps.
	dir := t.TempDir()
	killTrainingAt(t, dir, 1, 1)
	killTrainingAt(t, dir, 2, 5)

	// Another seed shows that nothing but the backup carries the run.
	steps := 0
	got, resumed := trainWithBackups(t, 2, dir, callbacks.Hooks{StepEnd: func(context.Context, *callbacks.Run) error {
		steps++
		return nil
	}})
	reference.NearEach(t, "weight", got, want, 0)
	if steps != 8 || !reflect.DeepEqual(resumed.Logs, unbroken.Logs[2:]) {
		t.Errorf("resumed with %d steps and the logs %v, want 8 and %v", steps, resumed.Logs, unbroken.Logs[2:])
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the finished run left %v, %v", left, err)
	}
}

func awaitDeathInTraining(t *testing.T, order string) {
	var dir string
	var epoch, step int
	_, err := fmt.Sscanf(order, "%q %d %d", &dir, &epoch, &step)
	succeed(t, err)
	trainWithBackups(t, 1, dir, callbacks.Hooks{StepEnd: func(_ context.Context, run *callbacks.Run) error {
		if run.Epoch != epoch || run.Step != step {
			return nil
		}
		fmt.Println("ready")
		_, err := os.Stdin.Read(make([]byte, 1)) // fails if the parent dies first
		return err
	}})
	t.Fatal("the run outlived its appointed step")
}

func killTrainingAt(t *testing.T, dir string, epoch, step int) {
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), fmt.Sprintf("%s=%q %d %d", doomedRunVariable, dir, epoch, step))
	child.Stderr = os.Stderr
	_, err := child.StdinPipe()
	succeed(t, err)
	stdout, err := child.StdoutPipe()
	succeed(t, err)
	succeed(t, child.Start())
	lines := bufio.NewScanner(stdout)
	for lines.Scan() && lines.Text() != "ready" {
		t.Log(lines.Text())
	}
	succeed(t, child.Process.Kill())
	if err := child.Wait(); child.ProcessState.Exited() {
		t.Fatalf("the child ended by itself: %v", err)
	}
}
