package saving

import (
	"cmp"
	"strconv"
	"sync"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/savedobjects"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// objectsHolder has an unexported name, so that Model exports no field for it.
type objectsHolder = savedobjects.Holder

func (l *objectLoader) objectGraph() *savedobjects.Graph {
	return &savedobjects.Graph{Nodes: l.nodes, Variable: l.variableAt, Resource: l.resourceAt, Traces: l.tracesAt}
}

// later runs a step of loading that only some callers need.
func later[T any](l *objectLoader, step func() (T, error)) (result T, err error) {
	if err := l.life.enter(); err != nil {
		return result, err
	}
	defer l.life.leave()
	l.mu.Lock()
	defer l.mu.Unlock()
	return step()
}

func (l *objectLoader) variableAt(id savedobjects.ID) (*tf.Variable, error) {
	if id < 0 || int(id) >= len(l.nodes) || l.nodes[id].GetVariable() == nil {
		return nil, l.damaged("object %d is not a variable", id)
	}
	return later(l, func() (*tf.Variable, error) {
		if l.captures[int32(id)] == nil {
			if err := cmp.Or(l.restoreVariable(int32(id)), l.problems[int32(id)]); err != nil {
				return nil, err
			}
		}
		return (*tf.Variable)(l.captures[int32(id)].Variable()), nil
	})
}

func (l *objectLoader) resourceAt(id savedobjects.ID) (*tf.Tensor, error) {
	if l.resources[int32(id)] == nil {
		return nil, l.damaged("object %d is not a resource", id)
	}
	handle, err := later(l, func() (*engine.Tensor, error) { return l.capture(int32(id)) })
	return (*tf.Tensor)(handle), err
}

func (l *objectLoader) tracesAt(id savedobjects.ID) (traces []savedobjects.Trace) {
	node := l.node(int32(id))
	spec := cmp.Or(node.GetFunction().GetFunctionSpec(), node.GetBareConcreteFunction().GetFunctionSpec())
	for _, name := range l.functionsAt(int32(id)) {
		saved := l.meta.ObjectGraphDef.ConcreteFunctions[name]
		if saved == nil || l.index.Functions[name] == nil {
			continue
		}
		bind := sync.OnceValues(func() (*Signature, error) {
			return later(l, func() (*Signature, error) {
				inputs, outputs := l.describe(name)
				for i := range outputs {
					outputs[i].Name = strconv.Itoa(i)
				}
				return l.callable(l.paths[int32(id)], &tfpb.SignatureDef{}, name, inputs, outputs)
			})
		})
		traces = append(traces, savedobjects.Trace{
			Arguments: graphdef.NamedArguments(spec, saved.CanonicalizedInputSignature),
			Result:    graphdef.Plain(saved.OutputSignature),
			Captures:  xslices.Map(saved.BoundInputs, func(id int32) savedobjects.ID { return savedobjects.ID(id) }),
			Call: func(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
				sig, err := bind()
				if err != nil {
					return nil, err
				}
				return sig.callInOrder(s, inputs)
			},
		})
	}
	return traces
}

// callInOrder is Call with the inputs and outputs in the function's own order.
func (sig *Signature) callInOrder(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if len(inputs) != len(sig.inputs) {
		return nil, tf.Errorf(tf.InvalidArgument, "%q takes %d tensors, got %d", sig.key, len(sig.inputs), len(inputs))
	}
	named := tf.Named{}
	for i, in := range sig.inputs {
		named[in.Name] = inputs[i]
	}
	results, err := sig.Call(s, named)
	if err != nil {
		return nil, err
	}
	return xslices.Map(sig.outputs, func(spec tf.Spec) *tf.Tensor { return results[spec.Name] }), nil
}
