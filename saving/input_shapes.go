package saving

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// AcceptsShape reports whether the named input may have this shape. That can be so for
// a shape that [Signature.Inputs] rules out: a session goes by its graph's placeholders,
// and arithmetic between one input and single numbers takes any shape.
func (sig *Signature) AcceptsShape(name string, shape tf.Shape) bool {
	return sig != nil && slices.ContainsFunc(sig.inputs, func(in input) bool { return in.Name == name && in.accepts.Compatible(shape) })
}

var scalarArithmeticOps = strings.Fields(`Add AddV2 Sub Mul RealDiv Identity Const NoOp Variable VariableV2
	VarHandleOp ReadVariableOp PartitionedCall StatefulPartitionedCall`)

// takesAnyShape reports whether a signature only does arithmetic between one input and single
// numbers. Clients of TensorFlow Serving's half_plus_two send it shapes that it does not declare.
func takesAnyShape(index *graphdef.Index, def *tfpb.SignatureDef) bool {
	inputs, outputs := graphdef.Flatten(def.Inputs), graphdef.Flatten(def.Outputs)
	if len(inputs.Specs) != 1 {
		return false
	}
	nodes := index.Needed(outputs.Tensors, inputs.Tensors)
	for node := range graphdef.Walk(nodes, index.Callees(nodes...)) {
		if !slices.Contains(scalarArithmeticOps, node.Op) || (node.Op == "Const" || isVariable(node)) && !holdsOneElement(node) {
			return false
		}
	}
	return true
}

func holdsOneElement(node *tfpb.NodeDef) bool {
	shape := cmp.Or(node.Attr["shape"].GetShape(), node.Attr["value"].GetTensor().GetTensorShape())
	return graphdef.Spec("", 0, shape).Shape.Size() == 1
}

func (sig *Signature) acceptAnyShape() {
	for i := range sig.inputs {
		sig.inputs[i].accepts = nil
	}
}
