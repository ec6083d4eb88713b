package passes

import (
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// LowerControlFlow has TensorFlow replace the function's conditions and loops by switches and
// merges, with their bodies inlined. A GPU needs that. The kernel of a whole condition or loop runs
// its body on one device, so it fails at an op that only the host has, and it mistakes
// which operands are in the host's memory. XLA needs them whole.
//
// Unlike the other passes it edits a message, since some loaded functions are never parsed.
// It is needed for each function that another calls, too.
func LowerControlFlow(function *tfpb.FunctionDef) {
	LowerNodes(function.NodeDef)
	awaitReads(function)
}

// LowerNodes is [LowerControlFlow] for the nodes of a graph.
func LowerNodes(nodes []*tfpb.NodeDef) {
	for _, node := range nodes {
		if control := opinfo.Of(node.GetOp()).Control; control.RunsFunctions() && control != opinfo.Call && node.Attr != nil {
			node.Attr["_lower_using_switch_merge"] = &tfpb.AttrValue{Value: &tfpb.AttrValue_B{B: true}}
		}
	}
}

// awaitReads makes a control output of each used op that has state. What follows an inlined body
// waits only for those, so an assignment could otherwise overtake a read in the body before it.
func awaitReads(function *tfpb.FunctionDef) {
	unawaited := map[string]bool{}
	use := func(tensor string) {
		node, _, _ := strings.Cut(tensor, ":")
		unawaited[node] = true
	}
	for _, node := range function.NodeDef {
		for _, input := range node.GetInput() {
			use(input)
		}
	}
	for _, result := range function.Ret {
		use(result)
	}
	for _, node := range function.ControlRet {
		delete(unawaited, node)
	}
	for _, node := range function.NodeDef {
		if def, _ := engine.OpDef(node.GetOp()); !def.GetIsStateful() || !unawaited[node.Name] {
			continue
		}
		if function.ControlRet == nil {
			function.ControlRet = map[string]string{}
		}
		function.ControlRet[node.Name] = node.Name
		function.Signature.ControlOutput = append(function.Signature.ControlOutput, node.Name)
	}
}
