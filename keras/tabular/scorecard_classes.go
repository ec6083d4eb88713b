package tabular

import (
	"cmp"
	"math"
	"slices"
)

// mostInMatrix is the most classes for which an evaluation has a confusion matrix.
const mostInMatrix = 1000

// classScores are the counts of a classification.
type classScores struct {
	foreign     []string       // the classes that the model lacks
	confusion   map[[2]int]int // by the actual class and the predicted one
	loss        float64
	calibration [10]calibrationBin
}

func likeliest(probabilities []float32) (best int) {
	for i, p := range probabilities {
		if p > probabilities[best] {
			best = i
		}
	}
	return best
}

func (c *classScores) add(actual int, probabilities []float32) {
	const epsilon = 0x1p-23 // of a float32, and so the least probability that scikit-learn believes
	predicted, given := likeliest(probabilities), 0.0
	c.confusion[[2]int{actual, predicted}]++
	if actual < len(probabilities) {
		given = float64(probabilities[actual])
	}
	c.loss -= math.Log(min(max(given, epsilon), 1-epsilon))

	claimed := predicted
	if len(probabilities) == 2 {
		claimed = 1
	}
	if p := float64(probabilities[claimed]); p >= 0 {
		bin := &c.calibration[int(min(p*10, 9))]
		if bin.rows, bin.sum = bin.rows+1, bin.sum+p; actual == claimed {
			bin.hits++
		}
	}
}

func (s *scorecard) sumUpClasses(e *Evaluation) {
	names, binary := slices.Concat(s.label.Classes, s.classes.foreign), len(s.label.Classes) == 2
	e.Classes, e.Metrics = countingMetrics(names, s.classes.confusion, s.rows, binary)
	e.Metrics["log_loss"] = s.classes.loss / float64(s.rows)
	e.plots.calibration = slices.DeleteFunc(slices.Clone(s.classes.calibration[:]), func(b calibrationBin) bool { return b.rows == 0 })
	s.sumUpConfusion(e)

	commonest, guesses, entropy := 0, map[[2]int]int{}, 0.0
	for i, class := range e.Classes {
		if class.Rows > e.Classes[commonest].Rows {
			commonest = i
		}
	}
	for i, class := range e.Classes {
		if share := float64(class.Rows) / float64(s.rows); share > 0 {
			guesses[[2]int{i, commonest}], entropy = class.Rows, entropy-share*math.Log(share)
		}
	}
	_, e.Baseline = countingMetrics(names, guesses, s.rows, binary)
	e.Baseline["log_loss"] = entropy // The guess gives each class its share of the rows.

	var ranked []ranking
	for class := range s.label.Classes {
		if binary && class == 0 || e.Classes[class].Rows == 0 {
			continue
		}
		if r, ok := s.rank(class); ok {
			ranked = append(ranked, r)
		}
	}
	if len(ranked) == 0 {
		return
	}
	e.Baseline["auc"], e.plots.roc = 0.5, meanCurve(ranked)
	for _, r := range ranked {
		e.Metrics["auc"] += r.auc / float64(len(ranked))
	}
	if binary {
		e.Metrics["average_precision"], e.Baseline["average_precision"] = ranked[0].averagePrecision, float64(e.Classes[1].Rows)/float64(s.rows)
	}
}

func (s *scorecard) sumUpConfusion(e *Evaluation) {
	if n := len(e.Classes); n <= mostInMatrix {
		e.Confusion = slices.Collect(slices.Chunk(make([]int, n*n), n))
	}
	for cell, rows := range s.classes.confusion {
		if e.Confusion != nil {
			e.Confusion[cell[0]][cell[1]] = rows
		}
		if cell[0] != cell[1] {
			e.mistakes = append(e.mistakes, mistake{cell[0], cell[1], rows})
		}
	}
	slices.SortFunc(e.mistakes, func(a, b mistake) int { return cmp.Or(b.rows-a.rows, a.actual-b.actual, a.predicted-b.predicted) })
}

