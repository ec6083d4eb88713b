package gradients

import (
	"fmt"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A Gradient is the gradient with respect to one source.
//
// That of a variable which was only read with Gather is sparse: Values has a row
// for each of Indices, which may repeat, and all other rows are zero.
type Gradient struct {
	Values  *tf.Tensor
	Indices *tf.Tensor // a vector, or nil if the gradient is dense
	Rows    int        // of the whole gradient, if it is sparse
}

// Dense returns the gradient with the shape of its source.
func (g Gradient) Dense() *tf.Tensor {
	switch {
	case g.Values == nil:
		return tf.Failed(tf.Errorf(tf.InvalidArgument, "the gradient is absent, since the target does not depend on its source"))
	case g.Indices == nil:
		return g.Values
	}
	return op.UnsortedSegmentSum(g.Values, g.Indices, tf.Constant(g.Rows, tf.Int32))
}

// String prints the values, after the indices of the rows if it is sparse.
func (g Gradient) String() string {
	switch {
	case g.Values == nil:
		return "no gradient"
	case g.Indices == nil:
		return g.Values.String()
	}
	return fmt.Sprintf("rows %v of %d: %v", g.Indices, g.Rows, g.Values)
}

// sum adds the gradients that reached one tensor. It stays sparse if they all are.
func sum(terms []Gradient) Gradient {
	if len(terms) == 1 {
		return terms[0]
	}
	var values, indices tensors
	for _, term := range terms {
		if term.Indices != nil {
			values, indices = append(values, term.Values), append(indices, term.Indices.Cast(tf.Int64))
		}
	}
	if len(values) == len(terms) {
		return Gradient{Values: tf.Concat(0, values...), Indices: tf.Concat(0, indices...), Rows: terms[0].Rows}
	}
	return Gradient{Values: op.AddN(xslices.Map(terms, Gradient.Dense))}
}
