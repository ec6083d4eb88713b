package keras_test

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// spy passes its input on, and shows it to a function.
type spy struct {
	layers.Base
	see func(c *layers.Call, x *tf.Tensor)
}

func (*spy) Build(*layers.Builder) error { return nil }

func (l *spy) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if c.Training() {
		l.see(c, inputs[0])
	}
	return inputs, nil
}

func flatWeights(t *testing.T, model *keras.Model) []float32 {
	t.Helper()
	weights, err := model.Weights()
	check(t, err)
	return floats(t, weights...)
}

func TestEachEpochSeesEachRowOnceInANewOrder(t *testing.T) {
	var seen []float32
	model := regression(t, keras.Input(1), &spy{see: func(_ *layers.Call, x *tf.Tensor) { seen = append(seen, floats(t, x)...) }})
	check(t, model.Compile(keras.CompileOptions{Loss: losses.MeanSquaredError{}, Eager: true}))
	rows := tf.Range(0, 20, 1).Cast(tf.Float32)
	check(t, errorOf(model.Fit(t.Context(), data.FromTensors(rows, rows), keras.FitOptions{Epochs: 2, BatchSize: 4, ValidationSplit: 0.25, Progress: io.Discard})))
	epochs := slices.Collect(slices.Chunk(seen, 15))
	for _, epoch := range epochs {
		if slices.IsSorted(epoch) || !slices.Equal(slices.Sorted(slices.Values(epoch)), floats(t, rows)[:15]) {
			t.Errorf("an epoch saw %v", epoch)
		}
	}
	if len(epochs) != 2 || slices.Equal(epochs[0], epochs[1]) {
		t.Errorf("got %v", epochs)
	}
}

func TestStepsAreTracedOncePerShape(t *testing.T) {
	var traced []tf.Shape
	model := regression(t, keras.Input(tf.Unknown, 1), &spy{see: func(_ *layers.Call, x *tf.Tensor) { traced = append(traced, x.Shape()) }}, &layers.Dense{Units: 1})
	x := tf.Ones(tf.Float32, 10, 3, 1)
	for range 2 {
		check(t, errorOf(model.Fit(t.Context(), data.FromTensors(x, x), keras.FitOptions{Epochs: 2, BatchSize: 4, Progress: io.Discard})))
	}
	if !slices.EqualFunc(traced, []tf.Shape{{4, 3, 1}, {2, 3, 1}}, tf.Shape.Equal) {
		t.Errorf("traced for %v", traced)
	}

	var yielded []*tf.Tensor
	growing := data.FromIter(func(yield func([]*tf.Tensor, error) bool) {
		for length := 1; length <= 50; length++ {
			x := tf.Ones(tf.Float32, 2, length, 1)
			if yielded = append(yielded, x); !yield([]*tf.Tensor{x, x}, nil) {
				return
			}
		}
	})
	check(t, errorOf(model.Fit(t.Context(), growing, keras.FitOptions{Progress: io.Discard})))
	if len(traced) > 6 || len(floats(t, yielded...)) != 50*51 {
		t.Errorf("traced for %v", traced)
	}
}

func TestAResumedRunEndsLikeAnUnbrokenOne(t *testing.T) {
	whole := data.FromTensors(reference.Normal(1, tf.Float32, 14, 3), reference.Normal(2, tf.Float32, 14, 1))
	for name, c := range map[string]struct {
		ds    *data.Dataset
		steps int
	}{"arrays": {whole, 0}, "stream": {whole.Shuffle(14, 1), 0}, "epochs across passes": {whole, 3}} {
		t.Run(name, func(t *testing.T) {
			fit := func(ctx context.Context, hooks callbacks.Hooks) ([]float32, keras.History, error) {
				model := regression(t, keras.Input(3), &layers.Dense{Units: 4}, &layers.Dropout{Rate: 0.3}, &layers.Dense{Units: 1})
				history, err := model.Fit(ctx, c.ds, keras.FitOptions{
					Epochs: 3, BatchSize: 4, StepsPerEpoch: c.steps, Callbacks: []callbacks.Callback{hooks}, Progress: io.Discard,
				})
				return flatWeights(t, model), history, err
			}
			want, wantHistory, err := fit(t.Context(), callbacks.Hooks{})
			check(t, err)

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var state []*tf.Tensor
			_, history, err := fit(ctx, callbacks.Hooks{StepEnd: func(_ context.Context, run *callbacks.Run) error {
				if ctx.Err() != nil {
					t.Error("a step followed the cancellation")
				}
				if run.Epoch == 1 && run.Step == 2 {
					for _, v := range run.State {
						state = append(state, v.Read(nil))
					}
					cancel()
				}
				return nil
			}})
			if !errors.Is(err, context.Canceled) || len(history.Epochs) != 1 {
				t.Fatalf("got %v, %v", history, err)
			}

			got, history, err := fit(t.Context(), callbacks.Hooks{Begin: func(_ context.Context, run *callbacks.Run) error {
				for i, v := range run.State {
					check(t, v.Assign(nil, state[i]))
				}
				run.Epoch, run.Step = 1, 2
				return nil
			}})
			if err != nil || !slices.Equal(got, want) || !slices.Equal(history.Series("loss"), wantHistory.Series("loss")[1:]) {
				t.Errorf("got %v and %v, %v; want %v and %v", got, history, err, want, wantHistory)
			}
		})
	}
}

