package layers

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// Normalization shifts and scales features to mean 0 and variance 1, by
// statistics that are given or that [Normalization.Adapt] measures.
type Normalization struct {
	Base
	// Axes have statistics for each of their positions. The default is the last;
	// an empty slice that is not nil means one mean for all.
	Axes []int `keras:"axis,default=[-1]"`
	// Mean and Variance are numbers, or slices that broadcast to Axes. Set both or neither.
	Mean     any  `keras:"mean"`
	Variance any  `keras:"variance"`
	Invert   bool `keras:"invert"` // turns normalized values back

	kept           []int // counted from the end, in order
	aligned        []int // the shape in which statistics broadcast to the input
	given          []*tf.Tensor
	mean, variance *tf.Variable
}

// Build implements [Layer].
func (l *Normalization) Build(b *Builder) error {
	rank := b.Input().Shape.Rank()
	b.KeepMask()
	l.kept, l.given = nil, nil
	for _, axis := range l.Axes {
		if axis >= 0 {
			axis -= rank
		} else if axis < -rank {
			axis = 0
		}
		if axis >= 0 || slices.Contains(l.kept, axis) {
			return invalid("want distinct axes of shape %v, got %v", b.Input().Shape, l.Axes)
		}
		l.kept = append(l.kept, axis)
	}
	slices.Sort(l.kept)
	shape := tf.Shape{}
	for _, axis := range l.kept {
		shape = append(shape, b.Dim(0, axis))
	}
	l.aligned = l.align(shape)
	if l.Mean == nil && l.Variance == nil {
		options := WeightOptions{Initializer: initializers.Zeros{}, Frozen: true, Adapted: true}
		l.mean = b.Weight("mean", shape, options)
		options.Initializer = initializers.Ones{}
		l.variance = b.Weight("variance", shape, options)
		b.Weight("count", tf.Shape{}, WeightOptions{DType: tf.Int64, Adapted: true}) // unused, but Keras's files have it
		return nil
	}
	for _, setting := range []any{l.Mean, l.Variance} {
		value, err := config.EncodeValue(setting)
		statistic := config.DecodeLists(value).Cast(tf.Float64)
		if err != nil || statistic.Err() != nil || statistic.BroadcastTo([]int(shape)).Err() != nil {
			return invalid("want numbers that broadcast to %v for both Mean and Variance, got %s", shape, config.Show(setting))
		}
		l.given = append(l.given, statistic.Reshape(l.align(statistic.Shape())...))
	}
	return nil
}

// align spreads the sizes of a statistic over the last of the kept axes.
func (l *Normalization) align(sizes tf.Shape) []int {
	if len(sizes) == 0 {
		return []int{}
	}
	axes := l.kept[len(l.kept)-len(sizes):]
	aligned := slices.Repeat([]int{1}, -axes[0])
	for i, axis := range axes {
		aligned[len(aligned)+axis] = sizes[i]
	}
	return aligned
}

// Call implements [Layer].
func (l *Normalization) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	var mean, variance *tf.Tensor
	if l.given != nil {
		mean, variance = c.cast(l.given[0]), c.cast(l.given[1])
	} else {
		mean, variance = c.Read(l.mean).Reshape(l.aligned...), c.Read(l.variance).Reshape(l.aligned...)
	}
	x, deviation := inputs[0].Cast(c.DType()), variance.Sqrt().Maximum(1e-7)
	if l.Invert {
		return one(x.Mul(deviation).Add(mean))
	}
	return one(x.Sub(mean).Div(deviation))
}

// Adapt sets the weights to the mean and variance of a dataset, and builds the
// layer if need be. The dataset is one of [data.FromTensors], or else yields
// batches; only the first tensor of each is read.
//
// A NaN or an infinity in the data is an error that names its feature. After any
// error the layer is as it was.
func (l *Normalization) Adapt(ctx context.Context, batches *data.Dataset) error {
	if l.Mean != nil || l.Variance != nil {
		return blame(l, invalid("Adapt cannot replace a Mean and Variance that are given"))
	}
	input, statistics, err := l.measure(ctx, batches)
	if err != nil {
		return blame(l, err)
	}
	if err := Build(l, input); err != nil {
		return err
	}
	return stepwise.Assign([]*tf.Variable{l.mean, l.variance}, statistics)
}

// measure returns the spec of the data, and its mean and variance in the dtype of the weights.
func (l *Normalization) measure(ctx context.Context, batches *data.Dataset) (input tf.Spec, statistics []*tf.Tensor, err error) {
	// Until the data is known to be good, a stand-in is built in the layer's place.
	effective := l
	if l.built() == nil {
		effective = &Normalization{Base: Base{Policy: l.Policy}, Axes: l.Axes}
		defer effective.Close()
	}
	var count float64
	mean, variance := tf.Scalar(0.0), tf.Scalar(0.0)
	err = eachBatch(ctx, batches, 0, func(x *tf.Tensor, _ bool) error {
		spec := x.Spec()
		if x.Rank() > 1 {
			spec.Shape[0] = tf.Unknown
		}
		if count == 0 {
			input = spec
		}
		made, err := build(effective, "", []tf.Spec{spec}, nil)
		if err != nil {
			return cmp.Or(errors.Unwrap(err), err) // without the stand-in's name
		}
		if err := made.accepts([]tf.Spec{spec}); err != nil {
			return err
		}
		var reduced, kept []int
		for axis := range x.Rank() {
			if slices.Contains(effective.kept, axis-x.Rank()) {
				kept = append(kept, axis)
			} else {
				reduced = append(reduced, axis)
			}
		}
		rows := x.Transpose(append(reduced, kept...)...).Cast(tf.Float64).Reshape(append([]int{-1}, effective.mean.Shape()...)...)
		size := float64(rows.Shape().Dim(0))
		count += size
		share, shift := size/count, rows.Mean(0).Sub(mean)
		variance = variance.Add(shift.Square().Mul(share)).Mul(1 - share).Add(rows.Variance(0).Mul(share))
		mean = mean.Add(shift.Mul(share))
		return variance.Err()
	})
	if err != nil {
		return input, nil, err
	}
	dtype := effective.mean.DType()
	for i, statistic := range []*tf.Tensor{variance, mean} {
		if at, _, err := firstNotFinite(statistic, dtype); at != nil || err != nil {
			name := []string{"variance", "mean"}[i]
			return input, nil, cmp.Or(err, invalid("the %s of %s is too large for %v: scale the data down", name, describeFeature(at), dtype))
		}
	}
	return input, []*tf.Tensor{mean.Cast(dtype), variance.Cast(dtype)}, nil
}
