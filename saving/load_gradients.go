package saving

import (
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// attachGradients gives each use of Python's tf.custom_gradient, as in swish,
// the backward function that was saved with it. A use that gets none says so
// when it is differentiated.
func (l *objectLoader) attachGradients() {
	backward := map[string]string{}
	for _, registered := range l.meta.GraphDef.Library.GetRegisteredGradients() {
		backward[registered.RegisteredOpType] = registered.GradientFunc
	}
	for _, function := range l.index.Functions {
		for _, node := range function.NodeDef {
			name := backward[string(node.Attr[engine.CustomGradientAttr].GetS())]
			if node.Op == "IdentityN" && node.Attr["T"].GetList() != nil && node.Attr[engine.BackwardAttr] == nil && l.index.Functions[name] != nil {
				l.attachGradient(function, node, name)
			}
		}
	}
}

// attachGradient passes what backward captures through node, so that a tape keeps it.
func (l *objectLoader) attachGradient(function *tfpb.FunctionDef, node *tfpb.NodeDef, backward string) {
	types, arguments := node.Attr["T"].GetList(), l.index.Functions[backward].Signature.InputArg
	count, bound := len(types.Type), l.boundInputs(backward)
	if len(arguments) != count+len(bound) || len(node.Input) < count {
		return
	}
	var captured []string
	for _, id := range bound {
		saved := l.nodes[id].GetCapturedTensor()
		tensor := nameInFunction(function, saved.GetName())
		if saved.GetConcreteFunction() != function.Signature.Name || tensor == "" {
			return // It comes from further out.
		}
		captured = append(captured, tensor)
	}
	var captures, results []int64
	for i, tensor := range captured {
		if !slices.Contains(node.Input, tensor) {
			node.Input = slices.Insert(node.Input, len(types.Type), tensor)
			types.Type = append(types.Type, arguments[count+i].Type)
			delete(node.Attr, "_output_shapes")
		}
		captures = append(captures, int64(slices.Index(node.Input, tensor)))
	}
	for i, result := range l.meta.ObjectGraphDef.ConcreteFunctions[backward].GetOutputSignature().GetListValue().GetValues() {
		if result.GetNoneValue() == nil {
			results = append(results, int64(i))
		}
	}
	node.Attr[engine.BackwardAttr] = graphdef.Function(backward)
	node.Attr[engine.BackwardCapturesAttr], node.Attr[engine.BackwardResultsAttr] = graphdef.Ints(captures), graphdef.Ints(results)
}

// nameInFunction turns the name that a tensor has in a graph, such as "mul:0",
// into the one that it has in function, such as "mul:z:0", or "" if it cannot.
func nameInFunction(function *tfpb.FunctionDef, tensor string) string {
	name, output := graphdef.SplitName(tensor)
	i := slices.IndexFunc(function.NodeDef, func(node *tfpb.NodeDef) bool { return node.Name == name })
	if i < 0 {
		if slices.ContainsFunc(function.Signature.InputArg, func(arg *tfpb.OpDef_ArgDef) bool { return arg.Name == name }) {
			return name
		}
		return ""
	}
	node := function.NodeDef[i]
	def, _ := engine.OpDef(node.Op)
	for _, arg := range def.GetOutputArg() {
		length := 1
		if arg.NumberAttr != "" || arg.TypeListAttr != "" {
			length = int(node.Attr[arg.NumberAttr].GetI()) + len(node.Attr[arg.TypeListAttr].GetList().GetType())
		}
		if output < length {
			return fmt.Sprintf("%s:%s:%d", name, arg.Name, output)
		}
		output -= length
	}
	return ""
}
