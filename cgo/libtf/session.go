package libtf

/*
#include "api.h"

static void tfg_run_session(TF_Session* session, const void* options, size_t options_size,
                            const TF_Output* feeds, TF_Tensor* const* values, int feed_count,
                            const TF_Output* fetches, TF_Tensor** results, int fetch_count,
                            const TF_Operation* const* targets, int target_count, TF_Status* status) {
  TF_Buffer buffer = {options, options_size, NULL};
  TF_SessionRun(session, &buffer, feeds, values, feed_count, fetches, results, fetch_count, targets, target_count, NULL, status);
}

static void tfg_import_graph(TF_Graph* graph, const void* def, size_t size, TF_Status* status) {
  TF_Buffer buffer = {def, size, NULL};
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_GraphImportGraphDef(graph, &buffer, options, status);
  TF_DeleteImportGraphDefOptions(options);
}
*/
import "C"

import (
	"errors"
	"slices"
	"strings"
)

// An Operation is a node of a graph, valid while the graph is.
type Operation struct{ c *C.TF_Operation }

// Import adds the nodes and functions of a serialized GraphDef.
func (g *Graph) Import(def []byte) error {
	return withStatus(func(status *C.TF_Status) { C.tfg_import_graph(g.c, pointerTo(def), C.size_t(len(def)), status) })
}

// Operation returns the node with this name.
func (g *Graph) Operation(name string) (Operation, error) {
	operation := Operation{C.TF_GraphOperationByName(g.c, cString(name))}
	if operation.c == nil || strings.IndexByte(name, 0) >= 0 {
		return Operation{}, invalidf("the graph has no operation %q", name)
	}
	return operation, nil
}

// Outputs returns the operation's outputs.
func (o Operation) Outputs() []Output {
	outputs := make([]Output, C.TF_OperationNumOutputs(o.c))
	for i := range outputs {
		outputs[i].c = C.TF_Output{oper: o.c, index: C.int(i)}
	}
	return outputs
}

// A Session is a TF_Session. Run is safe for concurrent use.
type Session struct{ c *C.TF_Session }

// NewSession starts a session on g with a serialized ConfigProto.
func NewSession(g *Graph, config []byte) (*Session, error) {
	options := C.TF_NewSessionOptions()
	defer C.TF_DeleteSessionOptions(options)
	var s Session
	err := withStatus(func(status *C.TF_Status) {
		C.TF_SetConfig(options, pointerTo(config), C.size_t(len(config)), status)
		if C.TF_GetCode(status) == 0 {
			s.c = C.TF_NewSession(g.c, options, status)
		}
	})
	if err != nil {
		return nil, err
	}
	return &s, nil
}

// Run computes the fetches from the feeds and runs the targets, with serialized
// RunOptions. The caller owns the results.
func (s *Session) Run(options []byte, feeds []Output, values []Tensor, fetches []Output, targets []Operation) ([]Tensor, error) {
	if len(feeds) != len(values) || slices.Contains(values, Tensor{}) || slices.Contains(feeds, Output{}) ||
		slices.Contains(fetches, Output{}) || slices.Contains(targets, Operation{}) {
		return nil, invalidf("a run needs a value for each feed, and no zero Output or Operation")
	}
	results := make([]Tensor, len(fetches))
	err := withStatus(func(status *C.TF_Status) {
		C.tfg_run_session(s.c, pointerTo(options), C.size_t(len(options)),
			(*C.TF_Output)(pointerTo(feeds)), (**C.TF_Tensor)(pointerTo(values)), C.int(len(feeds)),
			(*C.TF_Output)(pointerTo(fetches)), (**C.TF_Tensor)(pointerTo(results)), C.int(len(fetches)),
			(**C.TF_Operation)(pointerTo(targets)), C.int(len(targets)), status)
	})
	if err != nil {
		for _, result := range results {
			result.Delete()
		}
		return nil, err
	}
	return results, nil
}

// Delete frees the session and its variables. No Run may be in progress.
func (s *Session) Delete() error {
	return errors.Join(
		withStatus(func(status *C.TF_Status) { C.TF_CloseSession(s.c, status) }),
		withStatus(func(status *C.TF_Status) { C.TF_DeleteSession(s.c, status) }))
}

// Kernels returns the registered kernels of an op as a serialized KernelList.
func Kernels(op string) (list []byte, err error) {
	if err := Load(); err != nil {
		return nil, err
	}
	err = withStatus(func(status *C.TF_Status) { list = takeBuffer(C.TF_GetRegisteredKernelsForOp(cString(op), status)) })
	return list, err
}
