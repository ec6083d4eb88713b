package layers

import (
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/tf"
)

// ScoreMode says how an [Attention] compares a query with a key.
type ScoreMode string

// The score modes.
const (
	DotScore    ScoreMode = "dot"    // their dot product
	ConcatScore ScoreMode = "concat" // a learned multiple of the sum of tanh(query + key)
)

// Attention gives each step of a query a weighted mean of the steps of a value,
// as Luong describes. Its inputs are the query, the value and, if that is not
// the value, the key. It takes the bool arguments "use_causal_mask" and
// "return_attention_scores", which makes the weights a second output.
type Attention struct {
	Base
	UseScale  bool      `keras:"use_scale"` // learn a factor for the scores
	ScoreMode ScoreMode `keras:"score_mode,default=dot,oneof=dot|concat"`
	Dropout   float64   `keras:"dropout,min=0,max=1"` // of the weights
	Seed      *int64    `keras:"seed"`

	_ struct{} `keras:"causal,only=false,omitzero"`

	attentionWeighting
	scale, concatWeight *tf.Variable
}

// Build implements [Layer].
func (l *Attention) Build(b *Builder) error {
	l.setUp(b, l.Dropout, l.Seed)
	if l.UseScale {
		l.scale = b.Weight("scale", tf.Shape{}, WeightOptions{Initializer: initializers.Ones{}})
	}
	if l.ScoreMode == ConcatScore {
		l.concatWeight = b.Weight("concat_score_weight", tf.Shape{}, WeightOptions{Initializer: initializers.Ones{}})
	}
	return nil
}

// Call implements [Layer].
func (l *Attention) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	scaled := func(x *tf.Tensor) *tf.Tensor {
		if l.scale == nil {
			return x
		}
		return x.Mul(c.Read(l.scale))
	}
	query, key := scaled(inputs[0]), inputs[len(inputs)-1]
	if l.ScoreMode == DotScore {
		return l.attend(c, matMulTransposed(query, key), inputs[1])
	}
	return l.attend(c, pairwiseTanh(query, scaled(key)).Sum(-1).Mul(c.Read(l.concatWeight)), inputs[1])
}

// AdditiveAttention is like [Attention], with Bahdanau's score: a learned sum of tanh(query + key).
type AdditiveAttention struct {
	Base
	NoScale bool    `keras:"use_scale,not"`       // sum the features without learned factors
	Dropout float64 `keras:"dropout,min=0,max=1"` // of the weights
	Seed    *int64  `keras:"seed"`

	_ struct{} `keras:"causal,only=false,omitzero"`

	attentionWeighting
	scale *tf.Variable
}

// Build implements [Layer].
func (l *AdditiveAttention) Build(b *Builder) error {
	l.setUp(b, l.Dropout, l.Seed)
	if !l.NoScale {
		l.scale = b.Weight("scale", tf.Shape{b.Dim(0, -1)}, WeightOptions{})
	}
	return nil
}

// Call implements [Layer].
func (l *AdditiveAttention) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	features := pairwiseTanh(inputs[0], inputs[len(inputs)-1])
	if l.scale != nil {
		features = features.Mul(c.Read(l.scale))
	}
	return l.attend(c, features.Sum(-1), inputs[1])
}

func pairwiseTanh(query, key *tf.Tensor) *tf.Tensor {
	return query.ExpandDims(-2).Add(key.ExpandDims(-3)).Tanh()
}

// attentionWeighting is what follows the scores in Attention and AdditiveAttention.
type attentionWeighting struct{ weightDropout }

func (l *attentionWeighting) setUp(b *Builder, dropout float64, seed *int64) {
	n := len(b.Inputs())
	if n != 2 && n != 3 {
		b.fail(invalid("want a query, a value and at most a key, got %d inputs", n))
	}
	for i := range n {
		b.RankAtLeast(i, 2)
	}
	b.KeepMask()
	l.start(b, dropout, seed)
}

func (l *attentionWeighting) attend(c *Call, scores, value *tf.Tensor) ([]*tf.Tensor, error) {
	mask := expandMask(c.Mask(1), -2)
	if Arg[bool](c, "use_causal_mask") {
		mask = intersect(mask, relativePositions(c, scores, scores, -2, -1).GreaterEqual(0))
	}
	weights := l.drop(c, zeroEmptyRows(maskedSoftmax(scores, mask), mask))
	y := weights.MatMul(value)
	if c.Mask(0) != nil {
		y = tf.Where(c.Mask(0).ExpandDims(-1), y, 0)
	}
	if Arg[bool](c, "return_attention_scores") {
		return []*tf.Tensor{y, weights}, nil
	}
	return one(y)
}
