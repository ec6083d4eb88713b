package engine

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// An access is what a node does to state.
type access int

const (
	pure access = iota
	reads
	writes
)

func (n *Node) access() access {
	if n.Traits().Control.RunsFunctions() {
		most := pure
		for _, callee := range n.Callees() {
			most = max(most, callee.access)
		}
		return most
	}
	switch {
	case !n.op.def.IsStateful:
		return pure
	case n.Traits().Effect == opinfo.Reads:
		return reads
	}
	return writes
}

// Stateful reports whether the node reads or changes state.
func (n *Node) Stateful() bool { return n.access() != pure }

// ChangesState reports whether the node has an effect beside its outputs.
func (n *Node) ChangesState() bool { return n.access() == writes }

// IsArithmetic reports whether the node's results depend on its inputs alone, and it calls nothing.
func (n *Node) IsArithmetic() bool {
	return n.op != nil && !n.op.def.IsStateful && len(n.Inputs) > 0 && len(n.Callees()) == 0
}

// MakesReference reports whether n has a TensorFlow 1 reference among its outputs.
func (n *Node) MakesReference() bool {
	return n.op != nil && slices.ContainsFunc(n.op.def.GetOutputArg(), (*tfpb.OpDef_ArgDef).GetIsRef)
}

// prune drops the nodes that neither an output nor an effect depends on.
func prune(nodes []*Node, outputs []*Tensor) []*Node {
	used := map[*value]bool{}
	for _, output := range outputs {
		used[output.v] = true
	}
	var kept []*Node
	for _, n := range slices.Backward(nodes) {
		if n.access() == writes || slices.ContainsFunc(n.Outputs, func(t *Tensor) bool { return used[t.v] }) {
			kept = append(kept, n)
			for _, input := range n.Inputs {
				used[input.v] = true
			}
		}
	}
	slices.Reverse(kept)
	return kept
}

// origin follows a value back through the nodes that only pass it on.
func origin(v *value) *value {
	for v.node != nil {
		passes := v.node.Op == "Identity" || v.node.Op == "IdentityN" && v.node.Payload == nil ||
			v.dtype == Resource && (v.node.Traits().Control == opinfo.While)
		if !passes {
			break
		}
		v = v.node.Inputs[v.index].v
	}
	return v
}

// Origin returns the identity of the value that t passes on.
func (t *Tensor) Origin() ID { return ID{origin(t.v)} }

// WrittenArgs reports, for each argument, whether a call may change the resource that it is.
func (d *definition) WrittenArgs() []bool {
	written, anything := map[*value]bool{}, d.Opaque() != nil
	for _, n := range d.nodes {
		if n.access() != writes || n.Traits().Effect == opinfo.Transient && !n.Traits().Control.RunsFunctions() {
			continue
		}
		for _, input := range n.Inputs {
			if input.v.dtype == Resource {
				source := origin(input.v)
				// A handle that an op returns may be another way to reach any of them.
				written[source], anything = true, anything || source.node != nil && len(source.node.Inputs) > 0
			}
		}
	}
	return xslices.Map(d.args, func(arg *Tensor) bool { return arg.v.dtype == Resource && (anything || written[arg.v]) })
}

// A sequencer gives effects their program order: a read waits for the last write
// to its resource, and a write also for the reads since. Effects that name no
// resource, such as printing, share the nil one.
type sequencer map[*value]*history

type history struct {
	write *Node
	reads []*Node
}

// waitFor returns the earlier nodes that n must follow, and adds n.
func (s sequencer) waitFor(n *Node) []*Node {
	kind := n.access()
	if kind == pure {
		return nil
	}
	var resources []*value
	for _, input := range n.Inputs {
		if input.v.dtype == Resource {
			resources = append(resources, origin(input.v))
		}
	}
	if len(resources) == 0 || kind == writes && n.Traits().Control.RunsFunctions() {
		resources = append(resources, nil)
	}
	var earlier []*Node
	if h := s[nil]; kind == writes && h != nil && h.write != nil && h.write.Op == "Assert" {
		earlier = append(earlier, h.write) // A failed assertion keeps what follows it from happening.
	}
	for _, resource := range resources {
		h := s[resource]
		if h == nil {
			h = &history{}
			s[resource] = h
		}
		if kind == writes && len(h.reads) > 0 {
			earlier = append(earlier, h.reads...) // which follow the last write
		} else if h.write != nil {
			earlier = append(earlier, h.write)
		}
		if kind == writes {
			h.write, h.reads = n, nil
		} else {
			h.reads = append(h.reads, n)
		}
	}
	return slices.DeleteFunc(earlier, func(other *Node) bool { return other == n })
}
