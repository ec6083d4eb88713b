package layers

import (
	"cmp"
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

// heads is what MultiHeadAttention and GroupQueryAttention keep from Build, and gives them their Call.
type heads struct {
	weightDropout
	query, key, gate, value, output *EinsumDense // gate may be nil

	scale        float64
	repeats      int // query heads for each key head
	window       int
	ownQueryMask bool
	attended     int   // the number of attention axes
	order        []int // of a projection's axes: the batch axes and heads, the attention axes, the features
}

type headSettings struct {
	template     *EinsumDense // has the settings of the weights
	activity     regularizers.Regularizer
	noBias, gate bool
	privateNames bool // Python has no public attributes for the projections

	queryHeads, keyHeads, keyDim, valueDim int
	outputShape, axes                      []int
}

var attentionInputs = []string{"query", "value", "key"}

func (l *heads) setUp(b *Builder, s headSettings) error {
	specs, err := attentionSpecs(b)
	if err != nil {
		return err
	}
	query, value, key := specs[0], specs[1], specs[2]
	if err := l.orderAxes(query.Shape, s.axes); err != nil {
		return err
	}
	l.scale, l.repeats = 1/math.Sqrt(float64(s.keyDim)), s.queryHeads/s.keyHeads
	l.query = s.project(b, "query", query, 1, s.queryHeads, s.keyDim)
	l.key = s.project(b, "key", key, 1, s.keyHeads, s.keyDim)
	if s.gate {
		l.gate = s.project(b, "gate", query, 1, s.queryHeads, s.valueDim)
	}
	l.value = s.project(b, "value", value, 1, s.keyHeads, s.valueDim)
	last := len(query.Shape) - 1
	if len(s.outputShape) == 0 {
		s.outputShape = query.Shape[last:]
	}
	mixed := tf.Spec{DType: query.DType, Shape: slices.Concat(query.Shape[:last], []int{s.queryHeads, s.valueDim})}
	l.output = s.project(b, "output", mixed, 2, s.outputShape...)
	return nil
}

// attentionSpecs describes the query, the value and the key.
func attentionSpecs(b *Builder) ([]tf.Spec, error) {
	specs := b.Inputs()
	for _, name := range attentionInputs[min(len(specs), 3):] {
		specs = append(specs, b.Args(name)...)
	}
	if len(specs) == 3 && specs[2].DType == 0 || len(specs) == 2 {
		specs = append(specs[:2], specs[1])
	}
	if len(specs) != 3 {
		return nil, invalid("want a query, a value and at most a key, got %d inputs", len(specs))
	}
	query, value, key := specs[0].Shape, specs[1].Shape, specs[2].Shape
	if rank := len(query); rank < 3 || len(value) != rank || len(key) != rank || !value[:rank-1].Compatible(key[:rank-1]) {
		return nil, invalid("want a query, value and key of one rank, 3 or more, and as many keys as values, got shapes %v, %v and %v", query, value, key)
	}
	return specs, nil
}

func (l *heads) orderAxes(query tf.Shape, setting []int) error {
	rank := len(query)
	axes := xslices.Range(1, rank-1)
	if len(setting) > 0 {
		axes = nil
	}
	for _, axis := range setting {
		if axis < 0 {
			axis += rank
		}
		if axis < 1 || axis >= rank-1 || slices.Contains(axes, axis) {
			return invalid("want distinct AttentionAxes between the first and the last axis of shape %v, got %v", query, setting)
		}
		axes = append(axes, axis)
	}
	others := slices.DeleteFunc(xslices.Range(0, rank), func(axis int) bool { return slices.Contains(axes, axis) })
	l.attended, l.order = len(axes), slices.Concat(others, axes, []int{rank})
	return nil
}

// project adds the sublayer that maps the last axes of an input, so many of them, to the given sizes.
func (s headSettings) project(b *Builder, role string, input tf.Spec, summed int, sizes ...int) *EinsumDense {
	rank := len(input.Shape)
	if rank+len(sizes) > len(einsumAlphabet) {
		b.fail(invalid("shape %v and the sizes %v have more than %d axes", input.Shape, sizes, len(einsumAlphabet)))
		return nil
	}
	kept, from, to := einsumAlphabet[:rank-summed], einsumAlphabet[rank-summed:rank], einsumAlphabet[rank:rank+len(sizes)]
	dense := shallowCopy(s.template).(*EinsumDense)
	dense.Name, dense.ActivityRegularizer = role, s.activity
	dense.Equation = kept + from + "," + from + to + "->" + kept + to
	dense.OutputShape = append(slices.Repeat([]int{tf.Unknown}, len(kept)-1), sizes...)
	if !s.noBias {
		dense.BiasAxes = to
	}
	switch role {
	case "gate":
		dense.Activation = activations.Sigmoid
	case "output":
		dense.Name = "attention_output"
	}
	attribute := role + "_dense"
	if s.privateNames || role == "gate" {
		attribute = "_" + attribute
	}
	b.Sublayer(attribute, dense, input)
	return dense
}

// attentionOperands returns the query, the value and the key.
func attentionOperands(c *Call, inputs []*tf.Tensor) (query, value, key *tf.Tensor) {
	operands := slices.Clone(inputs)
	for _, name := range attentionInputs[len(inputs):] {
		operands = append(operands, Arg[*tf.Tensor](c, name))
	}
	return operands[0], operands[1], cmp.Or(operands[2], operands[1])
}

// Call implements [Layer].
func (l *heads) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	query, value, key := attentionOperands(c, inputs)
	if query == nil || value == nil {
		return nil, invalid("want a query and a value")
	}
	q := c.Apply(l.query, query).Mul(l.scale).Transpose(l.order...)
	k, v := l.perQueryHead(c.Apply(l.key, key)), l.perQueryHead(c.Apply(l.value, value))
	if err := tensorlist.FirstFailure([]*tf.Tensor{q, k, v}); err != nil {
		return nil, err
	}
	wantWeights := Arg[bool](c, "return_attention_scores")
	mask := l.mask(c, query, value, key)
	mixed, weights := l.attend(c, q, k, v, mask, wantWeights)

	restored := make([]int, len(l.order))
	for position, axis := range l.order {
		restored[axis] = position
	}
	mixed = mixed.Transpose(restored...)
	if l.gate != nil {
		mixed = mixed.Mul(c.Apply(l.gate, query))
	}
	y := attachMask(c.Apply(l.output, mixed), l.queryMask(c, query))
	if wantWeights {
		return []*tf.Tensor{y, attachMask(weights, mask)}, nil
	}
	return one(y)
}

