package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

const (
	manualURL    = "https://www.tensorflow.org/api_docs/python/tf/raw_ops/"
	commentWidth = 100
)

// wrap writes text as comment lines. The first starts with first, the others with rest.
func (w *writer) wrap(first, rest, text string) {
	line := first
	for i, word := range strings.Fields(text) {
		if i > 0 && len(line)+1+len(word) > commentWidth {
			w.printf("%s\n", line)
			line = rest
		}
		line += " " + word
	}
	w.printf("%s\n", line)
}

func (w *writer) paragraph(text string) {
	w.printf("//\n")
	w.wrap("//", "//", text)
}

func (w *writer) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	w.paragraph(title + ":")
	for _, item := range items {
		w.wrap("//   -", "//    ", item)
	}
}

func (w *writer) opComment(op *operation) {
	w.printf("// %s runs the TensorFlow op of that name.\n", op.def.Name)
	w.list("Inputs", xslices.Map(op.inputs, op.describeArgument))
	w.list("Attributes", xslices.Map(op.required, func(a attribute) string {
		return strings.TrimSuffix(a.goName+": "+constraint(a.OpDef_AttrDef), ": ")
	}))
	w.list("Options", xslices.Map(op.optional, func(a attribute) string {
		return fmt.Sprintf("[%s]: by default %s", a.goName, formatValue(a.DefaultValue))
	}))
	w.list("Outputs", xslices.Map(op.outputs, op.describeArgument))
	w.list("Types", op.describeInferredTypes())
	if slices.ContainsFunc(slices.Concat(op.inputs, op.outputs), func(a argument) bool { return a.IsRef }) {
		w.paragraph("It has TensorFlow 1 references: see the package comment.")
	}
	if op.hasPage {
		w.paragraph("See " + manualURL + op.def.Name + ".")
	} else {
		w.paragraph("TensorFlow's manual has no page for it.")
	}
	if removed := op.def.Deprecation; removed != nil {
		w.paragraph(fmt.Sprintf("Deprecated: TensorFlow removed this op in GraphDef version %d.", removed.Version))
	}
}

func (w *writer) optionComment(a attribute) {
	text := fmt.Sprintf("%s sets the attribute %s, by default %s", a.goName, a.Name, formatValue(a.DefaultValue))
	if allowed := constraint(a.OpDef_AttrDef); allowed != "" {
		text += ": " + allowed
	}
	w.wrap("//", "//", text+".")
}

func (op *operation) describeArgument(a argument) string {
	dtype := a.TypeAttr
	if dtype == "" {
		dtype = dtypeName(a.Type)
	}
	if a.IsRef {
		dtype += ", by reference"
	}
	switch {
	case a.TypeListAttr != "":
		return fmt.Sprintf("%s: a list with the types %s", a.goName, a.TypeListAttr)
	case a.NumberAttr != "":
		return fmt.Sprintf("%s: a list of %s tensors of %s", a.goName, a.NumberAttr, dtype)
	}
	return a.goName + ": " + dtype
}

func (op *operation) describeInferredTypes() (items []string) {
	for _, attr := range op.def.Attr {
		usesIt := func(a argument) bool { return a.TypeAttr == attr.Name || a.TypeListAttr == attr.Name }
		if !slices.ContainsFunc(op.inputs, usesIt) {
			continue
		}
		allowed := constraint(attr)
		if allowed == "" {
			allowed = "any"
		}
		items = append(items, attr.Name+": "+allowed)
	}
	return items
}

// constraint says which values an attribute allows, or is empty if it allows all.
func constraint(attr *tfpb.OpDef_AttrDef) string {
	var parts []string
	isList := strings.HasPrefix(attr.Type, "list(")
	if attr.HasMinimum && !isList {
		parts = append(parts, fmt.Sprintf("at least %d", attr.Minimum))
	}
	if attr.HasMinimum && isList && attr.Minimum > 0 {
		parts = append(parts, fmt.Sprintf("a list of at least %d", attr.Minimum))
	}
	if allowed := formatList(attr.AllowedValues.GetList()); len(allowed) > 0 {
		slices.Sort(allowed)
		prefix := "one of "
		if isList {
			prefix = "each one of "
		}
		parts = append(parts, prefix+strings.Join(slices.Compact(allowed), ", "))
	}
	return strings.Join(parts, ", ")
}

func formatValue(value *tfpb.AttrValue) string {
	switch v := value.Value.(type) {
	case *tfpb.AttrValue_B:
		return fmt.Sprint(v.B)
	case *tfpb.AttrValue_I:
		return fmt.Sprint(v.I)
	case *tfpb.AttrValue_F:
		return fmt.Sprint(v.F)
	case *tfpb.AttrValue_S:
		return quote(v.S)
	case *tfpb.AttrValue_Type:
		return dtypeName(v.Type)
	case *tfpb.AttrValue_Shape:
		return formatShape(v.Shape)
	case *tfpb.AttrValue_List:
		return "{" + strings.Join(formatList(v.List), ", ") + "}"
	case *tfpb.AttrValue_Tensor:
		return fmt.Sprintf("a tensor of %s with shape %s", dtypeName(v.Tensor.Dtype), formatShape(v.Tensor.TensorShape))
	}
	return "none"
}

func formatList(list *tfpb.AttrValue_ListValue) []string {
	return slices.Concat(
		xslices.Map(list.GetB(), sprint), xslices.Map(list.GetI(), sprint), xslices.Map(list.GetF(), sprint),
		xslices.Map(list.GetS(), quote), xslices.Map(list.GetType(), dtypeName), xslices.Map(list.GetShape(), formatShape))
}

func formatShape(shape *tfpb.TensorShapeProto) string {
	if shape.GetUnknownRank() {
		return "of unknown rank"
	}
	sizes := xslices.Map(shape.GetDim(), func(d *tfpb.TensorShapeProto_Dim) string { return fmt.Sprint(d.Size) })
	return "{" + strings.Join(sizes, ", ") + "}"
}

var dtypeNames = map[tfpb.DataType]string{
	tfpb.DataType_DT_HALF: "float16", tfpb.DataType_DT_FLOAT: "float32", tfpb.DataType_DT_DOUBLE: "float64",
}

func dtypeName(dtype tfpb.DataType) string {
	if name, ok := dtypeNames[dtype]; ok {
		return name
	}
	return strings.ToLower(strings.TrimPrefix(dtype.String(), "DT_"))
}

func quote(s []byte) string { return strconv.Quote(string(s)) }

func sprint[T any](value T) string { return fmt.Sprint(value) }
