package agreement

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/cgo/litert"
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

func needLiteRT(t *testing.T) {
	t.Helper()
	if err := litert.Load(); err != nil || !runtime.HasOneDevice() {
		t.Skip("it needs LiteRT, and a CPU as the only device: ", err)
	}
}

func onEngine(t *testing.T, chosen exec.Engine, specs []tf.Spec, body programFunc) *exec.Executable {
	t.Helper()
	traced, err := bridge.Trace("predict", specs, body)
	expect.NoError(t, err)
	t.Cleanup(traced.Close)
	traced.Infer(&exec.Inference{Engine: chosen})
	return traced
}

// compareOnLiteRT wants the eager results from whatever is lowered, with no falling back. It returns the ops that were not.
func compareOnLiteRT(t *testing.T, specs []tf.Spec, body programFunc, feeds []*tf.Tensor) (obstacles []string) {
	t.Helper()
	want, err := body(nil, feeds)
	expect.NoError(t, err)
	traced := onEngine(t, exec.LiteRT, specs, body)
	placement, reason := traced.Compile(nil, bridge.Unwrap(feeds))
	if placement.LiteRT == 0 {
		t.Log(reason, placement.Obstacles)
		return append(placement.Obstacles, reason.Error())
	}
	got, took := traced.TryLiteRT(nil, bridge.Unwrap(feeds))
	if !took {
		t.Fatal("LiteRT passed the call on")
	}
	reference.NearEach(t, "LiteRT", bridge.Wrap(got), want, layerTolerance)
	return placement.Obstacles
}

func TestLayersAgreeOnLiteRT(t *testing.T) {
	needLiteRT(t)
	whole := []string{
		"Dense", "EinsumDense", "Conv1D", "Conv2D", "SeparableConv2D", "BatchNormalization", "LayerNormalization",
		"MultiHeadAttention", "MaxPooling2D", "AveragePooling2D", "GlobalAveragePooling2D", "ZeroPadding2D", "Conv2DTranspose",
	}
	lowered := map[string]bool{}
	forEachLayerCase(t, func(t *testing.T, c layerCase) {
		restartLayer(t, c.Layer, unevenLayerWeights(t, c))
		obstacles := compareOnLiteRT(t, c.specs(), func(s *tf.Scope, feeds []*tf.Tensor) (outputs []*tf.Tensor, err error) {
			results, err := layerMode{}.pass(s, c, feeds)
			for _, name := range slices.Sorted(maps.Keys(results)) {
				outputs = append(outputs, results[name])
			}
			return outputs, err
		}, c.feeds())
		class := layers.ClassName(c.Layer)
		lowered[class] = lowered[class] || len(obstacles) == 0
	})
	for _, class := range whole {
		if all, ran := lowered[class]; ran && !all {
			t.Errorf("no case of %s is lowered whole", class)
		}
	}
}

// Without their loops and conditions, which stay on TensorFlow, more of the programs is lowered.
func TestRandomProgramsAgreeOnLiteRT(t *testing.T) {
	needLiteRT(t)
	lowered := 0
	forEachProgram(t, func(t *testing.T, program programBlock, seed int) {
		draws := drawProgramValues(seed, tf.Float32)
		inputs, machine := draws[:4], newProgramMachine(t, draws)
		specs := xslices.Map(inputs, func(x *tf.Tensor) tf.Spec { return tf.Spec{DType: x.DType(), Shape: x.Shape()} })
		specs[0].Shape[0] = tf.Unknown
		straight := programWriter{rand.New(rand.NewPCG(uint64(seed), 1))}.block(programKinds, "bbmvs", 20, 0)
		for _, program := range []programBlock{program, straight} {
			body := func(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
				return machine.run(s, program, inputs), nil
			}
			want, err := body(nil, inputs)
			expect.NoError(t, err)
			traced := onEngine(t, exec.LiteRT, specs, body)
			got, err := traced.Call(nil, bridge.Unwrap(inputs))
			expect.NoError(t, err)
			reference.NearEach(t, fmt.Sprint(program), bridge.Wrap(got), want, layerTolerance)
			if _, took := traced.TryLiteRT(nil, bridge.Unwrap(inputs)); took {
				lowered++
			}
		}
	})
	if t.Log(lowered, "programs ran on LiteRT"); lowered < 18 {
		t.Error("that is too few to show anything")
	}
}

