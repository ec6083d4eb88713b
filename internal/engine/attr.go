package engine

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// An Attr is an attribute of an op. A node holds its value as a bool, int,
// float32, string, DType, Shape, *Concrete or a slice of one of those, or else as
// a *tfpb.AttrValue. A call may also give an int64, float64, *Tensor or [Traceable].
type Attr struct {
	Name  string
	Value any
}

// A Traceable is a function that can be traced to be an attribute.
type Traceable interface {
	AsAttr() (*Concrete, error)
}

// setAttr checks an attribute, and sets it or replaces its earlier value.
func (n *Node) setAttr(attr Attr) error {
	kind := ""
	if declared := n.op.attr(attr.Name); declared != nil {
		kind = declared.kind
	} else if !strings.HasPrefix(attr.Name, "_") { // TensorFlow would ignore it silently
		known := xslices.Map(n.op.attrs, func(a attrType) string { return a.name })
		return fmt.Errorf("there is no attribute %q: the attributes are %s", attr.Name, strings.Join(known, ", "))
	}
	value, found, err := normalize(kind, attr.Value)
	if err != nil {
		return fmt.Errorf("the attribute %s: %w", attr.Name, err)
	}
	if kind != "" && found != kind {
		return fmt.Errorf("the attribute %s must be a %s, got %T", attr.Name, kind, attr.Value)
	}
	if at := slices.IndexFunc(n.Attrs, func(a Attr) bool { return a.Name == attr.Name }); at >= 0 {
		n.Attrs[at].Value = value
	} else {
		n.Attrs = append(n.Attrs, Attr{attr.Name, value})
	}
	return nil
}

// normalize returns a value in the form that nodes hold, and its kind. It copies
// slices, which a tape may read after the caller has changed them.
func normalize(kind string, value any) (normal any, found string, err error) {
	switch v := value.(type) {
	case bool:
		return value, "bool", nil
	case int:
		if kind == "float" {
			return float32(v), kind, nil
		}
		return value, "int", nil
	case int64:
		return int(v), "int", nil
	case float32:
		return value, "float", nil
	case float64:
		return float32(v), "float", nil
	case string:
		return value, "string", nil
	case DType:
		return value, "type", nil
	case Shape:
		return slices.Clone(v), "shape", base.CheckPartial(v)
	case []bool:
		return slices.Clone(v), "list(bool)", nil
	case []int:
		return slices.Clone(v), "list(int)", nil
	case []int64:
		return xslices.Map(v, func(i int64) int { return int(i) }), "list(int)", nil
	case []float32:
		return slices.Clone(v), "list(float)", nil
	case []string:
		return slices.Clone(v), "list(string)", nil
	case []DType:
		return slices.Clone(v), "list(type)", nil
	case []Shape:
		shapes, err := xslices.TryMap(v, func(s Shape) (Shape, error) { return slices.Clone(s), base.CheckPartial(s) })
		return shapes, "list(shape)", err
	case *Concrete:
		return value, "func", nil
	case []*Concrete:
		return slices.Clone(v), "list(func)", nil
	case Traceable:
		concrete, err := v.AsAttr()
		return concrete, "func", err
	case []Traceable:
		concretes, err := xslices.TryMap(v, Traceable.AsAttr)
		return concretes, "list(func)", err
	case *Tensor:
		message, err := v.Proto()
		return &tfpb.AttrValue{Value: &tfpb.AttrValue_Tensor{Tensor: message}}, "tensor", err
	case []*Tensor:
		messages, err := xslices.TryMap(v, (*Tensor).Proto)
		return listAttr(&tfpb.AttrValue_ListValue{Tensor: messages}), "list(tensor)", err
	case *tfpb.AttrValue:
		return attrFromProto(kind, v), kind, nil
	}
	return nil, "", fmt.Errorf("a %T cannot be an attribute", value)
}

