package pretrained

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Prediction is a classifier's answer for one input.
type Prediction struct {
	// Label is the likeliest class, and Score its probability.
	Label string
	Score float32
	// Logits and Probabilities are in the order of [Model.Labels]. The probabilities are a softmax, or
	// sigmoids if the model has one label or was trained to give several.
	Logits, Probabilities []float32
}

// Classify returns the class of each text. A text is cut at [Model.MaxTokens].
func (m *Model) Classify(ctx context.Context, texts []string) ([]Prediction, error) {
	return m.classify(ctx, inputs{texts: texts})
}

// ClassifyPairs is like Classify for a model that reads each text together with the pair of the same index.
// The longer of the two is cut first.
func (m *Model) ClassifyPairs(ctx context.Context, texts, pairs []string) ([]Prediction, error) {
	return m.classify(ctx, inputs{texts: texts, pairs: append([]string{}, pairs...)})
}

func (m *Model) classify(ctx context.Context, in inputs) ([]Prediction, error) {
	rows, err := m.run(ctx, Classification, in)
	if err != nil {
		return nil, err
	}
	return xslices.Map(rows, func(logits []float32) Prediction {
		probabilities := softmax(logits)
		if len(logits) == 1 || m.manifest.Problem == multiLabel {
			probabilities = xslices.Map(logits, sigmoid)
		}
		best := argMax(logits)
		return Prediction{m.manifest.Labels[best], probabilities[best], logits, probabilities}
	}), nil
}

// A Ranked is a document's place among those that [Model.Rerank] was given.
type Ranked struct {
	_ compat.Growable

	Index int
	// Score is from 0 to 1, and is the sigmoid of Logit.
	Score, Logit float32
}

// Rerank returns all documents, from the best match for the query to the worst. It needs a
// cross-encoder: a classifier of pairs with one label, or with two of which the second is a match.
func (m *Model) Rerank(ctx context.Context, query string, documents []string) ([]Ranked, error) {
	if labels := len(m.Labels()); m.Task() == Classification && labels > 2 {
		return nil, invalid("a reranker has one label or two, and the model has %d; use ClassifyPairs", labels)
	}
	predictions, err := m.ClassifyPairs(ctx, slices.Repeat([]string{query}, len(documents)), documents)
	if err != nil {
		return nil, err
	}
	ranking := make([]Ranked, len(predictions))
	for i, p := range predictions {
		logit := p.Logits[0]
		if len(p.Logits) == 2 {
			logit = p.Logits[1] - logit
		}
		ranking[i] = Ranked{Index: i, Score: sigmoid(logit), Logit: logit}
	}
	slices.SortStableFunc(ranking, func(a, b Ranked) int { return cmp.Compare(b.Logit, a.Logit) })
	return ranking, nil
}

func argMax(values []float32) (best int) {
	for i, x := range values {
		if x > values[best] {
			best = i
		}
	}
	return best
}

func sigmoid(x float32) float32 { return float32(1 / (1 + math.Exp(float64(-x)))) }

func softmax(logits []float32) []float32 {
	largest, sum := slices.Max(logits), 0.0
	powers := xslices.Map(logits, func(x float32) float64 { return math.Exp(float64(x - largest)) })
	for _, power := range powers {
		sum += power
	}
	return xslices.Map(powers, func(power float64) float32 { return float32(power / sum) })
}
