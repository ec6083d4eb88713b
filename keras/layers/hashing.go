package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Hashing puts strings or integers into bins by a hash that is the same on every machine.
type Hashing struct {
	Base
	NumBins int `keras:"num_bins,required,min=1"`
	// MaskValue is a string or an integer that gets bin 0 for itself.
	MaskValue any `keras:"mask_value"`
	// Salt is one or two numbers. With it the hash is SipHash, and else FarmHash.
	Salt       []int      `keras:"salt,scalar"`
	OutputMode OutputMode `keras:"output_mode,default=int,oneof=int|one_hot|multi_hot|count"`
	_          struct{}   `keras:"sparse,only=false"`

	mask  tf.Operand
	dtype tf.DType
}

// Build implements [Layer].
func (l *Hashing) Build(b *Builder) error {
	input := b.Input()
	b.KeepDTypes()
	b.fail(checkSalt(l.Salt))
	if l.dtype = b.DType(); l.OutputMode == Indices {
		l.dtype = l.Policy.hashDType()
	}
	if l.MaskValue == nil || l.NumBins == 1 {
		return nil
	}
	value, err := config.EncodeValue(l.MaskValue)
	switch {
	case err != nil:
	case input.DType == tf.String:
		l.mask, err = config.DecodeValue[string](value)
	default:
		l.mask, err = config.DecodeValue[int64](value)
	}
	if err != nil {
		return invalid("MaskValue does not suit an input of %v: %v", input.DType, err)
	}
	return nil
}

// Call implements [Layer].
func (l *Hashing) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x := inputs[0]
	if l.mask == nil {
		return one(l.OutputMode.encode(hashBins(x, l.NumBins, l.Salt), l.NumBins, l.dtype, nil))
	}
	bins := tf.Where(x.Equal(l.mask), 0, hashBins(x, l.NumBins-1, l.Salt).Add(1))
	return one(l.OutputMode.encode(bins, l.NumBins, l.dtype, nil))
}

func checkSalt(salt []int) error {
	if len(salt) > 2 {
		return invalid("want one or two numbers for Salt, got %v", salt)
	}
	return nil
}

// hashBins hashes numbers by their decimal digits.
func hashBins(x *tf.Tensor, bins int, salt []int) *tf.Tensor {
	if x.DType() != tf.String {
		x = op.AsString(x.Cast(tf.Int64))
	}
	if len(salt) == 0 {
		return op.StringToHashBucketFast(x, bins)
	}
	return op.StringToHashBucketStrong(x, bins, slices.Repeat(salt, 2/len(salt)))
}

// HashedCrossing puts each combination of two or more features into a bin.
// They are strings or integers, all of shape [batch] or all of shape [batch, 1].
type HashedCrossing struct {
	Base
	NumBins    int        `keras:"num_bins,required,min=1"`
	OutputMode OutputMode `keras:"output_mode,default=int,oneof=int|one_hot"`
	_          struct{}   `keras:"sparse,only=false"`
}

// Build implements [Layer].
func (l *HashedCrossing) Build(b *Builder) error {
	inputs := b.Inputs()
	if len(inputs) < 2 {
		return invalid("want 2 inputs or more, got %d", len(inputs))
	}
	rank := min(max(inputs[0].Shape.Rank(), 1), 2)
	for i, input := range inputs {
		b.Rank(i, rank)
		if rank == 2 && b.Dim(i, 1) != 1 || input.DType != tf.String && !input.DType.IsInteger() {
			return invalid("want one string or integer for each sample, got %v for input %d", input, i)
		}
	}
	return nil
}

// Call implements [Layer].
func (l *HashedCrossing) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	const tensorFlowsKey = 0xDECAFCAFFE
	var columns []*tf.Tensor
	for _, x := range inputs {
		if x.DType() != tf.String {
			x = x.Cast(tf.Int64)
		}
		columns = append(columns, x.Reshape(-1, 1))
	}
	_, bins, _ := op.SparseCross(nil, nil, nil, columns, true, l.NumBins, tensorFlowsKey, tf.Int64, tf.Int64)
	dtype := c.DType()
	if l.OutputMode == Indices {
		dtype = l.Policy.hashDType()
	}
	return one(l.OutputMode.encode(reshapeLeading(bins, inputs[0], inputs[0].Rank()), l.NumBins, dtype, nil))
}

// hashDType is the dtype of the indices of bins.
func (p Policy) hashDType() tf.DType {
	if p == "int32" {
		return tf.Int32
	}
	return tf.Int64
}
