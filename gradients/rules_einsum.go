package gradients

import (
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

const (
	ellipsis     = "..."
	einsumLabels = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// einsumTerm is an operand or the result, with one label for each axis.
type einsumTerm struct {
	value  *tf.Tensor
	labels string
	batch  string // the labels that stand for the ellipsis
}

func einsumGrad(b *Backward) tensors {
	terms, ok := einsumTerms(b.Str("equation"), append(b.Inputs(), b.Grad(0)))
	if !ok {
		return b.failNotStatic("the rank of an operand with an ellipsis")
	}
	result := make(tensors, len(terms)-1)
	g := terms[len(result)]
	for i := range result {
		if b.Needs(i) {
			result[i] = terms[i].grad(g, slices.Concat(terms[:i], terms[i+1:len(result)]))
		}
	}
	return result
}

// einsumTerms pairs the equation's terms with values, and spells out each
// ellipsis with unused labels, aligned on the right as in broadcasting.
func einsumTerms(equation string, values tensors) ([]einsumTerm, bool) {
	unused := without(einsumLabels, equation)
	written := strings.Split(strings.NewReplacer(" ", "", "->", ",").Replace(equation), ",")
	terms := make([]einsumTerm, len(values))
	for i, value := range values {
		terms[i] = einsumTerm{value: value, labels: written[i]}
		if strings.Contains(written[i], ellipsis) {
			count := value.Rank() - len(written[i]) + len(ellipsis)
			if value.Rank() < 0 || count > len(unused) {
				return nil, false
			}
			terms[i].batch = unused[len(unused)-count:]
			terms[i].labels = strings.Replace(written[i], ellipsis, terms[i].batch, 1)
		}
	}
	return terms, true
}

// without drops from labels those that occur in others.
func without(labels, others string) string {
	return strings.Map(func(label rune) rune {
		if strings.ContainsRune(others, label) {
			return -1
		}
		return label
	}, labels)
}

// grad contracts g with the other operand, if there is one, into the shape of x.
func (x einsumTerm) grad(g einsumTerm, others []einsumTerm) *tf.Tensor {
	operands, inputs, broadcast := tensors{g.value}, g.labels, false
	for _, other := range others {
		broadcast = x.batch != "" && other.batch != ""
		if broadcast {
			other.value = op.BroadcastTo(other.value, other.shape(other.labels, g))
		}
		operands, inputs = append(operands, conj(other.value)), inputs+","+other.labels
	}
	var distinct string
	for _, label := range x.labels {
		distinct += without(string(label), distinct)
	}
	summed := without(distinct, inputs)
	result := op.Einsum(operands, inputs+"->"+without(distinct, summed))
	if summed != "" {
		for _, label := range summed {
			result = result.ExpandDims(strings.IndexRune(distinct, label))
		}
		result = op.BroadcastTo(result, x.shape(distinct, g))
	}
	if distinct != x.labels {
		// A repeated label reads a diagonal, and on the right it writes one.
		result = op.Einsum(tensors{result}, distinct+"->"+x.labels)
	}
	if broadcast {
		return sumTo(result, x.value, result.Shape())
	}
	return result
}

// shape gives the sizes of some of x's labels, after broadcasting to g's batch.
func (x einsumTerm) shape(labels string, g einsumTerm) *tf.Tensor {
	dims := make([]tf.Operand, len(labels))
	for i, label := range labels {
		from := x
		if strings.ContainsRune(g.batch, label) {
			from = g
		}
		dims[i] = dimOf(from.value, strings.IndexRune(from.labels, label))
	}
	return tf.ShapeOf(dims...)
}
