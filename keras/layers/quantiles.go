package layers

import (
	"cmp"
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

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

// boundaries returns the values that divide the numbers into bins of equal weight.
func (q quantiles) boundaries(bins int) []float64 {
	q = q.compressed(1 / float64(bins))
	return xslices.Map(q[:len(q)-1], func(each quantile) float64 { return float64(each.value) })
}

// interpolate reads the line through the points (xs, ys) at x. Beyond its ends it is flat.
func interpolate(x float64, xs, ys []float64) float64 {
	i, _ := slices.BinarySearch(xs, x)
	if i == 0 || i == len(xs) {
		return ys[min(i, len(xs)-1)]
	}
	return ys[i-1] + (ys[i]-ys[i-1])*(x-xs[i-1])/(xs[i]-xs[i-1])
}
