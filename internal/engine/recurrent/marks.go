package recurrent

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
)

// A mark is the payload of an IdentityN on the results of a pass and then its inputs.
// It says that a kernel can compute the former from the latter.
type mark struct {
	layer            *Layer
	backward, wantsX bool
	results          int
}

// MarkForward returns results that public ops have computed in a trace, as [Layer.Forward] would.
func (l *Layer) MarkForward(s *engine.Scope, in Operands, results []*engine.Tensor) ([]*engine.Tensor, error) {
	return mark{layer: l}.put(s, results, in.List())
}

// MarkBackward is the same for [Layer.Backward].
func (l *Layer) MarkBackward(s *engine.Scope, in Operands, seeds []*engine.Tensor, wantsX bool, grads []*engine.Tensor) ([]*engine.Tensor, error) {
	return mark{layer: l, backward: true, wantsX: wantsX}.put(s, grads, slices.Concat(seeds, in.List()))
}

func (m mark) put(s *engine.Scope, results, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
	m.results = len(results)
	all := slices.Concat(results, inputs)
	outputs, err := engine.Call{Op: "IdentityN", Scope: s, Inputs: all, Lists: []int{len(all)}, Payload: m}.Run()
	if err != nil {
		return nil, err
	}
	return slices.Clip(outputs[:m.results]), nil
}

// A forwardPass names one run of a marked layer, which a trace may hold several of.
type forwardPass struct {
	layer    *Layer
	operands [7]engine.ID
}

// replaceMarked returns the outputs of a mark's node, with its results from a kernel.
func (f *fuser) replaceMarked(b builder, m mark, all []*engine.Tensor) []*engine.Tensor {
	l, inputs := m.layer, all[m.results:]
	if !m.backward {
		return slices.Concat(f.forwardOnce(b, l, inputs)[:m.results], inputs)
	}
	seeds, operands := inputs[:l.Results()], inputs[l.Results():]
	kept := f.forwardOnce(b, l, operands)[l.Results()]
	return slices.Concat(b.backward(l, l.Operands(operands), kept, seeds, m.wantsX), inputs)
}

func (f *fuser) forwardOnce(b builder, l *Layer, operands []*engine.Tensor) []*engine.Tensor {
	key := forwardPass{layer: l}
	for i, operand := range operands {
		key.operands[i] = operand.ID()
	}
	if f.forward[key] == nil {
		f.forward[key] = b.forward(l, l.Operands(operands), f.trained[l])
	}
	return f.forward[key]
}
