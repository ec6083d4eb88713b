package operations

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// randomOps draw from a generator of their own. These functions stand for them, and follow the model's seed.
var randomOps = pairs("RandomStandardNormal=tf.random.normal RandomUniform=tf.random.uniform TruncatedNormal=tf.random.truncated_normal")

// readNode reads a TensorFlowOpLayer, which holds one node of a graph and its constant inputs.
func readNode(settings config.Dict, args []any, _ config.Dict) (*Function, []any, config.Dict, error) {
	node, err := parseNode(settings["node_def"])
	if err != nil {
		return nil, nil, nil, fmt.Errorf(`setting "node_def": %w`, err)
	}
	if err := RefuseRagged(tensorsIn(args)); err != nil {
		return nil, nil, nil, err
	}
	inputs := anys(tensorsIn(args))
	if name := randomOps[node.GetOp()]; name != "" {
		return Find(name), inputs, config.Dict{"dtype": tf.DType(node.GetAttr()["dtype"].GetType()).String()}, nil
	}
	def, err := engine.OpDef(node.GetOp())
	if err != nil || !opinfo.OnlyComputes(def) {
		return nil, nil, nil, unimplemented("the op %.100q is not among those that are known to have no effects, so it cannot stand between layers; %w",
			node.GetOp(), errCannotLoad)
	}
	call := engine.Call{Op: node.GetOp()}
	for _, name := range slices.Sorted(maps.Keys(node.GetAttr())) {
		if !strings.HasPrefix(name, "_") {
			call.Attrs = append(call.Attrs, engine.Attr{Name: name, Value: node.GetAttr()[name]})
		}
	}
	constants := config.Object(settings, "constants")
	dtypes, lists := inputsOf(def, node, len(inputs)+len(constants))
	if call.Lists = lists; len(dtypes) != len(inputs)+len(constants) {
		return nil, nil, nil, fmt.Errorf("the op %s has other inputs than the %d tensors and %d constants that it is given", def.GetName(), len(inputs), len(constants))
	}
	for i, dtype := range dtypes {
		if value, isConstant := constants[strconv.Itoa(i)]; isConstant && i <= len(inputs) {
			constant, _ := tensorOf(value)
			if dtype != 0 && constant.DType() != dtype {
				constant = constant.Cast(dtype)
			}
			inputs = slices.Insert(inputs, i, any(constant))
		}
	}
	run := func(a *arguments) any {
		call := call
		call.Scope, call.Inputs = (*engine.Scope)(a.Scope), bridge.Unwrap(tensorsIn(a.values["inputs"]))
		outputs, err := call.Run()
		a.err = err
		return anys(bridge.Wrap(outputs))
	}
	return &Function{name: def.GetName(), parameters: parseSignature("inputs"), row: row{run: run}}, []any{inputs}, nil, nil
}

// parseNode reads a node's JSON, or the bytes that TensorFlow 1.13 and 1.14 stored as text.
func parseNode(value any) (*tfpb.NodeDef, error) {
	node := &tfpb.NodeDef{}
	if serialized, ok := value.(string); ok {
		return node, proto.Unmarshal([]byte(serialized), node)
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return node, protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(text, node)
}

// inputsOf returns the dtype of each input of a node, where it says one, and the length of each
// list among them. It stops counting a list at the limit.
func inputsOf(def *tfpb.OpDef, node *tfpb.NodeDef, limit int) (dtypes []tf.DType, lists []int) {
	attrs := map[string]*tfpb.AttrValue{}
	for _, attr := range def.GetAttr() {
		attrs[attr.GetName()] = attr.GetDefaultValue()
	}
	maps.Copy(attrs, node.GetAttr())
	for _, arg := range def.GetInputArg() {
		dtype, before := tf.DType(max(arg.GetType(), attrs[arg.GetTypeAttr()].GetType())), len(dtypes)
		switch {
		case arg.GetTypeListAttr() != "":
			for _, each := range attrs[arg.GetTypeListAttr()].GetList().GetType() {
				dtypes = append(dtypes, tf.DType(each))
			}
		case arg.GetNumberAttr() != "":
			for range min(attrs[arg.GetNumberAttr()].GetI(), int64(limit)+1) {
				dtypes = append(dtypes, dtype)
			}
		default:
			dtypes = append(dtypes, dtype)
			continue
		}
		lists = append(lists, len(dtypes)-before)
	}
	return dtypes, lists
}
