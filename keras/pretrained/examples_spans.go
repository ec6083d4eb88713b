package pretrained

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/tokenizers"
	"github.com/tfgopher/tfgopher/tf"
)

// noTarget is that of a token from which nothing is learnt.
const noTarget = -1

// spanSet has a sample for each window over each text.
func (m *Model) spanSet(ctx context.Context, e Examples) (*trainingSet, error) {
	text, err := m.text()
	if err != nil {
		return nil, err
	}
	windows, err := text.windows(ctx, e.inputs())
	if err != nil {
		return nil, err
	}
	marked, loss := e.Texts, losses.SparseCategoricalCrossentropy{FromLogits: true, IgnoreClass: new(noTarget)}
	if m.Task() == QuestionAnswering {
		marked, loss = e.Pairs, losses.SparseCategoricalCrossentropy{FromLogits: true, Axis: new(1)}
	}
	var targets [][]int32
	known := m.labelNumbers()
	for i, spans := range e.Spans {
		if err := checkSpans(i, marked[i], spans, m.Task()); err != nil {
			return nil, err
		}
		for _, window := range windows[i] {
			if m.Task() == QuestionAnswering {
				targets = append(targets, answerTargets(window, spans))
				continue
			}
			tags, unknown := entityTargets(marked[i], window, spans, known)
			if unknown != nil {
				return nil, m.unknownLabel(i, *unknown)
			}
			targets = append(targets, tags)
		}
	}
	return &trainingSet{samples: text.samplesOf(slices.Concat(windows...)), perUnit: 1, loss: loss, targets: func(chosen []int, tokens int) *tf.Tensor {
		if m.Task() == QuestionAnswering {
			tokens = 2
		}
		return matrix(xslices.Map(chosen, func(sample int) []int32 {
			return slices.Concat(targets[sample], slices.Repeat([]int32{noTarget}, tokens-len(targets[sample])))
		}), tokens)
	}}, nil
}

func checkSpans(example int, text string, spans []Span, task Task) error {
	if task == QuestionAnswering && len(spans) > 1 {
		return invalid("example %d has %d answers, and may have one", example, len(spans))
	}
	for _, s := range spans {
		if s.Start < 0 || s.End <= s.Start || s.End > len(text) || s.Text != "" && s.Text != text[s.Start:s.End] {
			return invalid("example %d: the span %.100q from %d to %d is no part of its text of %d bytes; offsets count bytes", example, s.Text, s.Start, s.End, len(text))
		}
	}
	return nil
}

// answerTargets returns the first and the last token of the answer, or twice the window's first if it does not hold all of one.
func answerTargets(window tokenizers.Encoding, answers []Span) []int32 {
	from, to := tokensOf(window, 1)
	if len(answers) == 0 || from == to || window.Offsets[from].Start > answers[0].Start || window.Offsets[to-1].End < answers[0].End {
		return []int32{0, 0}
	}
	for from < to-1 && window.Offsets[from].End <= answers[0].Start {
		from++
	}
	for from < to-1 && window.Offsets[to-1].Start >= answers[0].End {
		to--
	}
	return []int32{int32(from), int32(to - 1)}
}

// entityTargets gives each token the most telling label that the model has, or else returns the one that it lacks.
func entityTargets(text string, window tokenizers.Encoding, entities []Span, known map[string]int32) (targets []int32, unknown *string) {
	targets = slices.Repeat([]int32{noTarget}, len(window.IDs))
	from, to := tokensOf(window, 0)
	for i := from; i < to; i++ {
		token := trimmed(text, window.Offsets[i])
		if token.Start == token.End {
			continue
		}
		label, tags := noEntity, ""
		if at := slices.IndexFunc(entities, func(e Span) bool { return e.Start < token.End && token.Start < e.End }); at >= 0 {
			wordEnd := token.End
			for j := i + 1; j < to && window.Words[j] == window.Words[i] && withinWord(text, window.Offsets[j].Start); j++ {
				wordEnd = window.Offsets[j].End
			}
			begins, ends := token.Start <= entities[at].Start, wordEnd >= entities[at].End
			label, tags = entities[at].Label, map[[2]bool]string{{true, true}: "SUBI", {true, false}: "BI", {false, true}: "ELI", {}: "I"}[[2]bool{begins, ends}]
		}
		number, ok := int32(0), false
		for _, tag := range tags {
			if !ok {
				number, ok = known[string(tag)+"-"+label]
			}
		}
		if !ok {
			if number, ok = known[label]; !ok {
				return nil, &label
			}
		}
		targets[i] = number
	}
	return targets, nil
}