func ofOne(f func(x *tf.Tensor) *tf.Tensor) programFunc {
	return func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		y := f(in[0])
		return []*tf.Tensor{y}, y.Err()
	}
}

func rawOp(name string, inputs []*tf.Tensor, attrs ...engine.Attr) *tf.Tensor {
	return (*tf.Tensor)(engine.Apply(nil, name, bridge.Unwrap(inputs), attrs...))
}

// loweredOps take a [2, 4, 4, 3] whose values are from 0.1 to 2.
func loweredOps() map[string]func(x *tf.Tensor) *tf.Tensor {
	kernel, channels := reference.Normal(1, tf.Float32, 3, 5), reference.Uniform(2, tf.Float32, 0.5, 2, 3)
	pool := func(name string) func(x *tf.Tensor) *tf.Tensor {
		return func(x *tf.Tensor) *tf.Tensor {
			window := []int{1, 3, 3, 1}
			return rawOp(name, []*tf.Tensor{x}, engine.Attr{Name: "ksize", Value: window}, engine.Attr{Name: "strides", Value: window}, engine.Attr{Name: "padding", Value: "SAME"})
		}
	}
	resize := func(name string, height int32, halfPixel bool) func(x *tf.Tensor) *tf.Tensor {
		return func(x *tf.Tensor) *tf.Tensor {
			return rawOp(name, []*tf.Tensor{x, tf.FromSlice([]int32{height, 8}, 2)}, engine.Attr{Name: "half_pixel_centers", Value: halfPixel})
		}
	}
	ops := map[string]func(x *tf.Tensor) *tf.Tensor{
		"GELU": func(x *tf.Tensor) *tf.Tensor { return nn.GELU(x.Sub(1)) }, "GELUTanh": nn.GELUTanh,
		"GELU by erf":    func(x *tf.Tensor) *tf.Tensor { return x.Mul(op.Erf(x.Div(math.Sqrt2)).Add(1).Mul(0.5)) },
		"a steeper GELU": func(x *tf.Tensor) *tf.Tensor { return x.Mul(3).Mul(x.Mul(2).Erfc()) },
		"a folded layer": func(x *tf.Tensor) *tf.Tensor {
			return op.Relu6(x.MatMul(kernel).Add(1).Mul(kernel.Sum(0)).Sub(2)).Mul(3)
		},
		"a factor of one": func(x *tf.Tensor) *tf.Tensor {
			return x.Mul(1).Sigmoid().Mul(x).Mean(3, tf.KeepDims).Mul(channels.OnesLike())
		},
		"a shared result":  func(x *tf.Tensor) *tf.Tensor { y := x.MatMul(kernel); return op.Relu(y.Mul(2)).Add(y) },
		"a shared kernel":  func(x *tf.Tensor) *tf.Tensor { return x.MatMul(kernel).Mul(2).Add(x.Square().MatMul(kernel)) },
		"a quotient":       func(x *tf.Tensor) *tf.Tensor { return op.Relu(channels.Div(x)) },
		"a select":         func(x *tf.Tensor) *tf.Tensor { return tf.Where(x.Greater(1), x, channels) },
		"a maximum":        func(x *tf.Tensor) *tf.Tensor { return op.Maximum(x, channels).Max(1, 3) },
		"a cube":           func(x *tf.Tensor) *tf.Tensor { return x.Pow(3).Mean(0, 2) },
		"MaxPool":          pool("MaxPool"),
		"AvgPool":          pool("AvgPool"),
		"bilinear":         resize("ResizeBilinear", 7, true),
		"the old bilinear": resize("ResizeBilinear", 3, false),
		"nearest":          resize("ResizeNearestNeighbor", 12, true),
		"FusedBatchNormV3": func(x *tf.Tensor) *tf.Tensor {
			inputs := bridge.Unwrap([]*tf.Tensor{x, channels, channels.Neg(), channels.Sqrt(), channels.Square()})
			return (*tf.Tensor)(engine.Call{Op: "FusedBatchNormV3", Inputs: inputs, Attrs: []engine.Attr{{Name: "is_training", Value: false}}}.Fixed(6)[0])
		},
	}
	for _, name := range []string{"Sqrt", "Rsqrt", "Log", "Reciprocal"} {
		ops[name] = func(x *tf.Tensor) *tf.Tensor { return op.Relu6(rawOp(name, []*tf.Tensor{x})) }
	}
	for _, name := range []string{
		"Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign", "Sigmoid", "Tanh", "Exp", "Sin", "Cos",
		"Abs", "Neg", "Square", "Floor", "Ceil", "Round", "Softmax", "LogSoftmax",
	} {
		ops[name] = func(x *tf.Tensor) *tf.Tensor { return rawOp(name, []*tf.Tensor{x.Sub(1).Mul(7)}) }
	}
	return ops
}

