package saving

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// An addedFunction is a function that is in the library and in the tree of objects.
type addedFunction struct {
	id       int32
	def      *tfpb.FunctionDef
	library  []*tfpb.FunctionDef // It and its callees.
	captures []placement
}

// call adds a call of f to the graph.
func (b *modelBuilder) call(f addedFunction, name string, inputs ...string) string {
	for _, capture := range f.captures {
		inputs = append(inputs, capture.tensor)
	}
	return b.graph.Call(name, f.def, inputs...)
}

func (b *modelBuilder) addSignature(key string, e tracedEndpoint) (*tfpb.SignatureDef, int32, error) {
	// Python passes and expects a dict's tensors in the order of their keys.
	inputOrder, outputOrder := orderByName(pythonSpecs(e.inputs)), orderByName(e.outputs)
	inputs, outputs := xslices.Pick(e.inputs, inputOrder), xslices.Pick(e.outputs, outputOrder)
	if slices.ContainsFunc(e.function.Captures(), b.state.isStored) {
		reading, err := b.state.readingConstants(e.function)
		if err != nil {
			return nil, 0, err
		}
		defer reading.Close()
		e.function = reading
	}
	f, err := b.addFunction(key, e.function, inputs, graphdef.Dict(outputs))
	if err != nil {
		return nil, 0, err
	}
	if err := checkSelfContained(f.library); err != nil {
		return nil, 0, err
	}
	signature := f.def.Signature
	copy(signature.InputArg, xslices.Pick(signature.InputArg, inputOrder))
	signature.OutputArg = xslices.Pick(signature.OutputArg, outputOrder)
	delete(f.def.Attr, "_input_shapes")
	for i, spec := range inputs {
		f.def.ArgAttr[uint32(i)] = graphdef.Argument(spec)
	}
	var fed, fetched graphdef.Ports
	var placeholders []string
	for _, spec := range inputs {
		node := b.graph.Placeholder(tf.Spec{Name: key + "_" + spec.Name, DType: spec.DType, Shape: spec.Shape})
		placeholders = append(placeholders, node)
		fed.Add(spec, graphdef.TensorName(node, 0))
	}
	call := b.call(f, "StatefulPartitionedCall", placeholders...)
	for i, spec := range outputs {
		fetched.Add(spec, graphdef.TensorName(call, i))
	}
	return &tfpb.SignatureDef{Inputs: fed.Infos(), Outputs: fetched.Infos(), MethodName: predictMethod}, f.id, nil
}

// checkSelfContained refuses a function that finds a table by name, since what fills that table is unknown here.
func checkSelfContained(library []*tfpb.FunctionDef) error {
	for node := range graphdef.Walk(nil, library) {
		if isNamedState(node) {
			return tf.Errorf(tf.Unimplemented, "the function reaches state by name (the op %s), as models converted from TensorFlow 1 do, "+
				"and its contents would be lost; use tf.Variable and saving.Table", node.Op)
		}
	}
	return nil
}

// orderByName returns the positions of specs, sorted by their names.
func orderByName(specs []tf.Spec) []int {
	positions := xslices.Range(0, len(specs))
	slices.SortFunc(positions, func(i, j int) int { return cmp.Compare(specs[i].Name, specs[j].Name) })
	return positions
}

var reservedInPython = strings.Fields(`False None True and as assert async await break class continue def del elif else except
	finally for from global if import in is lambda nonlocal not or pass raise return self try while with yield`)

// pythonSpecs returns inputs under the names that their parameters have in Python.
func pythonSpecs(inputs []tf.Spec) []tf.Spec {
	renamed := slices.Clone(inputs)
	for i, input := range inputs {
		name := strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return r
			}
			return '_'
		}, input.Name)
		if strings.IndexFunc(name, unicode.IsLetter) != 0 {
			name = "arg_" + name
		} else if slices.Contains(reservedInPython, name) {
			name += "_"
		}
		renamed[i].Name = name
	}
	return renamed
}

// addFunction adds a copy of function, which the caller may change, and all that it calls and captures.
func (b *modelBuilder) addFunction(name string, function *exec.Executable, inputs []tf.Spec, result *graphdef.Value) (f addedFunction, err error) {
	saved := &tfpb.SavedConcreteFunction{
		CanonicalizedInputSignature: graphdef.Tuple(graphdef.Tuple(), graphdef.Dict(pythonSpecs(inputs))),
		OutputSignature:             result,
	}
	for _, capture := range function.Captures() {
		place, err := b.place(ownerOf(capture))
		if err != nil {
			return f, err
		}
		f.captures, saved.BoundInputs = append(f.captures, place), append(saved.BoundInputs, place.id)
	}
	if f.library, err = function.Library(); err != nil {
		return f, err
	}
	f.def = f.library[0]
	name = b.functionName(name)
	f.def.Signature.Name = name
	b.functions[name], b.objects.ConcreteFunctions[name] = f.def, saved
	for _, callee := range f.library[1:] {
		b.functions[callee.Signature.Name] = callee
	}
	bare := &tfpb.SavedBareConcreteFunction{
		ConcreteFunctionName: name, ArgumentKeywords: tensorlist.Names(inputs), FunctionSpec: graphdef.KeywordSpec(tensorlist.Names(pythonSpecs(inputs))),
	}
	if len(inputs) == 1 {
		bare.AllowedPositionalArguments = 1
	}
	f.id = b.addObject(&tfpb.SavedObject{Kind: &tfpb.SavedObject_BareConcreteFunction{BareConcreteFunction: bare}})
	return f, nil
}

// functionName returns a new name in the form that Python gives to functions.
func (b *modelBuilder) functionName(name string) string {
	return "__inference_" + b.functionNames.Take(strings.ReplaceAll(graphdef.ValidName(name), "/", "_")) + "_0"
}
