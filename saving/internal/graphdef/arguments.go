package graphdef

import (
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/savedobjects"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Plain returns a value in the form that [savedobjects.Trace] describes.
func Plain(value *Value) any {
	switch kind := value.GetKind().(type) {
	case nil, *tfpb.StructuredValue_NoneValue:
		return nil
	case *tfpb.StructuredValue_BoolValue:
		return kind.BoolValue
	case *tfpb.StructuredValue_Int64Value:
		return kind.Int64Value
	case *tfpb.StructuredValue_Float64Value:
		return kind.Float64Value
	case *tfpb.StructuredValue_StringValue:
		return kind.StringValue
	case *tfpb.StructuredValue_TensorSpecValue:
		return Spec(kind.TensorSpecValue.GetName(), kind.TensorSpecValue.GetDtype(), kind.TensorSpecValue.GetShape())
	case *tfpb.StructuredValue_ListValue, *tfpb.StructuredValue_TupleValue:
		return xslices.Map(slices.Concat(value.GetListValue().GetValues(), value.GetTupleValue().GetValues()), Plain)
	case *tfpb.StructuredValue_NamedTupleValue:
		return xslices.Map(kind.NamedTupleValue.GetValues(), func(pair *tfpb.PairValue) any { return Plain(pair.GetValue()) })
	case *tfpb.StructuredValue_DictValue:
		fields := map[string]any{}
		for key, field := range kind.DictValue.GetFields() {
			fields[key] = Plain(field)
		}
		return fields
	}
	return savedobjects.Opaque{}
}

// NamedArguments pairs the (args, kwargs) of a trace with the parameters of its function, whose spec may be nil.
func NamedArguments(spec *tfpb.FunctionSpec, traced *Value) (arguments []savedobjects.Argument) {
	declared := map[string]any{}
	for _, pair := range spec.GetFullargspec().GetNamedTupleValue().GetValues() {
		declared[pair.GetKey()] = Plain(pair.GetValue())
	}
	names, _ := declared["args"].([]any)
	if spec.GetIsMethod() && len(names) > 0 {
		names = names[1:]
	}
	defaults := map[string]any{}
	if ofKeywords, ok := declared["kwonlydefaults"].(map[string]any); ok {
		defaults = ofKeywords
	}
	nameAt := func(i int) (name string) {
		if i >= 0 && i < len(names) {
			name, _ = names[i].(string)
		}
		return name
	}
	last, _ := declared["defaults"].([]any)
	for i, value := range last {
		defaults[nameAt(len(names)-len(last)+i)] = value
	}
	delete(defaults, "")

	pair, _ := Plain(traced).([]any)
	if len(pair) != 2 {
		return nil
	}
	positional, _ := pair[0].([]any)
	for i, value := range positional {
		arguments = append(arguments, savedobjects.Argument{Name: nameAt(i), Value: value, Default: defaults[nameAt(i)]})
	}
	keywords, _ := pair[1].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(keywords)) {
		arguments = append(arguments, savedobjects.Argument{Name: name, Value: keywords[name], Default: defaults[name]})
	}
	return arguments
}
