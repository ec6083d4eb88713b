package layers

import (
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// A packing moves the steps that count to the front of each sample, and lays them
// out as rows, one step after another. A loop over them needs no mask: whatever it
// computes after a sample's end is not read.
type packing struct {
	mask    *tf.Tensor
	counts  *tf.Tensor // for each step and sample, how many steps have counted so far
	lengths *tf.Tensor // the last row of counts
}

func newPacking(mask *tf.Tensor) packing {
	counts := mask.Cast(tf.Int32).CumSum(0)
	return packing{mask: mask, counts: counts, lengths: counts.Slice(tf.At(-1))}
}

// rows returns where each sample is after so many steps.
func (p packing) rows(counts *tf.Tensor) *tf.Tensor {
	samples := sizeOf(p.mask, 1)
	return counts.Sub(1).Maximum(0).Mul(samples).Add(tf.Range(0, samples, 1))
}

// sources returns the row that each packed row is, once steps and samples are one axis.
func (p packing) sources() *tf.Tensor {
	targets, size := tf.Where(p.mask, p.rows(p.counts), -1).Reshape(-1), p.mask.DynamicSize()
	return tf.Range(0, size, 1).SegmentSum(targets, size)
}

// pack keeps the axes of steps and samples.
func (p packing) pack(x *tf.Tensor) *tf.Tensor {
	return mergeSteps(x).Gather(splitSteps(p.sources(), p.mask), 0)
}

// after picks, from the rows of results, those after so many steps.
func (p packing) after(counts, results *tf.Tensor) *tf.Tensor {
	return results.Gather(p.rows(counts), 0)
}

// ends picks, from the rows of each tensor of the state, those at the samples' ends.
func (p packing) ends(states []*tf.Tensor) []*tf.Tensor {
	return xslices.Map(states, func(rows *tf.Tensor) *tf.Tensor { return p.after(p.lengths, rows) })
}

// unpack makes the result for a sequence from the rows of its outputs, and from
// the state at the end of each sample that is not empty.
func (p packing) unpack(in sequence, outputs *tf.Tensor, state []*tf.Tensor) sequenceResult {
	out := sequenceResult{last: state[0]}
	if in.wantsOutputs {
		out.outputs = p.after(p.counts, outputs)
	}
	for i := range state {
		out.state = append(out.state, selectRows(p.lengths.Greater(0), state[i], in.state[i]))
	}
	return in.zeroMaskedOutputs(out)
}

// wantedStates returns how many tensors of the state the results are made from.
func (in sequence) wantedStates() int {
	if in.wantsState {
		return len(in.state)
	}
	return 1
}

// runPacked is run for a masked sequence and a cell whose state stays finite.
func (in sequence) runPacked(s *tf.Scope, prepare func(x *tf.Tensor) ([]*tf.Tensor, stepFunction)) (sequenceResult, error) {
	p := newPacking(in.mask)
	xs, step := prepare(p.pack(in.x))
	_, states, err := in.scan(s, xs, step, in.wantedStates())
	if err != nil {
		return sequenceResult{}, err
	}
	states = xslices.Map(states, mergeSteps)
	return p.unpack(in, states[0], p.ends(states)), nil
}
