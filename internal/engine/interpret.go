package engine

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Function returns the function that an attribute names, or nil.
func (n *Node) Function(attr string) *Concrete { return attrAs[*Concrete](n, attr) }

// Branches returns the functions of which an If or Case runs one.
func (n *Node) Branches() []*Concrete {
	if n.Traits().Control == opinfo.If {
		return []*Concrete{n.Function("then_branch"), n.Function("else_branch")}
	}
	return attrAs[[]*Concrete](n, "branches")
}

// interpreterFor returns a way to run the node's functions op by op, if a trace
// should inline them or an eager tape or a timer must see them, and otherwise nil.
func interpreterFor(n *Node, s *Scope) func(*Node, *Scope) ([]*Tensor, error) {
	if n.Op == "DisableCopyOnRead" && s.Compiling() { // XLA lacks the op, and has no need of it
		return func(*Node, *Scope) ([]*Tensor, error) { return nil, nil }
	}
	kind := n.Traits().Control
	if !kind.RunsFunctions() || len(n.Callees()) == 0 {
		return nil
	}
	watched := s.Taping() || s.TimesOpsOf(n.Callees()...)
	switch {
	case kind == opinfo.Call && (watched || s.Tracing() && n.Function("f").Inlinable() || !s.Tracing() && n.Function("f").MayAbortOn(n.Inputs)):
		return func(n *Node, s *Scope) ([]*Tensor, error) { return n.Function("f").Replay(s, n.Inputs) }
	case s.Tracing() || !watched:
	case kind == opinfo.While:
		return interpretLoop
	default:
		return interpretChoice
	}
	return nil
}

func interpretChoice(n *Node, s *Scope) ([]*Tensor, error) {
	branches := n.Branches()
	chosen, err := Choose(n.Inputs[0], n.Traits().Control, len(branches))
	if err != nil {
		return nil, err
	}
	return branches[chosen].Replay(s, n.Inputs[1:])
}

// Choose returns the branch that an eager selector picks.
func Choose(selector *Tensor, kind opinfo.Control, branches int) (int, error) {
	if kind == opinfo.If {
		holds, err := Truth(selector)
		if holds {
			return 0, err
		}
		return 1, err
	}
	index, ok := selector.Ints()
	if !ok || selector.Shape().Rank() != 0 {
		return 0, base.Errorf(base.InvalidArgument, "the index of a branch must be an int32 scalar, got %v", selector.Spec())
	}
	if index[0] < 0 || index[0] >= branches {
		return branches - 1, nil
	}
	return index[0], nil
}

// Truth returns the value of an eager condition.
func Truth(condition *Tensor) (holds bool, err error) {
	if condition.Err() == nil && (condition.DType() != Bool || condition.Shape().Size() != 1) {
		return false, base.Errorf(base.InvalidArgument, "a condition must be one bool, got %v", condition.Spec())
	}
	err = condition.View(func(data []byte) { holds = data[0] != 0 })
	return holds, err
}

func interpretLoop(n *Node, s *Scope) ([]*Tensor, error) {
	state := xslices.Map(n.Inputs, func(t *Tensor) *Tensor { return t.In(s) })
	for {
		condition, err := n.Function("cond").Replay(s, state)
		if err != nil {
			return nil, err
		}
		if len(condition) != 1 {
			return nil, base.Errorf(base.InvalidArgument, "a loop's condition must have one output, got %d", len(condition))
		}
		if holds, err := Truth(condition[0]); err != nil || !holds {
			return state, err
		}
		next, err := n.Function("body").Replay(s, state)
		if err != nil {
			return nil, err
		}
		CloseAll(state)
		state = next
	}
}

// controlOutputs returns values for the outputs of a node that runs functions,
// which shape inference cannot look into, and nil for any other node.
func controlOutputs(n *Node) []*value {
	kind := n.Traits().Control
	if !kind.RunsFunctions() || len(n.Callees()) == 0 {
		return nil
	}
	alternatives := n.Branches()
	switch kind {
	case opinfo.Call:
		alternatives = []*Concrete{n.Function("f")}
	case opinfo.While:
		alternatives = []*Concrete{n.Function("body")}
	}
	if slices.ContainsFunc(alternatives, func(c *Concrete) bool { return len(c.outputs) != n.argLength(n.op.def.OutputArg[0]) }) {
		return nil // TensorFlow reports it
	}
	values := xslices.Map(alternatives[0].outputs, like)
	declared := attrAs[[]Shape](n, "output_shapes")
	for i, v := range values {
		for _, other := range alternatives[1:] {
			v.shape = base.Widen(v.shape, other.outputs[i].Shape())
			if !slices.Equal(v.handleData, other.outputs[i].v.handleData) {
				v.handleData = nil
			}
		}
		if kind == opinfo.While {
			v.shape = base.Widen(v.shape, n.Inputs[i].Shape())
			if v.dtype == Resource || len(v.handleData) == 0 {
				v.handleData = n.Inputs[i].v.handleData
			}
		}
		if len(declared) == len(values) && !base.Covers(declared[i], v.shape) {
			v.shape = declared[i]
		}
	}
	return values
}
