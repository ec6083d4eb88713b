package saving

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/saving/internal/rowwise"
	"github.com/tfgopher/tfgopher/saving/internal/session"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A Session runs a graph as TensorFlow 1 did: by feeding and fetching tensors
// with names like "dense/BiasAdd:0", where ":0" may be left out. It keeps the
// graph's variables, which no other session sees.
type Session struct {
	_ compat.Growable

	life   *lifetime
	native *session.Session
	graph  *tfpb.GraphDef // Without the values of its large constants.
	index  *graphdef.Index
	writes atomic.Uint64 // Grows with each run that may have changed a variable.
	reason string        // Why the model is in a session.

	functions sync.Map // Its keys point weakly to each sessionFunction that has been traced.
}

// An Operation is one node of a session's graph.
type Operation struct {
	Name string
	// Type is the op, such as "MatMul".
	Type string
	// Inputs names the tensors that it reads, and then, with "^" in front, the
	// operations that must run before it.
	Inputs []string
	// Outputs describes its tensors, as far as TensorFlow can infer their shapes.
	Outputs []tf.Spec
}

// LoadGraph starts a session on the GraphDef in a file, which is in text form
// if its name ends in .pbtxt.
func LoadGraph(ctx context.Context, path string) (*Session, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	graph, err := readGraph(path)
	if err != nil {
		return nil, err
	}
	s, err := newSession(graph, "it is a plain graph", runtime.TenantOf(ctx))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// NewSession starts a session on a serialized GraphDef.
func NewSession(graphDef []byte) (*Session, error) {
	var graph tfpb.GraphDef
	if proto.Unmarshal(graphDef, &graph) != nil || len(graph.Node) == 0 {
		return nil, tf.Errorf(tf.InvalidArgument, "the %d bytes are not a GraphDef with nodes", len(graphDef))
	}
	return newSession(&graph, "it is a plain graph", nil)
}

// newSession takes graph over.
func newSession(graph *tfpb.GraphDef, reason string, tenant *runtime.Tenant) (*Session, error) {
	graphdef.ClearDevices(graph)
	index := graphdef.NewIndex(graph)
	if err := checkNodes(index, graph.Node); err != nil {
		return nil, err
	}
	if name := index.Recursive(graph.Node); name != "" { // TensorFlow's shape inference would overflow its stack.
		return nil, tf.Errorf(tf.Unimplemented, "the function %.200q calls itself", name)
	}
	guarded, err := runnableGraph(graph, index)
	if err != nil {
		return nil, err
	}
	native, err := session.New(guarded, tenant)
	if err != nil {
		return nil, err
	}
	for node := range graphdef.Walk(graph.Node, graph.Library.GetFunction()) {
		// In a frozen graph these are the weights.
		if value := node.Attr["value"].GetTensor(); value != nil && graphdef.Spec("", 0, value.TensorShape).Shape.Size() > rowwise.MaxElements {
			node.Attr["value"].Value = &tfpb.AttrValue_Tensor{Tensor: &tfpb.TensorProto{Dtype: value.Dtype, TensorShape: value.TensorShape}}
		}
	}
	s := &Session{native: native, graph: graph, index: index, reason: reason}
	s.life = &lifetime{owned: []func(){native.Close, s.closeFunctions}, tenant: tenant}
	return s, nil
}

// Operations lists the graph's nodes, in the order of its file.
func (s *Session) Operations() ([]Operation, error) {
	if err := s.unmade(); err != nil {
		return nil, err
	}
	return xslices.TryMap(s.graph.Node, func(node *tfpb.NodeDef) (Operation, error) { return s.Operation(node.Name) })
}

// Operation describes the node with this name.
func (s *Session) Operation(name string) (Operation, error) {
	if err := s.unmade(); err != nil {
		return Operation{}, err
	}
	node := s.index.Nodes[name]
	if node == nil {
		inputs, outputs := s.ends()
		return Operation{}, tf.Errorf(tf.NotFound, "the graph has no operation %q; its inputs are %s and its outputs are %s, "+
			"and Session.Operations lists the rest", name, listOf(inputs), listOf(outputs))
	}
	if err := s.life.enter(); err != nil {
		return Operation{}, err
	}
	defer s.life.leave()
	outputs, err := s.native.Outputs(name)
	return Operation{name, node.Op, slices.Clone(node.Input), bridge.WrapSpecs(outputs)}, err
}

// ends returns the tensors that nothing reads, and the placeholders that they need.
func (s *Session) ends() (inputs, outputs []string) {
	read := map[string]bool{}
	for _, node := range s.graph.Node {
		for _, input := range node.Input {
			name, _ := graphdef.SplitName(input)
			read[name] = true
		}
	}
	for _, node := range s.graph.Node {
		if def, _ := engine.OpDef(node.Op); !read[node.Name] && len(node.Input) > 0 && (def == nil || len(def.OutputArg) > 0) {
			outputs = append(outputs, graphdef.TensorName(node.Name, 0))
		}
	}
	for _, node := range s.index.Needed(outputs, nil) {
		if node.Op == "Placeholder" || node.Op == "PlaceholderV2" {
			inputs = append(inputs, graphdef.TensorName(node.Name, 0))
		}
	}
	slices.Sort(inputs)
	return inputs, outputs
}

// Run computes the fetches from the feeds, runs the target operations for their
// effects, and returns the fetches in order. For a call that you repeat, use
// [Session.Signature]. A deadline of ctx ends the run; cancellation only keeps it from starting.
func (s *Session) Run(ctx context.Context, feeds tf.Named, fetches []string, targets ...string) ([]*tf.Tensor, error) {
	if err := s.unmade(); err != nil {
		return nil, err
	}
	sig, err := s.prepareNamed(slices.Sorted(maps.Keys(feeds)), fetches, targets, audit{})
	if err != nil {
		return nil, err
	}
	outputs, err := sig.Predict(ctx, feeds)
	if err != nil {
		return nil, err
	}
	return xslices.Map(fetches, func(name string) *tf.Tensor { return outputs[name] }), nil
}

// Signature prepares a run once, so that its calls look up no names in the
// graph. The keys of its inputs and outputs are the names given here.
func (s *Session) Signature(feeds, fetches []string, targets ...string) (*Signature, error) {
	if err := s.unmade(); err != nil {
		return nil, err
	}
	return s.prepareNamed(feeds, fetches, targets, auditOps(s.index, s.index.Needed(slices.Concat(fetches, targets), feeds)))
}

// Close waits for running calls, and frees the session. It may be called again.
func (s *Session) Close() error {
	if err := s.unmade(); err != nil {
		return err
	}
	s.life.close()
	return nil
}

func (s *Session) prepareNamed(feeds, fetches, targets []string, found audit) (*Signature, error) {
	inputs, inputErr := s.ports(feeds)
	outputs, outputErr := s.ports(fetches)
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	def := &tfpb.SignatureDef{Inputs: inputs.Infos(), Outputs: outputs.Infos(), MethodName: predictMethod}
	return s.prepare(strings.Join(slices.Concat(fetches, targets), ", "), def, targets, found)
}

// ports describes tensors, each under its own name.
func (s *Session) ports(tensors []string) (ports graphdef.Ports, err error) {
	for _, tensor := range tensors {
		spec, err := s.spec(tensor)
		if err != nil {
			return ports, err
		}
		ports.Add(spec, tensor)
	}
	return ports, nil
}

func (s *Session) spec(tensor string) (tf.Spec, error) {
	name, output := graphdef.SplitName(tensor)
	operation, err := s.Operation(name)
	if err != nil {
		return tf.Spec{}, err
	}
	if output < 0 || output >= len(operation.Outputs) {
		return tf.Spec{}, tf.Errorf(tf.NotFound, "the graph has no tensor %q: the operation %q has %d outputs; "+
			"to run it for its effect, give it as a target", tensor, name, len(operation.Outputs))
	}
	spec := operation.Outputs[output]
	spec.Name = tensor
	return spec, nil
}

// prepare makes a signature of def. Where def and the graph disagree, the graph is right.
func (s *Session) prepare(key string, def *tfpb.SignatureDef, targets []string, found audit) (*Signature, error) {
	inputs, outputs := graphdef.Flatten(def.Inputs), graphdef.Flatten(def.Outputs)
	fed, inputErr := s.correct(inputs)
	_, outputErr := s.correct(outputs)
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	var nodes []string
	for _, target := range targets {
		name, _ := graphdef.SplitName(target)
		if _, err := s.Operation(name); err != nil {
			return nil, err
		}
		nodes = append(nodes, name)
	}
	if err := s.life.enter(); err != nil {
		return nil, err
	}
	defer s.life.leave()
	plan, err := s.native.Prepare(endpoints(inputs), endpoints(outputs), nodes, found.bounded)
	if err != nil {
		return nil, err
	}
	sig := newSignature(s.life, key, def, inputs.Specs, outputs.Specs, found)
	for i := range sig.inputs {
		sig.inputs[i].accepts = fed.Specs[i].Shape
	}
	if len(targets) > 0 {
		sig.batchErr = func() error { return errors.New("it runs operations for their effects") }
	}
	function := &sessionFunction{session: s, inputs: graphdef.Ports{Specs: fed.Specs, Tensors: inputs.Tensors}, outputs: outputs}
	readsOnly := found.index != nil && !found.stateful
	if sig.function = function.lend; !readsOnly || len(targets) > 0 {
		function.refusal = errors.New("it may change the session")
	}
	sig.run = func(scope *engine.Scope, arguments []*engine.Tensor) ([]*engine.Tensor, error) {
		if scope = engine.ScopeOf(scope, arguments); scope.Tracing() || scope.Taping() {
			return nil, tf.Errorf(tf.Unimplemented, "the model runs in a session because %s, so it cannot be traced or differentiated; "+
				"only the functions of a TensorFlow 2 SavedModel can", s.reason)
		}
		if !readsOnly {
			defer s.writes.Add(1)
		} else if results, took := function.try(scope, arguments); took {
			return results, nil
		}
		return plan.Run(scope.Context(), arguments, func(node string) []engine.Spec { return s.inputsReaching(node, inputs, arguments) })
	}
	return sig, nil
}

// inputsReaching describes the inputs that lead to a node, or all if it is inside a function.
func (s *Session) inputsReaching(node string, inputs graphdef.Ports, arguments []*engine.Tensor) (suspects []engine.Spec) {
	read := map[string]bool{}
	for _, needed := range s.index.Needed([]string{node}, inputs.Tensors) {
		for _, tensor := range needed.Input {
			read[graphdef.Canonical(tensor)] = true
		}
	}
	for i, spec := range inputs.Specs {
		if read[graphdef.Canonical(inputs.Tensors[i])] || s.index.Nodes[node] == nil {
			suspects = append(suspects, engine.Spec{Name: spec.Name, DType: arguments[i].DType(), Shape: arguments[i].Shape()})
		}
	}
	return suspects
}

// correct changes the specs of ports that contradict the graph, and returns the graph's own.
func (s *Session) correct(ports graphdef.Ports) (graphdef.Ports, error) {
	inferred, err := s.ports(ports.Tensors)
	for i, spec := range inferred.Specs {
		declared := &ports.Specs[i]
		declared.DType = spec.DType
		if declared.Shape == nil || !declared.Shape.Compatible(spec.Shape) {
			declared.Shape = spec.Shape
		}
	}
	return inferred, err
}

func endpoints(ports graphdef.Ports) []session.Endpoint {
	list := make([]session.Endpoint, len(ports.Tensors))
	for i, tensor := range ports.Tensors {
		list[i].Node, list[i].Output = graphdef.SplitName(tensor)
	}
	return list
}