// countingMetrics are those that follow from a confusion matrix.
func countingMetrics(names []string, confusion map[[2]int]int, rows int, binary bool) ([]ClassMetrics, map[string]float64) {
	classes, right := make([]ClassMetrics, len(names)), 0
	for cell, count := range confusion {
		classes[cell[0]].Rows += count
		classes[cell[1]].Predicted += count
	}
	var sum ClassMetrics
	var present, involved float64
	for i := range classes {
		c, hits := &classes[i], confusion[[2]int{i, i}]
		ratio := func(of int) float64 { return float64(hits) / float64(max(of, 1)) }
		c.Name, c.Precision, c.Recall, c.F1 = names[i], ratio(c.Predicted), ratio(c.Rows), 2*ratio(c.Rows+c.Predicted)
		sum.Precision, sum.Recall, sum.F1 = sum.Precision+c.Precision, sum.Recall+c.Recall, sum.F1+c.F1
		right, present, involved = right+hits, present+float64(min(c.Rows, 1)), involved+float64(min(c.Rows+c.Predicted, 1))
	}
	metrics := map[string]float64{"accuracy": float64(right) / float64(rows), "balanced_accuracy": sum.Recall / present}
	if binary {
		metrics["precision"], metrics["recall"], metrics["f1"] = classes[1].Precision, classes[1].Recall, classes[1].F1
	} else {
		metrics["macro_precision"], metrics["macro_recall"], metrics["macro_f1"] = sum.Precision/involved, sum.Recall/involved, sum.F1/involved
	}
	return classes, metrics
}

// rocSteps is how many even steps of the false positive rate a ROC curve is drawn in.
const rocSteps = 200

// A ranking says how well the probability of one class puts its rows before the others.
type ranking struct {
	auc, averagePrecision float64
	roc                   [rocSteps + 1]float64 // the true positive rate at each step
}

// rank needs rows both of the class and of others.
func (s *scorecard) rank(class int) (r ranking, ok bool) {
	var own, others []float32
	for i, truth := range s.truths {
		p := s.answers[i*len(s.label.Classes)+class]
		switch {
		case math.IsNaN(float64(p)):
			return r, false
		case int(truth) == class:
			own = append(own, -p)
		default:
			others = append(others, -p)
		}
	}
	if len(own) == 0 || len(others) == 0 {
		return r, false
	}
	slices.Sort(own)
	slices.Sort(others)
	// The threshold falls from one probability to the next, and takes in all rows that tie.
	var from point
	for hits, alarms, step := 0, 0, 0; hits < len(own) || alarms < len(others); {
		var threshold float32
		if alarms == len(others) || hits < len(own) && own[hits] < others[alarms] {
			threshold = own[hits]
		} else {
			threshold = others[alarms]
		}
		for hits < len(own) && own[hits] == threshold {
			hits++
		}
		for alarms < len(others) && others[alarms] == threshold {
			alarms++
		}
		to := point{float64(alarms) / float64(len(others)), float64(hits) / float64(len(own))}
		r.auc += (to.x - from.x) * (from.y + to.y) / 2
		r.averagePrecision += (to.y - from.y) * float64(hits) / float64(hits+alarms)
		for ; float64(step)/rocSteps < to.x; step++ {
			r.roc[step] = from.y + (to.y-from.y)*(float64(step)/rocSteps-from.x)/(to.x-from.x)
		}
		from = to
	}
	r.roc[rocSteps] = 1
	return r, true
}

func meanCurve(rankings []ranking) []point {
	curve := make([]point, rocSteps+2) // It starts at the origin.
	for _, r := range rankings {
		for step, y := range r.roc {
			curve[step+1] = point{float64(step) / rocSteps, curve[step+1].y + y/float64(len(rankings))}
		}
	}
	return curve
}
