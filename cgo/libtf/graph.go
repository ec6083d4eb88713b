package libtf

// #include "api.h"
import "C"

// A Graph is a TF_Graph. It checks each operation that is added to it, and infers
// the shapes of its outputs.
type Graph struct{ c *C.TF_Graph }

// An Output is one output of an operation, valid while its graph is.
type Output struct{ c C.TF_Output }

// An OperationSpec describes an operation to add to a graph.
type OperationSpec struct {
	Op, Name string
	Inputs   []Input           // one for each argument of the op
	Attrs    map[string][]byte // serialized AttrValues
}

// An Input is one argument of an operation: a single output, or a list of them.
type Input struct {
	Outputs []Output
	IsList  bool
}

// NewGraph returns an empty graph.
func NewGraph() (*Graph, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	return &Graph{C.TF_NewGraph()}, nil
}

// Delete frees the graph.
func (g *Graph) Delete() { C.TF_DeleteGraph(g.c) }

// OpDef returns the serialized OpDef of a registered op.
func (g *Graph) OpDef(op string) ([]byte, error) {
	buffer := C.TF_NewBuffer()
	err := withStatus(func(status *C.TF_Status) { C.TF_GraphGetOpDef(g.c, cString(op), buffer, status) })
	return takeBuffer(buffer), err
}

// Add adds an operation and returns its outputs.
func (g *Graph) Add(spec OperationSpec) ([]Output, error) {
	for i, input := range spec.Inputs {
		if !input.IsList && len(input.Outputs) != 1 {
			return nil, invalidf("input %d of %s is no list, but has %d outputs", i, spec.Op, len(input.Outputs))
		}
	}
	desc := C.TF_NewOperation(g.c, cString(spec.Op), cString(spec.Name))
	for _, input := range spec.Inputs {
		if input.IsList {
			C.TF_AddInputList(desc, (*C.TF_Output)(pointerTo(input.Outputs)), C.int(len(input.Outputs)))
		} else {
			C.TF_AddInput(desc, input.Outputs[0].c)
		}
	}
	var attrErr error
	var operation *C.TF_Operation
	err := withStatus(func(status *C.TF_Status) {
		for name, value := range spec.Attrs {
			C.TF_SetAttrValueProto(desc, cString(name), pointerTo(value), C.size_t(len(value)), status)
			if attrErr = statusError(status); attrErr != nil {
				break
			}
		}
		operation = C.TF_FinishOperation(desc, status) // the only way to free desc
	})
	if attrErr != nil {
		return nil, attrErr
	}
	if err != nil {
		return nil, err
	}
	outputs := make([]Output, C.TF_OperationNumOutputs(operation))
	for i := range outputs {
		outputs[i].c = C.TF_Output{oper: operation, index: C.int(i)}
	}
	return outputs, nil
}

// DataType returns the type of the output's elements.
func (o Output) DataType() DataType { return DataType(C.TF_OperationOutputType(o.c)) }

// Dims returns what is known of an output's shape: -1 for an unknown dimension,
// and nil for an unknown rank.
func (g *Graph) Dims(o Output) (dims []int, err error) {
	err = withStatus(func(status *C.TF_Status) {
		if rank := C.TF_GraphGetTensorNumDims(g.c, o.c, status); rank >= 0 {
			dims = make([]int, rank)
			C.TF_GraphGetTensorShape(g.c, o.c, (*C.int64_t)(pointerTo(dims)), rank, status)
		}
	})
	return dims, err
}

// HandleData returns what a resource or variant output is known to hold, as a
// serialized HandleData, or nil.
func (g *Graph) HandleData(o Output) []byte { return takeBuffer(C.TF_GetHandleShapeAndType(g.c, o.c)) }

// SetHandleData declares what a resource or variant output holds.
func (g *Graph) SetHandleData(o Output, data []byte) error {
	return withStatus(func(status *C.TF_Status) {
		C.TF_SetHandleShapeAndType(g.c, o.c, pointerTo(data), C.size_t(len(data)), status)
	})
}

// Constant returns an output's value if it depends on no placeholder or state.
func (g *Graph) Constant(o Output) (t Tensor, ok bool) {
	err := withStatus(func(status *C.TF_Status) { ok = C.TF_TryEvaluateConstant(g.c, o.c, &t.c, status) != 0 })
	return t, ok && err == nil
}