func TestProgressIsOneLinePerEpochOffATerminal(t *testing.T) {
	model := regression(t, keras.Input(1), &layers.Dense{Units: 1})
	ds := data.FromTensors(tf.Ones(tf.Float32, 5, 1), tf.Ones(tf.Float32, 5, 1))
	stop := callbacks.Hooks{EpochEnd: func(ctx context.Context, run *callbacks.Run) error {
		if _, err := model.Fit(ctx, ds, keras.FitOptions{}); err == nil {
			t.Error("a callback could call Fit")
		}
		if run.Epoch == 3 {
			run.Stop()
		}
		return nil
	}}
	var out strings.Builder
	history, err := model.Fit(t.Context(), ds, keras.FitOptions{
		InitialEpoch: 2, Epochs: 9, BatchSize: 2, Validation: ds, ValidationEvery: 2, Callbacks: []callbacks.Callback{stop}, Progress: &out,
	})
	check(t, err)
	want := regexp.MustCompile(`^Epoch 3/9  step 3  \S+s  loss: \S+\nEpoch 4/9  step 3  \S+s  loss: \S+  val_loss: \S+\n$`)
	if !want.MatchString(out.String()) || !slices.Equal(history.Epochs, []int{2, 3}) {
		t.Errorf("got %v and\n%s", history, &out)
	}
}

// total is a stateful layer that sums the batches, and adds its input as a loss.
type total struct {
	layers.Base
	sum *tf.Variable
}

func (l *total) Build(b *layers.Builder) error {
	l.sum = b.State("sum", b.Input().Shape)
	return nil
}

func (l *total) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	c.AddLoss(inputs[0])
	err := l.sum.AssignAdd(c.Scope(), inputs[0])
	return []*tf.Tensor{c.Read(l.sum)}, err
}

func TestAWrappedLayerKeepsStateAndAddsLosses(t *testing.T) {
	model, err := keras.Wrap(&total{}, keras.InputWith(keras.InputOptions{BatchSize: 2}))
	check(t, err)
	defer model.Close()
	x := tf.FromSlice([]float32{1, 2, 10, 20})
	for range 2 {
		y, err := model.Predict(t.Context(), x)
		check(t, err)
		if got := floats(t, y); !slices.Equal(got, []float32{1, 2, 11, 22}) {
			t.Errorf("got %v", got)
		}
		check(t, model.ResetState())
	}
	check(t, model.Compile(keras.CompileOptions{}))
	if logs, err := model.Evaluate(t.Context(), data.FromTensors(x), keras.EvaluateOptions{}); logs["loss"] != (3+30)/2.0 {
		t.Errorf("got %v, %v", logs, err)
	}
}

func TestNothingLeansOnTheCollector(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	x, y := reference.Normal(1, tf.Float32, 50, 2048), reference.Uniform(2, tf.Int32, 0, 2048, 50)
	whole := data.FromTensors(x, y)
	for _, eager := range []bool{false, true} {
		model := regression(t, keras.Input(2048), &layers.Dense{Units: 64}, &layers.Dropout{Rate: 0.1}, &layers.BatchNormalization{}, &layers.Dense{Units: 2048})
		check(t, model.Compile(keras.CompileOptions{
			Loss: losses.SparseCategoricalCrossentropy{FromLogits: true}, Metrics: []metrics.Metric{&metrics.Accuracy{}}, Eager: eager,
		}))
		work := func() {
			for _, ds := range []*data.Dataset{whole, whole.Take(50)} {
				check(t, errorOf(model.Fit(t.Context(), ds, keras.FitOptions{
					BatchSize: 20, Validation: whole, ClassWeights: map[int]float64{1: 2}, Progress: io.Discard,
				})))
			}
			prediction, err := model.Predict(t.Context(), x)
			check(t, err)
			prediction.Close()
		}
		work()
		before := tf.ReadMemoryStats()
		work()
		// Cleanups of earlier tests may still lower the count.
		if after := tf.ReadMemoryStats(); after.Handles > before.Handles {
			t.Errorf("eager %v: native memory grew from %+v to %+v", eager, before, after)
		}
	}
}

func TestACheckpointThatCannotBeWrittenFailsBeforeTheFirstStep(t *testing.T) {
	dir, x := t.TempDir(), tf.Ones(tf.Float32, 2, 1)
	check(t, os.WriteFile(dir+"/file", nil, 0o666))
	check(t, os.Mkdir(dir+"/1.weights.h5", 0o777))
	for path, want := range map[string]string{
		"/m.keras": "Register", "/file/new/m.weights.h5": "not a directory", "/{epoch}.weights.h5": "found a folder",
		"/{loss:x}.weights.h5": "a format looks like", "/{val_loss}.weights.h5": "needs validation data",
	} {
		model := regression(t, keras.Input(1), &layers.Dense{Units: 1}, &spy{see: func(*layers.Call, *tf.Tensor) { t.Errorf("%s: a step ran", path) }})
		options := keras.FitOptions{Callbacks: []callbacks.Callback{callbacks.ModelCheckpoint{Path: dir + path}}, Progress: io.Discard}
		expect.Error(t, errorOf(model.Fit(t.Context(), data.FromTensors(x, x), options)), want)
	}
}

func TestNamesCannotSteerATerminal(t *testing.T) {
	const name = "\x1b[2J\x9b\xff"
	for _, name := range []string{name, name[4:]} {
		model := regression(t, keras.Input(1), &layers.Dense{Base: layers.Base{Name: name}, Units: 1})
		check(t, model.Compile(keras.CompileOptions{Loss: losses.MeanSquaredError{}, Metrics: []metrics.Metric{&metrics.Mean{Name: name}}}))
		var shown strings.Builder
		x := tf.Ones(tf.Float32, 2, 1)
		check(t, errorOf(model.Fit(t.Context(), data.FromTensors(x, x), keras.FitOptions{Progress: &shown})))
		if text := shown.String() + model.Summary(); strings.Count(text, strconv.Quote(name)) != 2 || strings.Contains(text, "\x9b") {
			t.Errorf("got %q", text)
		}
	}
}
