package process

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// nativeSize is enough floats for a tensor to live outside Go's heap.
const nativeSize = 2048

func nativeOnes() *tf.Tensor { return tf.Ones(tf.Float32, 1, nativeSize) }

// allAre checks that nothing has overwritten or freed a tensor's memory.
func allAre(x *tf.Tensor, want float32) error {
	values, err := tf.Values[float32](x)
	if err == nil && (len(values) == 0 || slices.Min(values) != want || slices.Max(values) != want) {
		return fmt.Errorf("%v should hold only %v", x, want)
	}
	return err
}

// scribbleOnFreedMemory has glibc overwrite what is freed, so that a use after a free shows.
func scribbleOnFreedMemory(t *testing.T) (here bool) {
	t.Setenv("MALLOC_PERTURB_", "165")
	_, here = subprocess.Rerun(t, func() []string { return nil })
	return here
}

// A holder makes something that owns native memory, and returns a call that uses it.
type holder func(t *testing.T) (use func() error, owner io.Closer)

func holders(t *testing.T) map[string]holder {
	exported := t.TempDir()
	succeed(t, summingDense(t).Export(t.Context(), exported))
	loaded := func(options saving.LoadOptions) holder {
		return func(t *testing.T) (func() error, io.Closer) {
			m, err := saving.LoadWith(t.Context(), exported, options)
			succeed(t, err)
			sig, err := m.Signature("")
			succeed(t, err)
			return func() error {
				out, err := sig.Predict(t.Context(), tf.Named{sig.Inputs()[0].Name: nativeOnes()})
				if err != nil {
					return err
				}
				return allAre(out[sig.Outputs()[0].Name], nativeSize)
			}, m
		}
	}
	return map[string]holder{
		"tensor": func(*testing.T) (func() error, io.Closer) {
			x := nativeOnes()
			return func() error { return errors.Join(allAre(x, 1), allAre(x.Add(x), 2)) }, x
		},
		"strings": func(*testing.T) (func() error, io.Closer) {
			want := strings.Repeat("long ", 1000)
			x := tf.FromSlice([]string{want})
			return func() error {
				got, err := tf.Value[string](x.Reshape(1, 1))
				if err == nil && got != want {
					return errors.New("the string changed")
				}
				return err
			}, x
		},
		"variable": func(t *testing.T) (func() error, io.Closer) {
			v, err := tf.NewVariable(nativeOnes(), tf.VariableOptions{})
			succeed(t, err)
			return func() error { return errors.Join(v.Assign(nil, nativeOnes()), allAre(v.Read(nil), 1)) }, v
		},
		"function": func(t *testing.T) (func() error, io.Closer) {
			v, err := tf.NewVariable(nativeOnes(), tf.VariableOptions{})
			succeed(t, err)
			f := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
				return []*tf.Tensor{in[0].Add(v.Read(s))}, nil
			}, tf.FunctionOptions{})
			return func() error {
				out, err := f.Call(nil, nativeOnes())
				if err != nil {
					return err
				}
				return allAre(out[0], 2)
			}, f
		},
		"tape": func(*testing.T) (func() error, io.Closer) {
			tape := gradients.NewTape(nil)
			x := tape.Watch(nativeOnes())
			y := x.Mul(x).Mul(x).Sum()
			return func() error {
				grads, err := tape.Gradient(y, x)
				if err != nil {
					return err
				}
				return allAre(grads[0].Dense(), 3)
			}, tape
		},
		"predicting model": func(t *testing.T) (func() error, io.Closer) {
			m := summingDense(t)
			return func() error {
				y, err := m.Predict(t.Context(), nativeOnes())
				if err != nil {
					return err
				}
				return allAre(y, nativeSize)
			}, m
		},
		"training model": func(t *testing.T) (func() error, io.Closer) {
			m := summingDense(t)
			succeed(t, m.Compile(keras.CompileOptions{Loss: losses.MeanSquaredError{}}))
			var turn sync.Mutex
			return func() error {
				turn.Lock()
				defer turn.Unlock()
				return expect.ErrorOf(m.Fit(t.Context(), data.FromTensors(nativeOnes(), tf.Ones(tf.Float32, 1, 1)), keras.FitOptions{Progress: io.Discard}))
			}, m
		},
		"loaded model": loaded(saving.LoadOptions{}),
		"session":      loaded(saving.LoadOptions{Session: true}),
	}
}

