package pretrained

import (
	"math"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// The ways to make one vector of a text's tokens, under the names of sentence-transformers.
const (
	poolFirst    = "cls"
	poolMax      = "max"
	poolMean     = "mean"
	poolRootMean = "mean_sqrt_len_tokens" // the sum, over the root of the count
	poolWeighted = "weightedmean"         // by position
	poolLast     = "lasttoken"
)

var poolingModes = []string{poolFirst, poolMax, poolMean, poolRootMean, poolWeighted, poolLast}

// poolInGraph pools rows that hold one text each.
func (s *textSettings) poolInGraph(states *tf.Tensor, inputs []*tf.Tensor) *tf.Tensor {
	kept := inputs[1]
	if s.PoolsNoPrompt {
		kept = inputs[len(inputs)-1]
	}
	column := func(mask *tf.Tensor) *tf.Tensor { return mask.Cast(tf.Float32).ExpandDims(2) }
	total := func(weights *tf.Tensor) *tf.Tensor { return weights.Sum(1).Maximum(1) }
	keep := column(kept)
	parts := xslices.Map(s.Pooling, func(mode string) *tf.Tensor {
		switch mode {
		case poolFirst, poolLast:
			if mode == poolFirst && !s.PoolsNoPrompt {
				return states.Slice(tf.Index{}, tf.At(0))
			}
			order := keep.CumSum(1)
			chosen := order.Equal(1)
			if mode == poolLast {
				chosen = order.Equal(keep.Sum(1).ExpandDims(1))
			}
			return states.Mul(chosen.Cast(tf.Float32).Mul(keep)).Sum(1)
		case poolMax:
			return states.Add(keep.Sub(1).Mul(-hiddenScore)).Max(1)
		case poolRootMean:
			return states.Mul(keep).Sum(1).Mul(total(keep).Rsqrt())
		case poolWeighted:
			weights := column(inputs[1]).CumSum(1).Mul(keep)
			return states.Mul(weights).Sum(1).Div(total(weights))
		}
		return states.Mul(keep).Sum(1).Div(total(keep))
	})
	if len(parts) == 1 {
		return parts[0]
	}
	return tf.Concat(1, parts...)
}

// appendPooled is poolInGraph for the states of one text, wherever in a row it lay. It leaves out the first skipped.
func (s *textSettings) appendPooled(pooled, states []float32, width, skipped int) []float32 {
	tokens := len(states) / width
	count := float64(max(tokens-skipped, 1))
	for _, mode := range s.Pooling {
		from, to := skipped, tokens
		switch mode {
		case poolFirst:
			to = min(from+1, to)
		case poolLast:
			from = max(from, to-1)
		}
		pooled = append(pooled, make([]float32, width)...)
		vector := pooled[len(pooled)-width:]
		for i := from; i < to; i++ {
			weight := float32(1)
			switch mode {
			case poolMean:
				weight = float32(1 / count)
			case poolRootMean:
				weight = float32(1 / math.Sqrt(count))
			case poolWeighted:
				weight = float32(2 * float64(i+1) / (count * float64(from+to+1)))
			}
			for j, x := range states[i*width : (i+1)*width] {
				if mode == poolMax && i > from {
					vector[j] = max(vector[j], x)
				} else {
					vector[j] += weight * x
				}
			}
		}
	}
	return pooled
}
