package graphdef

import (
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Attrs are the attributes of a node.
type Attrs = map[string]*tfpb.AttrValue

// A Builder adds nodes to a graph, under names that are valid and unique.
type Builder struct {
	Nodes []*tfpb.NodeDef
	names naming.Set
}

// Add adds a node and returns its name, which is name if that is valid and free.
func (b *Builder) Add(name, op string, attrs Attrs, inputs ...string) string {
	node := &tfpb.NodeDef{Name: b.names.Take(ValidName(name)), Op: op, Attr: attrs, Input: inputs}
	b.Nodes = append(b.Nodes, node)
	return node.Name
}

// Const adds a constant.
func (b *Builder) Const(name string, value *tfpb.TensorProto) string {
	return b.Add(name, "Const", Attrs{"dtype": Type(tf.DType(value.Dtype)), "value": {Value: &tfpb.AttrValue_Tensor{Tensor: value}}})
}

// Placeholder adds an input.
func (b *Builder) Placeholder(spec tf.Spec) string {
	return b.Add(spec.Name, "Placeholder", Attrs{"dtype": Type(spec.DType), "shape": Shape(spec.Shape)})
}

// Variable adds the handle of a variable. Without a shared name of its own it
// would be the same variable as every other.
func (b *Builder) Variable(spec tf.Spec) string {
	attrs := Attrs{"dtype": Type(spec.DType), "shape": Shape(spec.Shape)}
	name := b.Add(spec.Name, "VarHandleOp", attrs)
	attrs["shared_name"] = String(name)
	return name
}

// Call adds a call of function.
func (b *Builder) Call(name string, function *tfpb.FunctionDef, inputs ...string) string {
	types := func(args []*tfpb.OpDef_ArgDef) *tfpb.AttrValue {
		var list []tf.DType
		for _, arg := range args {
			list = append(list, tf.DType(arg.Type))
		}
		return Types(list)
	}
	return b.Add(name, "StatefulPartitionedCall", Attrs{
		"f":    Function(function.Signature.Name),
		"Tin":  types(function.Signature.InputArg),
		"Tout": types(function.Signature.OutputArg),
	}, inputs...)
}

// ValidName replaces what TensorFlow does not allow in the name of a node.
func ValidName(name string) string {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '/' {
			return r
		}
		return '_'
	}, name)
	if name = strings.Trim(name, "_/"); name == "" {
		return "unnamed"
	}
	return name
}

// String returns a string attribute.
func String(value string) *tfpb.AttrValue {
	return &tfpb.AttrValue{Value: &tfpb.AttrValue_S{S: []byte(value)}}
}

// Ints returns an attribute that lists integers.
func Ints(values []int64) *tfpb.AttrValue {
	return &tfpb.AttrValue{Value: &tfpb.AttrValue_List{List: &tfpb.AttrValue_ListValue{I: values}}}
}

// Function returns an attribute that names a function.
func Function(name string) *tfpb.AttrValue {
	return &tfpb.AttrValue{Value: &tfpb.AttrValue_Func{Func: &tfpb.NameAttrList{Name: name}}}
}

// Type returns a data type attribute.
func Type(dtype tf.DType) *tfpb.AttrValue {
	return &tfpb.AttrValue{Value: &tfpb.AttrValue_Type{Type: tfpb.DataType(dtype)}}
}

// Types returns an attribute that lists data types.
func Types(dtypes []tf.DType) *tfpb.AttrValue {
	list := &tfpb.AttrValue_ListValue{}
	for _, dtype := range dtypes {
		list.Type = append(list.Type, tfpb.DataType(dtype))
	}
	return &tfpb.AttrValue{Value: &tfpb.AttrValue_List{List: list}}
}

// Shape returns a shape attribute.
func Shape(shape tf.Shape) *tfpb.AttrValue {
	return &tfpb.AttrValue{Value: &tfpb.AttrValue_Shape{Shape: ShapeProto(shape)}}
}

// Argument returns the attributes that give a function's argument its name and shape.
func Argument(spec tf.Spec) *tfpb.FunctionDef_ArgAttrs {
	shapes := &tfpb.AttrValue_ListValue{Shape: []*tfpb.TensorShapeProto{ShapeProto(spec.Shape)}}
	return &tfpb.FunctionDef_ArgAttrs{Attr: Attrs{
		"_user_specified_name": String(spec.Name), "_output_shapes": {Value: &tfpb.AttrValue_List{List: shapes}},
	}}
}

// Strings returns a tensor of strings.
func Strings(shape tf.Shape, values ...string) *tfpb.TensorProto {
	tensor := &tfpb.TensorProto{Dtype: tfpb.DataType_DT_STRING, TensorShape: ShapeProto(shape)}
	for _, value := range values {
		tensor.StringVal = append(tensor.StringVal, []byte(value))
	}
	return tensor
}

// ShapeProto converts a shape to its message.
func ShapeProto(shape tf.Shape) *tfpb.TensorShapeProto { return base.ShapeProto(engine.Shape(shape)) }

// Spec converts the parts of a message to a spec. The type of a reference, as
// TensorFlow 1 has for variables, becomes that of its value.
func Spec(name string, dtype tfpb.DataType, shape *tfpb.TensorShapeProto) tf.Spec {
	const referenceOffset = tfpb.DataType_DT_FLOAT_REF - tfpb.DataType_DT_FLOAT
	spec := tf.Spec{Name: name, DType: tf.DType(dtype % referenceOffset)}
	if shape != nil {
		spec.Shape = tf.Shape(base.ShapeFromProto(shape))
	}
	return spec
}
