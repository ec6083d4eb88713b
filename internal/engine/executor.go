package engine

import (
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// chooseExecutor returns the attributes of a native call. Handing ops to a pool
// costs more than a small op takes, so a function runs on its caller's thread
// where it can; large kernels still spread over the intra-op pool.
func (d *definition) chooseExecutor() []Attr {
	if d.xla {
		return []Attr{{"_XlaMustCompile", true}}
	}
	if rt, err := start(); err != nil || len(rt.devices) > 1 {
		return nil
	}
	for _, function := range d.withCallees() {
		if function.imported != nil && function.imported.opaque != nil {
			return nil
		}
		for _, n := range function.nodes {
			if strings.HasPrefix(n.Op, "Collective") || n.Op == "Switch" || n.Op == "Merge" || n.makesReference() {
				return nil
			}
		}
	}
	return []Attr{{"executor_type", "SINGLE_THREADED_EXECUTOR"}}
}

// makesReference reports whether n has a TensorFlow 1 reference among its outputs.
func (n *Node) makesReference() bool {
	return n.op != nil && slices.ContainsFunc(n.op.def.GetOutputArg(), (*tfpb.OpDef_ArgDef).GetIsRef)
}
