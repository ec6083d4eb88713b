package recurrent

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
)

// A cell is a step that has been found in a loop's body.
type cell struct {
	kind   Cell
	units  int
	states []int          // the loop's variables
	output *engine.Tensor // before any mask
	mask   *engine.Tensor // a sequence, or nil

	x                 *engine.Tensor
	kernel, recurrent []columns // by gate
	biases            [][]columns
	resetBiases       []columns // those that a GRU's reset gate scales
}

// findCell returns the cell whose output is the state in a variable, or nil.
func (l *loop) findCell(state int) *cell {
	h, next := l.vars[state], l.choiceOf(l.next[state])
	if !l.varies(h) || h.DType() != engine.Float32 || h.Shape().Rank() != 2 || next.mask != nil && !same(next.hidden, h) {
		return nil
	}
	for _, match := range []func(*cellMatcher) bool{(*cellMatcher).simple, (*cellMatcher).lstm, (*cellMatcher).gru} {
		m := &cellMatcher{loop: l, h: h, cell: cell{units: width(next.shown), states: []int{state}, output: next.shown, mask: next.mask}}
		if m.units > 0 && width(h) == m.units && match(m) {
			return &m.cell
		}
	}
	return nil
}

type cellMatcher struct {
	*loop
	cell
	h *engine.Tensor
}

// inputOf returns what an activation got to give t, or nil.
func inputOf(activation string, t *engine.Tensor) *engine.Tensor {
	if inputs := madeBy(t, activation); inputs != nil {
		return inputs[0]
	}
	return nil
}

// gated returns the sum and the value of sigmoid(sum)·value, if the value is one that is wanted, and otherwise nils.
func gated(t *engine.Tensor, wanted func(*engine.Tensor) bool) (sum, value *engine.Tensor) {
	eitherOrder(madeBy(t, "Mul"), func(gate, other *engine.Tensor) bool {
		if inputOf("Sigmoid", gate) != nil && wanted(other) {
			sum, value = inputOf("Sigmoid", gate), other
		}
		return sum != nil
	})
	return sum, value
}

func isTanh(t *engine.Tensor) bool { return inputOf("Tanh", t) != nil }

func (m *cellMatcher) isState(t *engine.Tensor) bool { return same(withoutOnes(t), m.h) }

// plainGates adds gates whose sums are each x·kernel + h·recurrent + biases.
func (m *cellMatcher) plainGates(sums ...*engine.Tensor) bool {
	return !slices.ContainsFunc(sums, func(t *engine.Tensor) bool {
		s, ok := m.sumOf(t, m.units)
		return !ok || len(s.others) > 0 || len(s.products) != 1 || !m.isState(s.products[0].left) || !m.addGate(s, s.products[0].columns)
	})
}

func (m *cellMatcher) addGate(s sum, recurrent columns) bool {
	if len(s.ofInput) != 1 || m.x != nil && !same(m.x, s.ofInput[0].left) {
		return false
	}
	m.x = s.ofInput[0].left
	m.kernel, m.recurrent, m.biases = append(m.kernel, s.ofInput[0].columns), append(m.recurrent, recurrent), append(m.biases, s.biases)
	return s.ofInput[0].of.Shape()[0] > 0
}

func (m *cellMatcher) simple() bool {
	m.kind = Simple
	return isTanh(m.output) && m.plainGates(inputOf("Tanh", m.output))
}

// lstm matches sigmoid(output)·tanh(c′), where c′ = sigmoid(forget)·c + sigmoid(input)·tanh(candidate).
func (m *cellMatcher) lstm() bool {
	output, tanhC := gated(m.output, isTanh)
	if output == nil {
		return false
	}
	newC := inputOf("Tanh", tanhC)
	var input, forget, candidate, c *engine.Tensor
	if !eitherOrder(madeBy(newC, "Add", "AddV2"), func(kept, added *engine.Tensor) bool {
		forget, c = gated(kept, func(t *engine.Tensor) bool { return m.variable(t) >= 0 })
		input, candidate = gated(added, isTanh)
		return forget != nil && input != nil
	}) {
		return false
	}
	next := m.choiceOf(m.next[m.variable(c)])
	m.kind, m.states = LSTM, append(m.states, m.variable(c))
	return same(next.shown, newC) && m.sharesMask(next) && (next.mask == nil || same(next.hidden, c)) &&
		c.Shape().Rank() == 2 && width(c) == m.units && m.plainGates(input, forget, inputOf("Tanh", candidate), output)
}

