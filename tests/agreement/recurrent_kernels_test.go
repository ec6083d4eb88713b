package agreement

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/passes"
	"github.com/tfgopher/tfgopher/internal/engine/recurrent"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

type tracedBody = func(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error)

// A census counts what runs a function's recurrent layers.
type census struct{ forward, backward, loops int }

func countOps(t *testing.T, c *engine.Concrete) map[string]int {
	t.Helper()
	functions, err := c.Library()
	succeed(t, err)
	ops := map[string]int{}
	for _, function := range functions {
		for _, node := range function.GetNodeDef() {
			ops[node.GetOp()]++
		}
	}
	return ops
}

func traceOf(t *testing.T, specs []tf.Spec, body tracedBody) *engine.Concrete {
	t.Helper()
	trace, err := engine.Trace("layers", bridge.UnwrapSpecs(specs), func(s *engine.Scope, in []*engine.Tensor) ([]*engine.Tensor, error) {
		outputs, err := body((*tf.Scope)(s), bridge.Wrap(in))
		return bridge.Unwrap(outputs), err
	})
	succeed(t, err)
	t.Cleanup(func() { engine.CloseAll(trace.Captures()) })
	return trace
}

// fusedOps counts the ops that run for a body, and checks that its trace has only public ones.
func fusedOps(t *testing.T, specs []tf.Spec, body tracedBody) map[string]int {
	t.Helper()
	trace := traceOf(t, specs, body)
	for op := range countOps(t, trace) {
		if strings.HasPrefix(op, "_") {
			t.Errorf("the trace has the private op %s", op)
		}
	}
	if fused, err := recurrent.Fuse(trace); err == nil {
		return countOps(t, fused)
	}
	return countOps(t, trace)
}

func checkCensus(t *testing.T, ops map[string]int, want census) {
	t.Helper()
	if got := (census{ops["_TfgopherRecurrent"], ops["_TfgopherRecurrentGrad"], ops["While"] + ops["StatelessWhile"]}); got != want {
		t.Errorf("the function runs as %+v, want %+v", got, want)
	}
}

// checkAgainstPlain compares a body, eager and traced, with its trace when the kernels are off.
func checkAgainstPlain(t *testing.T, specs []tf.Spec, body tracedBody, inputs ...*tf.Tensor) {
	t.Helper()
	traced := func() []*tf.Tensor {
		f := tf.NewFunction(body, tf.FunctionOptions{Inputs: specs})
		defer f.Close()
		outputs, err := f.Call(nil, inputs...)
		succeed(t, err)
		return outputs
	}
	got := traced()
	eager, err := body(nil, inputs)
	succeed(t, err)
	t.Setenv("TFGOPHER_DISABLE", recurrent.Name)
	want := traced()
	reference.NearEach(t, "traced", got, want, float32Rounding)
	reference.NearEach(t, "eager", eager, want, float32Rounding)
}

func sequenceInputs(steps int) (specs []tf.Spec, values []*tf.Tensor) {
	return []tf.Spec{
		{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, steps, 2}}, {DType: tf.Bool, Shape: tf.Shape{tf.Unknown, steps}},
		{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 3}},
	}, []*tf.Tensor{floatBatch(4, 6, 2), stepMask("111000", "001111", "010010", "000000"), floatBatch(4, 3)}
}

func signatureBody(t *testing.T, model *saving.Model, names ...string) tracedBody {
	t.Helper()
	signature, err := model.Signature("")
	succeed(t, err)
	return func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		named := tf.Named{}
		for i, name := range names {
			named[name] = in[i]
		}
		outputs, err := signature.Call(s, named)
		return inKeyOrder(outputs), err
	}
}

func inKeyOrder(named tf.Named) []*tf.Tensor {
	return xslices.Map(slices.Sorted(maps.Keys(named)), func(key string) *tf.Tensor { return named[key] })
}

func TestTheLoopsThatKerasExportsRunOnKernels(t *testing.T) {
	cases := []struct{ version, steps int }{{2, tf.Unknown}, {3, 6}, {2, 6}, {3, tf.Unknown}}
	if !reference.Full() {
		cases = cases[:2]
	}
	for _, c := range cases {
		t.Run(fmt.Sprintf("keras%d_steps%d", c.version, c.steps), func(t *testing.T) {
			dir, steps := filepath.Join(t.TempDir(), "model"), any(c.steps)
			if c.steps == tf.Unknown {
				steps = nil
			}
			specs, in := sequenceInputs(c.steps)
			var want tf.Named
			reference.Call(t, "testdata/recurrent_kernels.py", "export",
				map[string]any{"path": dir, "version": c.version, "steps": steps, "inputs": tf.Named{"x": in[0], "mask": in[1], "state": in[2]}}, &want)
			body := signatureBody(t, fixture.LoadSavedModel(t, dir, saving.LoadOptions{}), "x", "mask", "state")
			checkCensus(t, fusedOps(t, specs, body), census{forward: 10, loops: 2})
			got, err := body(nil, in)
			succeed(t, err)
			reference.NearEach(t, "output", got, inKeyOrder(want), float32Rounding)
		})
	}
}

