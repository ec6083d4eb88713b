package pretrained

import (
	"maps"
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

// The parts of a transformer are made of Keras's stock layers and ops, so that Python opens
// a model's file with no custom objects, and LoRA reaches every projection.

// attention is multi-head self-attention. It has two steps, so that rotary positions
// and a cache of keys and values can come between them.
type attention struct {
	heads   int
	dropout float64
	noBias  bool // in the query, key and value

	query, key, value, output string // the names of the modules
}

// apply takes x of shape [batch, tokens, width]. The bias, which may be nil, is added to the scores.
func (a attention) apply(b *builder, x, bias *tf.Tensor) *tf.Tensor {
	q, k, v := a.project(b, x)
	return a.attend(b, q, k, v, bias)
}

// project returns the scaled queries, the keys and the values, in shape [batch, heads, tokens, depth].
func (a attention) project(b *builder, x *tf.Tensor) (q, k, v *tf.Tensor) {
	width := x.Shape().Dim(-1)
	if x.Err() == nil && width%a.heads != 0 {
		x = tf.Failed(invalid("%s: a width of %d cannot be shared among %d attention heads", configFile, width, a.heads))
	}
	dense := func(module string) *tf.Tensor {
		return b.apply(module, &layers.Dense{Units: width, NoBias: a.noBias}, x)
	}
	split := func(y *tf.Tensor) *tf.Tensor { return reshape(y, -1, a.heads, width/a.heads).Transpose(0, 2, 1, 3) }
	return split(dense(a.query).Mul(1 / math.Sqrt(float64(width/a.heads)))), split(dense(a.key)), split(dense(a.value))
}

// attend mixes the values for each query. There may be more keys than queries.
func (a attention) attend(b *builder, q, k, v, bias *tf.Tensor) *tf.Tensor {
	scores := op.BatchMatMulV2(q, k, op.BatchMatMulV2AdjY(true))
	if bias != nil {
		scores = scores.Add(bias)
	}
	width := a.heads * v.Shape().Dim(-1)
	mixed := dropout(nn.Softmax(scores, -1), a.dropout).MatMul(v)
	return b.apply(a.output, &layers.Dense{Units: width}, reshape(mixed.Transpose(0, 2, 1, 3), -1, width))
}

// feedForward is the two dense layers after an attention.
type feedForward struct {
	units      int
	activation string // as transformers calls it

	up, down string // the names of the modules
}

func (f feedForward) apply(b *builder, x *tf.Tensor) *tf.Tensor {
	inner := activate(b.apply(f.up, &layers.Dense{Units: f.units}, x), f.activation)
	return b.apply(f.down, &layers.Dense{Units: x.Shape().Dim(-1)}, inner)
}

var activationsByName = map[string]func(x *tf.Tensor) *tf.Tensor{
	"gelu": stockLayer(activations.GELU), "gelu_python": stockLayer(activations.GELU),
	"gelu_new": nn.GELUTanh, "gelu_fast": nn.GELUTanh, "gelu_pytorch_tanh": nn.GELUTanh,
	"quick_gelu": func(x *tf.Tensor) *tf.Tensor { return x.Mul(x.Mul(1.702).Sigmoid()) },
	"relu":       stockLayer(activations.ReLU), "silu": stockLayer(activations.SiLU), "swish": stockLayer(activations.SiLU),
	"mish": stockLayer(activations.Mish), "tanh": stockLayer(activations.Tanh),
}

func stockLayer(f activations.Function) func(x *tf.Tensor) *tf.Tensor {
	return func(x *tf.Tensor) *tf.Tensor { return layers.Apply(&layers.Activation{Activation: f}, x) }
}

// activate applies the activation that transformers knows by a name.
func activate(x *tf.Tensor, name string) *tf.Tensor {
	f, ok := activationsByName[name]
	if !ok {
		return tf.Failed(tf.Errorf(tf.Unimplemented, "%s: the activation %.100q is not implemented; the activations are %q",
			configFile, name, slices.Sorted(maps.Keys(activationsByName))))
	}
	return f(x)
}

func (b *builder) layerNorm(module string, epsilon float64, x *tf.Tensor) *tf.Tensor {
	return b.apply(module, &layers.LayerNormalization{Epsilon: &epsilon}, x)
}

func dropout(x *tf.Tensor, rate float64) *tf.Tensor {
	if rate == 0 {
		return x
	}
	return layers.Apply(&layers.Dropout{Rate: rate}, x)
}

// reshape leaves out the batch axis. Unlike the op, it can be saved with a second size that varies.
func reshape(x *tf.Tensor, dims ...int) *tf.Tensor {
	return layers.Apply(&layers.Reshape{TargetShape: dims}, x)
}
