// Package graphguards protects kernels from inputs that show only at run time, such as an image
// that is too small for a convolution. Every graph that is handed to TensorFlow gets a guard before
// each such op. This works on messages, since sessions and some loaded functions are never parsed.
package graphguards

import (
	"strings"

	"github.com/tfgopher/tfgopher/cgo/kernels"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Insert returns the nodes of a graph or function with the guards added. It changes none of
// those that it is given. A GPU's convolutions need no guard and have no kernel for one, so with
// gpus only those that are placed on a CPU get one.
func Insert(nodes []*tfpb.NodeDef, inFunction, gpus bool) ([]*tfpb.NodeDef, error) {
	guarded := make([]*tfpb.NodeDef, 0, len(nodes))
	for _, node := range nodes {
		switch traits := opinfo.Of(node.GetOp()); {
		case traits.DecodesImages && len(node.Input) > 0:
			guarded = append(guarded, guardDecoder(node, inFunction)...)
		case traits.Window != opinfo.NoWindow && len(node.Input) > checked[traits.Window] && (!gpus || strings.Contains(node.Device, "CPU")):
			if err := kernels.Register(); err != nil {
				return nil, err
			}
			guarded = append(guarded, guardWindow(node, traits.Window, inFunction)...)
		default:
			guarded = append(guarded, node)
		}
	}
	return guarded, nil
}

// beside returns a new node that is named after the one that it guards, and the name of its output.
func beside(node *tfpb.NodeDef, suffix, op string, attrs map[string]*tfpb.AttrValue, inputs []string, inFunction bool) (*tfpb.NodeDef, string) {
	added := &tfpb.NodeDef{Name: node.Name + "/tfgopher_" + suffix, Op: op, Input: inputs, Attr: attrs, Device: node.Device}
	if inFunction {
		return added, added.Name + ":output:0"
	}
	return added, added.Name
}

func withInputs(node *tfpb.NodeDef, inputs []string) *tfpb.NodeDef {
	return &tfpb.NodeDef{Name: node.Name, Op: node.Op, Input: inputs, Attr: node.Attr, Device: node.Device}
}
