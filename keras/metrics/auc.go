package metrics

import (
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// Curve is what [AUC] measures the area under.
type Curve string

// Recall against the false-positive rate, precision against recall, and their gains.
const (
	ROC    Curve = "ROC"
	PR     Curve = "PR"
	PRGain Curve = "PRGAIN"
)

// Summation is how [AUC] takes the height between two thresholds.
type Summation string

// The curve between them, the lower end, or the higher end.
const (
	Interpolation Summation = "interpolation"
	Minoring      Summation = "minoring"
	Majoring      Summation = "majoring"
)

// AUC is the area under a curve, estimated at a number of thresholds.
type AUC struct {
	confusion
	higherIsBetter
	Name string `keras:"name,omitzero"`
	// Curve is ROC by default.
	Curve Curve `keras:"curve,default=ROC,oneof=ROC|PR|PRGAIN"`
	// Summation is Interpolation by default.
	Summation Summation `keras:"summation_method,default=interpolation,oneof=interpolation|minoring|majoring"`
	// NumThresholds is 200 by default. Thresholds, if set, replaces them.
	NumThresholds int       `keras:"num_thresholds,default=200,min=2,max=1000000"`
	Thresholds    []float64 `keras:"thresholds,omitzero"`
	// MultiLabel averages the areas of the columns, instead of pooling them.
	MultiLabel   bool      `keras:"multi_label"`
	LabelWeights []float64 `keras:"label_weights"`
	FromLogits   bool      `keras:"from_logits"`
	_            struct{}  `keras:"num_labels,ignore"`
}

// Build makes the variables.
func (m *AUC) Build(_, yPred tf.Spec) error {
	t := confusionSettings{cells: allCells, labelWeights: m.LabelWeights}
	if m.MultiLabel {
		var err error
		if t.labels, err = columns(m, yPred); err != nil {
			return err
		}
		t.labelWeights = nil // they weigh the areas instead
	}
	return buildConfusion(&m.confusion, m, func(m *AUC) confusionSettings {
		inner := slices.Sorted(slices.Values(m.Thresholds))
		if m.Thresholds == nil {
			inner = thresholdGrid(m.NumThresholds)[1 : m.NumThresholds-1]
		}
		t.thresholds = slices.Concat([]float64{-maths.Epsilon}, inner, []float64{1 + maths.Epsilon})
		return t
	})
}

// Update adds a batch.
func (m *AUC) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	if m.FromLogits {
		yPred = yPred.Sigmoid()
	}
	return m.confusion.Update(s, yTrue, yPred, weights)
}

// Result returns the area so far.
func (m *AUC) Result(s *tf.Scope) *tf.Tensor {
	return m.result(s, func(t []*tf.Tensor) *tf.Tensor {
		areas := m.intervalAreas(t).Sum(0)
		if !m.MultiLabel || m.LabelWeights == nil {
			return areas.Mean()
		}
		weights := tf.Constant(m.LabelWeights, tf.Float32)
		return areas.Mul(weights).Sum().DivNoNaN(weights.Sum())
	})
}

// ends returns the values at the lower and the higher threshold of each strip.
func ends(x *tf.Tensor) (lower, higher *tf.Tensor) { return x.Slice(tf.To(-1)), x.Slice(tf.From(1)) }

// intervalAreas returns the area between each threshold and the next.
func (m *AUC) intervalAreas(t []*tf.Tensor) *tf.Tensor {
	tp, fp, tn, fn := t[0], t[1], t[2], t[3]
	x, y := share(fp, tn), recall(t)
	switch {
	case m.Curve == PR && m.Summation != Minoring && m.Summation != Majoring:
		return interpolatePRAUC(tp, fp, fn)
	case m.Curve == PR:
		x, y = y, precision(t)
	case m.Curve == PRGain:
		odds := tp.Add(fn).DivNoNaN(tn.Add(fp))
		x = tf.Where(tp.Equal(0), 0, maths.From(1, odds.Mul(fn.DivNoNaN(tp)))).Maximum(0)
		y = maths.From(1, odds.Mul(fp.DivNoNaN(tp)))
	}
	x0, x1 := ends(x)
	y0, y1 := ends(y)
	height := y0.Add(y1).Mul(0.5)
	switch m.Summation {
	case Minoring:
		height = y0.Minimum(y1)
	case Majoring:
		height = y0.Maximum(y1)
	}
	return x0.Sub(x1).Mul(height)
}

// interpolatePRAUC integrates precision where the counts, not precision itself,
// vary linearly between thresholds (Davis and Goadrich, 2006).
func interpolatePRAUC(tp, fp, fn *tf.Tensor) *tf.Tensor {
	tp0, tp1 := ends(tp)
	p0, p1 := ends(tp.Add(fp))
	_, positives := ends(tp.Add(fn))
	gained := tp0.Sub(tp1)
	slope := gained.DivNoNaN(p0.Sub(p1).Maximum(0))
	growth := tf.Where(p0.Minimum(p1).Greater(0), p0.DivNoNaN(p1), 1).Log()
	return slope.Mul(gained.Add(tp1.Sub(slope.Mul(p1)).Mul(growth))).DivNoNaN(positives.Maximum(0))
}
