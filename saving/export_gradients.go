package saving

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// addGradients hands the custom gradients of loaded functions back to Python.
// It is the inverse of [objectLoader.attachGradients].
func (b *modelBuilder) addGradients() (registered []*tfpb.RegisteredGradient) {
	for _, function := range slices.Sorted(maps.Keys(b.functions)) {
		for _, node := range b.functions[function].NodeDef {
			if !strings.HasPrefix(string(node.Attr[engine.CustomGradientAttr].GetS()), "CustomGradient") {
				continue
			}
			// The old name may mean another gradient in the Python that loads this.
			kind := b.functionNames.Take("CustomGradient-exported")
			node.Attr[engine.CustomGradientAttr] = graphdef.String(kind)
			if backward := b.functions[node.Attr[engine.BackwardAttr].GetFunc().GetName()]; backward != nil {
				registered = append(registered, &tfpb.RegisteredGradient{RegisteredOpType: kind, GradientFunc: b.addGradient(function, node, backward)})
			}
		}
	}
	return registered
}

// addGradient adds a copy of backward as Python calls it: with a gradient for
// every output of node, and returning one or None for every input.
func (b *modelBuilder) addGradient(function string, node *tfpb.NodeDef, backward *tfpb.FunctionDef) (name string) {
	def, saved := proto.CloneOf(backward), &tfpb.SavedConcreteFunction{}
	name = b.functionName("backward")
	def.Signature.Name, def.ArgAttr = name, nil
	delete(def.Attr, "_input_shapes")
	b.functions[name], b.objects.ConcreteFunctions[name] = def, saved

	captures, results := node.Attr[engine.BackwardCapturesAttr].GetList().GetI(), node.Attr[engine.BackwardResultsAttr].GetList().GetI()
	var takes, gives []*graphdef.Value
	for i, dtype := range node.Attr["T"].GetList().GetType() {
		if i >= len(backward.Signature.InputArg)-len(captures) {
			def.Signature.InputArg = slices.Insert(def.Signature.InputArg, i, &tfpb.OpDef_ArgDef{Name: fmt.Sprint("unused_gradient_", i), Type: dtype})
		}
		spec := graphdef.TensorSpec(tf.Spec{DType: tf.DType(dtype)})
		if takes, gives = append(takes, spec), append(gives, spec); !slices.Contains(results, int64(i)) {
			gives[i] = graphdef.None()
		}
	}
	saved.CanonicalizedInputSignature, saved.OutputSignature = graphdef.Tuple(graphdef.Tuple(takes...), graphdef.Dict(nil)), graphdef.List(gives...)
	for _, i := range captures {
		captured := &tfpb.CapturedTensor{Name: graphdef.TensorName(node.Name, int(i)), ConcreteFunction: function}
		saved.BoundInputs = append(saved.BoundInputs, b.addObject(&tfpb.SavedObject{Kind: &tfpb.SavedObject_CapturedTensor{CapturedTensor: captured}}))
	}
	return name
}
