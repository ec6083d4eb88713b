package graphdef

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A Value is a Python value: the structure of a function's arguments or results.
type Value = tfpb.StructuredValue

// None returns Python's None.
func None() *Value {
	return &Value{Kind: &tfpb.StructuredValue_NoneValue{NoneValue: &tfpb.NoneValue{}}}
}

// Tuple returns a tuple.
func Tuple(values ...*Value) *Value {
	return &Value{Kind: &tfpb.StructuredValue_TupleValue{TupleValue: &tfpb.TupleValue{Values: values}}}
}

// List returns a list.
func List(values ...*Value) *Value {
	return &Value{Kind: &tfpb.StructuredValue_ListValue{ListValue: &tfpb.ListValue{Values: values}}}
}

// TensorSpec returns a tf.TensorSpec.
func TensorSpec(spec tf.Spec) *Value {
	return &Value{Kind: &tfpb.StructuredValue_TensorSpecValue{TensorSpecValue: &tfpb.TensorSpecProto{
		Name: spec.Name, Dtype: tfpb.DataType(spec.DType), Shape: ShapeProto(spec.Shape),
	}}}
}

// Dict returns a dict of tf.TensorSpec by name.
func Dict(specs []tf.Spec) *Value {
	fields := map[string]*Value{}
	for _, spec := range specs {
		fields[spec.Name] = TensorSpec(spec)
	}
	return &Value{Kind: &tfpb.StructuredValue_DictValue{DictValue: &tfpb.DictValue{Fields: fields}}}
}

// KeywordSpec describes a Python function that takes these keywords and nothing else.
func KeywordSpec(keywords []string) *tfpb.FunctionSpec {
	var names []*Value
	for _, keyword := range keywords {
		names = append(names, &Value{Kind: &tfpb.StructuredValue_StringValue{StringValue: keyword}})
	}
	arguments := &tfpb.NamedTupleValue{Name: "FullArgSpec", Values: []*tfpb.PairValue{
		{Key: "args", Value: List()},
		{Key: "varargs", Value: None()},
		{Key: "varkw", Value: None()},
		{Key: "defaults", Value: None()},
		{Key: "kwonlyargs", Value: List(names...)},
		{Key: "kwonlydefaults", Value: None()},
		{Key: "annotations", Value: Dict(nil)},
	}}
	return &tfpb.FunctionSpec{
		Fullargspec:    &Value{Kind: &tfpb.StructuredValue_NamedTupleValue{NamedTupleValue: arguments}},
		InputSignature: None(),
	}
}

// Leaves calls visit for each value that is no container, in Python's order,
// with the keys and indexes that lead to it.
func Leaves(value *Value, path []string, visit func(path []string, leaf *Value)) {
	below := func(key string, child *Value) { Leaves(child, append(slices.Clip(path), key), visit) }
	switch kind := value.GetKind().(type) {
	case *tfpb.StructuredValue_ListValue, *tfpb.StructuredValue_TupleValue:
		for i, child := range slices.Concat(value.GetListValue().GetValues(), value.GetTupleValue().GetValues()) {
			below(strconv.Itoa(i), child)
		}
	case *tfpb.StructuredValue_DictValue:
		for _, key := range slices.Sorted(maps.Keys(kind.DictValue.GetFields())) {
			below(key, kind.DictValue.Fields[key])
		}
	case *tfpb.StructuredValue_NamedTupleValue:
		for _, pair := range kind.NamedTupleValue.GetValues() {
			below(pair.Key, pair.Value)
		}
	default:
		visit(path, value)
	}
}

// Arguments spells the leaves of value for a reader, as in "float32[? 3], False, None".
func Arguments(value *Value) string {
	var texts []string
	Leaves(value, nil, func(_ []string, leaf *Value) {
		text := "None"
		switch kind := leaf.GetKind().(type) {
		case *tfpb.StructuredValue_NoneValue:
		case *tfpb.StructuredValue_BoolValue:
			text = map[bool]string{true: "True", false: "False"}[kind.BoolValue]
		case *tfpb.StructuredValue_Int64Value:
			text = fmt.Sprint(kind.Int64Value)
		case *tfpb.StructuredValue_Float64Value:
			text = fmt.Sprint(kind.Float64Value)
		case *tfpb.StructuredValue_StringValue:
			text = strconv.Quote(kind.StringValue)
		case *tfpb.StructuredValue_TensorSpecValue:
			spec := Spec("", kind.TensorSpecValue.GetDtype(), kind.TensorSpecValue.GetShape())
			text = spec.DType.String() + spec.Shape.String()
		default:
			text = "_"
		}
		texts = append(texts, text)
	})
	return strings.Join(texts, ", ")
}
