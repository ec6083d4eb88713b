package operations

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// directOps are TensorFlow's ops that take the same operands as a class of keras.ops, and have no settings.
var directOps = pairs(`AddV2=Add Add BiasAdd=Add Sub=Subtract Mul=Multiply RealDiv=Divide Div=Divide DivNoNan=DivideNoNan
	FloorDiv=FloorDivide FloorMod=Mod Pow=Power Maximum Minimum Atan2=Arctan2 Equal NotEqual Less LessEqual Greater GreaterEqual
	LogicalAnd LogicalOr LogicalNot SelectV2=Where Neg=Negative Abs=Absolute Sign Square Sqrt Rsqrt Reciprocal Exp Expm1 Log Log1p
	Sin Cos Tan Sinh Cosh Tanh Asin=Arcsin Acos=Arccos Atan=Arctan Asinh=Arcsinh Acosh=Arccosh Atanh=Arctanh Erf Erfc Erfinv
	Floor Ceil Round IsNan=Isnan IsInf=Isinf IsFinite=Isfinite Sigmoid Relu Relu6 Elu Selu Softplus Softsign Softmax LogSoftmax
	Lgamma Rint=Round StopGradient ZerosLike OnesLike Identity=Copy Snapshot=Copy EnsureShape=Copy`)

// pairs reads words of the form key=value. A word alone is its own value.
func pairs(text string) map[string]string {
	table := map[string]string{}
	for word := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(word, "=")
		table[key] = cmp.Or(value, key)
	}
	return table
}

// FromPlain spells a node of one of TensorFlow's ops with operations, and returns
// what stands for its outputs. What it cannot spell becomes an [Unsaved] operation.
func FromPlain(n *engine.Node, inputs []*tf.Tensor) []*tf.Tensor {
	p := &plain{node: n, in: inputs}
	outputs := p.toKerasOps()
	if len(outputs) != len(n.Outputs) {
		p.err = cmp.Or(p.err, noCallFor(n))
	}
	for i := 0; i < len(outputs) && p.err == nil; i++ { // Keras has its own dtypes for indices and means
		y := (*tf.Tensor)(n.Outputs[i])
		outputs[i] = p.withKnownSizes(p.cast(outputs[i], y.DType()), y.Shape())
	}
	if p.err != nil {
		return Wire(Unsaved(n.Op, p.err), symbolic.Applied{Inputs: inputs}, bridge.Wrap(n.Outputs))
	}
	return outputs
}

func noCallFor(n *engine.Node) error {
	return unimplemented("keras.ops has no call for the op %s; %w", n.Op, config.ErrNeedsLayer)
}

// Wire records a use of a layer without running it. The outputs are new, and look like the given ones.
func Wire(layer layers.Layer, use symbolic.Applied, like []*tf.Tensor) []*tf.Tensor {
	use.Layer = layer
	sources := slices.DeleteFunc(symbolic.Tensors(use.Inputs, use.Args), func(t *tf.Tensor) bool { return !symbolic.Is(t) })
	return symbolic.New(use, sources, tensorlist.Specs(like))
}

// Apply applies a class of keras.ops to symbolic tensors and constants.
func Apply(class string, settings config.Dict, args ...any) ([]*tf.Tensor, error) {
	o, inputs, err := New(class, settings, args, nil)
	if err != nil {
		return nil, err
	}
	if len(symbolicAmong(inputs)) == 0 {
		return layers.ApplyWith(o, nil, inputs...)
	}
	return o.Apply(inputs)
}

// plain spells one node. It keeps its first error.
type plain struct {
	node *engine.Node
	in   []*tf.Tensor
	err  error
}

func (p *plain) apply(class string, settings config.Dict, args ...any) []*tf.Tensor {
	if p.err != nil {
		return []*tf.Tensor{tf.Failed(p.err)}
	}
	outputs, err := Apply(class, settings, args...)
	if p.err = err; err != nil {
		return []*tf.Tensor{tf.Failed(err)}
	}
	return outputs
}

