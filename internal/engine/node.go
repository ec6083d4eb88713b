package engine

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
)

// A Node is the record of one op, on a tape or in a trace.
type Node struct {
	Op      string
	Inputs  []*Tensor
	Outputs []*Tensor
	Attrs   []Attr // without those left at their defaults
	Payload any    // what its maker attached, which stays with it in a replay

	op     *opType
	lists  []int
	device string
	stack  base.CallStack
}

func (n *Node) given(name string) any {
	for i := range n.Attrs {
		if n.Attrs[i].Name == name {
			return n.Attrs[i].Value
		}
	}
	return nil
}

// Attr returns an attribute or its default, or nil if the op has none of that name.
func (n *Node) Attr(name string) any {
	if value := n.given(name); value != nil || n.op == nil {
		return value
	}
	if attr := n.op.attr(name); attr != nil {
		return attr.fallback
	}
	return nil
}

func attrAs[T any](n *Node, name string) T {
	value, _ := n.Attr(name).(T)
	return value
}

// Int returns an attribute, or zero if there is none of that name and kind.
func (n *Node) Int(name string) int { return attrAs[int](n, name) }

// Ints is like [Node.Int].
func (n *Node) Ints(name string) []int { return attrAs[[]int](n, name) }

// Float is like [Node.Int].
func (n *Node) Float(name string) float32 { return attrAs[float32](n, name) }

// Floats is like [Node.Int].
func (n *Node) Floats(name string) []float32 { return attrAs[[]float32](n, name) }

// Bool is like [Node.Int].
func (n *Node) Bool(name string) bool { return attrAs[bool](n, name) }

// Str is like [Node.Int].
func (n *Node) Str(name string) string { return attrAs[string](n, name) }

// Type is like [Node.Int].
func (n *Node) Type(name string) DType { return attrAs[DType](n, name) }

// Types is like [Node.Int].
func (n *Node) Types(name string) []DType { return attrAs[[]DType](n, name) }

// Traits returns what the table of ops says of the node's.
func (n *Node) Traits() *opinfo.Traits {
	if n.op == nil {
		return opinfo.Of(n.Op)
	}
	return n.op.traits
}

// Device returns the device that the node was placed on, or "".
func (n *Node) Device() string { return n.device }

// Callees returns the functions that the node's attributes name.
func (n *Node) Callees() []*Concrete {
	var callees []*Concrete
	for _, attr := range n.Attrs {
		switch v := attr.Value.(type) {
		case *Concrete:
			callees = append(callees, v)
		case []*Concrete:
			callees = append(callees, v...)
		}
	}
	return callees
}

// Call returns the node's call, on other inputs.
func (n *Node) Call(s *Scope, inputs []*Tensor) Call {
	return Call{Op: n.Op, Scope: s.On(n), Inputs: inputs, Lists: n.lists, Attrs: n.Attrs, Payload: n.Payload, stack: n.stack}
}

// Rerun makes that call.
func (n *Node) Rerun(s *Scope, inputs []*Tensor) ([]*Tensor, error) { return n.Call(s, inputs).Run() }

// Blame returns a failure of the node's op, at the line that traced it.
func (n *Node) Blame(err error) error { return opError(n, err) }

// AttrsFor returns those of the node's attributes that another op also has,
// except for data types and lengths that the other op's inputs imply.
func (n *Node) AttrsFor(other string) []Attr {
	op, err := lookupOp(other)
	if err != nil {
		return nil // the call that follows reports it
	}
	var shared []Attr
	for _, attr := range op.attrs {
		implied := slices.ContainsFunc(op.def.InputArg, func(arg *argDef) bool {
			return arg.TypeAttr == attr.name || arg.NumberAttr == attr.name || arg.TypeListAttr == attr.name
		})
		if value := n.Attr(attr.name); value != nil && !implied {
			shared = append(shared, Attr{attr.name, value})
		}
	}
	return shared
}
