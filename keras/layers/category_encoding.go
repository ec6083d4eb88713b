package layers

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// An OutputMode is a way to represent categories.
type OutputMode string

// MultiHot, Count and TFIDF turn each row of a matrix into one vector, with a
// place for each category. They take a vector as a single row.
const (
	Indices  OutputMode = "int"       // the number of each category
	OneHot   OutputMode = "one_hot"   // a new last axis, which replaces one of size 1
	MultiHot OutputMode = "multi_hot" // 1 for each category that occurs
	Count    OutputMode = "count"     // how often each occurs
	TFIDF    OutputMode = "tf_idf"    // the counts times the inverse document frequencies
)

// encode represents indices, of which those from depth up are dropped. The weights may be nil.
func (m OutputMode) encode(indices *tf.Tensor, depth int, dtype tf.DType, weights *tf.Tensor) *tf.Tensor {
	if m == Indices {
		return indices.Cast(dtype)
	}
	if indices = indices.Cast(tf.Int64); indices.Rank() == 0 {
		indices = indices.ExpandDims(0)
	}
	switch {
	case m == OneHot:
		return withoutLastOne(indices).OneHot(depth, dtype)
	case indices.Rank() > 2 && m == MultiHot:
		return indices.OneHot(depth, dtype).Max(1)
	case indices.Rank() > 2 && weights != nil:
		return indices.OneHot(depth, dtype).Mul(weights.Cast(dtype).ExpandDims(-1)).Sum(1)
	case indices.Rank() > 2:
		return indices.OneHot(depth, dtype).Sum(1)
	case weights == nil:
		weights = tf.Zeros(tf.Int32, 0) // a GPU cannot count in int64
	default:
		weights = widen(weights.Cast(dtype)).BroadcastTo(indices.DynamicShape())
	}
	counts := op.DenseBincount(indices, tf.Scalar(int64(depth)), weights, op.DenseBincountBinaryOutput(m == MultiHot))
	return counts.Cast(dtype)
}

// withoutLastOne drops the last axis of a batch if it has size 1.
func withoutLastOne(x *tf.Tensor) *tf.Tensor {
	if x.Rank() > 1 && x.Shape().Dim(-1) == 1 {
		return x.Squeeze(-1)
	}
	return x
}

// CategoryEncoding turns indices below NumTokens into vectors of that length.
// For Count, the argument "count_weights" says how much each index counts.
type CategoryEncoding struct {
	Base
	NumTokens  int        `keras:"num_tokens,required,min=1,max=2147483647"`
	OutputMode OutputMode `keras:"output_mode,default=multi_hot,oneof=one_hot|multi_hot|count"`
	_          struct{}   `keras:"sparse,only=false"`

	dtype tf.DType
}

// Build implements [Layer].
func (l *CategoryEncoding) Build(b *Builder) error {
	b.Input()
	b.KeepDTypes()
	l.dtype = b.DType()
	return nil
}

// Call implements [Layer].
func (l *CategoryEncoding) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	weights := Arg[*tf.Tensor](c, "count_weights")
	if weights != nil && l.OutputMode != Count {
		return nil, invalid("count_weights needs the output mode %s, got %s", Count, l.OutputMode)
	}
	return one(l.OutputMode.encode(inputs[0], l.NumTokens, l.dtype, weights))
}
