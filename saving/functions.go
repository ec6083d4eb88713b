package saving

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Functions lists the tf.functions of a TensorFlow 2 model by their path from
// its root, such as "__call__" or "encoder/embed". Many published models have
// these and no signatures. A function that Python traced several times is
// listed once for each trace, with its arguments: "__call__(float32[? 3], True)".
func (m *Model) Functions() []string {
	if m == nil || m.objects == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(m.objects.traces))
}

// Function returns one of [Model.Functions] in the form of a signature. Inputs
// are named after Python's arguments. Outputs have the keys of the dict that the
// function returns, or else "output_0", "output_1" and so on.
func (m *Model) Function(name string) (*Signature, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	l := m.objects
	if l == nil || l.traces[name] == "" {
		return nil, tf.Errorf(tf.NotFound, "the model has no function %q; it has %s", name, listOf(m.Functions()))
	}
	if err := m.enter(); err != nil {
		return nil, err
	}
	defer m.leave()
	l.mu.Lock()
	defer l.mu.Unlock()
	if sig := l.functions[name]; sig != nil {
		return sig, nil
	}
	function := l.traces[name]
	inputs, outputs := l.describe(function)
	sig, err := l.callable(name, &tfpb.SignatureDef{MethodName: predictMethod}, function, inputs, outputs)
	if err == nil {
		l.functions[name] = sig
	}
	return sig, err
}

// findTraces names each object by its shortest path, and each trace of a function.
func (l *objectLoader) findTraces() error {
	if err := l.checkReferences(); err != nil {
		return err
	}
	l.paths, l.traces = map[int32]string{0: ""}, map[string]string{}
	var names naming.Set
	for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
		parent := l.nodes[queue[0]]
		// Their children are TensorFlow's own, and signatures are listed elsewhere.
		internal := parent.GetFunction() != nil || parent.GetResource() != nil || parent.GetUserObject().GetIdentifier() == signatureMap
		for _, c := range parent.Children {
			if _, seen := l.paths[c.NodeId]; seen {
				continue
			}
			l.paths[c.NodeId] = path.Join(l.paths[queue[0]], c.LocalName)
			queue = append(queue, c.NodeId)
			functions := l.functionsAt(c.NodeId)
			for _, function := range functions {
				name := l.paths[c.NodeId]
				if len(functions) > 1 {
					name += "(" + graphdef.Arguments(l.meta.ObjectGraphDef.ConcreteFunctions[function].GetCanonicalizedInputSignature()) + ")"
				}
				if !internal {
					l.traces[names.Take(name)] = function
				}
			}
		}
	}
	return nil
}

// describe returns the inputs and outputs of a function that has no SignatureDef.
func (l *objectLoader) describe(name string) (inputs, outputs []tf.Spec) {
	function, saved := l.index.Functions[name], l.meta.ObjectGraphDef.ConcreteFunctions[name]
	arguments := function.GetSignature().GetInputArg()
	arguments = arguments[:max(0, len(arguments)-len(saved.GetBoundInputs()))]
	var names naming.Set
	for i, leaf := range tensorLeaves(saved.GetCanonicalizedInputSignature(), arguments) {
		given := string(function.ArgAttr[uint32(i)].GetAttr()["_user_specified_name"].GetS())
		leaf.Name = names.Take(cmp.Or(given, arguments[i].Name))
		inputs = append(inputs, leaf)
	}
	outputs = tensorLeaves(saved.GetOutputSignature(), function.GetSignature().GetOutputArg())
	for i := range outputs {
		if saved.GetOutputSignature().GetDictValue() == nil || outputs[i].Name == "" {
			outputs[i].Name = fmt.Sprint("output_", i)
		}
	}
	return inputs, outputs
}

// tensorLeaves describes args, with the paths and shapes of the tensors in
// structure. Those are left out if it has composite tensors, whose parts it does not list.
func tensorLeaves(structure *graphdef.Value, args []*tfpb.OpDef_ArgDef) (specs []tf.Spec) {
	graphdef.Leaves(structure, nil, func(path []string, leaf *graphdef.Value) {
		if spec := leaf.GetTensorSpecValue(); spec != nil {
			specs = append(specs, graphdef.Spec(strings.Join(path, "/"), spec.Dtype, spec.Shape))
		}
	})
	if len(specs) != len(args) {
		specs = nil
		for _, arg := range args {
			specs = append(specs, tf.Spec{DType: tf.DType(arg.Type)})
		}
	}
	return specs
}
