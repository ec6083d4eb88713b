package engine

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A controlKind is a family of ops that run functions on their inputs.
type controlKind int

const (
	notControl controlKind = iota
	callKind
	ifKind
	caseKind
	whileKind
)

func controlKindOf(op string) controlKind {
	switch op {
	case "PartitionedCall", "StatefulPartitionedCall":
		return callKind
	case "If", "StatelessIf":
		return ifKind
	case "Case", "StatelessCase":
		return caseKind
	case "While", "StatelessWhile":
		return whileKind
	}
	return notControl
}

func isControl(op string) bool { return controlKindOf(op) != notControl }

func (n *Node) function(attr string) *Concrete { return attrAs[*Concrete](n, attr) }

// branches returns the functions of which an If or Case runs one.
func (n *Node) branches() []*Concrete {
	if controlKindOf(n.Op) == ifKind {
		return []*Concrete{n.function("then_branch"), n.function("else_branch")}
	}
	return attrAs[[]*Concrete](n, "branches")
}

// interpreterFor returns a way to run the node's functions op by op, if a trace
// should inline them or an eager tape or a timer must see them, and otherwise nil.
func interpreterFor(n *Node, s *Scope) func(*Node, *Scope) ([]*Tensor, error) {
	if n.Op == "DisableCopyOnRead" && s.Compiling() { // XLA lacks the op, and has no need of it
		return func(*Node, *Scope) ([]*Tensor, error) { return nil, nil }
	}
	kind := controlKindOf(n.Op)
	if kind == notControl || len(n.Callees()) == 0 {
		return nil
	}
	watched := s.Taping() || s.timesOpsOf(n.Callees()...)
	switch {
	case kind == callKind && (watched || s.Tracing() && !n.function("f").xla || !s.Tracing() && n.function("f").mayAbortOn(n.Inputs)):
		return func(n *Node, s *Scope) ([]*Tensor, error) { return n.function("f").replay(s, n.Inputs) }
	case s.Tracing() || !watched:
	case kind == whileKind:
		return interpretLoop
	default:
		return interpretChoice
	}
	return nil
}

func interpretChoice(n *Node, s *Scope) ([]*Tensor, error) {
	branches := n.branches()
	chosen, err := choose(n.Inputs[0], controlKindOf(n.Op), len(branches))
	if err != nil {
		return nil, err
	}
	return branches[chosen].replay(s, n.Inputs[1:])
}

// choose returns the branch that an eager selector picks.
func choose(selector *Tensor, kind controlKind, branches int) (int, error) {
	if kind == ifKind {
		holds, err := truth(selector)
		if holds {
			return 0, err
		}
		return 1, err
	}
	index, ok := selector.Ints()
	if !ok || selector.Shape().Rank() != 0 {
		return 0, Errorf(InvalidArgument, "the index of a branch must be an int32 scalar, got %v", selector.Spec())
	}
	if index[0] < 0 || index[0] >= branches {
		return branches - 1, nil
	}
	return index[0], nil
}

func truth(condition *Tensor) (holds bool, err error) {
	if condition.Err() == nil && (condition.DType() != Bool || condition.Shape().Size() != 1) {
		return false, Errorf(InvalidArgument, "a condition must be one bool, got %v", condition.Spec())
	}
	err = condition.View(func(data []byte) { holds = data[0] != 0 })
	return holds, err
}

func interpretLoop(n *Node, s *Scope) ([]*Tensor, error) {
	state := xslices.Map(n.Inputs, func(t *Tensor) *Tensor { return t.In(s) })
	for {
		condition, err := n.function("cond").replay(s, state)
		if err != nil {
			return nil, err
		}
		if len(condition) != 1 {
			return nil, Errorf(InvalidArgument, "a loop's condition must have one output, got %d", len(condition))
		}
		if holds, err := truth(condition[0]); err != nil || !holds {
			return state, err
		}
		next, err := n.function("body").replay(s, state)
		if err != nil {
			return nil, err
		}
		CloseAll(state)
		state = next
	}
}

// controlOutputs returns values for the outputs of a node that runs functions,
// which the oracle cannot look into, and nil for any other node.
func controlOutputs(n *Node) []*value {
	kind := controlKindOf(n.Op)
	if kind == notControl || len(n.Callees()) == 0 {
		return nil
	}
	alternatives := n.branches()
	switch kind {
	case callKind:
		alternatives = []*Concrete{n.function("f")}
	case whileKind:
		alternatives = []*Concrete{n.function("body")}
	}
	if slices.ContainsFunc(alternatives, func(c *Concrete) bool { return len(c.outputs) != n.argLength(n.op.def.OutputArg[0]) }) {
		return nil // TensorFlow reports it
	}
	values := xslices.Map(alternatives[0].outputs, like)
	declared := attrAs[[]Shape](n, "output_shapes")
	for i, v := range values {
		for _, other := range alternatives[1:] {
			v.shape = v.shape.widen(other.outputs[i].Shape())
			if !slices.Equal(v.handleData, other.outputs[i].v.handleData) {
				v.handleData = nil
			}
		}
		if kind == whileKind {
			v.shape = v.shape.widen(n.Inputs[i].Shape())
			if v.dtype == Resource || len(v.handleData) == 0 {
				v.handleData = n.Inputs[i].v.handleData
			}
		}
		if len(declared) == len(values) && !declared[i].covers(v.shape) {
			v.shape = declared[i]
		}
	}
	return values
}
