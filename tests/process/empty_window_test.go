package process

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

func TestAnEmptyWindowLeaksNothingWithOneDNN(t *testing.T)    { testEmptyWindows(t, "1") }
func TestAnEmptyWindowLeaksNothingWithoutOneDNN(t *testing.T) { testEmptyWindows(t, "0") }

type windowOp = func(s *tf.Scope, images *tf.Tensor) *tf.Tensor

// Each op needs 3 rows, and its result is empty or all zeros for 2.
func windowOps() map[string]windowOp {
	kernel := tf.Ones(tf.Float32, 3, 3, 2, 4)
	conv := func(x, kernel *tf.Tensor) *tf.Tensor { return nn.Conv(x, kernel, nn.ConvOptions{}) }
	depthwise := func(x, kernel *tf.Tensor) *tf.Tensor { return nn.DepthwiseConv(x, kernel, nn.ConvOptions{}) }
	pool := func(x, _ *tf.Tensor) *tf.Tensor {
		return nn.MaxPool(x, nn.PoolOptions{Window: []int{3, 3}, Strides: []int{1, 1}})
	}
	gradient := func(source int, op func(x, kernel *tf.Tensor) *tf.Tensor) windowOp {
		return func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
			tape := gradients.NewTape(s)
			defer tape.Close()
			watched := []*tf.Tensor{tape.Watch(x), tape.Watch(kernel)}
			grads, err := tape.Gradient(op(watched[0], watched[1]).Sum(), watched[source])
			if err != nil {
				return tf.Failed(err)
			}
			return grads[0].Dense()
		}
	}
	return map[string]windowOp{
		"convolution": func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return conv(x, kernel) },
		"depthwise":   func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return depthwise(x, kernel) },
		"pooling":     func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return pool(x, nil) },
		"3-D":         func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return conv(x.ExpandDims(1), kernel.ExpandDims(0)) },
		"in a branch": func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
			branch := func(s *tf.Scope) []*tf.Tensor { return []*tf.Tensor{conv(x.In(s), kernel)} }
			y, err := tf.Cond(s, x.Sum().Greater(0), branch, branch)
			if err != nil {
				return tf.Failed(err)
			}
			return y[0]
		},
		"filter gradient":    gradient(1, conv),
		"depthwise gradient": gradient(1, depthwise),
		"pooling gradient":   gradient(0, pool),
	}
}

func testEmptyWindows(t *testing.T, oneDNN string) {
	t.Setenv("TF_ENABLE_ONEDNN_OPTS", oneDNN)
	if _, inChild := subprocess.Rerun(t, func() []string { return nil }); !inChild {
		return
	}
	images := tf.Ones(tf.Float32, 2, 6, 6, 2).Mul(1000)
	testRawOpsOnEmptyWindows(t)
	for name, op := range windowOps() {
		// The size comes from a value, so that no input's shape shows it.
		body := func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{op(s, in[0].Slice(tf.To(in[1].Slice(tf.At(0))), tf.To(in[1].Slice(tf.At(1)))))}, nil
		}
		f := tf.NewFunction(body, tf.FunctionOptions{Inputs: []tf.Spec{
			{Name: "x", DType: tf.Float32, Shape: images.Shape()}, {Name: "size", DType: tf.Int32, Shape: tf.Shape{2}},
		}})
		dir := filepath.Join(t.TempDir(), "model")
		succeed(t, saving.Export(t.Context(), dir, saving.Module{Signatures: map[string]saving.Endpoint{
			saving.DefaultSignature: {Function: f, Outputs: []string{"y"}},
		}}))
		loaded := func(options saving.LoadOptions) func(size *tf.Tensor) ([]*tf.Tensor, error) {
			model := fixture.LoadSavedModel(t, dir, options)
			return func(size *tf.Tensor) ([]*tf.Tensor, error) {
				outputs, err := model.Predict(t.Context(), tf.Named{"x": images, "size": size})
				return []*tf.Tensor{outputs["y"]}, err
			}
		}
		for route, call := range map[string]func(size *tf.Tensor) ([]*tf.Tensor, error){
			"eager":   func(size *tf.Tensor) ([]*tf.Tensor, error) { return body(nil, []*tf.Tensor{images, size}) },
			"traced":  func(size *tf.Tensor) ([]*tf.Tensor, error) { return f.Call(nil, images, size) },
			"loaded":  loaded(saving.LoadOptions{}),
			"session": loaded(saving.LoadOptions{Session: true}),
		} {
			t.Run(name+"/"+route, func(t *testing.T) {
				values := func(samples, rows int32) ([]float32, tf.Shape, error) {
					y, err := call(tf.FromSlice([]int32{samples, rows}, 2))
					if err != nil {
						return nil, nil, err
					}
					values, err := tf.Values[float32](y[0])
					return values, y[0].Shape(), err
				}
				nonzero := func(v float32) bool { return v != 0 }
				fitting, fullShape, err := values(2, 3)
				if succeed(t, err); !slices.ContainsFunc(fitting, nonzero) {
					t.Errorf("a window that just fits gives %v", fitting)
				}
				for _, size := range [][2]int32{{2, 2}, {0, 3}} {
					got, shape, err := values(size[0], size[1])
					switch {
					case err != nil && route == "eager" && size[0] > 0:
						expect.Error(t, err, "does not fit")
					case err != nil && route != "eager":
						expect.Error(t, err, "the input is too small")
					case err != nil || slices.ContainsFunc(got, nonzero) || shape.Dim(-1) != fullShape.Dim(-1):
						t.Errorf("%v images and rows give %v of shape %v, %v", size, got, shape, err)
					}
				}
			})
		}
	}
}

