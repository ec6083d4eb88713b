package pretrained

import (
	"context"
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
)

// Examples are what a model learns from. Each list that is set has an element for each example.
//
//	Task                 Inputs                           Targets
//	Embedding            Texts and the Pairs that match
//	                     them; or Texts or ImageFiles     Labels, of which equal ones match
//	Classification       Texts and optionally Pairs;      Labels, or Scores
//	                     or ImageFiles
//	TokenClassification  Texts                            Spans: the entities
//	QuestionAnswering    Texts: questions; Pairs:         Spans: the answer, or none
//	                     passages
type Examples struct {
	Texts, Pairs []string
	ImageFiles   []string

	Labels []string
	// Scores have a number for each of the model's labels. If all are from 0 to 1 they are
	// probabilities, as for a reranker or for several labels at once, and otherwise values to regress on.
	Scores [][]float32
	// Spans need only their Start and End, and for an entity its Label.
	Spans [][]Span

	// Columns is stored with a model that is tuned on the examples; see [Model.Columns].
	Columns map[string]string
}

// Classes returns the distinct Labels, sorted, for [LoadOptions].
func (e Examples) Classes() []string { return slices.Compact(slices.Sorted(slices.Values(e.Labels))) }

func (e Examples) len() int { return max(len(e.Texts), len(e.ImageFiles)) }

func (e Examples) inputs() inputs {
	return inputs{texts: e.Texts, pairs: e.Pairs, imageFiles: e.ImageFiles}
}

func (e Examples) pick(chosen []int) Examples {
	return Examples{
		pickOrNil(e.Texts, chosen), pickOrNil(e.Pairs, chosen), pickOrNil(e.ImageFiles, chosen),
		pickOrNil(e.Labels, chosen), pickOrNil(e.Scores, chosen), pickOrNil(e.Spans, chosen), e.Columns,
	}
}

func pickOrNil[T any](items []T, chosen []int) []T {
	if items == nil {
		return nil
	}
	return xslices.Pick(items, chosen)
}

// check refuses examples that are not what a task needs.
func (e Examples) check(task Task) error {
	count := e.len()
	if count == 0 {
		return invalid("there are no examples: give Texts or ImageFiles")
	}
	var set []string
	for _, list := range []struct {
		name   string
		isNil  bool
		length int
	}{
		{"Pairs", e.Pairs == nil, len(e.Pairs)}, {"Labels", e.Labels == nil, len(e.Labels)},
		{"Scores", e.Scores == nil, len(e.Scores)}, {"Spans", e.Spans == nil, len(e.Spans)},
	} {
		if list.isNil {
			continue
		}
		if set = append(set, list.name); list.length != count {
			return invalid("there are %d examples, and %d %s", count, list.length, list.name)
		}
	}
	allowed := map[Task][][]string{
		Embedding:           {{"Pairs"}, {"Labels"}},
		Classification:      {{"Labels"}, {"Scores"}, {"Pairs", "Labels"}, {"Pairs", "Scores"}},
		TokenClassification: {{"Spans"}},
		QuestionAnswering:   {{"Pairs", "Spans"}},
	}[task]
	if !slices.ContainsFunc(allowed, func(names []string) bool { return slices.Equal(names, set) }) {
		return invalid("beside their inputs, examples for %s need one of %v, got %v", task, allowed, set)
	}
	return nil
}

// A trainingSet is examples that are ready for the network.
type trainingSet struct {
	samples
	// perUnit samples in a row make a unit, which stays in one batch.
	perUnit int
	// targets returns those of some samples. Texts are padded to the longest, which has so many tokens.
	targets func(chosen []int, tokens int) *tf.Tensor
	loss    losses.Loss
	problem string // for a classifier
}

func (m *Model) trainingSetOf(ctx context.Context, e Examples) (set *trainingSet, err error) {
	if err := e.check(m.Task()); err != nil {
		return nil, err
	}
	in := e.inputs()
	switch {
	case e.Spans != nil:
		return m.spanSet(ctx, e)
	case m.Task() == Embedding:
		set, in = matchingSet(e)
	case e.Labels != nil:
		set, err = m.classSet(e.Labels)
	default:
		set, err = m.scoreSet(e.Scores)
	}
	if err == nil {
		set.samples, err = m.modality.prepare(ctx, in)
	}
	return set, err
}

func numberTargets(numbers []int32) func([]int, int) *tf.Tensor {
	return func(chosen []int, _ int) *tf.Tensor { return tf.FromSlice(xslices.Pick(numbers, chosen)) }
}

// matchingSet gives equal numbers to what matches. Pairs that share a text match too, or they would be each other's negatives.
func matchingSet(e Examples) (*trainingSet, inputs) {
	set, in := &trainingSet{perUnit: 1, loss: losses.Contrastive{}}, e.inputs()
	keys := e.Labels
	if e.Pairs != nil {
		keys = nil
		for i, text := range e.Texts {
			keys = append(keys, text, e.Pairs[i])
		}
		set.perUnit, in.texts, in.pairs = 2, keys, nil
	}
	var numbers []int32
	known := map[string]int32{}
	for unit := range slices.Chunk(keys, set.perUnit) {
		number := int32(len(known))
		for _, key := range unit {
			if earlier, ok := known[key]; ok {
				number = earlier
			}
		}
		for _, key := range unit {
			known[key], numbers = number, append(numbers, number)
		}
	}
	set.targets = numberTargets(numbers)
	return set, in
}

func (m *Model) labelNumbers() map[string]int32 {
	numbers := map[string]int32{}
	for i, label := range slices.Backward(m.manifest.Labels) {
		numbers[label] = int32(i)
	}
	return numbers
}

func (m *Model) unknownLabel(example int, label string) error {
	labels := m.manifest.Labels
	return invalid("example %d has the label %.100q, and the model has %d others, such as %.40q; load it with the Labels that you need",
		example, label, len(labels), labels[:min(len(labels), 10)])
}

func (m *Model) classSet(labels []string) (*trainingSet, error) {
	if len(m.manifest.Labels) == 1 {
		return nil, invalid("a model with one label learns from Scores, not from Labels")
	}
	known, numbers := m.labelNumbers(), make([]int32, len(labels))
	for i, label := range labels {
		var ok bool
		if numbers[i], ok = known[label]; !ok {
			return nil, m.unknownLabel(i, label)
		}
	}
	return &trainingSet{perUnit: 1, targets: numberTargets(numbers), loss: losses.SparseCategoricalCrossentropy{FromLogits: true}, problem: singleLabel}, nil
}

func (m *Model) scoreSet(scores [][]float32) (*trainingSet, error) {
	labels := len(m.manifest.Labels)
	set := &trainingSet{
		perUnit: 1, loss: losses.BinaryCrossentropy{FromLogits: true}, problem: multiLabel,
		targets: func(chosen []int, _ int) *tf.Tensor { return matrix(xslices.Pick(scores, chosen), labels) },
	}
	for i, row := range scores {
		if len(row) != labels || slices.ContainsFunc(row, func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }) {
			return nil, invalid("example %d needs a finite score for each of the model's %d labels, got %.6g", i, labels, row[:min(len(row), 10)])
		}
		if slices.Min(row) < 0 || slices.Max(row) > 1 {
			set.loss, set.problem = losses.MeanSquaredError{}, regression
		}
	}
	return set, nil
}
