package graphguards

import (
	"errors"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// When the result of a convolution or pooling is empty, oneDNN's kernel returns an unwritten buffer
// of the input's shape, which holds whatever an earlier call left there. TensorFlow's own kernels
// do the like for gradients that come from an empty tensor, or abort.

// checked is the input that the check goes before, for each kind of op.
var checked = [...]int{
	opinfo.Convolution: 0, opinfo.Pooling: 0,
	opinfo.InputGradient: 2, opinfo.FilterGradient: 2, opinfo.MaxPoolGradient: 2, opinfo.AvgPoolGradient: 1,
}

func guardWindow(node *tfpb.NodeDef, kind opinfo.Window, inFunction bool) (nodes []*tfpb.NodeDef) {
	dtype := node.Attr["T"]
	if dtype == nil { // A default that the file leaves out.
		dtype = &tfpb.AttrValue{Value: &tfpb.AttrValue_Type{Type: tfpb.DataType_DT_FLOAT}}
	}
	add := func(suffix, op string, attrs map[string]*tfpb.AttrValue, inputs ...string) string {
		attrs["T"] = dtype
		added, output := beside(node, suffix, op, attrs, inputs, inFunction)
		nodes = append(nodes, added)
		return output
	}
	inputs, least := slices.Clone(node.Input), leastSizes(messageAttrs(node.Attr), kind)
	operands := []string{inputs[checked[kind]]}
	if least.scale != [maxRank]int{} && len(inputs) > 1 {
		operands = append(operands, add("filter_shape", "Shape", map[string]*tfpb.AttrValue{}, inputs[1]))
	}
	ints := func(values [maxRank]int) *tfpb.AttrValue {
		list := &tfpb.AttrValue_ListValue{I: xslices.Map(values[:], func(v int) int64 { return int64(v) })}
		return &tfpb.AttrValue{Value: &tfpb.AttrValue_List{List: list}}
	}
	inputs[checked[kind]] = add("check", "_TfgopherCheckWindow", map[string]*tfpb.AttrValue{
		"N":           {Value: &tfpb.AttrValue_I{I: int64(len(operands) - 1)}},
		"filter_axis": ints(least.filterAxis), "scale": ints(least.scale), "offset": ints(least.offset),
	}, operands...)
	return append(nodes, withInputs(node, inputs))
}

// RefusedWindow reports whether a native call failed at a check, and whether that was for an empty batch.
func RefusedWindow(err error) (refused, emptyBatch bool) {
	status, ok := errors.AsType[*libtf.StatusError](err)
	if !ok {
		return false, false
	}
	_, shape, refused := strings.Cut(status.Message, "a convolution or pooling gets a tensor of shape [")
	return refused, strings.HasPrefix(shape, "0,")
}

type messageAttrs map[string]*tfpb.AttrValue

func (m messageAttrs) Str(name string) string { return string(m[name].GetS()) }

func (m messageAttrs) Ints(name string) []int {
	return xslices.Map(m[name].GetList().GetI(), func(v int64) int { return int(v) })
}