func TestOpsAgreeOnLiteRTEvenOnNaNAndInfinity(t *testing.T) {
	needLiteRT(t)
	x := reference.Uniform(3, tf.Float32, 0.1, 2, 2, 4, 4, 3)
	specs := []tf.Spec{{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 4, 4, 3}}}
	for name, f := range loweredOps() {
		t.Run(name, func(t *testing.T) {
			if obstacles := compareOnLiteRT(t, specs, ofOne(f), []*tf.Tensor{x}); len(obstacles) > 0 {
				t.Errorf("%v are not lowered", obstacles)
			}
			plain, lowered := onEngine(t, exec.TensorFlow, specs, ofOne(f)), onEngine(t, exec.LiteRT, specs, ofOne(f))
			for _, odd := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat32, 0, -1, 300, -300} {
				values, err := tf.Values[float32](x)
				expect.NoError(t, err)
				values[17] = float32(odd)
				input := bridge.Unwrap([]*tf.Tensor{tf.FromSlice(values, x.Shape()...)})
				want, err := plain.Call(nil, input)
				expect.NoError(t, err)
				got, err := lowered.Call(nil, input)
				expect.NoError(t, err)
				reference.NearEach(t, fmt.Sprint(odd), bridge.Wrap(got), bridge.Wrap(want), layerTolerance)
			}
		})
	}
}

func TestRandomSlicesAndContractionsAgreeOnLiteRT(t *testing.T) {
	needLiteRT(t)
	random := rand.New(rand.NewPCG(1, 2))
	x := floatBatch(4, 5, 3)
	indices := func(count int, from ...int32) *tf.Tensor {
		values := make([]int32, count)
		for i := range values {
			values[i] = from[random.IntN(len(from))]
		}
		return tf.FromSlice(values, count)
	}
	for range 150 {
		count := 1 + random.IntN(4)
		bounds := []*tf.Tensor{indices(count, -7, -2, -1, 0, 1, 2), indices(count, -7, -1, 0, 2, 3, 9), indices(count, -2, -1, 1, 1, 2)}
		attrs := []engine.Attr{{Name: "ellipsis_mask", Value: 1 << random.IntN(6) & (1<<count - 1)}}
		for _, mask := range []string{"begin_mask", "end_mask", "new_axis_mask", "shrink_axis_mask"} {
			attrs = append(attrs, engine.Attr{Name: mask, Value: random.IntN(1<<count) & random.IntN(1<<count)})
		}
		slice := func(x *tf.Tensor) *tf.Tensor {
			return rawOp("StridedSlice", append([]*tf.Tensor{x}, bounds...), attrs...)
		}
		if slice(x).Shape().Size() > 0 {
			compareOnLiteRT(t, tensorlist.Specs([]*tf.Tensor{x}), ofOne(slice), []*tf.Tensor{x})
		}
	}
	for equation, dims := range map[string][]int{
		"abc,cde->abde": {3, 2, 6}, "abc,bcd->ad": {5, 3, 2}, "abc,adc->adb": {4, 2, 3}, "abc,acd->dab": {4, 3, 2},
		"...c,dc->...d": {2, 3}, "abc,b->ca": {5}, "abc,abc->ab": {4, 5, 3}, "abc,d->dabc": {2}, "abc,abc->": {4, 5, 3},
	} {
		t.Run(equation, func(t *testing.T) {
			feeds := []*tf.Tensor{x, reference.Normal(5, tf.Float32, dims...)}
			for given := 1; given <= 2; given++ {
				if obstacles := compareOnLiteRT(t, tensorlist.Specs(feeds[:given]), func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
					return []*tf.Tensor{tf.Einsum(equation, slices.Concat(in, feeds[given:])...)}, nil
				}, feeds[:given]); len(obstacles) > 0 {
					t.Errorf("with %d operands given, %v are not lowered", given, obstacles)
				}
			}
		})
	}
}