func standardLayers() map[string]layers.Layer {
	bias := &initializers.RandomNormal{}
	return map[string]layers.Layer{
		"LSTM":                  &layers.LSTM{Units: 3, ReturnState: true},
		"LSTM without a bias":   &layers.LSTM{Units: 3, NoBias: true, ReturnSequences: true, GoBackwards: true},
		"GRU":                   &layers.GRU{Units: 3, BiasInitializer: bias, ReturnSequences: true, ZeroOutputForMask: true},
		"GRU without a bias":    &layers.GRU{Units: 3, NoBias: true, GoBackwards: true},
		"GRU that resets first": &layers.GRU{Units: 3, BiasInitializer: bias, ResetBefore: true, ReturnSequences: true, ReturnState: true},
		"SimpleRNN":             &layers.SimpleRNN{Units: 3, BiasInitializer: bias, ReturnSequences: true},
	}
}

// layerBody applies a layer to the sequenceInputs. In training, the gradients of a loss follow its outputs.
func layerBody(t *testing.T, layer layers.Layer, masked, training bool) tracedBody {
	t.Helper()
	t.Cleanup(func() { _ = layer.Close() })
	succeed(t, layers.Build(layer, tf.Spec{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, tf.Unknown, 2}}))
	succeed(t, layers.BaseOf(layer).Initialize(1))
	apply := func(s *tf.Scope, x, mask, h *tf.Tensor) ([]*tf.Tensor, error) {
		state := []*tf.Tensor{h}
		if _, ok := layer.(*layers.LSTM); ok {
			state = append(state, h)
		}
		if masked {
			x = layers.WithMask(x, mask)
		}
		return layers.NewCall(s, training).ApplyWith(layer, layers.Args{"initial_state": state}, x)
	}
	return func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		if !training {
			return apply(s, in[0], in[1], in[2])
		}
		tape := gradients.NewTape(s)
		defer tape.Close()
		x, h := tape.Watch(in[0]), tape.Watch(in[2])
		outputs, err := apply(tape.Scope(), x, in[1], h)
		if err != nil {
			return nil, err
		}
		loss := tf.AddN(xslices.Map(outputs, func(y *tf.Tensor) *tf.Tensor { return y.Add(1).Square().Mean() })...)
		grads, err := tape.Gradient(loss, append(gradients.Variables(layers.BaseOf(layer).TrainableVariables()), x, h)...)
		return append(outputs, xslices.Map(grads, gradients.Gradient.Dense)...), err
	}
}

func TestOurLayersRunAndTrainOnKernels(t *testing.T) {
	for _, c := range []struct {
		steps            int
		masked, training bool
	}{{6, false, false}, {tf.Unknown, true, false}, {tf.Unknown, false, true}, {6, true, true}} {
		for name, layer := range standardLayers() {
			t.Run(fmt.Sprint(name, c), func(t *testing.T) {
				specs, in := sequenceInputs(c.steps)
				body, want := layerBody(t, layer, c.masked, c.training), census{forward: 1}
				if c.training {
					want.backward = 1
				}
				ops := fusedOps(t, specs, body)
				checkCensus(t, ops, want)
				if moves := ops["Transpose"] + ops["ReverseV2"]; !c.masked && moves > 0 {
					t.Errorf("%d ops move the sequences", moves)
				}
				checkAgainstPlain(t, specs, body, in...)
			})
		}
	}
}

func TestLayersInLoopsAndBranchesRunOnKernels(t *testing.T) {
	specs, in := sequenceInputs(tf.Unknown)
	train := layerBody(t, &layers.GRU{Units: 3}, true, true)
	body := func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		more := func(_ *tf.Scope, vars []*tf.Tensor) *tf.Tensor { return vars[0].Less(3) }
		return tf.While(s, []*tf.Tensor{tf.Scalar(int32(0)), in[2]}, more, func(s *tf.Scope, vars []*tf.Tensor) []*tf.Tensor {
			next, err := tf.Cond(s, vars[0].NotEqual(1), func(s *tf.Scope) []*tf.Tensor {
				results, err := train(s, []*tf.Tensor{in[0], in[1], vars[1]})
				succeed(t, err)
				return []*tf.Tensor{results[0].Add(results[len(results)-1])}
			}, func(*tf.Scope) []*tf.Tensor { return []*tf.Tensor{vars[1].Neg()} })
			succeed(t, err)
			return []*tf.Tensor{vars[0].Add(1), next[0]}
		}, tf.WhileOptions{})
	}
	checkCensus(t, fusedOps(t, specs, body), census{forward: 1, backward: 1, loops: 1})
	checkAgainstPlain(t, specs, body, in...)
}