func (p *plain) one(class string, settings config.Dict, args ...any) *tf.Tensor {
	return p.apply(class, settings, args...)[0]
}

func (p *plain) cast(x *tf.Tensor, dtype tf.DType) *tf.Tensor {
	if x.DType() == dtype {
		return x
	}
	return p.one("Cast", config.Dict{"dtype": dtype.String()}, x)
}

// constant returns the values of an input that must not depend on the model's inputs.
func (p *plain) constant(i int) any {
	known := static(p.in[i])
	if known == nil {
		p.err = cmp.Or(p.err, errComputedSetting)
		return nil
	}
	value, err := config.EncodeLists(known)
	p.err = cmp.Or(p.err, err)
	return value
}

func (p *plain) ints(i int) []int {
	values, err := config.DecodeValue[[]int](p.constant(i))
	p.err = cmp.Or(p.err, err)
	return values
}

func anys[T any](items []T) []any { return xslices.Map(items, func(item T) any { return item }) }

// flipped returns an input, with its last two axes swapped if the attribute says so.
func (p *plain) flipped(i int, attr string) *tf.Tensor {
	if !p.node.Bool(attr) {
		return p.in[i]
	}
	if !symbolic.Is(p.in[i]) {
		return p.in[i].SwapAxes(-1, -2)
	}
	return p.apply("Swapaxes", config.Dict{"axis1": -1, "axis2": -2}, p.in[i])[0]
}

