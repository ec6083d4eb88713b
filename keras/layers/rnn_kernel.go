package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/recurrent"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// usesKernel leaves out traces without a tape. Those get a plain loop, which is what an export
// should hold, and which the engine replaces by the same kernel when it runs.
func (g *gatedCell) usesKernel(c *Call, in sequence) bool {
	standard := g.hasDefaultActivations() && g.window == nil && !appliesDropout(c, g.set.RecurrentDropout) && c.DType() == tf.Float32
	eager := !c.Scope().Tracing() && !in.x.IsSymbolic()
	return standard && !in.unroll && !slices.Contains(in.x.Shape(), 0) && (eager || taping(c.Scope(), in.x)) &&
		!compiling(c.Scope()) && recurrent.Enabled()
}

func (g *gatedCell) runKernel(c *Call, in sequence) (sequenceResult, error) {
	k := kernelCall{g, &recurrent.Layer{Cell: g.kind.kernel, Units: g.set.Units, Sequences: in.wantsOutputs, Hidden: recurrent.HiddenPrevious}}
	bias := tf.Shape{g.kernel.Shape()[1]}
	if g.resetsAfter {
		k.layer.Cell, bias = recurrent.GRU, append(tf.Shape{2}, bias...)
	}
	if in.zeroHidden {
		k.layer.Hidden = recurrent.HiddenZeros
	}
	operands := append([]*tf.Tensor{g.dropInputs(c, in.x), c.Read(g.kernel), c.Read(g.recurrent), nil}, in.state...)
	if g.bias != nil {
		operands[3] = c.Read(g.bias)
	} else {
		operands[3] = tf.Zeros(tf.Float32, bias...)
	}
	if in.mask != nil {
		operands = append(operands, in.mask)
	}
	training := taping(c.Scope(), operands...)
	forward := func(s *tf.Scope, operands []*tf.Tensor) ([]*tf.Tensor, error) {
		return k.forward(s, operands, training)
	}
	results, err := gradients.Custom(c.Scope(), forward, k.gradient, operands...)
	if err != nil {
		return sequenceResult{}, err
	}
	states := len(in.state)
	in.wantsOutputs = false // the kernel has masked those
	out := in.zeroMaskedOutputs(sequenceResult{last: results[0], state: results[:states:states]})
	if k.layer.Sequences {
		out.outputs = results[states]
	}
	return out, nil
}

// A kernelCall is one call of a standard cell on a whole sequence. Eagerly it runs the kernel.
// A trace gets the public ops that the kernel stands for, marked so that the engine can replace them.
type kernelCall struct {
	cell  *gatedCell
	layer *recurrent.Layer
}

func (k kernelCall) forward(s *tf.Scope, operands []*tf.Tensor, training bool) ([]*tf.Tensor, error) {
	in := k.layer.Operands(bridge.Unwrap(operands))
	if !s.Tracing() {
		return wrapped(k.layer.Forward((*engine.Scope)(s), in, training))
	}
	results, err := k.composite(s, operands)
	if err != nil {
		return nil, err
	}
	return wrapped(k.layer.MarkForward((*engine.Scope)(s), in, bridge.Unwrap(results)))
}

func (k kernelCall) gradient(b *gradients.Backward) []*tf.Tensor {
	s, in := (*engine.Scope)(b.Scope()), k.layer.Operands(bridge.Unwrap(b.Inputs()))
	seeds := xslices.Map(xslices.Range(0, k.layer.Results()), b.Grad)
	var grads []*tf.Tensor
	var err error
	// The kernel's gradient has none of its own, and a trace that is replayed under a tape has kept nothing.
	if kept := b.Outputs()[len(seeds):]; len(kept) > 0 && !s.Taping() {
		grads, err = wrapped(k.layer.Backward(s, in, (*engine.Tensor)(kept[0]), bridge.Unwrap(seeds), b.Needs(0)))
	} else if grads, err = k.compositeGradient(b.Scope(), b.Inputs(), seeds); err == nil && s.Tracing() && !s.Taping() {
		grads, err = wrapped(k.layer.MarkBackward(s, in, bridge.Unwrap(seeds), b.Needs(0), bridge.Unwrap(grads)))
	}
	if err != nil {
		return []*tf.Tensor{tf.Failed(err)}
	}
	return grads
}

// composite computes what the kernel does, in a plain loop.
func (k kernelCall) composite(s *tf.Scope, operands []*tf.Tensor) ([]*tf.Tensor, error) {
	g, all := k.cell, k.layer.Operands(bridge.Unwrap(operands))
	kernel, recurrents, biases := operands[1], g.columns(operands[2], g.kind.groups), operands[3:4]
	if g.resetsAfter {
		both := operands[3].Unstack(0)
		biases = append(both[:1:1], g.columns(both[1], g.kind.groups)...)
	}
	in := sequence{x: operands[0], state: bridge.Wrap(all.State), rolled: true, wantsOutputs: k.layer.Sequences, zeroHidden: k.layer.Hidden == recurrent.HiddenZeros}
	if len(all.Mask) > 0 {
		in.mask = (*tf.Tensor)(all.Mask[0])
	}
	out, err := in.run(s, []*tf.Tensor{in.x}, func(_ *tf.Scope, x, state []*tf.Tensor) []*tf.Tensor {
		ofInput := splitInto(op.BiasAdd(x[0].MatMul(kernel), biases[0]), g.kind.gates, 1)
		return g.kind.advance(g, func(from, to int, h *tf.Tensor) []*tf.Tensor {
			group := min(from, 1)
			product := h.MatMul(recurrents[group])
			if g.resetsAfter {
				if product = op.BiasAdd(product, biases[1+group]); group == 1 {
					return []*tf.Tensor{product}
				}
			}
			sums := splitInto(product, to-from, 1)
			for i := range sums {
				sums[i] = sums[i].Add(ofInput[from+i])
			}
			return sums
		}, ofInput[len(ofInput)-1:], state)
	})
	if err != nil || !in.wantsOutputs {
		return out.state, err
	}
	return append(out.state, out.outputs), nil
}

// compositeGradient runs the composite again under a tape. It returns the gradients of all operands but the mask.
func (k kernelCall) compositeGradient(s *tf.Scope, operands, seeds []*tf.Tensor) ([]*tf.Tensor, error) {
	tape := gradients.NewTape(s)
	defer tape.Close()
	var sources []gradients.Source
	for i, operand := range operands {
		if operand.DType() != tf.Bool {
			operands[i] = tape.Watch(operand)
			sources = append(sources, operands[i])
		}
	}
	results, err := k.composite(tape.Scope(), operands)
	if err != nil {
		return nil, err
	}
	for i, seed := range seeds {
		results[i] = results[i].Mul(seed).Sum()
	}
	grads, err := tape.GradientWith(tf.AddN(results...), gradients.Options{Unconnected: gradients.Zeros}, sources...)
	return xslices.Map(grads, gradients.Gradient.Dense), err
}

func wrapped(tensors []*engine.Tensor, err error) ([]*tf.Tensor, error) {
	return bridge.Wrap(tensors), err
}
