package engine

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// An opType is the definition of an op, prepared for checking calls quickly.
type opType struct {
	def    *tfpb.OpDef
	traits *opinfo.Traits
	attrs  []attrType
}

type attrType struct {
	name, kind string
	fallback   any     // nil if the attribute is required
	allowed    []DType // empty if any is
}

type argDef = tfpb.OpDef_ArgDef

var opTypes sync.Map // by name

// OpDef returns the definition of a registered op, which must not be changed.
func OpDef(name string) (*tfpb.OpDef, error) {
	op, err := lookupOp(name)
	if err != nil {
		return nil, base.Wrap(err)
	}
	return op.def, nil
}

func lookupOp(name string) (*opType, error) {
	if op, ok := opTypes.Load(name); ok {
		return op.(*opType), nil
	}
	graph, err := libtf.NewGraph()
	if err != nil {
		return nil, base.StartError{Cause: err}
	}
	defer graph.Delete()
	serialized, err := graph.OpDef(name)
	if err != nil {
		return nil, &libtf.StatusError{Code: int(base.NotFound), Message: fmt.Sprintf(
			"the op %s is not registered: if it is a custom op, load its library with tf.LoadOpLibrary", name)}
	}
	op := &opType{def: &tfpb.OpDef{}, traits: opinfo.Of(name)}
	if err := proto.Unmarshal(serialized, op.def); err != nil {
		return nil, err
	}
	for _, attr := range op.def.GetAttr() {
		prepared := attrType{name: attr.GetName(), kind: attr.GetType()}
		prepared.allowed = xslices.Map(attr.GetAllowedValues().GetList().GetType(), func(d tfpb.DataType) DType { return DType(d) })
		if attr.GetDefaultValue() != nil {
			prepared.fallback = attrFromProto(prepared.kind, attr.GetDefaultValue())
		}
		op.attrs = append(op.attrs, prepared)
	}
	opTypes.Store(name, op)
	return op, nil
}

func (op *opType) attr(name string) *attrType {
	for i := range op.attrs {
		if op.attrs[i].name == name {
			return &op.attrs[i]
		}
	}
	return nil
}

func isList(arg *argDef) bool { return arg.NumberAttr != "" || arg.TypeListAttr != "" }

// complete checks a node's attributes and inputs against its op, and adds the
// attributes that the inputs imply. It returns the number of outputs.
func (n *Node) complete(given []Attr) (outputs int, err error) {
	n.Attrs = make([]Attr, 0, len(n.op.attrs))
	for _, attr := range given {
		if err := n.setAttr(attr); err != nil {
			return 0, err
		}
	}
	inputs, lists := n.Inputs, n.lists
	for _, arg := range n.op.def.InputArg {
		count := 1
		if isList(arg) {
			if len(lists) == 0 {
				return 0, fmt.Errorf("the length of the list %s is not given", arg.Name)
			}
			count, lists = lists[0], lists[1:]
		}
		if count < 0 || count > len(inputs) {
			return 0, fmt.Errorf("the input %s is missing", arg.Name)
		}
		if err := n.inferFrom(arg, inputs[:count]); err != nil {
			return 0, err
		}
		inputs = inputs[count:]
	}
	if len(inputs) > 0 {
		return 0, fmt.Errorf("there are %d inputs too many", len(inputs))
	}
	if err := n.checkAttrs(); err != nil {
		return 0, err
	}
	for _, arg := range n.op.def.OutputArg {
		count := n.argLength(arg)
		if outputs += count; count < 0 || count > MaxListLength {
			return 0, fmt.Errorf("the output %s cannot have %d tensors: the limit is %d", arg.Name, count, MaxListLength)
		}
	}
	return outputs, nil
}

// MaxListLength is the limit on a list of tensors.
const MaxListLength = 1 << 20

func (n *Node) argLength(arg *argDef) int {
	switch {
	case arg.NumberAttr != "":
		return n.Int(arg.NumberAttr)
	case arg.TypeListAttr != "":
		return len(n.Types(arg.TypeListAttr))
	}
	return 1
}

func (n *Node) inferFrom(arg *argDef, inputs []*Tensor) error {
	if arg.TypeListAttr != "" {
		return n.setAttr(Attr{arg.TypeListAttr, xslices.Map(inputs, (*Tensor).DType)})
	}
	if arg.NumberAttr != "" {
		if earlier, ok := n.given(arg.NumberAttr).(int); !ok {
			n.Attrs = append(n.Attrs, Attr{arg.NumberAttr, len(inputs)})
		} else if earlier != len(inputs) {
			return fmt.Errorf("the list %s must have %d tensors, got %d", arg.Name, earlier, len(inputs))
		}
	}
	for _, input := range inputs {
		want := DType(arg.Type)
		if arg.TypeAttr != "" {
			if want, _ = n.given(arg.TypeAttr).(DType); want == 0 {
				want = input.v.dtype
				n.Attrs = append(n.Attrs, Attr{arg.TypeAttr, want})
			}
		}
		if input.v.dtype != want {
			return fmt.Errorf("the input %s must be %v, got %v: there are no silent casts, so use Cast", arg.Name, want, input.v.dtype)
		}
	}
	return nil
}

func (n *Node) checkAttrs() error {
	for i := range n.op.attrs {
		attr := &n.op.attrs[i]
		value := n.given(attr.name)
		if value == nil && attr.fallback == nil {
			return fmt.Errorf("the attribute %s is required", attr.name)
		}
		dtype, ok := value.(DType)
		if ok && (dtype <= 0 || len(attr.allowed) > 0 && !slices.Contains(attr.allowed, dtype)) {
			supported := xslices.Map(slices.DeleteFunc(slices.Clone(attr.allowed), func(d DType) bool { return !base.IsValid(d) }), DType.String)
			if len(supported) == 0 {
				return fmt.Errorf("%s must be a data type, got %v", attr.name, dtype)
			}
			return fmt.Errorf("%s cannot be %v: it may be %s", attr.name, dtype, strings.Join(supported, ", "))
		}
	}
	return nil
}
