package metrics

import (
	"math"

	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// cell is one of the four outcomes of a yes-or-no prediction.
type cell struct {
	name              string
	actual, predicted bool
}

var (
	truePositives  = cell{"true_positives", true, true}
	falsePositives = cell{"false_positives", false, true}
	trueNegatives  = cell{"true_negatives", false, false}
	falseNegatives = cell{"false_negatives", true, false}

	allCells = []cell{truePositives, falsePositives, trueNegatives, falseNegatives}
)

// notInTopK is the score of a class that is not among the top k.
const notInTopK = -1e10

// confusionSettings says what to count. A prediction is positive if it is above a threshold.
type confusionSettings struct {
	cells        []cell
	thresholds   []float64
	topK         int
	class        *int
	labels       int // if set, each of this many columns is counted apart
	labelWeights []float64
}

// confusion holds, for each cell, a count at each threshold.
type confusion struct {
	totals
	confusionSettings confusionSettings
}

// buildConfusion builds the variables, once settings have proved sound.
func buildConfusion[T any](c *confusion, settings *T, describe func(*T) confusionSettings) error {
	settings, err := resolve(settings)
	if err != nil {
		return err
	}
	t := describe(settings)
	switch {
	case len(t.thresholds) > 0:
	case t.topK > 0:
		t.thresholds = []float64{notInTopK}
	default:
		t.thresholds = []float64{0.5}
	}
	shape := tf.Shape{len(t.thresholds)}
	if t.labels > 0 {
		shape = append(shape, t.labels)
	}
	var wanted []total
	for _, cell := range t.cells {
		wanted = append(wanted, total{cell.name, shape})
	}
	if err := c.build(tf.Float32, wanted...); err != nil {
		return err
	}
	c.confusionSettings = t
	return nil
}

// Update adds a batch.
func (c *confusion) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	if c.variables == nil {
		return errNotBuilt()
	}
	t := c.confusionSettings
	yTrue, yPred = floats(yTrue, yPred)
	if yTrue.Err() == nil && !yTrue.Shape().Compatible(yPred.Shape()) {
		return invalid("targets of shape %v do not match predictions of shape %v", yTrue.Shape(), yPred.Shape())
	}
	if t.topK > 0 {
		_, best := yPred.TopK(t.topK)
		among := best.ExpandDims(-1).Equal(tf.Range(0, yPred.DynamicDim(-1), 1)).Any(-2)
		yPred = tf.Where(among, yPred, notInTopK)
	}
	// column lays a batch out with one column for each count that is kept apart.
	column := func(x *tf.Tensor) *tf.Tensor {
		if t.class != nil {
			x = x.Gather([]int{*t.class}, -1)
		}
		return x.Reshape(-1, max(t.labels, 1))
	}
	scores := column(yPred)
	type sums struct{ above, all *tf.Tensor }
	byActual := map[bool]sums{}
	amounts := make([]*tf.Tensor, len(t.cells))
	for i, cell := range t.cells {
		if _, done := byActual[cell.actual]; !done {
			mass := weigh(yTrue.NotEqual(0).Equal(cell.actual).Cast(tf.Float32), weights)
			if t.labelWeights != nil {
				mass = mass.Mul(t.labelWeights)
			}
			mass = column(mass)
			byActual[cell.actual] = sums{t.sumAbove(scores, mass), mass.Sum(0)}
		}
		sums := byActual[cell.actual]
		if amounts[i] = sums.above; !cell.predicted {
			amounts[i] = sums.all.Sub(sums.above)
		}
		amounts[i] = amounts[i].Reshape(c.variables[i].Shape()...)
	}
	return c.add(s, amounts...)
}

// sumAbove sums, for each threshold and column, the mass whose score is above it.
func (t confusionSettings) sumAbove(scores, mass *tf.Tensor) *tf.Tensor {
	n, width := len(t.thresholds), max(t.labels, 1)
	if !evenlySpaced(t.thresholds) {
		thresholds := tf.Constant(t.thresholds, tf.Float32).Reshape(n, 1, 1)
		return scores.Greater(thresholds).Cast(tf.Float32).Mul(mass).Sum(1)
	}
	// Buckets make the work independent of the number of thresholds.
	bucket := scores.Clip(0, 1).Mul(n - 1).Ceil().Sub(1)
	if t.thresholds[0] < 0 {
		bucket = bucket.Maximum(0)
	}
	places := bucket.Cast(tf.Int32).Mul(width).Add(tf.Range(0, width, 1))
	buckets := mass.SegmentSum(places, n*width).Reshape(n, width)
	return op.Cumsum(buckets, tf.Scalar(int32(0)), op.CumsumReverse(true))
}

func evenlySpaced(thresholds []float64) bool {
	for i, threshold := range thresholds {
		if math.Abs(threshold-float64(i)/float64(len(thresholds)-1)) > 2*maths.Epsilon {
			return false
		}
	}
	return len(thresholds) >= 3
}

// thresholdGrid returns n thresholds from 0 to 1.
func thresholdGrid(n int) []float64 {
	if n == 1 {
		return []float64{0.5}
	}
	thresholds := make([]float64, n)
	for i := range thresholds {
		thresholds[i] = float64(i) / float64(n-1)
	}
	return thresholds
}

// share returns a / (a + b), or 0.
func share(a, b *tf.Tensor) *tf.Tensor { return a.DivNoNaN(a.Add(b)) }

// Result returns the value so far: a scalar, or one for each of several thresholds.
func (c *confusion) Result(s *tf.Scope) *tf.Tensor {
	return c.result(s, func(t []*tf.Tensor) *tf.Tensor {
		value := t[0]
		if len(t) == 2 {
			value = share(t[0], t[1])
		}
		if len(c.confusionSettings.thresholds) == 1 {
			return value.Squeeze(0)
		}
		return value
	})
}
