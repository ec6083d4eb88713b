package serving_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
)

// batched is a manager whose batches start only when they have four rows.
type batched struct {
	*serving.Manager
	t       *testing.T
	metrics *prometheus.Registry
	log     *strings.Builder
}

func newBatched(t *testing.T, body servingtest.Body, vouchedFor ...string) batched {
	dir := filepath.Join(t.TempDir(), "model")
	check(t, servingtest.Export(t.Context(), dir, tf.Float32, tf.Shape{tf.Unknown, tf.Unknown}, map[string]servingtest.Body{"f": body}))
	metrics := prometheus.NewRegistry()
	log := new(strings.Builder)
	options := serving.Options{
		Metrics: metrics, Logger: slog.New(slog.NewTextHandler(log, nil)),
		Batching: &serving.Batching{MaxSize: 4, Delay: time.Hour, MaxQueue: 2, IndependentRows: vouchedFor},
	}
	return batched{newManager(t, options, serving.ModelConfig{Name: "m", Path: dir}), t, metrics, log}
}

// metric returns a gauge's value, or a histogram's count.
func (b batched) metric(name string) float64 {
	families, err := b.metrics.Gather()
	check(b.t, err)
	for _, family := range families {
		if family.GetName() == name {
			return family.Metric[0].GetGauge().GetValue() + float64(family.Metric[0].GetHistogram().GetSampleCount())
		}
	}
	return 0
}

func (b batched) waitForQueue(n float64) {
	eventually(b.t, "the queue", func() bool { return b.metric("tfgopher_queued_requests") == n })
}

// ask starts a request, and returns a function that checks its answer.
func (b batched) ask(ctx context.Context, rows int, x ...float32) func(want string) {
	answer := sync.OnceValue(func() string {
		y, err := predict(ctx, b.Manager, latest, "f", tf.FromSlice(x, rows, -1))
		for _, code := range []tf.Code{tf.InvalidArgument, tf.Unavailable, tf.Canceled} {
			if errors.Is(err, code) {
				return code.Error()
			}
		}
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(y)
	})
	go answer()
	return func(want string) {
		b.t.Helper()
		if got := answer(); got != want {
			b.t.Errorf("%v gives %s, want %s", x, got, want)
		}
	}
}

func lookUp(_ *tf.Scope, x *tf.Tensor) *tf.Tensor {
	return tf.FromSlice([]float32{0, 10, 20, 30}).Gather(x.Cast(tf.Int32), 0)
}

func TestOnlyEqualShapesMerge(t *testing.T) {
	b, ctx := newBatched(t, lookUp), t.Context()
	narrow, wide := b.ask(ctx, 1, 1), b.ask(ctx, 2, 1, 2, 3, 0)
	b.waitForQueue(2)
	b.ask(ctx, 1, 1, 2, 3)(tf.Unavailable.Error()) // The queue has no room for a third batch.
	b.ask(ctx, 5, 0, 1, 2, 3, 0)("[0 10 20 30 0]") // It is too large, so it runs alone.
	b.ask(ctx, 3, 3, 2, 1)("[30 20 10]")
	b.ask(ctx, 2, 3, 3, 2, 2)("[30 30 20 20]")
	narrow("[10]")
	wide("[10 20 30 0]")
	if n := b.metric("tfgopher_batch_rows"); n != 2 {
		t.Errorf("%v batches ran, want 2", n)
	}
}

func TestBadOrCanceledRequestHarmsNoOther(t *testing.T) {
	b, ctx := newBatched(t, lookUp), t.Context()
	for range 2 {
		leaving, leave := context.WithCancel(ctx)
		left, first := b.ask(leaving, 1, 1), b.ask(ctx, 1, 2)
		b.waitForQueue(2)
		leave()
		left(tf.Canceled.Error())
		b.ask(ctx, 2, 3, 1)("[30 10]")
		first("[20]")

		bad, good := b.ask(ctx, 1, 99), b.ask(ctx, 3, 1, 2, 3)
		bad(tf.InvalidArgument.Error())
		good("[10 20 30]")
	}
	leaving, leave := context.WithCancel(ctx)
	alone := b.ask(leaving, 1, 1)
	b.waitForQueue(1)
	leave()
	alone(tf.Canceled.Error())
	b.waitForQueue(0)
}

func TestSignaturesThatCannotBatchRunSingly(t *testing.T) {
	total, err := tf.NewVariable(tf.Scalar[float32](0), tf.VariableOptions{})
	check(t, err)
	for want, body := range map[string]servingtest.Body{
		"[3]": func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Sum() },
		"[4 5]": func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
			check(t, total.AssignAdd(s, x.Sum()))
			return x.Add(total.Read(s))
		},
	} {
		newBatched(t, body).ask(t.Context(), 2, 1, 2)(want) // In a batch, it would time out.
	}
}

// In a batch, each of these requests would time out.
func TestSignaturesThatMayMixRowsRunSinglyAndSayWhy(t *testing.T) {
	for _, c := range []struct {
		op, want string
		body     servingtest.Body
	}{
		{"Mean", "[-1 1]", func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Sub(x.Mean(0)) }},
		{"Where", "[1 3]", func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.BooleanMask(x.Greater(0)) }},
		{"one row for each", "[1 3 1 3]", func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Tile(2, 1) }},
	} {
		b := newBatched(t, c.body, "another model")
		b.ask(t.Context(), 2, 1, 3)(c.want)
		if log := b.log.String(); strings.Count(log, "run singly") != 1 || !strings.Contains(log, c.op) {
			t.Errorf("the log does not blame %s once:\n%s", c.op, log)
		}
	}
}

func TestAnOwnerCanVouchForASignature(t *testing.T) {
	b := newBatched(t, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Add(x.Mean(0).Mul(0)) }, "m")
	first, second := b.ask(t.Context(), 2, 1, 3), b.ask(t.Context(), 2, 5, 9)
	first("[1 3]")
	second("[5 9]")
	if n := b.metric("tfgopher_batch_rows"); n != 1 {
		t.Errorf("%v batches ran, want 1", n)
	}

	b = newBatched(t, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Tile(2, 1) }, "m")
	first, second = b.ask(t.Context(), 2, 1, 3), b.ask(t.Context(), 2, 5, 9)
	first("[1 3 1 3]")
	second("[5 9 5 9]")
	b.ask(t.Context(), 2, 1, 3)("[1 3 1 3]") // It no longer waits for a batch.
}
