package tabular

import (
	"math"
	"math/rand/v2"
	"slices"
)

// keptAnswers bounds a scorecard's memory: it is how many numbers are kept for the metrics that rank or sort.
const keptAnswers = 4_000_000

// A scorecard compares a model's answers with the labels, row by row.
type scorecard struct {
	label   Label
	rows    int
	classes classScores
	numbers numberScores

	// A random sample of the rows, or all of them.
	truths  []float64
	answers []float32
	sample  reservoir
}

func newScorecard(label Label) *scorecard {
	s := &scorecard{label: label, sample: newReservoir(max(keptAnswers/max(len(label.Classes), 2), 1000))}
	s.classes.confusion = map[[2]int]int{}
	return s
}

// add takes a row's number and its estimate, or the place of its class and the probability of each.
// A place past the model's classes is that of one which the model lacks; see addClass.
func (s *scorecard) add(truth float64, answer []float32) {
	if s.rows++; s.label.Task == Regression {
		s.numbers.add(truth, float64(answer[0]), s.rows)
	} else {
		s.classes.add(int(truth), answer)
	}
	switch place := s.sample.place(); {
	case place == len(s.truths):
		s.truths, s.answers = append(s.truths, truth), append(s.answers, answer...)
	case place >= 0:
		s.truths[place] = truth
		copy(s.answers[place*len(answer):], answer)
	}
}

// addClass names a class that the model lacks, and returns its place.
func (s *scorecard) addClass(name string) int {
	s.classes.foreign = append(s.classes.foreign, name)
	return len(s.label.Classes) + len(s.classes.foreign) - 1
}

// evaluation sums up the rows so far.
func (s *scorecard) evaluation() *Evaluation {
	e := &Evaluation{Label: s.label.Name, Task: s.label.Task, Rows: s.rows, Metrics: map[string]float64{}, Baseline: map[string]float64{}}
	switch {
	case s.rows == 0:
	case s.label.Task == Regression:
		s.sumUpNumbers(e)
	default:
		s.sumUpClasses(e)
	}
	for _, metrics := range []map[string]float64{e.Metrics, e.Baseline} {
		for name, value := range metrics {
			if math.IsNaN(value) || math.IsInf(value, 0) {
				delete(metrics, name)
			}
		}
	}
	return e
}

// A reservoir draws a sample of a fixed size evenly from a stream.
type reservoir struct {
	size, seen int
	random     *rand.Rand
}

func newReservoir(size int) reservoir {
	return reservoir{size: size, random: rand.New(rand.NewPCG(1, 1))}
}

// place returns where in the sample the next item goes, or -1.
func (r *reservoir) place() int {
	if r.seen++; r.seen <= r.size {
		return r.seen - 1
	}
	if place := r.random.IntN(r.seen); place < r.size {
		return place
	}
	return -1
}

// numberScores are the sums of a regression.
type numberScores struct {
	mean, scatter               float64 // of the labels: their mean, and their squared distances from it
	squared, absolute, relative float64 // of the errors
}

func (n *numberScores) add(truth, estimate float64, rows int) {
	offset, miss := truth-n.mean, math.Abs(truth-estimate)
	n.mean += offset / float64(rows)
	n.scatter += offset * (truth - n.mean)
	n.squared, n.absolute, n.relative = n.squared+miss*miss, n.absolute+miss, n.relative+miss/math.Abs(truth)
}

func (n numberScores) metrics(rows int, misses []float64) map[string]float64 {
	slices.Sort(misses)
	count := float64(rows)
	return map[string]float64{
		"r2": 1 - n.squared/n.scatter, "rmse": math.Sqrt(n.squared / count), "mae": n.absolute / count, "mape": n.relative / count,
		"median_absolute_error": (misses[(len(misses)-1)/2] + misses[len(misses)/2]) / 2,
	}
}

func (s *scorecard) sumUpNumbers(e *Evaluation) {
	const dots = 1500
	var guess numberScores
	kept, shown := len(s.truths), newReservoir(dots)
	residuals, misses, guessMisses := make([]float64, kept), make([]float64, kept), make([]float64, kept)
	e.plots.estimates = make([]point, min(kept, dots))
	for i, truth := range s.truths {
		estimate := float64(s.answers[i])
		residuals[i], misses[i], guessMisses[i] = truth-estimate, math.Abs(truth-estimate), math.Abs(truth-s.numbers.mean)
		guess.add(truth, s.numbers.mean, i+1)
		if place := shown.place(); place >= 0 {
			e.plots.estimates[place] = point{estimate, truth}
		}
	}
	e.Metrics, e.Baseline = s.numbers.metrics(s.rows, misses), guess.metrics(kept, guessMisses)
	e.Baseline["rmse"], e.Baseline["r2"] = math.Sqrt(s.numbers.scatter/float64(s.rows)), 0
	e.plots.residuals = histogramOf(residuals, misses[kept*99/100])
}

// histogramOf counts the values from -reach to reach. The outer bins also take what is beyond.
func histogramOf(values []float64, reach float64) histogram {
	const bins = 31
	if !(reach > 0) || math.IsInf(reach, 0) {
		reach = 1
	}
	h := histogram{low: -reach, step: 2 * reach / bins, counts: make([]int, bins)}
	for _, x := range values {
		if !math.IsNaN(x) {
			h.counts[int(min(max((x-h.low)/h.step, 0), bins-1))]++
		}
	}
	return h
}
