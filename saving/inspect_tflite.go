package saving

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Quantization says that the integer q stands for the number Scale * (q - ZeroPoint).
type Quantization struct {
	_         compat.Growable
	Scale     float32
	ZeroPoint int
}

// tfliteDTypes has the types that a signature of a .tflite file may take and give.
var tfliteDTypes = map[tflite.Type]tf.DType{
	tflite.Float16: tf.Float16, tflite.Bfloat16: tf.BFloat16, tflite.Float32: tf.Float32, tflite.Float64: tf.Float64,
	tflite.Int8: tf.Int8, tflite.Int16: tf.Int16, tflite.Int32: tf.Int32, tflite.Int64: tf.Int64,
	tflite.Uint8: tf.Uint8, tflite.Uint16: tf.Uint16, tflite.Uint32: tf.Uint32, tflite.Uint64: tf.Uint64,
	tflite.Bool: tf.Bool, tflite.Complex64: tf.Complex64, tflite.Complex128: tf.Complex128,
}

func inspectTFLite(path string) ([]Summary, error) {
	file, err := readTFLite(path)
	if err != nil {
		return nil, err
	}
	summary := Summary{Ops: map[string]int{}}
	for _, g := range file.Subgraphs {
		for _, op := range g.Operators {
			summary.Ops[cmp.Or(op.CustomCode, op.Code.String())]++
		}
	}
	unknown := checkBuiltin(file.Subgraphs)
	for _, entry := range file.EntryPoints() {
		sig, g := tfliteSignature(nil, file, entry), file.Subgraphs[entry.Subgraph]
		sig.fail(unknown)
		s := sig.summary()
		s.QuantizedInputs, s.QuantizedOutputs = quantizations(g, entry.Inputs, "input"), quantizations(g, entry.Outputs, "output")
		summary.Signatures = append(summary.Signatures, s)
	}
	slices.SortFunc(summary.Signatures, func(a, b SignatureSummary) int { return strings.Compare(a.Key, b.Key) })
	return []Summary{summary}, nil
}

// checkBuiltin names the operators that are no part of LiteRT.
func checkBuiltin(subgraphs []*tflite.Subgraph) error {
	var names []string
	for _, g := range subgraphs {
		for _, op := range g.Operators {
			if op.Code == tflite.OpCustom {
				names = append(names, op.CustomCode)
			}
		}
	}
	if names == nil {
		return nil
	}
	slices.Sort(names)
	return fmt.Errorf("the model uses the custom or Flex ops %s, and only LiteRT's own can run; load the SavedModel that it was made from", listOf(slices.Compact(names)))
}

// tfliteSignature returns a signature that lacks only its run function.
func tfliteSignature(life *lifetime, file *tflite.Model, entry tflite.Signature) *Signature {
	g := file.Subgraphs[entry.Subgraph]
	inputs, inputErr := tflitePorts(g, entry.Inputs, "input")
	outputs, outputErr := tflitePorts(g, entry.Outputs, "output")
	found := audit{err: cmp.Or(inputErr, outputErr)}
	if state := file.StateOf(entry.Subgraph); state != "" {
		found = audit{stateful: true, err: fmt.Errorf("it keeps state between calls, in %s, which callers could not share; "+
			"convert it with the state as inputs and outputs, or load the SavedModel that it was made from", state)}
	}
	def := &tfpb.SignatureDef{Inputs: inputs.Infos(), Outputs: outputs.Infos(), MethodName: predictMethod}
	sig := newSignature(life, cmp.Or(entry.Key, DefaultSignature), def, inputs.Specs, outputs.Specs, found)
	sig.batchErr = func() error { return cmp.Or(sig.err, errors.New("the graph of a .tflite file is not analysed")) }
	return sig
}

func tflitePorts(g *tflite.Subgraph, ports []tflite.Port, kind string) (described graphdef.Ports, err error) {
	for i, name := range portNames(ports, kind) {
		t := &g.Tensors[ports[i].Tensor]
		dtype, ok := tfliteDTypes[t.Type]
		if !ok {
			err = fmt.Errorf("its %s %q is of type %v, and only numbers and booleans pass to and from LiteRT", kind, name, t.Type)
		}
		if t.Type == tflite.String {
			dtype = tf.String
		}
		spec := tf.Spec{Name: name, DType: dtype, Shape: append(tf.Shape{}, t.Dims()...)}
		if t.Unranked && kind == "output" {
			spec.Shape = nil
		}
		described.Add(spec, cmp.Or(t.Name, name))
	}
	return described, err
}

// portNames numbers the ports if their own names do not tell them apart.
func portNames(ports []tflite.Port, kind string) (names []string) {
	for _, port := range ports {
		names = append(names, port.Name)
	}
	if slices.Contains(names, "") || len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		for i := range names {
			names[i] = fmt.Sprint(kind, "_", i)
		}
	}
	return names
}

func quantizations(g *tflite.Subgraph, ports []tflite.Port, kind string) map[string]Quantization {
	named := map[string]Quantization{}
	for i, name := range portNames(ports, kind) {
		if q := g.Tensors[ports[i].Tensor].Quantization; q != nil && len(q.Scale) == 1 {
			named[name] = Quantization{Scale: q.Scale[0], ZeroPoint: int(q.ZeroPoint[0])}
		}
	}
	return named
}
