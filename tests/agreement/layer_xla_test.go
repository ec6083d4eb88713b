package agreement

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/xlatest"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// TestLayersCompileWhereKerasDoes has XLA translate each case, in training and in inference,
// forward and backward. Whatever it refuses, it must refuse of Keras too.
func TestLayersCompileWhereKerasDoes(t *testing.T) {
	forEachLayerCase(t, func(t *testing.T, c layerCase) {
		weights := unevenLayerWeights(t, c)
		modes := compilingModes(t, c, weights)
		if reference.Full() || comparedUnderXLA(t) {
			for _, mode := range modes {
				compareCompiledLayer(t, c, weights, mode)
			}
		}
		if reference.Full() && c.No16Bit == "" {
			for _, policy := range []layers.Policy{layers.MixedFloat16, layers.MixedBFloat16} {
				layers.BaseOf(c.Layer).Policy = policy
				compilingModes(t, c, weights)
			}
		}
	})
}

// comparedUnderXLA picks, for a short run, a case of each kind of code that only XLA gets.
func comparedUnderXLA(t *testing.T) bool {
	_, name, _ := strings.Cut(t.Name(), "/")
	return slices.Contains([]string{"UpSampling2D/plain", "Dropout/masked", "SimpleRNN/plain"}, name)
}

// compilingModes returns the fullest modes that XLA translates, one for inference and one for training.
func compilingModes(t *testing.T, c layerCase, weights []*tf.Tensor) (modes []layerMode) {
	translate := func(modes ...layerMode) error {
		return xlatest.Translate(func(s *tf.Scope, feeds []*tf.Tensor) (all []*tf.Tensor, err error) {
			for _, mode := range modes {
				results, err := mode.pass(s, c, feeds)
				if err != nil {
					return nil, err
				}
				all = slices.AppendSeq(all, maps.Values(results))
			}
			return all, nil
		}, c.specs(), c.feeds())
	}
	if both := []layerMode{{false, reference.Full()}, {true, true}}; translate(both...) == nil {
		return both
	}
	for _, training := range []bool{false, true} {
		for _, mode := range []layerMode{{training, true}, {training, false}} {
			err := translate(mode)
			if err == nil {
				modes = append(modes, mode)
				break
			}
			request := layerRequest(t, c, weights)
			request["training"], request["backward"] = mode.training, mode.backward
			var kerasCompiles bool
			if reference.Call(t, layerScript, "compiles", request, &kerasCompiles); kerasCompiles {
				t.Errorf("%+v: Keras compiles it, and we get: %.700v", mode, err)
			}
		}
	}
	return modes
}

// compareCompiledLayer wants the results of an eager pass, or Keras's statistics of what is random.
func compareCompiledLayer(t *testing.T, c layerCase, weights []*tf.Tensor, mode layerMode) {
	pass := func(s *tf.Scope, feeds []*tf.Tensor) (tf.Named, error) { return mode.pass(s, c, feeds) }
	options := tf.FunctionOptions{Inputs: c.specs(), XLA: true}
	got := observeLayer(t, c.Layer, weights, func() (tf.Named, error) { return traceNamed(pass, options, c.feeds()) })
	if c.Random && mode.training {
		compareLayerStatistics(t, c, weights, true)
		return
	}
	want := observeLayer(t, c.Layer, weights, func() (tf.Named, error) { return pass(nil, c.feeds()) })
	compareLayerResults(t, fmt.Sprintf("XLA %+v", mode), got, want)
}