func TestOurExportsRunOnKernelsUnlessTheyAreOff(t *testing.T) {
	model, _ := fixture.SeededModel(t, func() (*keras.Model, error) {
		return keras.Sequential(keras.InputWith(keras.InputOptions{Name: "tokens", DType: tf.Int32}, tf.Unknown),
			&layers.Embedding{InputDim: 7, OutputDim: 3, MaskZero: true},
			&layers.Bidirectional{Layer: &layers.GRU{Units: 2, ReturnSequences: true}}, &layers.LSTM{Units: 2})
	})
	dir := filepath.Join(t.TempDir(), "model")
	succeed(t, model.Export(t.Context(), dir))
	specs := []tf.Spec{{DType: tf.Int32, Shape: tf.Shape{tf.Unknown, tf.Unknown}}}
	body := signatureBody(t, fixture.LoadSavedModel(t, dir, saving.LoadOptions{}), "tokens")
	checkCensus(t, fusedOps(t, specs, body), census{forward: 3})
	checkAgainstPlain(t, specs, body, paddedTokens())
	checkCensus(t, fusedOps(t, specs, body), census{loops: 3})
}

func TestPackedWeightsAreKeptUntilTheyAreWritten(t *testing.T) {
	specs, in := sequenceInputs(tf.Unknown)
	layer := &layers.GRU{Units: 3}
	body := layerBody(t, layer, false, false)
	f := tf.NewFunction(body, tf.FunctionOptions{Inputs: specs})
	defer f.Close()
	for seed := range int64(2) {
		succeed(t, layers.BaseOf(layer).Initialize(seed))
		got, err := f.Call(nil, in...)
		succeed(t, err)
		want, err := body(nil, in)
		succeed(t, err)
		reference.NearEach(t, "output", got, want, float32Rounding)
	}
	fused, err := recurrent.Fuse(traceOf(t, specs, body))
	succeed(t, err)
	parts, _ := passes.Hoist(fused, func(_ *engine.Tensor, packed bool) bool { return packed })
	if ops := countOps(t, parts.Rest); ops["_TfgopherPackRecurrent"]+ops["ReadVariableOp"] > 0 {
		t.Errorf("each call runs %v", ops)
	}
}

// lstmScan is an LSTM as a user might write it, with one change that makes it something else.
func lstmScan(change string) tracedBody {
	weights := floatBatches([]int{2, 12}, []int{3, 12}, []int{12})
	either := func(name string, changed, usual *tf.Tensor) *tf.Tensor {
		if name == change {
			return changed
		}
		return usual
	}
	return func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		xs := []*tf.Tensor{in[0].SwapAxes(0, 1), in[1].Cast(tf.Int32).SwapAxes(0, 1).Cast(tf.Bool).ExpandDims(2)}
		xs = append(xs, xs[1].Not())
		state, ys, err := tf.Scan(s, []*tf.Tensor{in[2], in[2].Neg()}, xs, func(_ *tf.Scope, state, x []*tf.Tensor) (next, y []*tf.Tensor) {
			h, c := state[0], state[1]
			bias := either("a bias that varies", weights[2].Mul(h.Sum()), weights[2])
			sums := bias.Add(either("a product with c", c, h).MatMul(weights[1])).Add(x[0].MatMul(weights[0])).Split(4, 1)
			forget := either("a peephole", sums[0].Add(c), either("a shifted gate", sums[0].Add(1), sums[0]))
			newC := sums[3].Tanh().Mul(sums[1].Sigmoid()).Add(either("forgetting h", h, c).Mul(forget.Sigmoid()))
			newH := either("the old c", c, newC).Tanh().Mul(sums[2].Sigmoid())
			next = []*tf.Tensor{
				tf.Where(x[1], newH, either("c if hidden", c, h)),
				either("no mask on c", newC, tf.Where(either("two masks", x[2], x[1]), newC, c)),
			}
			return next, []*tf.Tensor{either("c as the output", next[1], next[0])}
		}, tf.ScanOptions{Reverse: change == "rows from the end"})
		return append(state, ys...), err
	}
}

func TestOnlyALoopThatIsACellIsReplaced(t *testing.T) {
	for _, change := range []string{
		"", "a bias that varies", "a product with c", "a peephole", "a shifted gate", "forgetting h", "the old c",
		"c if hidden", "no mask on c", "two masks", "c as the output", "rows from the end",
	} {
		t.Run(change, func(t *testing.T) {
			specs, in := sequenceInputs(tf.Unknown)
			want := census{loops: 1}
			if change == "" { // even though its gates are in another order
				want = census{forward: 1}
			}
			checkCensus(t, fusedOps(t, specs, lstmScan(change)), want)
			checkAgainstPlain(t, specs, lstmScan(change), in...)
		})
	}
}

func TestALoopThatBroadcastsItsMaskStillRuns(t *testing.T) {
	specs, in := sequenceInputs(tf.Unknown)
	checkAgainstPlain(t, specs, lstmScan(""), in[0], stepMask("011010"), in[2])
}

func TestADeadlineEndsALongSequence(t *testing.T) {
	model, _ := fixture.SeededModel(t, func() (*keras.Model, error) {
		return keras.Sequential(keras.Input(tf.Unknown, 1), &layers.LSTM{Units: 1024, RecurrentInitializer: &initializers.Zeros{}})
	})
	_, err := model.Predict(t.Context(), tf.Zeros(tf.Float32, 1, 1, 1))
	succeed(t, err)
	// To its end, this would outlast the test's own limit.
	x := tf.Zeros(tf.Float32, 1, 1<<22, 1)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := model.Predict(ctx, x); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
