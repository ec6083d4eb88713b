package layers

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/tf"
)

const einsumAlphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// einsumLabels are the parts of an equation, with labels in place of "...".
type einsumLabels struct {
	input, kernel, output string
	shaped                string // the output's labels that OutputShape describes
}

var einsumForm = regexp.MustCompile(`^(\.{3})?([a-zA-Z]+)(\.{3})?,([a-zA-Z]+)->(\.{3})?([a-zA-Z]+)(\.{3})?$`)

func parseEinsum(equation string, rank int) (einsumLabels, error) {
	parts := einsumForm.FindStringSubmatch(equation)
	if parts == nil || parts[1] != parts[5] || parts[3] != parts[7] || parts[1] != "" && parts[3] != "" {
		return einsumLabels{}, invalid(`want an equation like "ab,bc->ac", "...b,bc->...c" or "ab...,bc->ac...", got %.100q`, equation)
	}
	labels := einsumLabels{input: parts[2], kernel: parts[4], output: parts[6], shaped: parts[6][1:]}
	unused := slices.DeleteFunc([]rune(einsumAlphabet), func(r rune) bool { return strings.ContainsRune(equation, r) })
	elided := rank - len(labels.input)
	switch {
	case elided == 0:
	case elided < 0 || elided > len(unused) || parts[1]+parts[3] == "":
		return einsumLabels{}, invalid("the equation %.100q does not fit an input of rank %d", equation, rank)
	case parts[1] != "":
		labels.shaped = labels.output
		labels.input, labels.output = string(unused[:elided])+labels.input, string(unused[:elided])+labels.output
	default:
		labels.input, labels.output = labels.input+string(unused[:elided]), labels.output+string(unused[:elided])
	}
	return labels, nil
}

// sizes finds the size of each label.
func (e einsumLabels) sizes(input tf.Shape, output []int) (map[rune]int, error) {
	if len(output) != len(e.shaped) {
		return nil, invalid("want a size in OutputShape for each of the labels %q, got %v", e.shaped, output)
	}
	sizes := map[rune]int{}
	for axis, label := range e.input {
		sizes[label] = input[axis]
	}
	for axis, label := range e.shaped {
		size, shared := sizes[label]
		if !shared && !strings.ContainsRune(e.kernel, label) {
			return nil, invalid("the output's label %q is in neither the input nor the kernel", label)
		}
		if shared && !(tf.Shape{size}).Compatible(tf.Shape{output[axis]}) {
			return nil, invalid("label %q has size %d in the input and %d in OutputShape", label, size, output[axis])
		}
		if !shared || size == tf.Unknown {
			sizes[label] = output[axis]
		}
	}
	for _, label := range e.kernel {
		if _, ok := sizes[label]; !ok {
			return nil, invalid("the kernel's label %q has a size in neither the input nor OutputShape", label)
		}
	}
	return sizes, nil
}

// asMatrixProduct reports whether the equation only sums the input's last axes
// with the kernel's first, and how many those are.
func (e einsumLabels) asMatrixProduct() (summed int, ok bool) {
	for summed = 1; summed < len(e.kernel) && summed < len(e.input); summed++ {
		kept, found := strings.CutSuffix(e.input, e.kernel[:summed])
		if found && e.output == kept+e.kernel[summed:] {
			labels := []byte(kept + e.kernel)
			slices.Sort(labels)
			return summed, len(slices.Compact(labels)) == len(labels)
		}
	}
	return 0, false
}
