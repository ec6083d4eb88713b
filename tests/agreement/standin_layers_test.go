package agreement

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/gpukernels"
	"github.com/tfgopher/tfgopher/internal/testing/standin"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

func TestLayersOnStandIn(t *testing.T) {
	standin.ForEachMode(t, func(t *testing.T, mode standin.Mode) {
		forEachLayerCase(t, func(t *testing.T, c layerCase) {
			if !mode.Picks(t) || mode.Policy != layers.Float32 && c.No16Bit != "" {
				return
			}
			if base := layers.BaseOf(c.Layer); base.Policy == "" {
				base.Policy = mode.Policy
			}
			subject := layerSubject(t, c, mode.Policy)
			if !mode.XLA && mode.Policy != layers.BFloat16 && c.In[0].DType() != tf.String {
				checkLayerKernels(t, c)
			}
			if mode == standin.Modes[0] {
				standin.AnswerFlags(t, true)
				succeed(t, expect.ErrorOf(layerPass(nil, c, c.Layer, c.feeds(), true)))
			}
			standin.Drill(t, mode, subject)
		})
	})
}

// layerSubject puts weights around the layer, so that fitting needs the gradients of its inputs.
// The loss is a penalty on the outputs, and so needs no targets.
func layerSubject(t *testing.T, c layerCase, policy layers.Policy) standin.Subject {
	var inputs, feeds []*tf.Tensor
	for _, spec := range c.specs() {
		x := keras.InputWith(keras.InputOptions{Name: spec.Name, DType: spec.DType, BatchSize: max(spec.Shape[0], 0)}, spec.Shape[1:]...)
		if inputs = append(inputs, x); spec.DType.IsFloat() && len(spec.Shape) > 1 {
			x = layers.Apply(&layers.Dense{Base: layers.Base{Policy: policy}, Units: spec.Shape.Dim(-1), NoBias: true}, x)
		}
		feeds = append(feeds, x)
	}
	operands, args := c.bind(feeds)
	outputs, err := layers.ApplyWith(c.Layer, args, operands...)
	succeed(t, err)
	subject := standin.Subject{X: c.feeds()}
	c.mapTensors(func(x *tf.Tensor) *tf.Tensor {
		subject.NoFile = subject.NoFile || layers.MaskOf(x) != nil
		return x
	})
	for i, y := range outputs {
		if y.DType().IsFloat() && y.Rank() > 1 && y.Shape().Dim(-1) != tf.Unknown {
			y = layers.Apply(&layers.Dense{Base: layers.Base{Policy: policy}, Units: 2, NoBias: true}, y)
			outputs[i] = layers.Apply(&layers.ActivityRegularization{L2: 1}, y)
			subject.Compile.Optimizer = &optimizers.SGD{}
		}
	}
	subject.Model, err = keras.Functional(inputs, outputs)
	succeed(t, err)
	return subject
}

// checkLayerKernels finds the ops that run, but on the host.
func checkLayerKernels(t *testing.T, c layerCase) {
	passes := tf.NewFunction(func(s *tf.Scope, feeds []*tf.Tensor) (outputs []*tf.Tensor, err error) {
		for _, training := range []bool{true, false} {
			results, err := layerPass(s, c, c.Layer, feeds, training)
			if err != nil {
				return nil, fmt.Errorf("training %v: %w", training, err)
			}
			outputs = slices.AppendSeq(outputs, maps.Values(results))
		}
		return outputs, nil
	}, tf.FunctionOptions{Name: "passes", Inputs: c.specs()})
	defer passes.Close()
	gpukernels.Check(t, passes)
}
