package engine

import (
	"regexp"
	"slices"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// chooseExecutor returns the attributes of a native call. Handing each op to a pool
// costs more than a small op takes, so a function runs on one thread where it can;
// large kernels still spread over the intra-op pool.
func (d *definition) chooseExecutor() []Attr {
	if d.xla {
		return []Attr{{"_XlaMustCompile", true}}
	}
	if rt, err := start(); err != nil || len(rt.devices) > 1 || !d.synchronous() {
		return nil
	}
	return []Attr{{"executor_type", singleThreaded}}
}

const singleThreaded = "SINGLE_THREADED_EXECUTOR"

var promptStatefulOp = regexp.MustCompile(`^Resource|Variable|^VarIs|Table|^Assert$|^Print|Random|^Empty$`)

// synchronous reports whether no kernel of the function waits for another thread.
// On one thread such a kernel, If for one, would block a thread of the very pool
// that it waits for, and enough of them would deadlock.
func (d *definition) synchronous() bool {
	for _, function := range d.withCallees() {
		if function.xla || function.imported != nil && function.imported.opaque != nil {
			return false
		}
		for _, n := range function.nodes {
			switch kind := controlKindOf(n.Op); {
			case kind == whileKind:
			case kind == callKind && function == d: // inlined by TensorFlow
			case len(n.Callees()) > 0, n.makesReference(), n.Op == "Switch", n.Op == "Merge",
				n.op.def.IsStateful && !promptStatefulOp.MatchString(n.Op):
				return false
			}
		}
	}
	return true
}

// makesReference reports whether n has a TensorFlow 1 reference among its outputs.
func (n *Node) makesReference() bool {
	return n.op != nil && slices.ContainsFunc(n.op.def.GetOutputArg(), (*tfpb.OpDef_ArgDef).GetIsRef)
}
