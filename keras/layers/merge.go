package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// Add sums its inputs. As in the other elementwise merges, they broadcast, one of a
// lower rank gets new axes after the batch axis, and a step is masked if it is in all of them.
type Add struct {
	Base
	elementwise
}

// Call implements [Layer].
func (l *Add) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(fold(l.align(c, inputs), (*tf.Tensor).Add))
}

// Subtract subtracts its second input from its first.
type Subtract struct {
	Base
	elementwise
}

// Call implements [Layer].
func (l *Subtract) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if len(inputs) != 2 {
		return nil, invalid("want 2 inputs, got %d", len(inputs))
	}
	return one(fold(l.align(c, inputs), (*tf.Tensor).Sub))
}

// Average takes the mean of its inputs.
type Average struct {
	Base
	elementwise
}

// Call implements [Layer].
func (l *Average) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(fold(l.align(c, inputs), (*tf.Tensor).Add).Cast(c.DType()).Div(len(inputs)))
}

// Multiply multiplies its inputs, leaving out the masked steps of each.
type Multiply struct {
	Base
	elementwise
}

// Call implements [Layer].
func (l *Multiply) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	factors := l.align(c, inputs)
	for i, x := range factors {
		if mask := MaskOf(x); mask != nil {
			factors[i] = tf.Where(mask.ExpandDims(-1), x, 1)
		}
	}
	product := fold(factors, (*tf.Tensor).Mul)
	if mask := unionOfMasks(inputs); mask != nil {
		product = tf.Where(mask.ExpandDims(-1), product, 0)
	}
	return one(product)
}

// Maximum takes the largest of its inputs, leaving out the masked steps of each.
type Maximum struct {
	Base
	elementwise
}

// Call implements [Layer].
func (l *Maximum) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(foldUnmasked(l.align(c, inputs), (*tf.Tensor).Maximum))
}

// Minimum takes the smallest of its inputs, leaving out the masked steps of each.
type Minimum struct {
	Base
	elementwise
}

// Call implements [Layer].
func (l *Minimum) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(foldUnmasked(l.align(c, inputs), (*tf.Tensor).Minimum))
}

// elementwise is what the merges of equally shaped inputs share.
type elementwise struct{}

// Build implements [Layer].
func (elementwise) Build(b *Builder) error {
	b.RankAtLeast(0, 0)
	for i := range b.Inputs() {
		b.RankAtLeast(i, 0)
	}
	return nil
}

// OutputMasks implements [Masker].
func (elementwise) OutputMasks(_ *Call, inputs []*tf.Tensor) []*tf.Tensor {
	return []*tf.Tensor{unionOfMasks(inputs)}
}

// align gives the inputs one dtype and rank.
func (elementwise) align(c *Call, inputs []*tf.Tensor) []*tf.Tensor {
	aligned, rank := commonDType(c, inputs), 0
	for _, x := range inputs {
		rank = max(rank, x.Rank())
	}
	for i, x := range inputs {
		for missing := rank - x.Rank(); missing > 0 && x.Rank() > 0; missing-- {
			aligned[i] = aligned[i].ExpandDims(1)
		}
	}
	return aligned
}

// commonDType casts inputs whose dtypes differ to the one that the layer computes in.
func commonDType(c *Call, inputs []*tf.Tensor) []*tf.Tensor {
	cast := slices.Clone(inputs)
	if !slices.ContainsFunc(inputs, func(x *tf.Tensor) bool { return x.DType() != inputs[0].DType() }) {
		return cast
	}
	for i, x := range inputs {
		if x.DType() != c.DType() {
			cast[i] = attachMask(x.Cast(c.DType()), MaskOf(x))
		}
	}
	return cast
}

type binaryOp func(*tf.Tensor, tf.Operand) *tf.Tensor

func fold(operands []*tf.Tensor, combine binaryOp) *tf.Tensor {
	result := operands[0]
	for _, x := range operands[1:] {
		result = combine(result, x)
	}
	return result
}

// foldUnmasked stands the other operand in for a masked one, which suits a maximum or minimum.
func foldUnmasked(operands []*tf.Tensor, combine binaryOp) *tf.Tensor {
	result := operands[0]
	for i, x := range operands[1:] {
		if mask := MaskOf(x); mask != nil {
			x = tf.Where(mask.ExpandDims(-1), x, result)
		}
		if mask := unionOfMasks(operands[:i+1]); mask != nil {
			result = tf.Where(mask.ExpandDims(-1), result, x)
		}
		result = combine(result, x)
	}
	return result
}

// unionOfMasks is nil if any input has no mask, since that one hides no step.
func unionOfMasks(inputs []*tf.Tensor) *tf.Tensor {
	masks := xslices.Map(inputs, MaskOf)
	if slices.Contains(masks, nil) {
		return nil
	}
	return fold(masks, (*tf.Tensor).Or)
}