// toKerasOps returns nil for an op that has no spelling.
func (p *plain) toKerasOps() []*tf.Tensor {
	n, in, last := p.node, p.in, len(p.in)-1
	if class, ok := directOps[n.Op]; ok && (n.Op != "BiasAdd" || n.Str("data_format") == "NHWC") {
		return p.apply(class, nil, anys(in)...)
	}
	first := func(class string, settings config.Dict) []*tf.Tensor { return p.apply(class, settings, in[0]) }
	output := (*tf.Tensor)(n.Outputs[0])
	switch n.Op {
	case "Sum", "Mean", "Max", "Min", "Prod", "All", "Any":
		if in[1].Shape().Size() == 0 {
			return first("Copy", nil)
		}
		return first(n.Op, config.Dict{"axis": p.constant(1), "keepdims": n.Bool("keep_dims")})
	case "ArgMax", "ArgMin":
		return first("Argm"+n.Op[4:], config.Dict{"axis": p.constant(1)})
	case "EuclideanNorm":
		return p.apply("Sqrt", nil, p.one("Sum", config.Dict{"axis": p.constant(1), "keepdims": n.Bool("keep_dims")}, p.one("Square", nil, in[0])))
	case "Select":
		if in[0].Rank() != in[1].Rank() {
			return nil
		}
		return p.apply("Where", nil, anys(in)...)
	case "MatrixBandPart":
		y := in[:1]
		if below := p.ints(1); len(below) == 1 && below[0] >= 0 {
			y = p.apply("Triu", config.Dict{"k": -below[0]}, y[0])
		}
		if above := p.ints(2); len(above) == 1 && above[0] >= 0 {
			y = p.apply("Tril", config.Dict{"k": above[0]}, y[0])
		}
		return y
	case "Cumsum", "Cumprod":
		if n.Bool("exclusive") || n.Bool("reverse") {
			return nil
		}
		return first(n.Op, config.Dict{"axis": p.constant(1)})
	case "SquaredDifference":
		return p.apply("Square", nil, p.apply("Subtract", nil, in[0], in[1])[0])
	case "AddN":
		sum := in[:1]
		for _, x := range in[1:] {
			sum = p.apply("Add", nil, sum[0], x)
		}
		return sum
	case "ClipByValue":
		return p.apply("Maximum", nil, p.apply("Minimum", nil, in[0], in[2])[0], in[1])
	case "MatMul":
		return p.apply("Matmul", nil, p.flipped(0, "transpose_a"), p.flipped(1, "transpose_b"))
	case "BatchMatMulV2", "BatchMatMulV3":
		return p.apply("Matmul", nil, p.flipped(0, "adj_x"), p.flipped(1, "adj_y"))
	case "Einsum":
		return p.apply("Einsum", config.Dict{"subscripts": n.Str("equation")}, anys(in)...)
	case "LeakyRelu":
		slope, _ := config.EncodeValue(n.Float("alpha"))
		return first("LeakyRelu", config.Dict{"negative_slope": slope})
	case "Cast":
		return first("Cast", config.Dict{"dtype": output.DType().String()})
	case "ExpandDims":
		return first("ExpandDims", config.Dict{"axis": p.constant(1)})
	case "Squeeze":
		if axes := n.Ints("squeeze_dims"); len(axes) > 0 {
			return first("Squeeze", config.Dict{"axis": anys(axes)})
		}
		return first("Squeeze", nil)
	case "Transpose":
		return first("Transpose", config.Dict{"axes": p.constant(1)})
	case "ReverseV2":
		y := in[:1]
		for _, axis := range p.ints(1) {
			y = p.apply("Flip", config.Dict{"axis": axis}, y[0])
		}
		return y
	case "Roll":
		return first("Roll", config.Dict{"shift": p.constant(1), "axis": p.constant(2)})
	case "Pad":
		return first("Pad", config.Dict{"pad_width": p.constant(1)})
	case "PadV2":
		return p.apply("Pad", config.Dict{"pad_width": p.constant(1)}, in[0], p.constant(2))
	case "MirrorPad":
		return first("Pad", config.Dict{"pad_width": p.constant(1), "mode": strings.ToLower(n.Str("mode"))})
	case "ConcatV2":
		return p.apply("Concatenate", config.Dict{"axis": p.constant(last)}, anys(in[:last]))
	case "Pack":
		return p.apply("Stack", config.Dict{"axis": n.Int("axis")}, anys(in))
	case "Unpack":
		return first("Unstack", config.Dict{"axis": n.Int("axis")})
	case "Split":
		return p.apply("Split", config.Dict{"indices_or_sections": len(n.Outputs), "axis": p.constant(0)}, in[1])
	case "SplitV":
		sizes := p.ints(1)
		if rest, axis := slices.Index(sizes, -1), p.ints(2); rest >= 0 && len(axis) == 1 {
			sizes[rest] = (*tf.Tensor)(n.Outputs[rest]).Shape().Dim(axis[0])
		}
		return first("Split", config.Dict{"indices_or_sections": splitPoints(sizes), "axis": p.constant(2)})
	case "GatherV2":
		if n.Int("batch_dims") != 0 {
			return nil
		}
		return p.apply("Take", config.Dict{"axis": p.constant(2)}, in[0], in[1])
	case "OneHot":
		if !slices.Equal(p.ints(2), []int{1}) || !slices.Equal(p.ints(3), []int{0}) {
			return nil
		}
		return first("OneHot", config.Dict{"num_classes": p.constant(1), "axis": n.Int("axis"), "dtype": output.DType().String()})
	case "TopKV2":
		return first("TopK", config.Dict{"k": p.constant(1)})
	case "StridedSlice":
		return p.slice()
	}
	if outputs := p.withSizes(); outputs != nil {
		return outputs
	}
	return p.onImages()
}

// splitPoints turns the sizes of parts, one of which may be -1, into the positions between them.
func splitPoints(sizes []int) []any {
	sum := func(sizes []int) (total int) {
		for _, size := range sizes {
			total += size
		}
		return total
	}
	points := []any{}
	for i := 1; i < len(sizes); i++ {
		if slices.Contains(sizes[:i], -1) {
			points = append(points, -sum(sizes[i:]))
		} else {
			points = append(points, sum(sizes[:i]))
		}
	}
	return points
}

// Ellipsis returns the index "..." as a file has it.
func Ellipsis() config.Dict {
	return config.Dict{"class_name": "__ellipsis__", "config": config.Dict{}}
}

// Span returns the index start:stop:step as a file has it. Each may be nil.
func Span(start, stop, step any) config.Dict {
	return config.Dict{"class_name": "__slice__", "config": config.Dict{"start": start, "stop": stop, "step": step}}
}
