package rowwise

import (
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// alignRules are those of the ops that keep an axis whole or consume it. A rule returns nil if it cannot tell.
var alignRules = map[opinfo.Axes]func(n *node) alignment{
	opinfo.Elementwise: func(n *node) alignment { return broadcasting(n.inputs, n.rank()) },
	opinfo.Selects:     selects,
	opinfo.AddsBias: func(n *node) alignment {
		return alignment{0: inPlace(n.inputs[0]), 1: {n.channelAxis()}}
	},
	opinfo.LooksUp:    func(n *node) alignment { return alignment{1: inPlace(n.inputs[1])} },
	opinfo.PerElement: func(n *node) alignment { return alignment{0: inPlace(n.inputs[0])} },
	opinfo.OneHot:     func(n *node) alignment { return n.inserts(n.int("axis"), 0) },

	opinfo.PerSample:       perSample,
	opinfo.ParsesExamples:  perSample,
	opinfo.SpreadsSamples:  spreadsSamples,
	opinfo.NormalizesBatch: normalizesBatch,
	opinfo.LastAxis:        func(n *node) alignment { return alignment{0: inPlace(n.inputs[0], -1)} },
	opinfo.LastTwoAxes:     func(n *node) alignment { return alignment{0: inPlace(n.inputs[0], -2, -1)} },
	opinfo.AlongAxes: func(n *node) alignment {
		return given(n.inputs[len(n.inputs)-1], func(axes []int) alignment { return alignment{0: inPlace(n.inputs[0], axes...)} })
	},
	opinfo.Reduces: reduces,
	opinfo.ReversesSequences: func(n *node) alignment {
		return alignment{0: inPlace(n.inputs[0], n.int("seq_dim")), 1: {max(n.int("batch_dim"), consumed)}}
	},
	opinfo.RecurrentCell: func(*node) alignment { return alignment{0: {0, consumed}, 1: {0, consumed}, 2: {0, consumed}} },
	opinfo.RecurrentSequence: func(*node) alignment {
		return alignment{1: {consumed, 1, consumed}, 2: {1, consumed}, 3: {1, consumed}}
	},
	opinfo.MatMul: matMul,
	opinfo.Einsum: einsum,

	opinfo.Transpose:    transpose,
	opinfo.ExpandDims:   expandDims,
	opinfo.Squeeze:      squeeze,
	opinfo.Pack:         func(n *node) alignment { return n.inserts(n.int("axis"), xslices.Range(0, len(n.inputs))...) },
	opinfo.Unpack:       func(n *node) alignment { return alignment{0: dropping(n.inputs[0], n.int("axis"))} },
	opinfo.Concat:       joinsOrSplits,
	opinfo.Split:        joinsOrSplits,
	opinfo.SplitV:       joinsOrSplits,
	opinfo.Slice:        slice,
	opinfo.StridedSlice: stridedSlice,
	opinfo.Pad:          pad,
	opinfo.Gather:       gather,
	opinfo.GatherNd:     func(n *node) alignment { return alignment{1: inPlace(n.inputs[1], -1)} },
}

// alignsOutput reports whether the node's rule speaks of an output.
func (n *node) alignsOutput(i int) bool {
	switch n.traits.Axes {
	case opinfo.NormalizesBatch:
		return i == 0
	case opinfo.ParsesExamples: // A feature of any length is padded to the batch's longest.
		dims := n.inferred[i].dims
		return n.outputNames[i] == "dense_values" && len(dims) > 0 && !slices.Contains(dims[1:], unknown)
	}
	return true
}

func (n *node) rank() int { return len(n.inferred[0].dims) }

func (n *node) channelAxis() int {
	if strings.HasPrefix(n.str("data_format"), "NC") && len(n.inputs[0].dims) > 1 {
		return 1
	}
	return len(n.inputs[0].dims) - 1
}

// given applies a rule that needs the values of a setting.
func given(setting *fact, rule func(values []int) alignment) alignment {
	if values, ok := setting.constants(); ok {
		return rule(values)
	}
	return nil
}

// checked takes the batch size out of a setting, once a rule has found its use there to be sound.
func (n *node) checked(setting int) {
	n.inputs = slices.Clone(n.inputs)
	n.inputs[setting] = &fact{}
}

func selects(n *node) alignment {
	aligned := broadcasting(n.inputs, n.rank())
	if aligned != nil && len(n.inputs[0].dims) == 1 {
		aligned[0] = []int{0}
	}
	return aligned
}

func perSample(n *node) alignment {
	if format := n.str("data_format"); format != "" && format[0] != 'N' {
		return nil
	}
	return alignment{0: only(n.inputs[0], 0, 0)}
}

func spreadsSamples(n *node) alignment {
	sizes, source := n.inputs[0].elements, n.inputs[2]
	if len(sizes) == 0 || slices.ContainsFunc(sizes[1:], size.hasBatch) || sizes[0].hasBatch() != (source.axis() == 0) {
		return nil
	}
	n.checked(0)
	if len(sizes) == len(source.dims) && sizes[0].hasBatch() {
		n.inferred[0] = &fact{dtype: n.outputTypes[0], dims: append([]size{unknown}, sizes[1:]...)}
	}
	return alignment{2: only(source, 0, 0)}
}

func normalizesBatch(n *node) alignment {
	channel := n.channelAxis()
	if !n.bool("is_training") {
		return alignment{0: inPlace(n.inputs[0], channel)}
	}
	// Keras 2's layer normalization makes each row a channel.
	return alignment{0: only(n.inputs[0], channel, channel), 1: {channel}, 2: {channel}}
}

func reduces(n *node) alignment {
	return given(n.inputs[1], func(axes []int) alignment {
		if n.bool("keep_dims") {
			return alignment{0: inPlace(n.inputs[0], axes...)}
		}
		return alignment{0: dropping(n.inputs[0], axes...)}
	})
}

func matMul(n *node) alignment {
	aligned, rank := broadcasting(n.inputs, n.rank()), n.rank()
	if aligned == nil || len(aligned[0]) < 2 || len(aligned[1]) < 2 {
		return nil
	}
	set := func(input int, last []int, transposed bool) {
		if transposed {
			slices.Reverse(last)
		}
		copy(aligned[input][len(aligned[input])-2:], last)
	}
	set(0, []int{rank - 2, consumed}, n.bool("transpose_a") || n.bool("adj_x"))
	set(1, []int{consumed, rank - 1}, n.bool("transpose_b") || n.bool("adj_y"))
	return aligned
}

func einsum(n *node) alignment {
	terms, result, _ := strings.Cut(n.str("equation"), "->")
	// The axes of an ellipsis get numbers as their labels, counting from its end.
	labels := func(term string, rank int) []rune {
		before, after, _ := strings.Cut(term, "...")
		all := []rune(before)
		for i := rank - len(before) - len(after); i > 0; i-- {
			all = append(all, rune(-i))
		}
		return append(all, []rune(after)...)
	}
	aligned, kept := alignment{}, labels(result, n.rank())
	for i, term := range strings.Split(terms, ",") {
		if i >= len(n.inputs) {
			return nil
		}
		aligned[i] = xslices.Map(labels(term, len(n.inputs[i].dims)), func(label rune) int { return slices.Index(kept, label) })
	}
	return aligned
}
