package rowwise

import (
	"cmp"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A node is an op with the facts of its inputs.
type node struct {
	*analysis
	def    *tfpb.NodeDef
	op     *tfpb.OpDef
	traits *opinfo.Traits
	// For each input and output, the name of the op's argument that it belongs to.
	inputNames, outputNames []string
	outputTypes             []tf.DType

	inputs   []*fact
	inferred []*fact // the outputs, as TensorFlow's shape inference sees them
}

// maxPorts bounds the lists of inputs and outputs that a node may claim.
const maxPorts = 1 << 14

func (a *analysis) newNode(def *tfpb.NodeDef) *node {
	n := &node{analysis: a, def: def, traits: opinfo.Of(def.Op), op: a.index.Functions[def.Op].GetSignature()}
	if n.op == nil {
		var err error
		if n.op, err = engine.OpDef(def.Op); err != nil {
			a.fail("the op %s is not registered", describe(def))
		}
	}
	n.inputNames, _ = n.expand(n.op.GetInputArg())
	n.outputNames, n.outputTypes = n.expand(n.op.GetOutputArg())
	return n
}

// expand lists the tensors of some arguments.
func (n *node) expand(args []*tfpb.OpDef_ArgDef) (names []string, dtypes []tf.DType) {
	for _, arg := range args {
		types := []tfpb.DataType{cmp.Or(arg.Type, n.attr(arg.TypeAttr).GetType())}
		if arg.TypeListAttr != "" {
			types = n.attr(arg.TypeListAttr).GetList().GetType()
		} else if arg.NumberAttr != "" {
			types = slices.Repeat(types, min(max(0, n.int(arg.NumberAttr)), maxPorts))
		}
		for _, dtype := range types {
			names, dtypes = append(names, arg.Name), append(dtypes, tf.DType(dtype))
		}
	}
	return names, dtypes
}

func (n *node) attr(name string) *tfpb.AttrValue {
	if value := n.def.Attr[name]; value != nil {
		return value
	}
	for _, attr := range n.op.GetAttr() {
		if attr.Name == name {
			return attr.DefaultValue
		}
	}
	return nil
}

func (n *node) int(name string) int    { return int(n.attr(name).GetI()) }
func (n *node) bool(name string) bool  { return n.attr(name).GetB() }
func (n *node) str(name string) string { return string(n.attr(name).GetS()) }

// position returns where the first input with one of these names is, or -1.
func (n *node) position(names ...string) int {
	return slices.IndexFunc(n.inputNames, func(name string) bool { return slices.Contains(names, name) })
}

func (n *node) mixed(by *tfpb.NodeDef) []*fact {
	return xslices.Map(n.outputTypes, func(dtype tf.DType) *fact { return &fact{dtype: dtype, mixedBy: by} })
}

// apply returns the facts of the node's outputs.
func (n *node) apply() []*fact {
	if len(n.inputs) != len(n.inputNames) {
		n.fail("the op %s has the wrong number of inputs", describe(n.def))
		return nil
	}
	if outputs, ok := n.applyControl(); ok {
		return outputs
	}
	allShared := !slices.ContainsFunc(n.inputs, func(f *fact) bool { return !f.shared() })
	switch {
	case opinfo.HasState(n.op) && n.traits.Effect == opinfo.Writes:
		n.fail("the op %s changes state or draws random numbers", describe(n.def))
		return nil
	case n.traits.Axes == opinfo.Passes:
		return n.inputs
	case n.def.Op == "Const":
		return []*fact{n.named(constant(n.attr("value").GetTensor()))}
	case len(n.outputTypes) == 0:
		return nil
	case opinfo.HasState(n.op) && n.traits.Effect == opinfo.Transient && n.traits.Axes == opinfo.Mixes && !allShared:
		n.fail("the op %s may mix rows through its state", describe(n.def))
		return nil
	}
	for _, input := range n.inputs {
		if input.mixedBy != nil {
			return n.mixed(input.mixedBy)
		}
	}
	outputs, known := make([]*fact, len(n.outputTypes)), n.infer()
	if rule := listRules[n.traits.Axes]; rule != nil {
		outputs[len(outputs)-1] = rule(n)
	} else if known {
		copy(outputs, n.applyRule())
	}
	for i, output := range outputs {
		switch {
		case output != nil && output.wellFormed():
			outputs[i] = n.named(output)
		case allShared || n.outputTypes[i] == tf.Resource && n.traits.Axes == opinfo.NewList:
			outputs[i] = n.named(n.inferred[i])
		default:
			outputs[i] = &fact{dtype: n.outputTypes[i], mixedBy: n.def}
		}
	}
	return outputs
}

// applyRule returns the facts of the first outputs. One that the op's rule cannot tell is nil.
func (n *node) applyRule() []*fact {
	if outputs := n.foldIntegers(); outputs != nil {
		return outputs
	}
	if rule := sizeRules[n.traits.Axes]; rule != nil {
		return rule(n)
	}
	rule := alignRules[n.traits.Axes]
	if rule == nil || len(n.inputs) == 0 {
		return nil
	}
	outputs, aligned := make([]*fact, len(n.inferred)), rule(n)
	for i, inferred := range n.inferred {
		if aligned != nil && n.alignsOutput(i) {
			outputs[i] = aligned.apply(n.inputs, inferred)
		}
	}
	return outputs
}

func constant(message *tfpb.TensorProto) *fact {
	shape := tf.Shape(base.ShapeFromProto(message.GetTensorShape()))
	f := &fact{dtype: tf.DType(message.GetDtype()), dims: sizesOf(shape)}
	if isSmallInteger(f.dtype, shape) {
		f.elements = elementsOf(engine.FromProto(message))
	}
	return f
}