func testRawOpsOnEmptyWindows(t *testing.T) {
	short, none := tf.Ones(tf.Float32, 1, 2, 5, 2), tf.Zeros(tf.Float32, 1, 0, 3, 2)
	kernel, window, strides := tf.Ones(tf.Float32, 3, 3, 2, 2), []int{1, 3, 3, 1}, []int{1, 1, 1, 1}
	for i, c := range []struct{ got, like *tf.Tensor }{
		{op.Conv2D(short, kernel, strides, "VALID"), none},
		{op.Conv2DBackpropFilter(short, kernel.DynamicShape(), none, strides, "VALID"), kernel},
		{op.MaxPoolGrad(short, none, none, window, strides, "VALID"), short},
	} {
		if got, want := fmt.Sprint(c.got), fmt.Sprint(c.like.ZerosLike()); got != want && !strings.Contains(got, "Negative dimension") {
			t.Errorf("op %d gives %s, want %s", i, got, want)
		}
	}
}

func TestAnEmptyBatchInsideAFunctionIsNoError(t *testing.T) {
	crops := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{nn.Conv(in[0].BooleanMask(in[1]), tf.Ones(tf.Float32, 3, 3, 2, 4), nn.ConvOptions{})}, nil
	}, tf.FunctionOptions{})
	defer crops.Close()
	y, err := crops.Call(nil, tf.Ones(tf.Float32, 2, 5, 5, 2), tf.Zeros(tf.Bool, 2))
	if succeed(t, err); !y[0].Shape().Equal(tf.Shape{0, 3, 3, 4}) {
		t.Errorf("got the shape %v", y[0].Shape())
	}
}

func TestXLACompilesALoopThatIsGuardedElsewhere(t *testing.T) {
	blur := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return tf.Map(s, in, func(_ *tf.Scope, x []*tf.Tensor) []*tf.Tensor {
			return []*tf.Tensor{nn.Conv(x[0], tf.Ones(tf.Float32, 2, 2, 1, 1), nn.ConvOptions{}).Sum()}
		})
	}, tf.FunctionOptions{})
	compiled := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return blur.Call(s, in...) }, tf.FunctionOptions{XLA: true})
	for _, f := range []*tf.Function{blur, compiled} {
		y, err := f.Call(nil, tf.Ones(tf.Float32, 2, 1, 2, 2, 1))
		succeed(t, err)
		if got, _ := tf.Values[float32](y[0]); !slices.Equal(got, []float32{4, 4}) {
			t.Errorf("got %v", got)
		}
	}
}
