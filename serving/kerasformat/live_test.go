package kerasformat_test

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/meter"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/keras/pretrained"
	"github.com/tfgopher/tfgopher/keras/tabular"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/op"
)

var live = serving.Target{Model: "m"}

// counter answers with the number of its steps twice: from a dense weight, and from a row of a table.
type counter struct {
	layers.Base
	dense, rows *tf.Variable
}

func (l *counter) Build(b *layers.Builder) error {
	zeros := layers.WeightOptions{Initializer: initializers.Zeros{}}
	l.dense, l.rows = b.Weight("dense", tf.Shape{1}, zeros), b.Weight("rows", tf.Shape{1 << 18}, zeros)
	return nil
}

func (l *counter) Call(c *layers.Call, in []*tf.Tensor) ([]*tf.Tensor, error) {
	return []*tf.Tensor{tf.Concat(1, in[0].Add(c.Read(l.dense)), in[0].Add(l.rows.Gather(c.Scope(), tf.FromSlice([]int32{0}))))}, nil
}

// step spends most of its time between its two assignments.
func (l *counter) step(step *keras.Step) error {
	s := step.Scope()
	err := l.dense.AssignAdd(s, []float32{1})
	square := l.dense.Read(s).Mul(0).BroadcastTo([]int{100, 100})
	return errors.Join(err, op.ResourceScatterAdd(s, l.rows.Handle(s), tf.FromSlice([]int32{0}), square.MatMul(square).Sum().Add([]float32{1})))
}

func newCounter(t *testing.T) *keras.Model {
	layer := &counter{}
	model, err := keras.Sequential(keras.Input(1), layer)
	check(t, err)
	t.Cleanup(func() { check(t, model.Close()) })
	check(t, model.Compile(keras.CompileOptions{TrainStep: layer.step}))
	return model
}

func stepOf(t *testing.T, v *serving.Version) float32 {
	x := tf.Zeros(tf.Float32, 1, 1)
	defer x.Close()
	outputs, err := v.Predict(t.Context(), "", tf.Named{"input": x})
	defer host.Close(outputs)
	steps, _ := tf.Values[float32](outputs["output"])
	if err != nil || steps[0] != steps[1] {
		t.Errorf("version %d answers with the steps %v, %v", v.Number(), steps, err)
		return -1
	}
	return steps[0]
}

func TestLiveVersionsAreOfOneStepWhileTrainingAndRequestsGoOnAtOnce(t *testing.T) {
	model := newCounter(t)
	m, _ := serve(t, serving.Options{}, serving.ModelConfig{})
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent")) // so no file can be written
	ctx, stop := context.WithCancel(t.Context())
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	var epochs atomic.Int64
	awaitTraining := func() {
		for then := epochs.Load(); epochs.Load() < then+2 && ctx.Err() == nil; {
			time.Sleep(time.Millisecond)
		}
	}
	background.Go(func() {
		defer stop()
		count := callbacks.Hooks{EpochEnd: func(context.Context, *callbacks.Run) error { epochs.Add(1); return nil }}
		options := keras.FitOptions{Epochs: math.MaxInt, BatchSize: 1, Progress: io.Discard, Callbacks: []callbacks.Callback{count}}
		if _, err := model.Fit(ctx, data.FromTensors(tf.Ones(tf.Float32, 8, 1)), options); !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
	_, err := m.PublishLive(ctx, "m", model.Export)
	check(t, err)
	var steps sync.Map // by version
	ask := func(_ context.Context, v *serving.Version) error {
		step := stepOf(t, v)
		if first, _ := steps.LoadOrStore(v.Number(), step); first != step {
			t.Errorf("version %d went from step %v to %v", v.Number(), first, step)
		}
		return nil
	}
	background.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			if err := m.Use(t.Context(), live, ask); err != nil {
				t.Error(err)
			}
		}
	})
	for want := int64(2); want <= 8; want++ {
		check(t, m.Use(ctx, live, ask))
		awaitTraining()
		number, err := m.PublishLive(ctx, "m", model.Export)
		check(t, errors.Join(err, m.Use(ctx, live, ask)))
		before, _ := steps.Load(want - 1)
		if now, _ := steps.Load(want); number != want || now.(float32) <= before.(float32) {
			t.Errorf("version %d is of step %v, and want version %d, past step %v", number, now, want, before)
		}
	}

	// A publish waits for this request, and the training waits for neither.
	published := make(chan error)
	check(t, m.Use(ctx, live, func(ctx context.Context, v *serving.Version) error {
		go func() { published <- expect.ErrorOf(m.PublishLive(ctx, "m", model.Export)) }()
		for statuses, _ := m.Status(live); statuses[0].Version != 9 || statuses[0].State != serving.Available; statuses, _ = m.Status(live) {
			awaitTraining()
		}
		awaitTraining()
		return ask(ctx, v)
	}))
	check(t, <-published)
}

