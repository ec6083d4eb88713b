package layers

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Discretization replaces each number by the bin that it falls in.
type Discretization struct {
	Base
	// BinBoundaries rise, and each belongs to the bin above it. Adapt sets them.
	BinBoundaries []float64 `keras:"bin_boundaries"`
	NumBins       int       `keras:"num_bins,null,min=1"` // that Adapt makes
	// Epsilon is the error that Adapt allows itself in a quantile.
	Epsilon    float64    `keras:"epsilon,default=0.01,min=0,max=1"`
	OutputMode OutputMode `keras:"output_mode,default=int,oneof=int|one_hot|multi_hot|count"`
	_          struct{}   `keras:"sparse,only=false"`
}

// Build implements [Layer].
func (l *Discretization) Build(b *Builder) error {
	b.Input()
	if l.BinBoundaries == nil {
		return invalid("it has no bins: set BinBoundaries, or set NumBins and call Adapt")
	}
	if !slices.IsSorted(l.BinBoundaries) {
		return invalid("want BinBoundaries in rising order, got %v", l.BinBoundaries)
	}
	return nil
}

// Call implements [Layer].
func (l *Discretization) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	boundaries := make([]float32, len(l.BinBoundaries))
	for i, boundary := range l.BinBoundaries {
		boundaries[i] = float32(boundary)
	}
	x, dtype := widen(inputs[0]), c.DType()
	if !x.DType().IsFloat() {
		x = x.Cast(tf.Int64)
	}
	if l.OutputMode == Indices {
		dtype = tf.Int32
	}
	return one(l.OutputMode.encode(op.Bucketize(x, boundaries), len(boundaries)+1, dtype, nil))
}

// Adapt sets BinBoundaries to quantiles of a dataset, which is as for
// [Normalization.Adapt]. Call it before the layer's first use.
func (l *Discretization) Adapt(ctx context.Context, batches *data.Dataset) error {
	return adaptSettings(l, func() error {
		if l.NumBins == 0 {
			return invalid("Adapt needs NumBins")
		}
		var summary quantiles
		err := eachBatch(ctx, batches, func(x *tf.Tensor, _ bool) error {
			values, err := tf.Values[float32](x.Cast(tf.Float32))
			if slices.ContainsFunc(values, func(v float32) bool { return math.IsNaN(float64(v)) }) {
				return invalid("the data holds NaN")
			}
			summary = summary.with(values, l.Epsilon)
			return err
		})
		if err != nil {
			return err
		}
		summary = summary.compressed(1 / float64(l.NumBins))
		l.BinBoundaries = []float64{}
		for _, q := range summary[:len(summary)-1] {
			l.BinBoundaries = append(l.BinBoundaries, float64(q.value))
		}
		return nil
	})
}

// quantiles summarize many numbers by a few, in order. They round as Keras's do.
type quantiles []quantile

// A quantile stands for weight numbers, of which it is the largest.
type quantile struct{ value, weight float32 }

// with returns the summary of more values, which it sorts.
func (q quantiles) with(values []float32, epsilon float64) quantiles {
	slices.Sort(values)
	step := max(float64(len(values))/(1/epsilon), 1)
	var merged quantiles
	for i := int(step - 1); i < len(values); i += int(step) {
		merged = append(merged, quantile{values[i], float32(step)})
	}
	merged = append(merged, q...)
	slices.SortStableFunc(merged, func(a, b quantile) int { return cmp.Compare(a.value, b.value) })
	return merged.compressed(epsilon)
}

// compressed returns a quantile for each share of epsilon.
func (q quantiles) compressed(epsilon float64) quantiles {
	if float64(len(q))*epsilon < 1 {
		return q
	}
	var total float32
	values, sums, shares := make([]float64, len(q)), make([]float64, len(q)), make([]float64, len(q))
	for i, each := range q {
		total += each.weight
		values[i], sums[i] = float64(each.value), float64(total)
	}
	for i, sum := range sums {
		shares[i] = float64(float32(sum) / total)
	}
	fewer, before := make(quantiles, int(math.Ceil(1/epsilon))), 0.0
	for i := range fewer {
		share := epsilon + float64(i)*epsilon
		sum := interpolate(share, shares, sums)
		fewer[i], before = quantile{float32(interpolate(share, shares, values)), float32(sum - before)}, sum
	}
	return fewer
}

// interpolate reads the line through the points (xs, ys) at x. Beyond its ends it is flat.
func interpolate(x float64, xs, ys []float64) float64 {
	i, _ := slices.BinarySearch(xs, x)
	if i == 0 || i == len(xs) {
		return ys[min(i, len(xs)-1)]
	}
	return ys[i-1] + (ys[i]-ys[i-1])*(x-xs[i-1])/(xs[i]-xs[i-1])
}
