package process

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tfgopher/tfgopher/cgo/redist"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// withRuntime runs the test again in a process that has these options. In the first
// process it returns the other's output, and false.
func withRuntime(t *testing.T, options tf.Options) (output string, inside bool) {
	const marker = "TFGOPHER_TEST_RUNTIME"
	if os.Getenv(marker) != "" {
		if err := tf.Configure(options); err != nil {
			t.Fatal(err)
		}
		return "", true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = slices.DeleteFunc(append(os.Environ(), marker+"=1"), func(entry string) bool { return strings.HasPrefix(entry, "TF_CPP_MIN_LOG_LEVEL=") })
	text, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, text)
	}
	return string(text), false
}

func wantOn(t *testing.T, device, label string, placed interface{ Device() string }) {
	t.Helper()
	if got := placed.Device(); got != device {
		t.Errorf("%s is on %q, want %s: %v", label, got, device, placed)
	}
}

func TestPlacementOfTensorsAndVariables(t *testing.T) {
	if output, inside := withRuntime(t, tf.Options{LogicalCPUs: 2, LogPlacement: true}); !inside {
		if want := "Executing op Tanh in device /job:localhost/replica:0/task:0/device:CPU:1"; !strings.Contains(output, want) {
			t.Errorf("the log lacks %q:\n%s", want, output)
		}
		return
	}
	x := reference.Normal(100, tf.Float32, 64, 64)
	wantOn(t, "CPU:1", "a scope's result", x.In(tf.NewScope(t.Context()).WithDevice("CPU:1")).Tanh())
	before := tf.ReadMemoryStats().Bytes
	copied := x.ToDevice("CPU:1")
	if grown := tf.ReadMemoryStats().Bytes - before; grown < 64*64*4 {
		t.Errorf("a copy on a device counts for %d bytes", grown)
	}
	wantOn(t, "CPU:1", "a copy", copied)
	reference.Near(t, "a copy", copied, x, 0)

	v, err := tf.NewVariable(tf.Scalar[float32](1), tf.VariableOptions{Device: "CPU:1"})
	if err != nil {
		t.Fatal(err)
	}
	wantOn(t, "CPU:1", "a variable's value", v.Read(nil))
	count := tf.NewFunction(func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) { return nil, v.AssignAdd(s, 1) }, tf.FunctionOptions{})
	for _, device := range []string{"CPU:0", "CPU:1"} {
		if _, err := count.Call(nil); errors.Join(err, v.MoveTo(device)) != nil {
			t.Fatal(err, v.MoveTo(device))
		}
		wantOn(t, device, "a moved variable", v)
		wantOn(t, device, "a moved variable's value", v.Read(nil))
	}
	reference.Near(t, "a variable that a function followed", v.Read(nil), tf.Scalar[float32](3), 0)

	for _, err := range []error{x.ToDevice("CPU:7").Err(), v.MoveTo("TPU:0")} {
		if !errors.Is(err, tf.NotFound) || !strings.Contains(err.Error(), "CPU:0, CPU:1") {
			t.Errorf("got %v, want an error that lists the devices", err)
		}
	}
}

