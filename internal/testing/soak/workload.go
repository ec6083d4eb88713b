package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const (
	modelName   = "trained"
	resizedName = "resized"
	clients     = 4
	requests    = 25 // by each client in a round
	features    = 64
	rows        = 512
)

// A workload is a model that trains, and a server of its latest export.
type workload struct {
	dir     string
	model   *keras.Model
	rows    *data.Dataset
	manager *serving.Manager
	server  *httptest.Server

	rounds                    int
	answers, steps, cancelled atomic.Int64
}

func newWorkload(ctx context.Context, dir string) (w *workload, err error) {
	w = &workload{dir: dir, rows: data.FromTensors(noise(rows, features), noise(rows, 1))}
	w.model, err = keras.Sequential(keras.Input(features),
		&layers.Dense{Units: 128, Activation: activations.ReLU}, &layers.BatchNormalization{},
		&layers.Dropout{Rate: 0.1}, &layers.Dense{Units: 1})
	if err != nil {
		return nil, err
	}
	if err := w.model.Compile(keras.CompileOptions{Optimizer: &optimizers.Adam{}, Loss: losses.MeanSquaredError{}}); err != nil {
		return nil, err
	}
	if err := w.model.Export(ctx, w.versionDir(0)); err != nil {
		return nil, err
	}
	w.manager, err = serving.NewManager(serving.Options{
		Logger: slog.New(slog.DiscardHandler), Batching: &serving.Batching{Delay: time.Millisecond}, Limits: limits,
		RequestLog: &serving.RequestLog{Dir: filepath.Join(dir, "requests"), Share: 0.1, MaxBytes: 4 << 20},
	})
	if err != nil {
		return nil, err
	}
	w.server = httptest.NewServer(serving.NewHandler(w.manager))
	models, err := exportKnownModels(ctx, dir)
	if err != nil {
		return nil, err
	}
	models = append(models, serving.ModelConfig{Name: modelName, Path: filepath.Join(dir, modelName)}, serving.ModelConfig{Name: resizedName})
	if err := w.manager.Configure(ctx, models...); err != nil {
		return nil, err
	}
	return w, w.manager.Use(ctx, serving.Target{Model: "images"}, fillShapeCache)
}

func noise(rows, columns int) *tf.Tensor {
	values := make([]float32, rows*columns)
	for i := range values {
		values[i] = rand.Float32()
	}
	return tf.FromSlice(values, rows, columns)
}

func (w *workload) versionDir(version int) string {
	return filepath.Join(w.dir, modelName, strconv.Itoa(version))
}

func (w *workload) close() {
	w.server.Close()
	_ = w.manager.Close()
	_ = w.model.Close()
}

// round runs every kind of work at once.
func (w *workload) round(ctx context.Context) error {
	w.rounds++
	jobs := []func(context.Context) error{w.train, w.reload, w.swapSizes, w.ask}
	for range clients {
		jobs = append(jobs, w.askKnown, w.convolve)
	}
	faults := make([]error, len(jobs))
	var running sync.WaitGroup
	for i, job := range jobs {
		running.Go(func() { faults[i] = job(ctx) })
	}
	running.Wait()
	w.server.Client().CloseIdleConnections()
	return errors.Join(faults...)
}

// train runs one whole epoch, and then a run that is cancelled.
func (w *workload) train(ctx context.Context) error {
	fit := func(ctx context.Context, epochs int) error {
		count := callbacks.Hooks{StepEnd: func(context.Context, *callbacks.Run) error {
			w.steps.Add(1)
			return nil
		}}
		_, err := w.model.Fit(ctx, w.rows, keras.FitOptions{
			Epochs: epochs, ValidationSplit: 0.1, Progress: io.Discard, Callbacks: []callbacks.Callback{count},
		})
		return err
	}
	if err := fit(ctx, 1); err != nil {
		return err
	}
	return w.cutShort(ctx, 10*time.Millisecond, func(ctx context.Context) error { return fit(ctx, math.MaxInt32) })
}

// cutShort gives a call a random deadline of at most limit, which it may miss.
func (w *workload) cutShort(ctx context.Context, limit time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, rand.N(limit))
	defer cancel()
	err := call(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		w.cancelled.Add(1)
		return nil
	}
	return err
}

// reload exports the next version, checks that the server moves to it, and tries it as a canary.
func (w *workload) reload(ctx context.Context) error {
	if err := w.model.Export(ctx, w.versionDir(w.rounds)); err != nil {
		return err
	}
	if err := w.manager.Refresh(ctx); err != nil {
		return err
	}
	err := w.manager.Use(ctx, serving.Target{Model: modelName}, func(_ context.Context, v *serving.Version) error {
		if v.Number() != int64(w.rounds) {
			return fmt.Errorf("version %d is served after %d was exported", v.Number(), w.rounds)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// For a while, the former version shares the requests, and each is the other's shadow.
	both := map[int64]float64{int64(w.rounds): 0.5, int64(w.rounds - 1): 0.5}
	return errors.Join(
		w.manager.SetTraffic(map[string]serving.Traffic{modelName: {Weights: both, Shadow: both}}), w.manager.Refresh(ctx), w.ask(ctx),
		w.manager.SetTraffic(nil), w.manager.Refresh(ctx), os.RemoveAll(w.versionDir(w.rounds-1)))
}

// ask sends requests of many sizes to the model that trains. Some are malformed, and some are abandoned.
func (w *workload) ask(ctx context.Context) error {
	post := func(ctx context.Context, body string, status int) error {
		_, err := w.post(ctx, modelName, body, status)
		return err
	}
	row := "[" + strings.Repeat("0.5,", features-1) + "1]"
	for range requests {
		if err := w.checkTrained(ctx, 1+rand.N(40)); err != nil {
			return err
		}
	}
	return errors.Join(
		post(ctx, `{"instances": [[1, 2]]}`, http.StatusBadRequest),
		w.cutShort(ctx, time.Millisecond, func(ctx context.Context) error {
			return post(ctx, `{"instances": [`+row+`]}`, http.StatusOK)
		}))
}

// checkTrained compares a version's batched answer with that of its signature alone.
func (w *workload) checkTrained(ctx context.Context, rows int) error {
	return w.manager.Use(ctx, serving.Target{Model: modelName}, func(ctx context.Context, v *serving.Version) error {
		x := tf.Named{"input": noise(rows, features)}
		defer x["input"].Close()
		batched, err := v.Predict(ctx, "", x)
		alone, aloneErr := v.Model().Predict(ctx, x)
		got, _ := tf.Values[float64](batched["output"].Cast(tf.Float64))
		want, _ := tf.Values[float64](alone["output"].Cast(tf.Float64))
		w.answers.Add(1)
		return errors.Join(err, aloneErr, compare(got, want))
	})
}

func (w *workload) post(ctx context.Context, model, body string, status int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.server.URL+"/v1/models/"+model+":predict", strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := w.server.Client().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != status {
		return nil, fmt.Errorf("expected status %d, got %s: %.300s", status, response.Status, answer)
	}
	w.answers.Add(1)
	return answer, err
}