func (l *heads) perQueryHead(x *tf.Tensor) *tf.Tensor {
	if l.repeats > 1 {
		x = x.Repeat(l.repeats, -2)
	}
	return x.Transpose(l.order...)
}

// attend takes projections whose axes are in order, and makes the attention axes one for the products.
func (l *heads) attend(c *Call, q, k, v, mask *tf.Tensor, wantWeights bool) (mixed, weights *tf.Tensor) {
	last := q.Rank() - 1
	first := last - l.attended
	var weightsShape *tf.Tensor
	if l.attended > 1 {
		weightsShape = tf.ShapeOf(append(sizesOf(q, xslices.Range(0, last)...), sizesOf(k, xslices.Range(first, last)...)...)...)
		if mask != nil {
			mask = flattenAxes(flattenAxes(mask.BroadcastTo(weightsShape), last, last+l.attended), first, last)
		}
	}
	queries := flattenAxes(q, first, last)
	// Keras gives a query that may see nothing the mean of the values in the common case, and else zeros.
	even := l.rate == 0 && !wantWeights && q.Rank() == 4
	if even {
		queries = zeroEmptyRows(queries, mask)
	}
	if weights = maskedSoftmax(matMulTransposed(queries, flattenAxes(k, first, last)), mask); !even {
		weights = zeroEmptyRows(weights, mask)
	}
	mixed = l.drop(c, weights).MatMul(flattenAxes(v, first, last))
	if l.attended == 1 {
		return mixed, weights
	}
	return reshapeLeading(mixed, q, last, v.Shape().Dim(-1)), weights.ReshapeTo(weightsShape)
}

func (l *heads) queryMask(c *Call, query *tf.Tensor) *tf.Tensor {
	if given := Arg[*tf.Tensor](c, "query_mask"); given != nil && !l.ownQueryMask {
		return given.Cast(tf.Bool)
	}
	return MaskOf(query)
}

// mask combines all that hides a key from a query, in the rank of the weights.
func (l *heads) mask(c *Call, query, value, key *tf.Tensor) *tf.Tensor {
	keyMask := Arg[*tf.Tensor](c, "key_mask")
	if keyMask == nil && key != value {
		keyMask = MaskOf(key)
	}
	mask := intersect(
		expandMask(l.queryMask(c, query), -1),
		expandMask(cmp.Or(Arg[*tf.Tensor](c, "value_mask"), MaskOf(value)), -2),
		expandMask(keyMask, -2),
	)
	if Arg[bool](c, "use_causal_mask") {
		mask = intersect(mask, relativePositions(c, query, value, 1, 1).GreaterEqual(0))
	}
	if l.window > 0 {
		mask = intersect(mask, relativePositions(c, query, value, 1, 1).Abs().Less(l.window))
	}
	if given := Arg[*tf.Tensor](c, "attention_mask"); given != nil {
		mask = intersect(mask, given.Cast(tf.Bool))
	}
	if mask == nil || mask.Rank() < 0 {
		return mask
	}
	for range len(l.order) - 1 + l.attended - mask.Rank() {
		mask = mask.ExpandDims(-2*l.attended - 1)
	}
	return mask
}
