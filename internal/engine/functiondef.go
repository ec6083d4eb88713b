package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// NodeNamed returns the node that has this name in the function's FunctionDef, or whose guard has, or nil.
func (d *definition) NodeNamed(name string) *Node {
	name, _, _ = strings.Cut(name, "/")
	for i, n := range d.nodes {
		if d.imported == nil && nodeName(n, i) == name {
			return n
		}
	}
	return nil
}

// A defBuilder writes a traced function as a FunctionDef.
type defBuilder struct {
	def     *tfpb.FunctionDef
	names   map[*value]string
	nodes   map[*Node]string
	effects sequencer
}

func nodeName(n *Node, position int) string { return n.Op + "_" + strconv.Itoa(position) }

func (d *definition) functionDef() (*tfpb.FunctionDef, error) {
	if d.imported != nil {
		return proto.CloneOf(d.imported.def), nil
	}
	b := defBuilder{
		def: &tfpb.FunctionDef{
			Signature: &tfpb.OpDef{Name: d.name, IsStateful: d.access != pure},
			Attr:      map[string]*tfpb.AttrValue{"_input_shapes": attrProto(xslices.Map(d.args, (*Tensor).Shape))},
			ArgAttr:   map[uint32]*tfpb.FunctionDef_ArgAttrs{}, Ret: map[string]string{}, ControlRet: map[string]string{},
		},
		names: map[*value]string{}, nodes: map[*Node]string{}, effects: sequencer{},
	}
	if d.xla {
		b.def.Attr["_XlaMustCompile"] = attrProto(true)
	}
	for i, arg := range d.args {
		b.addArg(i, arg)
	}
	for i, n := range d.nodes {
		if err := b.addNode(n, nodeName(n, i)); err != nil {
			return nil, err
		}
	}
	for i, output := range d.outputs {
		if err := b.addOutput(i, output, d.bare); err != nil {
			return nil, err
		}
	}
	return b.def, nil
}

func argDefOf(name string, t *Tensor) *argDef {
	arg := &argDef{Name: name, Type: tfpb.DataType(t.v.dtype)}
	if held, ok := t.Held(); ok && t.v.dtype == Resource {
		arg.HandleData = []*tfpb.ResourceHandleProto_DtypeAndShape{{Dtype: tfpb.DataType(held.DType), Shape: base.ShapeProto(held.Shape)}}
	}
	return arg
}

func (b *defBuilder) addArg(position int, arg *Tensor) {
	name := "arg_" + strconv.Itoa(position)
	b.names[arg.v] = name
	b.def.Signature.InputArg = append(b.def.Signature.InputArg, argDefOf(name, arg))
	if arg.v.dtype != Resource {
		b.def.ArgAttr[uint32(position)] = &tfpb.FunctionDef_ArgAttrs{
			Attr: map[string]*tfpb.AttrValue{"_output_shapes": attrProto([]Shape{arg.v.shape})},
		}
	}
}

// reference returns the name of t, first adding its node if it is a constant.
func (b *defBuilder) reference(t *Tensor) (string, error) {
	if name, ok := b.names[t.v]; ok {
		return name, nil
	}
	value, _, err := normalize("tensor", t)
	if err != nil {
		return "", err
	}
	name := "constant_" + strconv.Itoa(len(b.def.NodeDef))
	b.def.NodeDef = append(b.def.NodeDef, &tfpb.NodeDef{Name: name, Op: "Const", Attr: map[string]*tfpb.AttrValue{
		"dtype": attrProto(t.v.dtype), "value": attrProto(value),
	}})
	b.names[t.v] = name + ":output:0"
	return b.names[t.v], nil
}

func (b *defBuilder) addNode(n *Node, name string) error {
	inputs, err := xslices.TryMap(n.Inputs, b.reference)
	if err != nil {
		return err
	}
	for _, earlier := range b.effects.waitFor(n) {
		if control := "^" + b.nodes[earlier]; !slices.Contains(inputs[len(n.Inputs):], control) {
			inputs = append(inputs, control)
		}
	}
	def := &tfpb.NodeDef{Name: name, Op: n.Op, Input: inputs, Device: n.device, Attr: map[string]*tfpb.AttrValue{}}
	for _, attr := range n.Attrs {
		def.Attr[attr.Name] = attrProto(attr.Value)
	}
	// Python infers shapes without looking into functions, and before it learns what a handle holds.
	isHandle := func(t *Tensor) bool { return t.v.dtype == Resource || t.v.dtype == Variant }
	if n.Traits().Control.RunsFunctions() || len(n.Outputs) > 0 && slices.ContainsFunc(n.Inputs, isHandle) {
		def.Attr["_output_shapes"] = attrProto(xslices.Map(n.Outputs, (*Tensor).Shape))
	}
	b.def.NodeDef, b.nodes[n] = append(b.def.NodeDef, def), name
	outputs := n.Outputs
	for _, arg := range n.op.def.OutputArg {
		for i := range n.argLength(arg) {
			b.names[outputs[0].v], outputs = fmt.Sprintf("%s:%s:%d", name, arg.Name, i), outputs[1:]
		}
	}
	if n.access() == writes {
		b.def.ControlRet[name] = name
		b.def.Signature.ControlOutput = append(b.def.Signature.ControlOutput, name)
	}
	return nil
}

func (b *defBuilder) addOutput(position int, output *Tensor, bare bool) error {
	source, err := b.reference(output)
	if err != nil {
		return err
	}
	name := "output_" + strconv.Itoa(position)
	b.def.Signature.OutputArg = append(b.def.Signature.OutputArg, argDefOf(name, output))
	// Python expects a resource to leave a loop's body as it came, and every other
	// result to be a tensor of its own.
	if output.v.dtype != Resource && !bare {
		identity := "Identity_" + name
		b.def.NodeDef = append(b.def.NodeDef, &tfpb.NodeDef{
			Name: identity, Op: "Identity", Input: []string{source}, Attr: map[string]*tfpb.AttrValue{"T": attrProto(output.v.dtype)},
		})
		source = identity + ":output:0"
	}
	b.def.Ret[name] = source
	return nil
}
