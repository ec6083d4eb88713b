package layers

import (
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A packing moves the steps that count to the front of each sample, and lays them
// out as rows, one step after another. A loop over them needs no mask: whatever it
// computes after a sample's end is not read.
type packing struct {
	mask    *tf.Tensor
	counts  *tf.Tensor // for each step and sample, how many steps have counted so far
	lengths *tf.Tensor // the last row of counts

	starts *tf.Tensor // the first row of each packed step
	places *tf.Tensor // of each sample among the rows of a step
	size   *tf.Tensor // the number of rows
}

// newPacking gives every sample a row in every step.
func newPacking(mask *tf.Tensor) packing {
	counts, samples, size := mask.Cast(tf.Int32).CumSum(0), sizeOf(mask, 1), mask.DynamicSize()
	return packing{
		mask: mask, counts: counts, lengths: counts.Slice(tf.At(-1)),
		starts: tf.Range(0, sizeOf(mask, 0), 1).Mul(samples), places: tf.Range(0, samples, 1), size: size,
	}
}

// inChunks returns a packing that has the longest samples first, and leaves out those
// that have ended before each chunk of steps. It also returns that order of the
// samples, and how many of them each chunk has. The first chunk has all.
func (p packing) inChunks(steps int) (_ packing, order, samples *tf.Tensor) {
	lengths, order := p.lengths.Maximum(1).TopK(sizeOf(p.mask, 1))
	firstSteps := tf.Range(0, lengths.Max().Maximum(1), steps)
	samples = lengths.Greater(firstSteps.ExpandDims(1)).Cast(tf.Int32).Sum(1)
	ofSteps := samples.ExpandDims(1).Mul(tf.Ones(tf.Int32, steps)).Reshape(-1)
	p.starts, p.places, p.size = ofSteps.CumSum(0).Sub(ofSteps), op.InvertPermutation(order), ofSteps.Sum()
	return p, order, samples
}

// rows returns where each sample is after so many steps.
func (p packing) rows(counts *tf.Tensor) *tf.Tensor {
	return p.starts.Gather(counts.Sub(1).Maximum(0), 0).Add(p.places)
}

// sources returns the row that each packed row is, once steps and samples are one axis.
func (p packing) sources() *tf.Tensor {
	targets := tf.Where(p.mask, p.rows(p.counts), -1).Reshape(-1)
	return tf.Range(0, p.mask.DynamicSize(), 1).SegmentSum(targets, p.size)
}

// pack needs a row for every sample in every step, and keeps those two axes.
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
