package serving_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// exportBody writes a model whose default signature takes a vector of floats.
func exportBody(t testing.TB, body servingtest.Body) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "model")
	check(t, servingtest.Export(t.Context(), dir, tf.Float32, tf.Shape{tf.Unknown}, map[string]servingtest.Body{saving.DefaultSignature: body}))
	return dir
}

// smallCNN classifies a 28×28 image that is filled with the sum of x.
func smallCNN(_ *tf.Scope, x *tf.Tensor) *tf.Tensor {
	x = x.Sum().Mul(tf.Ones(tf.Float32, 1, 28, 28, 1))
	for _, channels := range [][2]int{{1, 32}, {32, 64}} {
		x = nn.MaxPool(nn.ReLU(nn.Conv(x, tf.Ones(tf.Float32, 3, 3, channels[0], channels[1]), nn.ConvOptions{})), nn.PoolOptions{})
	}
	return x.Reshape(1, 1600).MatMul(tf.Ones(tf.Float32, 1600, 10))
}

// repeated applies step to a square matrix as often as the sum of x says.
func repeated(side int, step func(*tf.Tensor) *tf.Tensor) servingtest.Body {
	return func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
		results, err := tf.While(s, []*tf.Tensor{x.Sum(), x.Sum().BroadcastTo([]int32{int32(side), int32(side)})},
			func(_ *tf.Scope, vars []*tf.Tensor) *tf.Tensor { return vars[0].Greater(0) },
			func(_ *tf.Scope, vars []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{vars[0].Sub(1), step(vars[1])} }, tf.WhileOptions{})
		if err != nil {
			return tf.Failed(err)
		}
		return results[1].Mean().Reshape(1)
	}
}

// forever is a count that subtracting 1 does not change.
const forever = 1e30

func TestEndlessCallsOfOneModelDoNotStarveAnother(t *testing.T) {
	pool := func(x *tf.Tensor) *tf.Tensor {
		return nn.MaxPool(x.Reshape(1, 4, 4, 1), nn.PoolOptions{Strides: []int{1}, Padding: nn.Same}).Reshape(4, 4)
	}
	slots := max(32, 4*runtime.GOMAXPROCS(0))
	for name, c := range map[string]struct {
		step  func(*tf.Tensor) *tf.Tensor
		calls int
	}{
		"on their callers' threads, more than there are slots": {(*tf.Tensor).Tanh, slots + 1},
		"on the inter-op pool, more than it has threads":       {pool, runtime.GOMAXPROCS(0) + 1},
	} {
		t.Run(name, func(t *testing.T) {
			m := newManager(t, serving.Options{Limits: serving.Limits{Timeout: time.Minute}},
				serving.ModelConfig{Name: "slow", Path: exportBody(t, repeated(4, c.step))}, serving.ModelConfig{Name: "m", Path: exportBody(t, smallCNN)})
			for _, model := range []string{"slow", "m"} {
				_, err := predict(t.Context(), m, serving.Target{Model: model}, "", tf.FromSlice([]float32{1}))
				check(t, err)
			}
			ctx, stop := context.WithCancel(t.Context())
			var admitted, running sync.WaitGroup
			defer running.Wait()
			defer stop()
			for range c.calls {
				admitted.Add(1)
				running.Go(func() {
					err := m.Use(ctx, serving.Target{Model: "slow"}, func(ctx context.Context, v *serving.Version) error {
						admitted.Done()
						_, err := v.Predict(ctx, "", tf.Named{"x": tf.FromSlice([]float32{forever})})
						return err
					})
					if !errors.Is(err, context.Canceled) {
						t.Errorf("an endless call ended with %v before the other model had answered", err)
					}
				})
			}
			admitted.Wait()
			for range 10 {
				wantFactor(t, m, latest, 9*9*32*1600)
			}
		})
	}
}

// A model's tables and variables live beside its threads, and must still work from outside.
func TestServedStateWorksInTheCallersOwnFunctions(t *testing.T) {
	table, err := saving.NewTable(tf.FromSlice([]int64{1}), tf.FromSlice([]float32{5}))
	check(t, err)
	defer table.Close()
	w, err := tf.NewVariable(tf.Scalar(float32(3)), tf.VariableOptions{Name: "w"})
	check(t, err)
	defer w.Close()
	m := newManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: exportBody(t, func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
		return table.Lookup(s, x.Cast(tf.Int64), float32(0)).Mul(w.Read(s))
	})})
	wantFactor(t, m, latest, 15)
	check(t, m.Use(t.Context(), latest, func(ctx context.Context, v *serving.Version) error {
		signature, served := v.Model().Signatures()[0], v.Model().Variables()[0]
		for name, body := range map[string]servingtest.Body{
			"an inlined signature": func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
				outputs, err := signature.Call(s, tf.Named{"x": x})
				check(t, err)
				return outputs["y"].Add(w.Read(s))
			},
			"its variable beside our table": func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
				return served.Read(s).Mul(table.Lookup(s, x.Cast(tf.Int64), float32(0))).Add(3)
			},
			"XLA": func(s *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Mul(served.Read(s)).Mul(6) },
		} {
			f := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
				return []*tf.Tensor{body(s, in[0])}, nil
			}, tf.FunctionOptions{XLA: name == "XLA"})
			defer f.Close()
			outputs, err := f.Call(tf.NewScope(ctx), tf.FromSlice([]float32{1}))
			check(t, err)
			if got, err := tf.Values[float32](outputs[0]); err != nil || got[0] != 18 {
				t.Errorf("%s gives %v, %v; want 18", name, got, err)
			}
		}
		return nil
	}))
}

var slowSide = flag.Int("slow-side", 2048, "the side of the matrices that BenchmarkLatencyBesideSlowModel multiplies")

// BenchmarkLatencyBesideSlowModel reports a small CNN's 99th percentile over REST, when all
// is quiet and while four long requests to another model keep every core busy.
func BenchmarkLatencyBesideSlowModel(b *testing.B) {
	square := func(x *tf.Tensor) *tf.Tensor { return x.MatMul(x).Tanh() }
	m := newManager(b, serving.Options{},
		serving.ModelConfig{Name: "slow", Path: exportBody(b, repeated(*slowSide, square))}, serving.ModelConfig{Name: "m", Path: exportBody(b, smallCNN)})
	server := httptest.NewServer(serving.NewHandler(m))
	defer server.Close()
	reportLatencyBeside(b, server.URL, func() error {
		errs := make([]error, 4)
		var requests sync.WaitGroup
		for i := range errs {
			requests.Go(func() {
				if status, text := servingtest.Send(server.URL+"/v1/models/slow:predict", `{"instances": [8]}`); status != http.StatusOK {
					errs[i] = fmt.Errorf("%d %s", status, text)
				}
			})
		}
		requests.Wait()
		return errors.Join(errs...)
	})
}