func attrFromProto(kind string, attr *tfpb.AttrValue) any {
	list := attr.GetList()
	switch kind {
	case "bool":
		return attr.GetB()
	case "int":
		return int(attr.GetI())
	case "float":
		return attr.GetF()
	case "string":
		return string(attr.GetS())
	case "type":
		return DType(attr.GetType())
	case "shape":
		return base.ShapeFromProto(attr.GetShape())
	case "list(bool)":
		return list.GetB()
	case "list(int)":
		return xslices.Map(list.GetI(), func(i int64) int { return int(i) })
	case "list(float)":
		return list.GetF()
	case "list(string)":
		return xslices.Map(list.GetS(), func(s []byte) string { return string(s) })
	case "list(type)":
		return xslices.Map(list.GetType(), func(d tfpb.DataType) DType { return DType(d) })
	case "list(shape)":
		return xslices.Map(list.GetShape(), base.ShapeFromProto)
	}
	return attr
}

func listAttr(list *tfpb.AttrValue_ListValue) *tfpb.AttrValue {
	return &tfpb.AttrValue{Value: &tfpb.AttrValue_List{List: list}}
}

func functionRef(c *Concrete) *tfpb.NameAttrList { return &tfpb.NameAttrList{Name: c.name} }

// attrProto returns a value that a node holds as a message.
func attrProto(value any) *tfpb.AttrValue {
	switch v := value.(type) {
	case bool:
		return &tfpb.AttrValue{Value: &tfpb.AttrValue_B{B: v}}
	case int:
		return &tfpb.AttrValue{Value: &tfpb.AttrValue_I{I: int64(v)}}
	case float32:
		return &tfpb.AttrValue{Value: &tfpb.AttrValue_F{F: v}}
	case string:
		return &tfpb.AttrValue{Value: &tfpb.AttrValue_S{S: []byte(v)}}
	case DType:
		return &tfpb.AttrValue{Value: &tfpb.AttrValue_Type{Type: tfpb.DataType(v)}}
	case Shape:
		return &tfpb.AttrValue{Value: &tfpb.AttrValue_Shape{Shape: base.ShapeProto(v)}}
	case *Concrete:
		return &tfpb.AttrValue{Value: &tfpb.AttrValue_Func{Func: functionRef(v)}}
	case []bool:
		return listAttr(&tfpb.AttrValue_ListValue{B: v})
	case []int:
		return listAttr(&tfpb.AttrValue_ListValue{I: xslices.Map(v, func(i int) int64 { return int64(i) })})
	case []float32:
		return listAttr(&tfpb.AttrValue_ListValue{F: v})
	case []string:
		return listAttr(&tfpb.AttrValue_ListValue{S: xslices.Map(v, func(s string) []byte { return []byte(s) })})
	case []DType:
		return listAttr(&tfpb.AttrValue_ListValue{Type: xslices.Map(v, func(d DType) tfpb.DataType { return tfpb.DataType(d) })})
	case []Shape:
		return listAttr(&tfpb.AttrValue_ListValue{Shape: xslices.Map(v, base.ShapeProto)})
	case []*Concrete:
		return listAttr(&tfpb.AttrValue_ListValue{Func: xslices.Map(v, functionRef)})
	}
	return value.(*tfpb.AttrValue)
}

// Field numbers of AttrValue.
const (
	intField  = 3
	boolField = 5
)

// appendAttr serializes a value that a node holds. The commonest kinds skip the
// message, which costs as much as a small eager op.
func appendAttr(buffer []byte, value any) ([]byte, error) {
	switch v := value.(type) {
	case bool:
		return protowire.AppendVarint(protowire.AppendTag(buffer, boolField, protowire.VarintType), protowire.EncodeBool(v)), nil
	case int:
		return protowire.AppendVarint(protowire.AppendTag(buffer, intField, protowire.VarintType), uint64(v)), nil
	}
	serialized, err := proto.Marshal(attrProto(value))
	return append(buffer, serialized...), err
}
