package layers_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func TestAdaptRefusesWhatIsNotFinite(t *testing.T) {
	good := tf.FromSlice([]float32{1, 2, 3, 5, 6, 7}, 2, 3)
	for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		x := tf.FromSlice([]float32{1, 2, 3, 1, 2, 3, 1, 2, 3, 4, 5, float32(bad)}, 4, 3)
		for _, ds := range []*data.Dataset{data.FromTensors(x), data.FromTensors(x).Batch(2)} {
			fresh, adapted := &layers.Normalization{}, &layers.Normalization{}
			expect.NoError(t, adapted.Adapt(t.Context(), data.FromTensors(good)))
			bins, lookup := &layers.Discretization{NumBins: 2}, &layers.IntegerLookup{}
			for _, adapt := range []func(context.Context, *data.Dataset) error{fresh.Adapt, adapted.Adapt, bins.Adapt, lookup.Adapt} {
				expect.Error(t, adapt(t.Context(), ds), fmt.Sprintf("%v in feature 2 of sample 3", bad))
			}
			if len(fresh.Variables()) > 0 || bins.BinBoundaries != nil || lookup.Vocabulary != nil {
				t.Error("a failed Adapt changed its layer")
			}
			reference.Near(t, "the mean", adapted.Variables()[0].Read(nil), tf.FromSlice([]float32{3, 4, 5}), 0)
		}
	}
}

func TestAdaptRefusesWhatItsLayerCannotHold(t *testing.T) {
	ds := data.FromTensors(tf.FromSlice([]float64{1, 1e60, 2, 0}, 2, 2))
	expect.Error(t, (&layers.Normalization{}).Adapt(t.Context(), ds), "variance of feature 1", "float32")
	expect.Error(t, (&layers.Discretization{NumBins: 2}).Adapt(t.Context(), ds), "feature 1 of sample 0")
}
