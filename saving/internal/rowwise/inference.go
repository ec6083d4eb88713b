package rowwise

import (
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// An inference asks TensorFlow for the static shapes of one node at a time, by adding it
// to a scratch graph. The shapes that a file records are optional, and so are not used.
type inference struct {
	graph    *libtf.Graph
	count    int
	standIns map[string]libtf.Output
}

func newInference() (*inference, error) {
	graph, err := libtf.NewGraph()
	return &inference{graph: graph, standIns: map[string]libtf.Output{}}, err
}

func (x *inference) close() { x.graph.Delete() }

func (x *inference) add(op string, attrs graphdef.Attrs, inputs []libtf.Input) (_ []libtf.Output, err error) {
	x.count++
	spec := libtf.OperationSpec{Op: op, Name: "n" + strconv.Itoa(x.count), Inputs: inputs, Attrs: map[string][]byte{}}
	for name, value := range attrs {
		if strings.HasPrefix(name, "_") {
			continue
		}
		if spec.Attrs[name], err = proto.Marshal(value); err != nil {
			return nil, err
		}
	}
	return x.graph.Add(spec)
}

// standIn returns a constant or a placeholder that shows what is statically known of a tensor.
func (x *inference) standIn(f *fact) (libtf.Output, error) {
	if f.variable != (libtf.Output{}) {
		return f.variable, nil
	}
	values, isConstant := f.constants()
	key := fmt.Sprint(f.dtype, f.static(), isConstant, values)
	if output, ok := x.standIns[key]; ok {
		return output, nil
	}
	op, attrs := "Placeholder", graphdef.Attrs{"dtype": graphdef.Type(f.dtype), "shape": graphdef.Shape(f.static())}
	if isConstant {
		message := &tfpb.TensorProto{Dtype: tfpb.DataType(f.dtype), TensorShape: graphdef.ShapeProto(f.static())}
		for _, v := range values { // Only the field of the dtype is read.
			message.IntVal, message.Int64Val = append(message.IntVal, int32(v)), append(message.Int64Val, int64(v))
			message.BoolVal = append(message.BoolVal, v != 0)
		}
		op, attrs = "Const", graphdef.Attrs{"dtype": graphdef.Type(f.dtype), "value": {Value: &tfpb.AttrValue_Tensor{Tensor: message}}}
	}
	outputs, err := x.add(op, attrs, nil)
	if err != nil {
		return libtf.Output{}, err
	}
	x.standIns[key] = outputs[0]
	return outputs[0], nil
}

// addTo adds the node to the scratch graph, with these inputs.
func (n *node) addTo(x *inference, inputs []*fact) ([]libtf.Output, error) {
	flat, err := xslices.TryMap(inputs, x.standIn)
	if err != nil {
		return nil, err
	}
	args := xslices.Map(n.op.InputArg, func(arg *tfpb.OpDef_ArgDef) libtf.Input {
		input := libtf.Input{IsList: arg.NumberAttr != "" || arg.TypeListAttr != ""}
		for i, name := range n.inputNames {
			if name == arg.Name {
				input.Outputs = append(input.Outputs, flat[i])
			}
		}
		return input
	})
	outputs, err := x.add(n.def.Op, n.def.Attr, args)
	if err == nil && len(outputs) != len(n.outputTypes) {
		err = fmt.Errorf("%s has %d outputs", n.def.Op, len(outputs))
	}
	return outputs, err
}

// infer sets n.inferred, and reports whether TensorFlow accepts the node.
func (n *node) infer() bool {
	n.inferred = xslices.Map(n.outputTypes, func(dtype tf.DType) *fact { return &fact{dtype: dtype} })
	outputs, err := n.addTo(n.inference, n.inputs)
	if err != nil {
		return false
	}
	for i, output := range outputs {
		dims, _ := n.inference.graph.Dims(output) // It fails only for an output of another graph.
		if n.inferred[i].dims = sizesOf(dims); n.traits.Variable && n.outputTypes[i] == tf.Resource {
			n.inferred[i].variable = output
		}
	}
	// Inference never sees the table behind a handle, so it cannot tell the shape of what is found there.
	if n.def.Op == "HashTableV2" {
		n.inferred[0].ofScalars = true
	} else if n.traits.Axes == opinfo.LooksUp && n.inputs[0].ofScalars && n.inputs[1].dims != nil {
		n.inferred[0].dims = sizesOf(n.inputs[1].static())
	}
	return true
}

// compute runs the node on constant inputs, and returns the elements of each output, or nil.
func (n *node) compute(inputs []*fact) (results [][]size) {
	outputs, err := n.addTo(n.inference, inputs)
	if err != nil {
		return nil
	}
	for _, output := range outputs {
		value, ok := n.inference.graph.Constant(output)
		if !ok {
			return nil
		}
		results = append(results, elementsOf(engine.FromHost(value)))
	}
	return results
}

func elementsOf(t *engine.Tensor) []size {
	values, ok := t.Ints()
	if t.DType() == engine.Bool {
		ok = t.View(func(data []byte) { values = xslices.Map(data, func(b byte) int { return int(b) }) }) == nil
	}
	if !ok {
		return nil
	}
	return append([]size{}, xslices.Map(values, func(v int) size { return size{factor: v} })...)
}
