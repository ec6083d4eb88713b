package layers

import (
	"context"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Discretization replaces each number by the bin that it falls in.
type Discretization struct {
	Base
	// BinBoundaries rise, and each belongs to the bin above it. Adapt sets them.
	BinBoundaries []float64 `keras:"bin_boundaries"`
	NumBins       int       `keras:"num_bins,null,min=1"` // that Adapt makes
	// Epsilon is the error that Adapt allows itself in a quantile.
	Epsilon    float64    `keras:"epsilon,default=0.01,min=0,max=1"`
	OutputMode OutputMode `keras:"output_mode,default=int,oneof=int|one_hot|multi_hot|count"`
	_          struct{}   `keras:"sparse,only=false"`
}

// Build implements [Layer].
func (l *Discretization) Build(b *Builder) error {
	b.Input()
	if l.BinBoundaries == nil {
		return invalid("it has no bins: set BinBoundaries, or set NumBins and call Adapt")
	}
	if !slices.IsSorted(l.BinBoundaries) {
		return invalid("want BinBoundaries in rising order, got %v", l.BinBoundaries)
	}
	return nil
}

// Call implements [Layer].
func (l *Discretization) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	boundaries := xslices.Map(l.BinBoundaries, func(boundary float64) float32 { return float32(boundary) })
	x, dtype := widen(inputs[0]), c.DType()
	if !x.DType().IsFloat() {
		x = x.Cast(tf.Int64)
	}
	if l.OutputMode == Indices {
		dtype = tf.Int32
	}
	return one(l.OutputMode.encode(op.Bucketize(x, boundaries), len(boundaries)+1, dtype, nil))
}

// Adapt sets BinBoundaries to quantiles of a dataset, which is as for
// [Normalization.Adapt]. Call it before the layer's first use.
func (l *Discretization) Adapt(ctx context.Context, batches *data.Dataset) error {
	return adaptSettings(l, func() error {
		if l.NumBins == 0 {
			return invalid("Adapt needs NumBins")
		}
		var summary quantiles
		err := eachBatch(ctx, batches, tf.Float32, func(x *tf.Tensor, _ bool) error {
			values, err := tf.Values[float32](x.Cast(tf.Float32))
			summary = summary.with(values, l.Epsilon)
			return err
		})
		if err != nil {
			return err
		}
		l.BinBoundaries = summary.boundaries(l.NumBins)
		return nil
	})
}

// Adapted implements [Adapter].
func (l *Discretization) Adapted() bool { return l != nil && l.BinBoundaries != nil }

// encodeDiscretization drops the integer dtype that Keras 2 gives to indices, to which Keras 3 would round the input.
func encodeDiscretization(layer Layer) (config.Dict, error) {
	settings, err := encodeWithout("trainable")(layer)
	if dtype, _, _ := layer.base().Policy.dtypes(); err == nil && dtype.IsInteger() && settings["output_mode"] == string(Indices) {
		settings["dtype"] = string(Float32)
	}
	return settings, err
}

// decodeDiscretization also takes the summary that Keras 2 stores in place of learned boundaries: its values, then their weights.
func decodeDiscretization(settings config.Dict) (Layer, error) {
	stored, _ := settings["summary"].([]float32)
	l, settings := &Discretization{}, maps.Clone(settings)
	delete(settings, "summary")
	if err := config.Decode(settings, l); err != nil || l.BinBoundaries != nil || l.NumBins == 0 || len(stored) < 2 {
		return l, err
	}
	summary := make(quantiles, len(stored)/2)
	for i := range summary {
		summary[i] = quantile{stored[i], stored[len(summary)+i]}
	}
	l.BinBoundaries = summary.boundaries(l.NumBins)
	return l, nil
}