func TestOldSnapshotsAreFreed(t *testing.T) {
	model := newCounter(t)
	m, _ := serve(t, serving.Options{}, serving.ModelConfig{})
	var first tf.MemoryStats
	for i := range 10 {
		check(t, expect.ErrorOf(m.PublishLive(t.Context(), "m", model.Export)))
		if i == 0 {
			first = tf.ReadMemoryStats()
		}
	}
	if last := tf.ReadMemoryStats(); last.Bytes > first.Bytes+1<<19 {
		t.Errorf("a snapshot has 1 MiB, and memory went from %+v to %+v", first, last)
	}
	check(t, model.Close())
	check(t, m.Use(t.Context(), live, func(_ context.Context, v *serving.Version) error {
		if step := stepOf(t, v); step != 0 {
			t.Errorf("once the model is closed, its snapshot is of step %v", step)
		}
		return nil
	}))
}

func TestALiveModelAnswersAsItsExport(t *testing.T) {
	model, exported := serveTiny(t, "bert-sentences")
	m, url := serve(t, serving.Options{}, serving.ModelConfig{})
	check(t, expect.ErrorOf(m.PublishLive(t.Context(), "m", model.Export)))
	request := object{"inputs": texts}
	near(t, "embeddings", post[[][]float32](t, url+"/embed", request), post[[][]float32](t, exported+"/embed", request))
	near(t, "the model's own", post[[][]float32](t, url+"/embed", request), embed(t, model, pretrained.EmbedOptions{}))
}

func TestALiveModelOfATableAnswersAsItsExport(t *testing.T) {
	file := filepath.Join(t.TempDir(), "orders.csv")
	check(t, os.WriteFile(file, []byte("city,km,late\n"+strings.Repeat("Bern,1.5,no\nOslo,9.25,yes\nRome,4.5,no\n", 10)), 0o600))
	table, err := tabular.OpenTable(t.Context(), file, tabular.ReadOptions{})
	check(t, err)
	defer table.Close()
	model, err := tabular.Train(t.Context(), table, tabular.TrainOptions{Label: "late", Epochs: 1, Progress: io.Discard})
	check(t, err)
	m, url := serve(t, serving.Options{}, serving.ModelConfig{Policy: serving.Policy{All: true}})
	check(t, errors.Join(expect.ErrorOf(m.Publish(t.Context(), "m", model.Export)), expect.ErrorOf(m.PublishLive(t.Context(), "m", model.Export)), model.Close()))
	request := object{"instances": []object{{"city": "Oslo", "km": 3}, {"city": "new", "km": nil}}}
	near(t, "answers", post[object](t, url+"/v1/models/m/versions/2:predict", request), post[object](t, url+"/v1/models/m/versions/1:predict", request))
}

func TestALivePublishThatFailsChangesNothing(t *testing.T) {
	m, url := serve(t, serving.Options{}, serving.ModelConfig{})
	dir := filepath.Join(t.TempDir(), "model")
	check(t, servingtest.Scale(2, 1)(t.Context(), dir))
	loaded, err := saving.Load(t.Context(), dir)
	check(t, err)
	defer loaded.Close()
	check(t, expect.ErrorOf(m.PublishLive(t.Context(), "m", loaded.Export)))
	for part, export := range map[string]func(context.Context, string) error{
		"is nil":       nil,
		"did not pass": func(context.Context, string) error { return nil },
		"no weights":   func(context.Context, string) error { return errors.New("no weights") },
		"a snapshot has no files": func(ctx context.Context, dir string) error {
			return errors.Join(loaded.Export(ctx, dir), os.Mkdir(dir, 0o700))
		},
	} {
		expect.Error(t, expect.ErrorOf(m.PublishLive(t.Context(), "m", export)), part)
	}
	if _, got := servingtest.Send(url+"/v1/models/m/versions/1:predict", `{"instances": [3]}`); got != `{"predictions":[6.0]}` {
		t.Error(got)
	}
}

// BenchmarkRepublish trains 154 MB of embeddings, publishes them and predicts. Run one case in each process.
func BenchmarkRepublish(b *testing.B) {
	for name, publish := range map[string]func(*serving.Manager, context.Context, string, func(context.Context, string) error) (int64, error){
		"live": (*serving.Manager).PublishLive, "files": (*serving.Manager).Publish,
	} {
		b.Run(name, func(b *testing.B) {
			model, err := keras.Sequential(keras.Input(1), &layers.Embedding{InputDim: 600_000, OutputDim: 64}, &layers.Flatten{}, &layers.Dense{Units: 1})
			check(b, err)
			defer model.Close()
			check(b, model.Compile(keras.CompileOptions{Optimizer: &optimizers.SGD{}, Loss: losses.MeanSquaredError{}}))
			m, x := servingtest.NewManager(b, serving.Options{}, serving.ModelConfig{Name: "m"}), tf.Ones(tf.Float32, 32, 1)
			for b.Loop() {
				b.StopTimer()
				check(b, expect.ErrorOf(model.Fit(b.Context(), data.FromTensors(x, x), keras.FitOptions{Progress: io.Discard})))
				b.StartTimer()
				check(b, expect.ErrorOf(publish(m, b.Context(), "m", model.Export)))
				b.StopTimer()
				check(b, expect.ErrorOf(m.Predict(b.Context(), live, "", tf.Named{"input": x})))
				b.StartTimer()
			}
			held, err := meter.ResidentOf(os.Getpid())
			peak, peakErr := meter.PeakOf(os.Getpid())
			check(b, errors.Join(err, peakErr))
			b.ReportMetric(float64(held)/1e6, "MB-held")
			b.ReportMetric(float64(peak)/1e6, "MB-peak")
		})
	}
}
