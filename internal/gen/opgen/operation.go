package main

import (
	"fmt"
	"go/token"
	"strings"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// operation is an op's definition, sorted into the parts of a Go signature.
type operation struct {
	def                *tfpb.OpDef
	inputs, outputs    []argument
	required, optional []attribute
	needsScope         bool
	hasPage            bool // in TensorFlow's manual
	optionType         string
}

type argument struct {
	*tfpb.OpDef_ArgDef
	goName string
}

func (a argument) isList() bool { return a.NumberAttr != "" || a.TypeListAttr != "" }

func (a argument) goType() string {
	if a.isList() {
		return "[]*tf.Tensor"
	}
	return "*tf.Tensor"
}

type attribute struct {
	*tfpb.OpDef_AttrDef
	goName string // of the parameter or, if optional, of the option's function
	goType string
}

var attrTypes = map[string]string{
	"bool": "bool", "int": "int", "float": "float32", "string": "string",
	"type": "tf.DType", "shape": "tf.Shape", "tensor": "*tf.Tensor", "func": "*tf.Function",
}

func attrGoType(name string) (string, bool) {
	if element, ok := strings.CutPrefix(name, "list("); ok {
		goType, ok := attrTypes[strings.TrimSuffix(element, ")")]
		return "[]" + goType, ok
	}
	goType, ok := attrTypes[name]
	return goType, ok
}

func newOperation(def *tfpb.OpDef) (*operation, error) {
	op := &operation{def: def, needsScope: def.IsStateful || len(def.InputArg) == 0}
	// The wrapper's body uses these names.
	locals := namespace{"s": true, "options": true, "attrs": true, "results": true, "tf": true, "engine": true}
	inferred := map[string]bool{}
	for _, arg := range def.InputArg {
		op.inputs = append(op.inputs, argument{arg, locals.claim(lowerCamel(arg.Name), "Input")})
		op.needsScope = op.needsScope || arg.Type == tfpb.DataType_DT_RESOURCE
		inferred[arg.TypeAttr], inferred[arg.TypeListAttr], inferred[arg.NumberAttr] = true, true, true
	}
	for _, attr := range def.Attr {
		goType, ok := attrGoType(attr.Type)
		switch {
		case !ok:
			return nil, fmt.Errorf("attribute %s of %s has the unknown type %s", attr.Name, def.Name, attr.Type)
		case inferred[attr.Name]:
		case attr.DefaultValue == nil:
			op.required = append(op.required, attribute{attr, locals.claim(lowerCamel(attr.Name), "Attr"), goType})
		default:
			op.optional = append(op.optional, attribute{OpDef_AttrDef: attr, goType: goType})
		}
	}
	for _, arg := range def.OutputArg {
		op.outputs = append(op.outputs, argument{arg, locals.claim(lowerCamel(arg.Name), "Out")})
	}
	return op, nil
}

// nameOptions names options after their op and attribute, unless an op has that name.
func nameOptions(ops []*operation) {
	exported := namespace{}
	for _, op := range ops {
		exported[op.def.Name] = true
	}
	for _, op := range ops {
		if len(op.optional) > 0 {
			op.optionType = exported.claim(op.def.Name+"Option", "Type")
		}
		for i, attr := range op.optional {
			op.optional[i].goName = exported.claim(op.def.Name+upperCamel(attr.Name), "Attr")
		}
	}
}

type namespace map[string]bool

// claim returns name, with suffix added if it is taken or is a keyword.
func (n namespace) claim(name, suffix string) string {
	for n[name] || token.IsKeyword(name) {
		name += suffix
	}
	n[name] = true
	return name
}

func upperCamel(name string) string {
	var b strings.Builder
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '_' }) {
		b.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return b.String()
}

func lowerCamel(name string) string {
	name = upperCamel(name)
	return strings.ToLower(name[:1]) + name[1:]
}
