package agreement

import (
	"maps"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/cgo/redist"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/testing/gpukernels"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Losses, metrics and optimizers are checked as their agreement tests trace them.
func TestLayersHaveGPUKernels(t *testing.T) {
	if !redist.CUDA {
		t.Skip("it needs -tags cuda")
	}
	forEachLayerCase(t, func(t *testing.T, c layerCase) {
		if c.In[0].DType() == tf.String {
			return // text is prepared on the host
		}
		for _, policy := range []layers.Policy{layers.Float32, layers.MixedFloat16} {
			if policy == layers.MixedFloat16 {
				if c.No16Bit != "" {
					return
				}
				layers.BaseOf(c.Layer).Policy = policy
			}
			passes := tf.NewFunction(func(s *tf.Scope, feeds []*tf.Tensor) (outputs []*tf.Tensor, err error) {
				for _, training := range []bool{true, false} {
					results, err := layerPass(s, c, c.Layer, feeds, training)
					if err != nil {
						return nil, err
					}
					outputs = slices.AppendSeq(outputs, maps.Values(results))
				}
				return outputs, nil
			}, tf.FunctionOptions{Name: "passes", Inputs: c.specs()})
			gpukernels.Check(t, passes)
			_ = passes.Close()
		}
	})
}

func TestGPUKernelsAreCheckedByType(t *testing.T) {
	if !redist.CUDA {
		t.Skip("it needs -tags cuda")
	}
	for dtype, want := range map[tf.DType]int{tf.Float32: 0, tf.Int64: 1} {
		product := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{op.MatMul(in[0], in[0])}, nil
		}, tf.FunctionOptions{Inputs: []tf.Spec{{DType: dtype, Shape: tf.Shape{2, 2}}}})
		trace, err := (*exec.Function)(product).Trace(nil)
		if err != nil {
			t.Fatal(err)
		}
		if missing, err := gpukernels.Missing(trace.Concrete); len(missing) != want || err != nil {
			t.Errorf("a product of %v lacks %q (%v), want %d ops", dtype, missing, err, want)
		}
	}
}