func TestPlacementOfModels(t *testing.T) {
	if _, inside := withRuntime(t, tf.Options{LogicalCPUs: 2}); !inside {
		return
	}
	var weights [][][]float32
	for _, device := range []string{"CPU:0", "CPU:1"} {
		job := newClusterJob(t, keras.CompileOptions{Loss: losses.MeanSquaredError{}}, keras.Input(4), &layers.Dense{Units: 1})
		m, x, dir := job.model, jobFloats(1, 4), filepath.Join(t.TempDir(), "export")
		if err := errors.Join(m.Initialize(1), m.MoveTo(device)); err != nil {
			t.Fatal(err)
		}
		fit := func(ctx context.Context, hooks callbacks.Hooks) error {
			_, err := m.Fit(ctx, data.FromTensors(x, jobFloats(2, 1)), keras.FitOptions{
				BatchSize: jobBatch, Epochs: 2, ValidationSplit: 0.2, Progress: io.Discard, Callbacks: []callbacks.Callback{hooks},
			})
			return err
		}
		if err := fit(t.Context(), callbacks.Hooks{}); err != nil {
			t.Fatal(err)
		}
		weights = append(weights, flatWeights(t, m))
		handles := tf.ReadMemoryStats().Handles
		ctx, cancel := context.WithCancel(t.Context())
		err := fit(ctx, callbacks.Hooks{StepEnd: func(context.Context, *callbacks.Run) error { cancel(); return nil }})
		if cancel(); !errors.Is(err, context.Canceled) || tf.ReadMemoryStats().Handles > handles {
			t.Errorf("a cancelled Fit gave %v and took the handles from %d to %d", err, handles, tf.ReadMemoryStats().Handles)
		}
		for _, v := range append(m.Variables(), optimizers.Variables(m.Optimizer())...) {
			wantOn(t, device, v.Name(), v.Read(nil))
		}
		want, err := m.Predict(t.Context(), x)
		if err = errors.Join(err, m.Export(t.Context(), dir)); err != nil {
			t.Fatal(err)
		}
		wantOn(t, device, "a prediction", want)
		if graph, err := os.ReadFile(filepath.Join(dir, "saved_model.pb")); err != nil || bytes.Contains(graph, []byte("CPU:1")) {
			t.Errorf("the export names the device, or cannot be read: %v", err)
		}

		saved, err := saving.Load(t.Context(), dir)
		if err == nil {
			err = saved.MoveTo(device)
		}
		if err != nil {
			t.Fatal(err)
		}
		got, err := saved.Predict(t.Context(), tf.Named{"input": x})
		if err != nil {
			t.Fatal(err)
		}
		wantOn(t, device, "a loaded variable", saved.Variables()[0].Read(nil))
		wantOn(t, device, "a loaded model's output", got["output"])
		reference.Near(t, "a loaded model's output", got["output"], want, 1e-6)
	}
	if diff := cmp.Diff(weights[0], weights[1], cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Errorf("prefetched batches gave other weights:\n%s", diff)
	}
}

func TestCUDABuildSaysWhyThereIsNoGPU(t *testing.T) {
	if !redist.CUDA {
		t.Skip("it needs -tags cuda")
	}
	t.Setenv("TFGOPHER_ALLOW_CPU", "")
	t.Setenv("CUDA_VISIBLE_DEVICES", "-1")
	if _, inside := withRuntime(t, tf.Options{}); !inside {
		return
	}
	err := tf.Scalar[float32](1).Add(1).Err()
	if !errors.Is(err, tf.FailedPrecondition) || !strings.Contains(err.Error(), "no usable GPU") || !strings.Contains(err.Error(), "TFGOPHER_ALLOW_CPU") {
		t.Errorf("got %v, want the message about the GPU", err)
	}
	if err := errors.Join(tf.Configure(tf.Options{AllowCPU: true}), tf.Scalar[float32](1).Add(1).Err()); err != nil {
		t.Errorf("with the CPU allowed: %v", err)
	}
}

// The gradient of the output is 2^-26, which is zero in float16 unless it is scaled.
func TestMixedFloat16KeepsSmallGradients(t *testing.T) {
	for policy, want := range map[layers.Policy]float32{layers.MixedFloat16: -1, "": 0} {
		dense := &layers.Dense{Units: 1, NoBias: true}
		dense.Policy = layers.MixedFloat16
		m, err := keras.Sequential(keras.Input(1), dense)
		if err != nil {
			t.Fatal(err)
		}
		m.Policy = policy // as in Keras, it is the model's that decides
		tiny := math.Ldexp(1, -26)
		if err := errors.Join(m.SetWeights([]*tf.Tensor{tf.Zeros(tf.Float32, 1, 1)}), m.Compile(keras.CompileOptions{
			Optimizer: &optimizers.SGD{LearningRate: 1 / tiny},
			Loss:      losses.Func(func(_, y *tf.Tensor) *tf.Tensor { return y.Mul(tiny) }),
		})); err != nil {
			t.Fatal(err)
		}
		ones := tf.Ones(tf.Float32, 1, 1)
		if _, err := m.Fit(t.Context(), data.FromTensors(ones, ones), keras.FitOptions{Progress: io.Discard}); err != nil {
			t.Fatal(err)
		}
		if got := flatWeights(t, m)[0][0]; got != want {
			t.Errorf("with the model's policy %q the weight is %v, want %v", policy, got, want)
		}
	}
}
