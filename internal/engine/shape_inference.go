package engine

import (
	"strconv"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// maxFoldedElements is the size above which shape inference is not shown a constant's
// values: only shapes and indices affect other shapes.
const maxFoldedElements = 256

// A shapeInference asks TensorFlow to check nodes and infer their shapes, by adding them
// to a graph that never runs.
type shapeInference struct {
	graph   *libtf.Graph
	outputs map[*value]libtf.Output
	count   int
}

func newShapeInference() (*shapeInference, error) {
	graph, err := libtf.NewGraph()
	if err != nil {
		return nil, base.StartError{Cause: err}
	}
	return &shapeInference{graph: graph, outputs: map[*value]libtf.Output{}}, nil
}

func (o *shapeInference) add(op string, inputs []libtf.Input, attrs ...Attr) ([]libtf.Output, error) {
	o.count++
	spec := libtf.OperationSpec{Op: op, Name: "n" + strconv.Itoa(o.count), Inputs: inputs, Attrs: make(map[string][]byte, len(attrs))}
	for _, attr := range attrs {
		var err error
		if spec.Attrs[attr.Name], err = appendAttr(nil, attr.Value); err != nil {
			return nil, err
		}
	}
	return o.graph.Add(spec)
}

// output returns t in shape inference's graph, adding a stand-in if it is new there.
func (o *shapeInference) output(t *Tensor) (libtf.Output, error) {
	v := t.v
	if output, ok := o.outputs[v]; ok {
		return output, nil
	}
	var outputs []libtf.Output
	var err error
	index := 0
	switch {
	case t.IsConstant() && v.dtype != String && v.shape.Size() <= maxFoldedElements:
		var value any
		if value, _, err = normalize("tensor", t); err == nil {
			outputs, err = o.add("Const", nil, Attr{"dtype", v.dtype}, Attr{"value", value})
		}
	case v.isFree() && v.node.op != nil && v.dtype.IsInteger() && len(v.shape) <= 1:
		outputs, err = o.addNode(v.node) // it may be a shape that is partly known
		index = v.index
	default:
		outputs, err = o.add("Placeholder", nil, Attr{"dtype", v.dtype}, Attr{"shape", v.shape})
		if err == nil && len(v.handleData) > 0 {
			err = o.graph.SetHandleData(outputs[0], v.handleData)
		}
	}
	if err != nil {
		return libtf.Output{}, err
	}
	o.outputs[v] = outputs[index]
	return outputs[index], nil
}

func (o *shapeInference) addNode(n *Node) ([]libtf.Output, error) {
	flat, err := xslices.TryMap(n.Inputs, o.output)
	if err != nil {
		return nil, err
	}
	inputs := make([]libtf.Input, len(n.op.def.InputArg))
	for i, arg := range n.op.def.InputArg {
		length := n.argLength(arg)
		inputs[i], flat = libtf.Input{Outputs: flat[:length], IsList: isList(arg)}, flat[length:]
	}
	return o.add(n.Op, inputs, n.Attrs...)
}

// infer returns new symbolic values for the node's outputs.
func (o *shapeInference) infer(n *Node) ([]*value, error) {
	if values := controlOutputs(n); values != nil {
		return values, nil
	}
	outputs, err := o.addNode(n)
	if err != nil {
		return nil, err
	}
	values := make([]*value, len(outputs))
	for i, output := range outputs {
		v := &value{symbolic: true, dtype: DType(output.DataType() % base.RefOffset)}
		if v.shape, err = o.graph.Dims(output); err != nil {
			return nil, err
		}
		if base.IsOpaque(v.dtype) {
			v.handleData = o.graph.HandleData(output)
		}
		values[i], o.outputs[v] = v, output
	}
	return values, nil
}

// Static returns t's value if that is known, even while tracing, and otherwise nil.
func (t *Tensor) Static() *Tensor {
	if t.Err() != nil {
		return nil
	}
	if !t.v.symbolic {
		return t
	}
	if t.v.node == nil || t.v.graph == nil || t.v.graph.trace.open == nil || base.IsOpaque(t.v.dtype) {
		return nil
	}
	o := t.v.graph.trace.inference
	output, ok := o.outputs[t.v]
	if !ok || !t.v.shape.Known() || t.v.shape.Size() > maxFoldedElements {
		return nil
	}
	host, ok := o.graph.Constant(output)
	if !ok {
		return nil
	}
	return FromHost(host)
}
