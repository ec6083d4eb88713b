package layers

import (
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// A packing moves the steps that count to the front of each sample. A loop over
// them needs no mask: whatever it computes after a sample's end is not read.
type packing struct {
	mask    *tf.Tensor
	counts  *tf.Tensor // for each step and sample, how many steps have counted so far
	lengths *tf.Tensor // the last row of counts
}

func newPacking(mask *tf.Tensor) packing {
	counts := mask.Cast(tf.Int32).CumSum(0)
	return packing{mask, counts, counts.Slice(tf.At(-1))}
}

// rows returns where each sample is after so many steps, once steps and samples are one axis.
func (p packing) rows(counts *tf.Tensor) *tf.Tensor {
	samples := sizeOf(p.mask, 1)
	return counts.Sub(1).Maximum(0).Mul(samples).Add(tf.Range(0, samples, 1))
}

func (p packing) pack(x *tf.Tensor) *tf.Tensor {
	size := p.mask.DynamicSize()
	targets := tf.Where(p.mask, p.rows(p.counts), -1).Reshape(-1)
	sources := tf.Range(0, size, 1).SegmentSum(targets, size)
	return mergeSteps(x).Gather(unmerge(sources, p.mask), 0)
}

// after picks, from the results of the packed steps, those after so many of them.
func (p packing) after(counts, results *tf.Tensor) *tf.Tensor {
	return mergeSteps(results).Gather(p.rows(counts), 0)
}

// unpack makes the result for a masked sequence from the packed outputs, and from
// the state at the end of each sample that is not empty.
func (p packing) unpack(in sequence, outputs *tf.Tensor, state []*tf.Tensor) unfolded {
	out := unfolded{last: state[0]}
	if in.wantsOutputs {
		out.outputs = p.after(p.counts, outputs)
	}
	for i := range state {
		out.state = append(out.state, selectRows(p.lengths.Greater(0), state[i], in.state[i]))
	}
	return in.blankHidden(out)
}

// runPacked is run for a masked sequence and a cell whose state stays finite.
func (in sequence) runPacked(s *tf.Scope, prepare func(x *tf.Tensor) ([]*tf.Tensor, stepper)) (unfolded, error) {
	p, stacked := newPacking(in.mask), 1
	if in.wantsState {
		stacked = len(in.state)
	}
	xs, step := prepare(p.pack(in.x))
	_, states, err := in.scan(s, xs, step, stacked)
	if err != nil {
		return unfolded{}, err
	}
	return p.unpack(in, states[0], xslices.Map(states, func(all *tf.Tensor) *tf.Tensor { return p.after(p.lengths, all) })), nil
}
