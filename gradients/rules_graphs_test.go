package gradients

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// backwardNodes traces f, and returns the ops that the gradient of its first input adds.
func backwardNodes(t *testing.T, f func(in tensors) *tf.Tensor, shapes ...tf.Shape) []*engine.Node {
	t.Helper()
	var specs []engine.Spec
	for _, shape := range shapes {
		specs = append(specs, engine.Spec{DType: engine.Float32, Shape: engine.Shape(shape)})
	}
	traced, err := engine.Trace("backward", specs, func(s *engine.Scope, args []*engine.Tensor) ([]*engine.Tensor, error) {
		tape := NewTape((*tf.Scope)(s))
		defer tape.Close()
		in := bridge.Wrap(args)
		in[0] = tape.Watch(in[0])
		y := f(in)
		found, err := tape.GradientWith(y, Options{Upstream: op.DeepCopy(nil, y)}, in[0])
		if err != nil {
			return nil, err
		}
		return bridge.Unwrap(tensors{found[0].Values}), nil
	})
	if err != nil {
		t.Fatal(err)
	}

	nodes := traced.Nodes()
	return nodes[1+slices.IndexFunc(nodes, func(n *engine.Node) bool { return n.Op == "DeepCopy" }):]
}

func TestRulesAddFewOps(t *testing.T) {
	const n = tf.Unknown
	add := func(in tensors) *tf.Tensor { return in[0].Add(in[1]) }
	matMul := func(in tensors) *tf.Tensor { return in[1].MatMul(in[0]) }
	for name, c := range map[string]struct {
		f      func(in tensors) *tf.Tensor
		shapes []tf.Shape
		want   string
	}{
		"equal shapes":       {add, []tf.Shape{{2, 3}, {2, 3}}, ""},
		"batch beside bias":  {add, []tf.Shape{{n, 3}, {3}}, ""},
		"bias beside batch":  {add, []tf.Shape{{3}, {n, n, 3}}, "Sum"},
		"two unknown sizes":  {add, []tf.Shape{{n, 3}, {n, 3}}, "Shape Shape BroadcastGradientArgs Sum Reshape"},
		"only what is asked": {matMul, []tf.Shape{{3, 4}, {n, 3}}, "MatMul"},
		"shared kernel":      {func(in tensors) *tf.Tensor { return op.BatchMatMulV2(in[1], in[0]) }, []tf.Shape{{3, 4}, {n, n, 3}}, "Reshape Reshape MatMul"},
		"fused activation":   {func(in tensors) *tf.Tensor { return op.Relu(in[0]).Tanh() }, []tf.Shape{{n, 3}}, "TanhGrad ReluGrad"},
	} {
		var got []string
		for _, node := range backwardNodes(t, c.f, c.shapes...) {
			if node.Op != "Const" && node.Op != "Identity" {
				got = append(got, node.Op)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: the gradient takes %v, want [%s]", name, got, c.want)
		}
	}
}

// Two sizes that a trace does not know may differ, if one of them is 1.
func TestUnknownSizesMayBroadcast(t *testing.T) {
	spec := tf.Spec{DType: tf.Float64, Shape: tf.Shape{tf.Unknown}}
	sum := func(_ *tf.Scope, in tensors) *tf.Tensor { return in[0].Mul(in[1]).Sum() }
	f := tf.NewFunction(func(s *tf.Scope, in tensors) (tensors, error) {
		return gradientsOf(sum, s, in, []int{0})
	}, tf.FunctionOptions{Inputs: []tf.Spec{spec, spec}})
	defer f.Close()
	for x, want := range map[*tf.Tensor]*tf.Tensor{reals(5): reals(3), reals(5, 6): reals(1, 2)} {
		got, err := f.Call(nil, x, reals(1, 2))
		if err != nil {
			t.Fatal(err)
		}
		reference.Near(t, "gradient", got[0], want, 0)
	}
}

func TestSelectionsOfImagesHaveNoScalarOperand(t *testing.T) {
	selections := 0
	for _, node := range backwardNodes(t, func(in tensors) *tf.Tensor {
		x := in[0].Maximum(0).Minimum(in[1])
		x = op.ClipByValue(x, number(0, x), number(1, x))
		return tf.Where(x.Greater(0.5), x, 0).Pow(x)
	}, tf.Shape{tf.Unknown, 4, 4, 3}, tf.Shape{}) {
		if node.Op != "SelectV2" {
			continue
		}
		selections++
		if slices.ContainsFunc(bridge.Wrap(node.Inputs), func(x *tf.Tensor) bool { return x.Rank() != 4 }) {
			t.Errorf("SelectV2 has operands %v", engine.Specs(node.Inputs))
		}
	}
	if selections < 5 {
		t.Errorf("saw %d selections, want one for each of five rules", selections)
	}
}

func TestRulesRefuseWhatHasNoGradient(t *testing.T) {
	d := &draws{}
	for want, p := range map[string]program{
		"disabled: by me":  raw("PreventGradient", d.real(2)).with("message", "by me"),
		"full_matrices":    raw("Qr", d.real(3, 2)).with("full_matrices", true),
		"square matrices":  raw("Svd", d.real(3, 2)).with("full_matrices", true),
		"complex singular": raw("Svd", d.complex(2, 2)),
		"fast method":      raw("MatrixSolveLs", d.real(3, 2), d.real(3, 1), fixed{tf.Scalar(0.0)}).with("fast", false),
		"on a gate":        recurrentCases(d)[0].output(0),
		"RandomGammaGrad":  raw("RandomGammaGrad", d.positive(2), d.positive(2)),
	} {
		c := newTrial(t, p)
		if _, err := gradientsOf(c.loss(false), nil, c.leaves, c.sources); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives the error %v, want %q in it", p.op, err, want)
		}
	}
}

