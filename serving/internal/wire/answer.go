package wire

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

// Run calls a signature for a client, and returns the wanted outputs, or all for nil.
// They are within the limit on answers, and the caller closes them.
func (c Call) Run(ctx context.Context, signature typed.Signature, inputs tf.Named, wanted []string) (tf.Named, error) {
	inputs, made := fitShapes(signature, inputs)
	defer host.Close(made)
	unwanted := func(name string) bool { return wanted != nil && !slices.Contains(wanted, name) }
	specs := slices.DeleteFunc(slices.Clone(signature.Outputs()), func(spec tf.Spec) bool { return unwanted(spec.Name) })
	// Inference takes about as long as loading the graph, so it is only for requests that look too large.
	if leastBytes(specs)*variableSize(signature, inputs) > float64(c.AnswerBytes) {
		if err := c.checkAnswer(leastBytes(inferOutputs(signature, inputs, specs))); err != nil {
			return nil, err
		}
	}
	outputs, err := c.Version.Predict(ctx, Key(signature), inputs)
	if err != nil {
		return nil, err
	}
	for name, output := range outputs {
		if unwanted(name) {
			_ = output.Close()
			delete(outputs, name)
		}
	}
	if err := c.checkAnswer(OutputBytes(outputs)); err != nil {
		host.Close(outputs)
		return nil, err
	}
	return outputs, nil
}

func (c Call) checkAnswer(bytes float64) error {
	if bytes > float64(c.AnswerBytes) {
		return Errorf(tf.InvalidArgument, "the answer would take at least %.0f bytes, which exceeds the limit of %d bytes; send less at once", bytes, c.AnswerBytes)
	}
	return nil
}

// OutputBytes returns what tensors count against the limit on answers.
func OutputBytes(outputs tf.Named) (total float64) {
	for _, output := range outputs {
		total += max(leastBytes([]tf.Spec{output.Spec()}), float64(host.Size(output)))
	}
	return total
}

// leastBytes returns the size of tensors whose strings are empty.
func leastBytes(specs []tf.Spec) (total float64) {
	for _, spec := range specs {
		element := spec.DType.Size()
		if spec.DType == tf.String {
			element = tensorjson.StringOverhead
		}
		total += leastElements(spec.Shape) * float64(element)
	}
	return total
}

// leastElements counts an unknown axis as 1, and an empty one too, since JSON spells out the axes before it.
func leastElements(shape tf.Shape) float64 {
	count := 1.0
	for _, dim := range shape {
		count *= float64(max(dim, 1))
	}
	return count
}

// variableSize returns the product of the axes that the signature leaves open, for the input where it is greatest.
func variableSize(signature typed.Signature, inputs tf.Named) float64 {
	size := 1.0
	for _, spec := range signature.Inputs() {
		size = max(size, leastElements(inputs[spec.Name].Shape())/leastElements(spec.Shape))
	}
	return size
}

// byRows is inferOutputs for a signature with no graph. One that may be batched has a row of output for each row of input.
func byRows(s typed.Signature, inputs tf.Named, outputs []tf.Spec) []tf.Spec {
	if BatchErr(s) != nil || len(s.Inputs()) == 0 {
		return nil
	}
	rows := inputs[s.Inputs()[0].Name].Shape().Dim(0)
	return xslices.Map(outputs, func(spec tf.Spec) tf.Spec {
		if spec.Shape.Rank() > 0 {
			spec.Shape = append(tf.Shape{rows}, spec.Shape[1:]...)
		}
		return spec
	})
}

// inferOutputs returns the specs that some outputs would have for these inputs, without running
// anything. It returns none for a model in a session, or for inputs that the call will refuse.
func inferOutputs(served typed.Signature, inputs tf.Named, outputs []tf.Spec) []tf.Spec {
	signature, ok := served.(*saving.Signature)
	if !ok {
		return byRows(served, inputs, outputs)
	}
	var specs []tf.Spec
	for name, input := range inputs {
		specs = append(specs, tf.Spec{Name: name, DType: input.DType(), Shape: input.Shape()})
	}
	traced, err := bridge.Trace("infer_outputs", specs, func(s *tf.Scope, arguments []*tf.Tensor) ([]*tf.Tensor, error) {
		named := tf.Named{}
		for i, spec := range specs {
			named[spec.Name] = arguments[i]
		}
		results, err := signature.Call(s, named)
		return xslices.Map(outputs, func(spec tf.Spec) *tf.Tensor { return results[spec.Name] }), err
	})
	if err != nil {
		return nil
	}
	defer traced.Close()
	return bridge.WrapSpecs(traced.Outputs())
}
