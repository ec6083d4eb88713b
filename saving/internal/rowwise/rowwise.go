// Package rowwise proves that a graph treats each row of a batch on its own, so that
// requests may be merged.
//
// It interprets the graph on facts in place of tensors. Merged requests agree in every
// size but the first, so a tensor is one of three kinds:
//
//   - shared: the same for the batch as for each request, as weights are;
//   - rows: one axis runs over the batch, and each stretch of it depends on one row alone;
//   - mixed: anything else. That does no harm unless an output depends on it.
//
// Sizes are products of symbols, one of which is the batch size, and small integer tensors
// hold such sizes. That is how a reshape by the batch size is followed. Loops are run until
// their facts stop changing. The rule for each op is named in package opinfo, and an op
// with none mixes whatever is not shared.
//
// Assertions are passed over: a batch that fails one is run again request by request.
package rowwise

import (
	"errors"
	"fmt"

	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A damaged or hostile graph could otherwise take any time.
const (
	maxSteps = 200_000
	maxDepth = 64
)

// An analysis is the state of one proof.
type analysis struct {
	index     *graphdef.Index
	inference *inference
	symbols   rune
	steps     int
	depth     int
	err       error // ends the analysis
}

// Check returns nil if each row of every output depends only on the same row of the inputs.
// Otherwise the error says what is in the way.
func Check(index *graphdef.Index, inputs, outputs graphdef.Ports) error {
	if len(inputs.Specs) == 0 {
		return errors.New("it has no inputs")
	}
	inference, err := newInference()
	if err != nil {
		return err
	}
	defer inference.close()
	a := &analysis{index: index, inference: inference}
	fed := map[string]*fact{}
	for i, spec := range inputs.Specs {
		if len(spec.Shape) == 0 || spec.Shape[0] != tf.Unknown {
			return fmt.Errorf("the input %q has the shape %v, whose first axis is missing or fixed", spec.Name, spec.Shape)
		}
		input := &fact{dtype: spec.DType, dims: sizesOf(spec.Shape), outer: one}
		input.dims[0] = batch
		fed[graphdef.Canonical(inputs.Tensors[i])] = a.named(input)
	}
	results := a.run(index.Needed(outputs.Tensors, inputs.Tensors), fed, outputs.Tensors, false)
	for i := 0; i < len(results) && a.err == nil; i++ {
		switch result, name := results[i], outputs.Specs[i].Name; {
		case result != nil && result.mixedBy != nil:
			return fmt.Errorf("the op %s may mix rows, and the output %q depends on it", describe(result.mixedBy), name)
		case result == nil || result.axis() != 0 || result.dims[0] != batch:
			return fmt.Errorf("the output %q does not have one row for each row of input", name)
		}
	}
	return a.err
}

func describe(def *tfpb.NodeDef) string { return fmt.Sprintf("%s (node %.200q)", def.Op, def.Name) }

func (a *analysis) fail(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}
