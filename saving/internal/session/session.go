// Package session runs a graph as TensorFlow 1 did, apart from the eager context.
package session

import (
	"fmt"
	goruntime "runtime"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A Session runs a graph apart from the eager context. Its owner must keep
// Close from every other use, of it and of its plans.
type Session struct {
	nativeSession
	references bool // it has TensorFlow 1 variables, whose memory a fetch may share
	cleanup    goruntime.Cleanup
}

type nativeSession struct {
	graph   *libtf.Graph
	session *libtf.Session
}

func (n nativeSession) free() {
	_ = n.session.Delete() // only a remote session can fail to close
	n.graph.Delete()
}

// New starts a session with the runtime's settings, on the pools of a tenant unless that is nil.
func New(def *tfpb.GraphDef, tenant *runtime.Tenant) (*Session, error) {
	settings, err := runtime.SessionConfig(tenant)
	if err != nil {
		return nil, err
	}
	config, err := proto.Marshal(settings)
	if err != nil {
		return nil, err
	}
	serialized, err := proto.Marshal(def)
	if err != nil {
		return nil, err
	}
	s := &Session{references: slices.ContainsFunc(def.Node, func(n *tfpb.NodeDef) bool { return n.Op == "Variable" || n.Op == "VariableV2" })}
	if s.graph, err = libtf.NewGraph(); err != nil {
		return nil, err
	}
	if err = s.graph.Import(serialized); err == nil {
		s.session, err = libtf.NewSession(s.graph, config)
	}
	if err != nil {
		s.graph.Delete()
		return nil, base.Wrap(err)
	}
	s.cleanup = goruntime.AddCleanup(s, nativeSession.free, s.nativeSession)
	return s, nil
}

// Close frees the session. It must be called at most once.
func (s *Session) Close() {
	s.cleanup.Stop()
	s.free()
	goruntime.KeepAlive(s)
}

// Outputs describes the tensors of a node, each under its name in the graph.
func (s *Session) Outputs(node string) ([]engine.Spec, error) {
	defer goruntime.KeepAlive(s)
	operation, err := s.graph.Operation(node)
	if err != nil {
		return nil, base.Wrap(err)
	}
	var specs []engine.Spec
	for i, output := range operation.Outputs() {
		dims, err := s.graph.Dims(output)
		if err != nil {
			return nil, base.Wrap(err)
		}
		specs = append(specs, engine.Spec{Name: fmt.Sprint(node, ":", i), DType: engine.DType(output.DataType() % base.RefOffset), Shape: dims})
	}
	return specs, nil
}

// An Endpoint is one output of a node.
type Endpoint struct {
	Node   string
	Output int
}

func (s *Session) find(e Endpoint) (libtf.Output, error) {
	operation, err := s.graph.Operation(e.Node)
	if err != nil {
		return libtf.Output{}, base.Wrap(err)
	}
	outputs := operation.Outputs()
	if e.Output < 0 || e.Output >= len(outputs) {
		return libtf.Output{}, base.Errorf(base.NotFound, "the operation %q has no output %d", e.Node, e.Output)
	}
	if dtype := engine.DType(outputs[e.Output].DataType()); base.IsOpaque(dtype) {
		return libtf.Output{}, base.Errorf(base.Unimplemented, "%s:%d is a %v, which cannot pass in or out of a session", e.Node, e.Output, dtype)
	}
	return outputs[e.Output], nil
}
