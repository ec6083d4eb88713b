package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// CustomGradientAttr marks a node whose gradient Python's code defined.
const CustomGradientAttr = "_gradient_op_type"

// These attributes give such a node its gradient: a function of the gradients of
// its first outputs and then of some of its inputs, the positions of those
// inputs, and the position of the input that each result is for.
const (
	BackwardAttr         = "_backward"
	BackwardCapturesAttr = "_backward_captures"
	BackwardResultsAttr  = "_backward_results"
)

// LoopLayoutAttr marks a While whose first two inputs are a counter and the most
// iterations it may make, or -1. Python's gradient relies on that layout.
const LoopLayoutAttr = "_num_original_outputs"

// importedGraph owns the values of loaded functions, which no trace may use directly.
var importedGraph = &Graph{closed: true, trace: &trace{name: "a loaded function"}}

// A parser reads a FunctionDef into nodes, so that it can be replayed.
type parser struct {
	callees map[string]*Concrete
	tensors map[string]*Tensor
	nodes   []*Node
}

func importedTensor(dtype DType, shape Shape) *Tensor {
	return &Tensor{v: &value{symbolic: true, graph: importedGraph, dtype: dtype, shape: shape}}
}

func shapeAt(shapes *tfpb.AttrValue, position int) Shape {
	if list := shapes.GetList().GetShape(); position < len(list) {
		return base.ShapeFromProto(list[position])
	}
	return nil
}

// parse fills in the arguments and outputs in any case, and the nodes if it can.
func (d *definition) parse(callees map[string]*Concrete) error {
	def := d.imported.def
	p := parser{callees: callees, tensors: map[string]*Tensor{}}
	for i, arg := range def.GetSignature().GetInputArg() {
		shape := shapeAt(def.GetAttr()["_input_shapes"], i)
		if shape == nil {
			shape = shapeAt(def.GetArgAttr()[uint32(i)].GetAttr()["_output_shapes"], 0)
		}
		if base.IsOpaque(DType(arg.GetType())) {
			shape = nil // old models give the shape of what is held
		}
		d.args = append(d.args, importedTensor(DType(arg.GetType()), shape))
		p.tensors[arg.GetName()] = d.args[i]
	}
	outputs := def.GetSignature().GetOutputArg()
	d.outputs = xslices.Map(outputs, func(arg *argDef) *Tensor { return importedTensor(DType(arg.GetType()), nil) })
	d.setNodes(nil)
	ordered, err := base.ExecutionOrder(def.GetNodeDef())
	if err != nil {
		return err
	}
	for _, node := range ordered {
		if err := p.addNode(node); err != nil {
			return fmt.Errorf("node %s: %w", node.GetName(), err)
		}
	}
	found, err := xslices.TryMap(outputs, func(arg *argDef) (*Tensor, error) { return p.tensor(def.GetRet()[arg.GetName()]) })
	if err != nil {
		return err
	}
	d.outputs = found
	d.setNodes(prune(p.nodes, found))
	return nil
}

func (p *parser) tensor(name string) (*Tensor, error) {
	if t := p.tensors[name]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("there is no tensor %q", name)
}

func (p *parser) addNode(def *tfpb.NodeDef) (err error) {
	if opinfo.Of(def.GetOp()).Control.IsDataflow() {
		return fmt.Errorf("%s is control flow of TensorFlow 1", def.GetOp())
	}
	switch def.GetOp() {
	case "NoOp":
		return nil
	case "Const":
		if message := def.GetAttr()["value"].GetTensor(); !base.IsOpaque(DType(message.GetDtype())) {
			constant := FromProto(message)
			p.tensors[def.GetName()+":output:0"] = constant
			return constant.Err()
		}
	}
	n := &Node{Op: def.GetOp()}
	data := slices.DeleteFunc(slices.Clone(def.GetInput()), func(input string) bool { return strings.HasPrefix(input, "^") })
	if n.Inputs, err = xslices.TryMap(data, p.tensor); err != nil {
		return err
	}
	attrs := p.attrs(def)
	outputArgs := []*argDef(nil)
	if callee := p.callees[n.Op]; callee != nil { // a function that is called like an op
		n.Op, outputArgs = "StatefulPartitionedCall", callee.imported.def.GetSignature().GetOutputArg()
		attrs = []Attr{{"f", callee}, {"Tin", xslices.Map(n.Inputs, (*Tensor).DType)}, {"Tout", xslices.Map(callee.outputs, (*Tensor).DType)}}
	}
	if n.op, err = lookupOp(n.Op); err != nil {
		return err
	}
	for _, attr := range attrs {
		if err := n.setAttr(attr); err != nil {
			return err
		}
	}
	for _, arg := range n.op.def.InputArg {
		if isList(arg) {
			n.lists = append(n.lists, n.argLength(arg))
		}
	}
	if _, err := n.complete(n.Attrs); err != nil {
		return err
	}
	if outputArgs == nil {
		outputArgs = n.op.def.OutputArg
	}
	p.addOutputs(def, n, outputArgs)
	p.nodes = append(p.nodes, n)
	return nil
}

func (p *parser) addOutputs(def *tfpb.NodeDef, n *Node, args []*argDef) {
	for _, arg := range args {
		for i := range n.argLength(arg) {
			dtype := DType(arg.Type)
			if arg.TypeAttr != "" {
				dtype = n.Type(arg.TypeAttr)
			} else if arg.TypeListAttr != "" {
				dtype = n.Types(arg.TypeListAttr)[i]
			}
			v := symbolicValue(Spec{DType: dtype, Shape: shapeAt(def.GetAttr()["_output_shapes"], len(n.Outputs))})
			p.tensors[fmt.Sprintf("%s:%s:%d", def.GetName(), arg.Name, i)] = n.produce(importedGraph, nil, []*value{v})[0]
		}
	}
}

// attrs returns a node's attributes, without the private ones that describe only
// the graph that it came from.
func (p *parser) attrs(def *tfpb.NodeDef) []Attr {
	var attrs []Attr
	for _, name := range slices.Sorted(maps.Keys(def.GetAttr())) {
		attr := def.GetAttr()[name]
		callee := func(ref *tfpb.NameAttrList) *Concrete { return p.callees[ref.GetName()] }
		switch list := xslices.Map(attr.GetList().GetFunc(), callee); {
		case name == CustomGradientAttr && strings.HasPrefix(string(attr.GetS()), "CustomGradient"):
			attrs = append(attrs, Attr{name, string(attr.GetS())})
		case name == LoopLayoutAttr:
			attrs = append(attrs, Attr{name, int(attr.GetI())})
		case name == BackwardCapturesAttr || name == BackwardResultsAttr:
			attrs = append(attrs, Attr{name, attrFromProto("list(int)", attr)})
		case strings.HasPrefix(name, "_") && name != BackwardAttr:
		case callee(attr.GetFunc()) != nil:
			attrs = append(attrs, Attr{name, callee(attr.GetFunc())})
		case len(list) > 0 && !slices.Contains(list, nil):
			attrs = append(attrs, Attr{name, list})
		default:
			attrs = append(attrs, Attr{name, attr})
		}
	}
	return attrs
}
