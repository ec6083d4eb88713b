package passes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
)

// A Pattern reports whether a tensor is computed in some way, and names the parts in the match.
type Pattern func(m *Match, t *engine.Tensor) bool

// A Match is one try of a rule on a node.
type Match struct {
	*rewriter
	Root  *engine.Node
	bound []binding
}

type binding struct {
	name   string
	tensor *engine.Tensor
}

// Any matches every tensor.
func Any(*Match, *engine.Tensor) bool { return true }

// Fixed matches what is computed from constants, and from variables that the function does not write.
func Fixed(m *Match, t *engine.Tensor) bool { return m.isFixed(t) }

// Op matches an output of one of some ops, whose names are separated by spaces. Its first inputs must match too.
func Op(ops string, inputs ...Pattern) Pattern {
	names := strings.Fields(ops)
	return func(m *Match, t *engine.Tensor) bool {
		n, _ := t.Producer()
		if n == nil || !slices.Contains(names, n.Op) || len(n.Inputs) < len(inputs) {
			return false
		}
		for i, input := range inputs {
			if !input(m, n.Inputs[i]) {
				return false
			}
		}
		return true
	}
}

// Either matches as the first of the patterns that does.
func Either(patterns ...Pattern) Pattern {
	return func(m *Match, t *engine.Tensor) bool {
		before := len(m.bound)
		return slices.ContainsFunc(patterns, func(p Pattern) bool {
			m.bound = m.bound[:before]
			return p(m, t)
		})
	}
}

// Named gives a name to what the pattern matches. Where it is given twice, both must be one value.
func Named(name string, p Pattern) Pattern {
	return func(m *Match, t *engine.Tensor) bool {
		if earlier := m.Tensor(name); earlier != nil && earlier.ID() != t.ID() || !p(m, t) {
			return false
		}
		m.bound = append(m.bound, binding{name, t})
		return true
	}
}

// Sole matches only a value that nothing else uses, so that replacing its user does away with it.
func Sole(p Pattern) Pattern {
	return func(m *Match, t *engine.Tensor) bool { return m.uses[t.ID()] == 1 && p(m, t) }
}

// Tensor returns what has that name, or nil.
func (m *Match) Tensor(name string) *engine.Tensor {
	for _, b := range m.bound {
		if b.name == name {
			return b.tensor
		}
	}
	return nil
}

// Node returns the node that makes what has that name, or nil.
func (m *Match) Node(name string) *engine.Node {
	n, _ := m.Tensor(name).Producer()
	return n
}

// Scope returns the scope of the trace, on the device of the matched node.
func (m *Match) Scope() *engine.Scope { return m.scope.On(m.Root) }

// Emit adds an op, to which the rules apply in turn, and returns its outputs. After a failure there is one, which carries it.
func (m *Match) Emit(call engine.Call) []*engine.Tensor {
	call.Scope = cmp.Or(call.Scope, m.Scope())
	outputs, err := call.Run()
	if err != nil {
		return []*engine.Tensor{engine.Failed(err)}
	}
	if m.uses.add(call.Inputs, 1); len(outputs) > 0 {
		if n, _ := outputs[0].Producer(); n != nil {
			return m.rewrite(n)
		}
	}
	return outputs
}

// Apply emits an op that has one output, and no attribute or list.
func (m *Match) Apply(op string, inputs ...*engine.Tensor) *engine.Tensor {
	return m.Emit(engine.Call{Op: op, Inputs: inputs})[0]
}

// Redo emits a node's op again on other inputs. Attributes that are given replace its own.
func (m *Match) Redo(n *engine.Node, inputs []*engine.Tensor, attrs ...engine.Attr) []*engine.Tensor {
	call := n.Call(m.scope, inputs)
	call.Attrs = slices.Concat(call.Attrs, attrs)
	return m.Emit(call)
}