func (c *cell) sharesMask(other choice) bool {
	if c.mask == nil || other.mask == nil {
		return c.mask == other.mask
	}
	return same(c.mask, other.mask)
}

// gru matches z·h + (1 - z)·candidate, as Keras has it, and candidate + z·(h - candidate).
func (m *cellMatcher) gru() bool {
	var update, candidate *engine.Tensor
	found := eitherOrder(madeBy(m.output, "Add", "AddV2"), func(a, b *engine.Tensor) bool {
		if update, _ = gated(a, m.isState); update != nil {
			return eitherOrder(madeBy(b, "Mul"), func(rest, other *engine.Tensor) bool {
				candidate = other
				return isComplement(rest, update)
			})
		}
		candidate = b
		update, _ = gated(a, func(t *engine.Tensor) bool {
			gap := madeBy(t, "Sub")
			return gap != nil && m.isState(gap[0]) && same(gap[1], candidate)
		})
		return update != nil
	})
	return found && isTanh(candidate) && m.plainGates(update) && m.resetAndCandidate(inputOf("Tanh", candidate))
}

// isComplement reports whether t is 1 - sigmoid(sum).
func isComplement(t, sum *engine.Tensor) bool {
	operands := madeBy(t, "Sub")
	return operands != nil && operands[0].Shape().Rank() == 0 && isFilledWith(operands[0], 1) &&
		inputOf("Sigmoid", operands[1]) != nil && same(inputOf("Sigmoid", operands[1]), sum)
}

// resetAndCandidate adds a GRU's last two gates, given the candidate's sum.
func (m *cellMatcher) resetAndCandidate(t *engine.Tensor) bool {
	s, ok := m.sumOf(t, m.units)
	if !ok || len(s.products)+len(s.others) != 1 {
		return false
	}
	if len(s.products) == 1 { // (sigmoid(reset)·h)·recurrent
		reset, _ := gated(s.products[0].left, m.isState)
		m.kind = GRUResetBefore
		return reset != nil && m.plainGates(reset) && m.addGate(s, s.products[0].columns)
	}
	var scaled sum // sigmoid(reset)·(h·recurrent + biases)
	reset, _ := gated(s.others[0], func(t *engine.Tensor) bool {
		scaled, ok = m.sumOf(t, m.units)
		return ok && len(scaled.ofInput)+len(scaled.others) == 0 && len(scaled.products) == 1 && m.isState(scaled.products[0].left)
	})
	m.kind, m.resetBiases = GRU, scaled.biases
	return reset != nil && m.plainGates(reset) && m.addGate(s, scaled.products[0].columns)
}

// operands returns what the kernel takes for the cell.
func (c *cell) operands(b builder, l *loop) Operands {
	in := Operands{X: c.x, Kernel: b.join(c.kernel, c.units), Recurrent: b.join(c.recurrent, c.units), Bias: b.joinBiases(c.biases, c.units)}
	if c.kind == GRU {
		rows := []*engine.Tensor{in.Bias, b.joinBiases([][]columns{nil, nil, c.resetBiases}, c.units)}
		in.Bias = engine.Call{Op: "Pack", Scope: b.scope, Inputs: rows, Lists: []int{len(rows)}}.One()
	}
	for _, i := range c.states {
		in.State = append(in.State, l.initial[i])
	}
	if mask := c.mask; mask != nil {
		if mask.Shape().Rank() == 3 {
			mask = b.opWith("Squeeze", "squeeze_dims", []int{2}, mask)
		}
		in.Mask = []*engine.Tensor{mask}
	}
	return in
}
