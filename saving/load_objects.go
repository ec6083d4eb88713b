package saving

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/savedobjects"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// needsSession says why a model's objects cannot be rebuilt here. Its graph can still run.
type needsSession string

func (e needsSession) Error() string { return string(e) }

// An objectLoader rebuilds the objects of a TensorFlow 2 model in the eager context.
type objectLoader struct {
	*source
	life  *lifetime
	nodes []*tfpb.SavedObject
	paths map[int32]string // Of the nodes that can be reached from the root.

	library    *engine.Library
	checkpoint *Checkpoint
	stored     map[int32]*storedObject
	resources  map[int32]*resource
	ordered    []*tf.Variable
	captures   map[int32]*engine.Tensor
	problems   map[int32]error // Why a node has no capture.

	traces    map[string]string // From the name that users see to the one in the library.
	mu        sync.Mutex        // Guards functions, and life.own once the load is over.
	functions map[string]*Signature

	exporting sync.Mutex // Guards loaded.
	loaded    stamp
}

func loadObjects(ctx context.Context, src *source) (*Model, error) {
	l := &objectLoader{
		source: src, life: &lifetime{tenant: runtime.TenantOf(ctx)}, nodes: src.meta.ObjectGraphDef.Nodes,
		resources: map[int32]*resource{}, captures: map[int32]*engine.Tensor{}, problems: map[int32]error{},
		functions: map[string]*Signature{}, loaded: stampOf(src.dir),
	}
	m := &Model{lifetime: l.life, objects: l}
	restoreVariables := func() error { return l.restoreVariables(ctx) }
	restoreResources := func() error { return l.restoreResources(ctx) }
	for _, step := range []func() error{l.checkOps, l.findTraces, l.chooseTenant, restoreVariables, l.importLibrary, restoreResources, ctx.Err} {
		if err := step(); err != nil {
			return nil, m.abandon(err)
		}
	}
	for key, def := range signaturesOf(src.meta) {
		sig, err := l.signature(key, def)
		if err != nil {
			return nil, m.abandon(err)
		}
		m.signatures = append(m.signatures, sig)
	}
	savedobjects.Set(m, l.objectGraph())
	return m, nil
}

// checkReferences makes it safe to follow the references between objects.
func (l *objectLoader) checkReferences() error {
	var references []int32
	for _, node := range l.nodes {
		for _, c := range node.Children {
			references = append(references, c.NodeId)
		}
	}
	for _, function := range l.meta.ObjectGraphDef.ConcreteFunctions {
		references = append(references, function.GetBoundInputs()...)
	}
	if slices.ContainsFunc(references, func(id int32) bool { return id < 0 || int(id) >= len(l.nodes) }) {
		return l.damaged("it refers to an object that it lacks")
	}
	return nil
}

func (l *objectLoader) checkOps() error {
	if err := checkNodes(l.index, l.meta.GraphDef.Node); err != nil {
		return fmt.Errorf("%s: %w", modelFile(l.dir), err)
	}
	return nil
}

func (l *objectLoader) importLibrary() (err error) {
	l.scopeSharedNames()
	l.attachGradients()
	if l.library, err = engine.Import(l.meta.GraphDef.Library); err != nil {
		return l.damaged("%w", err)
	}
	l.life.own(l.library.Close)
	return nil
}

// child returns the node that is called name below parent, or -1.
func (l *objectLoader) child(parent int32, name string) int32 {
	for _, c := range l.node(parent).GetChildren() {
		if c.LocalName == name {
			return c.NodeId
		}
	}
	return -1
}

func (l *objectLoader) node(id int32) *tfpb.SavedObject {
	if id < 0 {
		return nil
	}
	return l.nodes[id]
}

// functionsAt returns the names, in the library, of the traces of a node.
func (l *objectLoader) functionsAt(id int32) []string {
	if bare := l.node(id).GetBareConcreteFunction(); bare != nil {
		return []string{bare.ConcreteFunctionName}
	}
	return l.node(id).GetFunction().GetConcreteFunctions()
}

func (l *objectLoader) boundInputs(function string) []int32 {
	return l.meta.ObjectGraphDef.ConcreteFunctions[function].GetBoundInputs()
}