// summingDense returns a model that adds up its inputs.
func summingDense(t *testing.T) *keras.Model {
	m, err := keras.Sequential(keras.Input(nativeSize), &layers.Dense{Units: 1})
	succeed(t, err)
	succeed(t, m.SetWeights([]*tf.Tensor{tf.Ones(tf.Float32, nativeSize, 1), tf.Zeros(tf.Float32, 1)}))
	return m
}

func TestCallsSurviveAnEagerCollector(t *testing.T) {
	if !scribbleOnFreedMemory(t) {
		return
	}
	all := holders(t)
	debug.SetGCPercent(1)
	for name, hold := range all {
		use, _ := hold(t)
		for i := range 20 {
			if err := use(); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if i%10 == 0 {
				runtime.GC()
			}
		}
	}
	for range 500 {
		succeed(t, allAre(nativeOnes().Add(nativeOnes()).Mul(nativeOnes()), 2))
	}
}

func TestCloseDuringUseIsAnErrorAtWorst(t *testing.T) {
	if !scribbleOnFreedMemory(t) {
		return
	}
	for name, hold := range holders(t) {
		for round := range 8 {
			use, owner := hold(t)
			var users sync.WaitGroup
			for user := range 3 {
				users.Go(func() {
					for call := range 8 {
						if user > 0 && call == round {
							if err := owner.Close(); err != nil {
								t.Errorf("closing a %s: %v", name, err)
							}
						}
						if err := use(); err != nil && !strings.Contains(err.Error(), "closed") {
							t.Errorf("%s: %v", name, err)
						}
					}
				})
			}
			users.Wait()
			if err := use(); err == nil {
				t.Errorf("a %s works after Close", name)
			}
		}
		runtime.GC()
	}
}

func TestACollectionAfterEachFailingConstructorIsSafe(t *testing.T) {
	if !scribbleOnFreedMemory(t) {
		return
	}
	closed := nativeOnes()
	closed.Close()
	failing := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].Add(nativeOnes()).MatMul(in[0])}, nil
	}, tf.FunctionOptions{})
	for name, construct := range map[string]func() error{
		"numbers":  func() error { return tf.FromSlice(make([]float32, nativeSize), 3).Err() },
		"strings":  func() error { return tf.FromSlice([]string{"a", "b"}, 3).Err() },
		"bytes":    func() error { return tf.FromBytes(tf.Float32, make([]byte, 4*nativeSize+1), nativeSize).Err() },
		"op":       func() error { return nativeOnes().MatMul(nativeOnes()).Err() },
		"variable": func() error { return expect.ErrorOf(tf.NewVariable(closed, tf.VariableOptions{})) },
		"trace":    func() error { return expect.ErrorOf(failing.Call(nil, nativeOnes())) },
		"table": func() error {
			return expect.ErrorOf(saving.NewTable(tf.FromSlice([]string{"a", "a"}), tf.FromSlice([]int64{1, 2})))
		},
		"asset":      func() error { return expect.ErrorOf(saving.NewAsset("../testdata/absent")) },
		"session":    func() error { return expect.ErrorOf(saving.NewSession([]byte("\x0a\x06\x0a\x01a\x12\x01b"))) },
		"checkpoint": func() error { return expect.ErrorOf(saving.OpenCheckpoint(t.Context(), "../testdata")) },
		"SavedModel": func() error { return expect.ErrorOf(saving.Load(t.Context(), "../testdata")) },
		"model": func() error {
			return expect.ErrorOf(keras.Sequential(keras.Input(nativeSize), &layers.Dense{Units: 2}, &layers.Conv2D{Filters: 1, Kernel: layers.Size{3}}))
		},
	} {
		if construct() == nil {
			t.Errorf("%s did not fail", name)
		}
		runtime.GC()
		succeed(t, allAre(nativeOnes().Add(1), 2))
	}
}
