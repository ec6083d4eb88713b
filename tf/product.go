package tf

import (
	"slices"
	"strings"
)

// MatMul returns the matrix product over the last two axes, and broadcasts the
// axes before them. As in NumPy, a vector counts as a row on the left and as a
// column on the right, and that axis is dropped from the result.
func (t *Tensor) MatMul(y Operand) *Tensor {
	right := t.like(y)
	switch {
	case t.Rank() == 2 && right.Rank() == 2:
		return rawMatMul(t, right)
	case right.Rank() == 1:
		return t.MatMul(right.ExpandDims(-1)).Squeeze(-1)
	case t.Rank() == 1:
		return t.ExpandDims(0).MatMul(right).Squeeze(-2)
	}
	return rawBatchMatMulV2(t, right)
}

// Tensordot multiplies a and b and sums over pairs of axes: axesA[i] of a with
// axesB[i] of b. The result has a's other axes, then b's. With no axes it is
// the outer product.
func Tensordot(a, b *Tensor, axesA, axesB []int) *Tensor {
	if len(axesA) != len(axesB) {
		return invalid("Tensordot: the axes %v and %v do not pair up", axesA, axesB)
	}
	for _, t := range []*Tensor{a, b} {
		if t.Rank() < 0 || t.Rank() > len(einsumLabels)/2 {
			return t.refuse("Tensordot needs known ranks of at most %d, got shape %v", len(einsumLabels)/2, t.Shape())
		}
	}
	left := []byte(einsumLabels[:a.Rank()])
	right := []byte(einsumLabels[a.Rank():][:b.Rank()])
	kept := slices.Concat(left, right)
	for i := range axesA {
		axisA, err := a.resolveAxis("Tensordot", axesA[i])
		if err != nil {
			return Failed(err)
		}
		axisB, err := b.resolveAxis("Tensordot", axesB[i])
		if err != nil {
			return Failed(err)
		}
		if !slices.Contains(kept, left[axisA]) || !slices.Contains(kept, right[axisB]) {
			return invalid("Tensordot: an axis is named twice in %v or %v", axesA, axesB)
		}
		kept = slices.DeleteFunc(kept, func(label byte) bool { return label == left[axisA] || label == right[axisB] })
		right[axisB] = left[axisA]
	}
	return Einsum(string(left)+","+string(right)+"->"+string(kept), a, b)
}

// einsumLabels are the letters that may name an axis, in the order that an
// implicit output has them.
const einsumLabels = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

// Einsum computes a sum of products in Einstein's notation, as NumPy does:
// "bij,bjk->bik" multiplies batches of matrices. "..." stands for axes that
// broadcast. Without "->", the result has the letters that occur once, in
// alphabetical order. More than two tensors are contracted from left to right.
func Einsum(equation string, ts ...*Tensor) *Tensor {
	inputs, output, explicit := strings.Cut(strings.Join(strings.Fields(equation), ""), "->")
	terms := strings.Split(inputs, ",")
	if len(terms) != len(ts) {
		return invalid("Einsum: %q has %d operands, got %d tensors", equation, len(terms), len(ts))
	}
	if !explicit {
		output = labelsWhere(inputs, func(label string) bool { return strings.Count(inputs, label) == 1 })
	}
	for _, term := range append(slices.Clip(terms), output) {
		if strings.Trim(strings.Replace(term, "...", "", 1), einsumLabels) != "" {
			return invalid(`Einsum: %q in %q may hold only letters and one "..."`, term, equation)
		}
	}
	for _, label := range strings.Split(strings.Replace(output, "...", "", 1), "") {
		if strings.Count(output, label) > 1 || !strings.Contains(inputs, label) {
			return invalid("Einsum: %s must occur once in the output of %q, and in an operand", label, equation)
		}
	}
	for len(ts) > 2 {
		pair, later := terms[0]+","+terms[1], strings.Join(terms[2:], "")+output
		partial := labelsWhere(pair, func(label string) bool { return strings.Contains(later, label) })
		ts = append([]*Tensor{rawEinsum(ts[:2], pair+"->"+partial)}, ts[2:]...)
		terms = append([]string{partial}, terms[2:]...)
	}
	return rawEinsum(ts, strings.Join(terms, ",")+"->"+output)
}

// labelsWhere builds an output from the chosen letters of some terms, after
// their ellipsis if they have one.
func labelsWhere(terms string, chosen func(label string) bool) string {
	var output strings.Builder
	if strings.Contains(terms, "...") {
		output.WriteString("...")
	}
	for _, label := range strings.Split(einsumLabels, "") {
		if strings.Contains(terms, label) && chosen(label) {
			output.WriteString(label)
		}
	}
	return output.String()
}