// used returns, in order, the nodes that the root holds or that a function captures.
func (l *objectLoader) used() []int32 {
	var ids []int32
	for _, c := range l.nodes[0].Children {
		ids = append(ids, c.NodeId)
	}
	for id := range maps.Keys(l.paths) {
		for _, function := range l.functionsAt(id) {
			ids = append(ids, l.boundInputs(function)...)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// capture returns the tensor that stands for a node as an input of functions.
func (l *objectLoader) capture(id int32) (*engine.Tensor, error) {
	if t := l.captures[id]; t != nil || l.problems[id] != nil {
		return t, l.problems[id]
	}
	l.problems[id] = l.damaged("object %d is needed to create itself", id)
	t, err := l.newCapture(id)
	l.captures[id], l.problems[id] = t, err
	return t, err
}

func (l *objectLoader) newCapture(id int32) (*engine.Tensor, error) {
	var t *engine.Tensor
	switch node := l.nodes[id]; {
	case node.GetResource() != nil:
		return l.createResource(id)
	case node.GetConstant() != nil:
		value := l.index.Nodes[node.GetConstant().Operation].GetAttr()["value"].GetTensor()
		if value == nil {
			return nil, l.damaged("it lacks the constant %q", node.GetConstant().Operation)
		}
		if value.Dtype == tfpb.DataType_DT_VARIANT {
			return nil, needsSession("it has a constant of the type variant")
		}
		if t = engine.FromProto(value); t.Err() != nil {
			return nil, l.damaged("constant %q: %w", node.GetConstant().Operation, t.Err())
		}
	case node.GetAsset() != nil:
		i := int(node.GetAsset().AssetFileDefIndex)
		if i < 0 || i >= len(l.assets) {
			return nil, l.damaged("it lacks asset %d", i)
		}
		t = l.assets[i].file.tensor()
	default:
		return nil, needsSession(fmt.Sprintf("its functions capture %q, an object that only Python can rebuild", l.paths[id]))
	}
	l.life.own(t.Close)
	return t, t.Err()
}

// bind makes a function of the library callable, with its captures in place.
func (l *objectLoader) bind(name string, inputs ...tf.Spec) (*exec.Executable, error) {
	captures, err := xslices.TryMap(l.boundInputs(name), l.capture)
	if err != nil {
		return nil, err
	}
	concrete, err := l.library.Bind(name, captures)
	if err != nil {
		return nil, l.damaged("function %q: %w", name, err)
	}
	executable := exec.New(concrete.WithInputNames(tensorlist.Names(inputs)))
	l.life.own(executable.Close)
	return executable, nil
}

func (l *objectLoader) signature(key string, def *tfpb.SignatureDef) (*Signature, error) {
	mismatch := needsSession(fmt.Sprintf("its signature %q is not one of its functions", key))
	bare := l.node(l.child(l.child(0, "signatures"), key)).GetBareConcreteFunction()
	name := bare.GetConcreteFunctionName()
	function := l.index.Functions[name].GetSignature()
	var inputs []tf.Spec
	for _, keyword := range bare.GetArgumentKeywords() {
		info := def.Inputs[keyword]
		inputs = append(inputs, graphdef.Spec(keyword, info.GetDtype(), info.GetTensorShape()))
	}
	outputs := graphdef.Flatten(def.Outputs).Specs
	sameType := func(arg *tfpb.OpDef_ArgDef, spec tf.Spec) bool { return tf.DType(arg.Type) == spec.DType }
	if function == nil || len(inputs) != len(def.Inputs) || len(inputs)+len(l.boundInputs(name)) != len(function.InputArg) ||
		!slices.EqualFunc(function.InputArg[:len(inputs)], inputs, sameType) || !slices.EqualFunc(function.OutputArg, outputs, sameType) {
		return nil, mismatch
	}
	return l.callable(key, def, name, inputs, outputs)
}

// callable makes a signature of a function. One that cannot run is no error yet.
func (l *objectLoader) callable(key string, def *tfpb.SignatureDef, function string, inputs, outputs []tf.Spec) (*Signature, error) {
	found := auditOps(l.index, []*tfpb.NodeDef{{Op: function}})
	sig := newSignature(l.life, key, def, inputs, outputs, found)
	for _, id := range l.boundInputs(function) {
		if l.nodes[id].GetVariable() != nil {
			sig.fail(l.problems[id])
		}
	}
	if sig.err != nil {
		return sig, nil
	}
	if takesAnyShape(l.index, def) {
		sig.acceptAnyShape()
		graphdef.ForgetShapes(l.index.Closure(function))
	}
	concrete, err := l.bind(function, inputs...)
	if err != nil {
		return nil, err
	}
	concrete.Infer(&l.life.inference)
	sig.run = concrete.Call
	sig.function = func(_ context.Context, use func(*exec.Executable) error) error { return use(concrete) }
	return sig, nil
}
