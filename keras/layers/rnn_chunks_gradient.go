package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// gradient is the loop's gradient. It is a custom function too, of the loop's operands and
// the gradients of its results, so that it has a gradient of its own.
func (l chunkedLoop) gradient(b *gradients.Backward) []*tf.Tensor {
	count, seeds := len(b.Inputs()), xslices.Map(xslices.Range(0, l.states), b.Grad)
	backward := func(s *tf.Scope, all []*tf.Tensor) ([]*tf.Tensor, error) {
		return l.backward(s, all[0], chunkedInputsOf(all[1:count]), all[count:][:l.states], all[len(all)-1], b.Needs(1))
	}
	grads, err := gradients.Custom(b.Scope(), backward, l.secondOrderGradient, slices.Concat(b.Inputs(), seeds, b.Outputs()[l.states:])...)
	if err != nil {
		return []*tf.Tensor{tf.Failed(err)}
	}
	return append([]*tf.Tensor{nil}, grads...)
}

// backward returns the gradients of the operands. That of x is zeros unless it is wanted.
func (l chunkedLoop) backward(s *tf.Scope, samples *tf.Tensor, in chunkedInputs, seeds []*tf.Tensor, kept *tf.Tensor, wantsX bool) ([]*tf.Tensor, error) {
	dtype, features := in.x.DType(), tf.Shape{tf.Unknown, in.kernel.Shape()[0]}
	kernel, recurrent := in.kernel.Transpose(1, 0), in.recurrent.Transpose(1, 0)
	start := chunkedInputsOf(xslices.Map(in.list(), (*tf.Tensor).ZerosLike))
	start.x = op.TensorListReserve(listShape(features).In(s), samples.DynamicSize(), dtype)
	start.state = xslices.Map(start.state, func(x *tf.Tensor) *tf.Tensor { return rowsOf(x, 0, 0) })
	vars, err := l.repeat(s, samples, start.list(), len(in.state), true, func(c chunk, vars []*tf.Tensor) []*tf.Tensor {
		sums := chunkedInputsOf(vars)
		sums.state = xslices.Map(sums.state, func(x *tf.Tensor) *tf.Tensor { return withRows(x, c.samples) })
		stacked := op.TensorListGetItem(kept, c.index, listShape(l.keptShape(in)), dtype)
		columns := stacked.Reshape(len(in.state)+l.cell.kept, -1, in.recurrent.Shape()[0]).Unstack(0)
		slopes := l.cell.slopes(columns[:len(in.state)], columns[len(in.state):])
		given := xslices.Map(seeds, func(rows *tf.Tensor) []*tf.Tensor { return l.bySteps(c.rowsOf(rows)) })
		ofOutputs, ofProducts := make([]*tf.Tensor, l.steps), make([]*tf.Tensor, l.steps)
		for t, step := range slices.Backward(transposed(xslices.Map(slopes, l.bySteps))) {
			for i := range given {
				sums.state[i] = sums.state[i].Add(given[i][t])
			}
			ofOutputs[t] = sums.state[0]
			ofProducts[t], sums.state = l.cell.backward(sums.state, step, recurrent)
		}
		ofProduct := tf.Concat(0, ofProducts...)
		ofAddend := ofProduct
		if l.cell.ofAddend != nil {
			ofAddend = l.cell.ofAddend(tf.Concat(0, ofOutputs...), ofProduct, slopes)
			sums.resetBias = sums.resetBias.Add(op.BiasAddGrad(ofProduct))
		}
		if wantsX {
			sums.x = op.TensorListSetItem(sums.x, c.index, ofAddend.MatMul(kernel))
		}
		sums.bias = sums.bias.Add(op.BiasAddGrad(ofAddend))
		sums.kernel = sums.kernel.Add(op.MatMul(c.rowsOf(in.x), ofAddend, op.MatMulTransposeA(true)))
		sums.recurrent = sums.recurrent.Add(op.MatMul(columns[0], ofProduct, op.MatMulTransposeA(true)))
		return sums.list()
	})
	if err != nil {
		return nil, err
	}
	grads := chunkedInputsOf(vars)
	if wantsX {
		grads.x = joinRows(grads.x, features, dtype)
	} else {
		grads.x = in.x.ZerosLike()
	}
	return grads.list(), nil
}

// secondOrderGradient differentiates backward. Few need it, so it runs the loop again under two tapes.
func (l chunkedLoop) secondOrderGradient(b *gradients.Backward) []*tf.Tensor {
	outer := gradients.NewTape(b.Scope())
	defer outer.Close()
	inner := gradients.NewTape(outer.Scope())
	defer inner.Close()
	all := b.Inputs()
	watched := xslices.Map(all[1:len(all)-1], outer.Watch)
	operands, seeds := xslices.Map(watched[:len(watched)-l.states], inner.Watch), watched[len(watched)-l.states:]
	results, err := l.forward(inner.Scope(), append(all[:1:1], operands...))
	if err == nil {
		results, err = weightedGradients(inner, results, seeds, operands)
	}
	if err == nil {
		results, err = weightedGradients(outer, results, xslices.Map(xslices.Range(0, len(operands)), b.Grad), watched)
	}
	if err != nil {
		return []*tf.Tensor{tf.Failed(err)}
	}
	return append([]*tf.Tensor{nil}, results...)
}

// weightedGradients differentiates the sum of the first targets, each times its weights.
func weightedGradients(tape *gradients.Tape, targets, weights, sources []*tf.Tensor) ([]*tf.Tensor, error) {
	var terms []*tf.Tensor
	for i, w := range weights {
		terms = append(terms, targets[i].Mul(w).Sum())
	}
	asSource := func(t *tf.Tensor) gradients.Source { return t }
	grads, err := tape.GradientWith(tf.AddN(terms...), gradients.Options{Unconnected: gradients.Zeros}, xslices.Map(sources, asSource)...)
	return xslices.Map(grads, gradients.Gradient.Dense), err
}
