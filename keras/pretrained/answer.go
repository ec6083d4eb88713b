package pretrained

import (
	"context"

	"github.com/tfgopher/tfgopher/keras/tokenizers"
	"github.com/tfgopher/tfgopher/tf"
)

const maxAnswerTokens = 30

// Answer returns the part of each passage that best answers the question of the same index: whole
// words, from up to 30 tokens. A long passage is read whole, in overlapping windows, and a question is cut at
// a third of [Model.MaxTokens]. A low score means that the passage may have no answer.
func (m *Model) Answer(ctx context.Context, questions, passages []string) ([]Span, error) {
	windows, logits, err := m.runWindows(ctx, QuestionAnswering, inputs{texts: questions, pairs: append([]string{}, passages...)})
	if err != nil {
		return nil, err
	}
	if m.Dimensions() != 2 {
		return nil, tf.Errorf(tf.DataLoss, "the network gives %d logits for each token, and an answer needs 2", m.Dimensions())
	}
	answers := make([]Span, len(questions))
	for i, passage := range passages {
		for w, window := range windows[i] {
			if answer := bestAnswer(passage, window, logits[i][w]); answer.Score > answers[i].Score {
				answers[i] = answer
			}
		}
	}
	return answers, nil
}

func bestAnswer(passage string, window tokenizers.Encoding, logits []float32) Span {
	from, to := tokensOf(window, 1)
	if from == to {
		return Span{}
	}
	// The first token takes part, since it is where a model points if there is no answer.
	probabilities := func(side int) []float32 {
		candidates := []float32{logits[side]}
		for i := from; i < to; i++ {
			candidates = append(candidates, logits[2*i+side])
		}
		return softmax(candidates)[1:]
	}
	starts, ends := probabilities(0), probabilities(1)
	first, last, score := from, from, float32(0)
	for i := range starts {
		for j := i; j < min(i+maxAnswerTokens, len(ends)); j++ {
			if product := starts[i] * ends[j]; product > score {
				first, last, score = from+i, from+j, product
			}
		}
	}
	continues := func(i int) bool {
		return window.Words[i] == window.Words[i-1] && withinWord(passage, window.Offsets[i].Start)
	}
	for first > from && continues(first) {
		first--
	}
	for last+1 < to && continues(last+1) {
		last++
	}
	start := window.Offsets[first].Start
	span := trimmed(passage, tokenizers.Span{Start: start, End: max(start, window.Offsets[last].End)})
	return Span{Text: passage[span.Start:span.End], Start: span.Start, End: span.End, Score: score}
}

func answerSpecs() []tf.Spec {
	return []tf.Spec{rowSpec("answer", tf.String), rowSpec("start", tf.Int64), rowSpec("end", tf.Int64), rowSpec("score", tf.Float32)}
}

func (m *Model) predictAnswers(ctx context.Context, in inputs) ([]*tf.Tensor, error) {
	answers, err := m.Answer(ctx, in.texts, in.pairs)
	if err != nil {
		return nil, err
	}
	return spanTensors(answers, len(answers)), nil
}
