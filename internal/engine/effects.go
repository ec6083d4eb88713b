package engine

import "slices"

// An access is what a node does to state.
type access int

const (
	pure access = iota
	reads
	writes
)

// readers are the stateful ops that change nothing, so they may run in any order
// among themselves and are dropped when nothing uses them.
var readers = map[string]bool{
	"ReadVariableOp": true, "ResourceGather": true, "ResourceGatherNd": true, "VariableShape": true,
	"VarIsInitializedOp": true, "LookupTableFindV2": true, "LookupTableSizeV2": true, "LookupTableExportV2": true,
	"VarHandleOp": true, "HashTableV2": true, "Empty": true,
}

func (n *Node) access() access {
	if isControl(n.Op) {
		most := pure
		for _, callee := range n.Callees() {
			most = max(most, callee.access)
		}
		return most
	}
	switch {
	case !n.op.def.IsStateful:
		return pure
	case readers[n.Op]:
		return reads
	}
	return writes
}

// Stateful reports whether the node reads or changes state.
func (n *Node) Stateful() bool { return n.access() != pure }

// ChangesState reports whether the node has an effect beside its outputs.
func (n *Node) ChangesState() bool { return n.access() == writes }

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
			v.dtype == Resource && (v.node.Op == "While" || v.node.Op == "StatelessWhile")
		if !passes {
			break
		}
		v = v.node.Inputs[v.index].v
	}
	return v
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
	if len(resources) == 0 || kind == writes && isControl(n.Op) {
		resources = append(resources, nil)
	}
	var earlier []*Node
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