// The mean of a gamma distribution is its alpha.
func TestGammaSamplesFollowTheirMean(t *testing.T) {
	mean := func(s *tf.Scope, in tensors) *tf.Tensor {
		return op.RandomGamma(s, int32s(10000), in[0], op.RandomGammaSeed(1)).Mean(0).Sum()
	}
	got, err := gradientsOf(mean, nil, tensors{reals(0.7, 3)}, []int{0})
	if err != nil {
		t.Fatal(err)
	}
	reference.Near(t, "gradient", got[0], reals(1, 1), 0.03)
}

// Shifting or scaling all the parameters does the same to a sample. Python's rule
// breaks this, since it ignores the bounds for the mean and the deviation.
func TestTruncatedNormalsShiftAndScale(t *testing.T) {
	sample := func(_ *tf.Scope, in tensors) *tf.Tensor {
		return op.StatelessParameterizedTruncatedNormal(int32s(2), int32s(1, 2), in[0], in[1], in[2], in[3])
	}
	in := tensors{reals(0.3, -1), reals(1.5, 0.5), reals(-1, -2), reals(0.5, math.Inf(1))}
	d, err := gradientsOf(sample, nil, in, []int{0, 1, 2, 3})
	if err != nil {
		t.Fatal(err)
	}
	reference.Near(t, "shift", tf.AddN(d[0], d[2], d[3]), reals(1, 1), 1e-12)
	scale := op.MulNoNan(tf.Stack(0, in...), tf.Stack(0, d...)).Sum(0)
	reference.Near(t, "scale", scale, sample(nil, in), 1e-12)
}

func TestMeanOfManyHalves(t *testing.T) {
	const count = 1 << 17
	mean := func(_ *tf.Scope, in tensors) *tf.Tensor { return op.Mean(in[0], int32Scalar(0)).Mul(1024) }
	got, err := gradientsOf(mean, nil, tensors{tf.Zeros(tf.Float16, count)}, []int{0})
	if err != nil {
		t.Fatal(err)
	}
	reference.Near(t, "gradient", got[0].Min().Cast(tf.Float32), tf.Scalar[float32](1024.0/count), 0)
}

// Mixed precision gives these ops 16-bit images beside float32 operands or results.
func TestRulesMixPrecisions(t *testing.T) {
	d := &draws{}
	scale, offset, variance := d.single(2), d.single(2), fixed{tf.Ones(tf.Float32, 2)}
	for _, dtype := range []tf.DType{tf.Float16, tf.BFloat16} {
		x := d.of(dtype, 2, 3, 3, 2)
		norm := raw("FusedBatchNormV3", x, scale, offset, variance, variance).output(0)
		for _, p := range []program{
			norm, norm.with("is_training", false), raw("ResizeBilinear", x, []int{4, 2}), raw("ResizeBicubic", x, []int{4, 2}),
		} {
			c := newTrial(t, p)
			got, err := gradientsOf(c.loss(false), nil, c.leaves, c.sources)
			if err != nil {
				t.Errorf("%s in %v: %v", p.op, dtype, err)
				continue
			}
			c.leaves[0], c.weights[0] = x.Cast(tf.Float32), c.weights[0].Cast(tf.Float32)
			want, err := gradientsOf(c.loss(false), nil, c.leaves, c.sources)
			if err != nil {
				t.Fatal(err)
			}
			for i := range want {
				reference.Near(t, p.op, got[i].Cast(tf.Float32), want[i], 1.0/128) // bfloat16's spacing
			}
		}
	}
}
