package initializers

import (
	"math"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// Fan is the count of connections by which [VarianceScaling] divides.
type Fan string

// The inputs of a unit, the outputs, or the mean of both.
const (
	FanIn      Fan = "fan_in"
	FanOut     Fan = "fan_out"
	FanAverage Fan = "fan_avg"
)

// Distribution is what [VarianceScaling] draws from.
type Distribution string

// Truncated is the normal distribution cut at two standard deviations.
const (
	Truncated   Distribution = "truncated_normal"
	Untruncated Distribution = "untruncated_normal"
	Uniform     Distribution = "uniform"
)

// truncatedStddev is what truncation leaves of a standard deviation of 1.
const truncatedStddev = 0.87962566103423978

// VarianceScaling draws values of variance Scale divided by a fan.
type VarianceScaling struct {
	// Scale is 1 by default.
	Scale float64 `keras:"scale,default=1,min=0"`
	// Mode is FanIn by default.
	Mode Fan `keras:"mode,default=fan_in,oneof=fan_in|fan_out|fan_avg"`
	// Distribution is Truncated by default.
	Distribution Distribution `keras:"distribution,default=truncated_normal,oneof=truncated_normal|untruncated_normal|uniform|normal"`
	Seed         *int64       `keras:"seed"`
	// InputAxes and OutputAxes, if both are set, are the axes that make up the
	// fans. By default the shape is that of a Dense or convolution kernel.
	InputAxes  []int    `keras:"input_axes,omitzero"`
	OutputAxes []int    `keras:"output_axes,omitzero"`
	_          struct{} `keras:"dtype,ignore"`
}

// Initialize returns the value.
func (v VarianceScaling) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return initialize(v, shape, 0, func(v VarianceScaling) *tf.Tensor {
		in, out, ok := v.fans(shape)
		if !ok {
			return maths.Invalid("the axes %v and %v do not fit the shape %v", v.InputAxes, v.OutputAxes, shape)
		}
		fan := map[Fan]float64{FanIn: in, FanOut: out, FanAverage: (in + out) / 2}[v.Mode]
		stddev := math.Sqrt(v.Scale / max(fan, 1))
		switch v.Distribution {
		case Uniform:
			limit := math.Sqrt(3) * stddev
			return RandomUniform{Min: new(-limit), Max: &limit, Seed: v.Seed}.Initialize(seed, shape, dtype)
		case Untruncated:
			return RandomNormal{Stddev: stddev, Seed: v.Seed}.Initialize(seed, shape, dtype)
		}
		return TruncatedNormal{Stddev: stddev / truncatedStddev, Seed: v.Seed}.Initialize(seed, shape, dtype)
	})
}

func (v VarianceScaling) fans(shape tf.Shape) (in, out float64, ok bool) {
	ok = true
	product := func(axes []int) float64 {
		size := 1
		for _, axis := range axes {
			size, ok = size*shape.Dim(axis), ok && shape.Dim(axis) != tf.Unknown
		}
		return float64(size)
	}
	switch rank := shape.Rank(); {
	case v.InputAxes != nil && v.OutputAxes != nil:
		in, out = product(v.InputAxes), product(v.OutputAxes)
	case rank < 2:
		in, out = float64(shape.Size()), float64(shape.Size())
	default:
		in, out = product(xslices.Range(0, rank-1)), product(append(xslices.Range(0, rank-2), -1))
	}
	return in, out, ok
}

// GlorotUniform is [VarianceScaling] by the mean fan, drawn uniformly. It is
// the default for kernels.
type GlorotUniform struct {
	Seed       *int64   `keras:"seed"`
	InputAxes  []int    `keras:"input_axes,omitzero"`
	OutputAxes []int    `keras:"output_axes,omitzero"`
	_          struct{} `keras:"dtype,ignore"`
}

func (i GlorotUniform) scaled(scale float64, mode Fan, distribution Distribution) VarianceScaling {
	return VarianceScaling{
		Scale: scale, Mode: mode, Distribution: distribution,
		Seed: i.Seed, InputAxes: i.InputAxes, OutputAxes: i.OutputAxes,
	}
}

// Initialize returns the value.
func (i GlorotUniform) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return i.scaled(1, FanAverage, Uniform).Initialize(seed, shape, dtype)
}

// GlorotNormal is [VarianceScaling] by the mean fan, drawn from a truncated normal.
type GlorotNormal GlorotUniform

// Initialize returns the value.
func (i GlorotNormal) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return GlorotUniform(i).scaled(1, FanAverage, Truncated).Initialize(seed, shape, dtype)
}

// HeUniform is [VarianceScaling] of 2 by the fan in, drawn uniformly.
type HeUniform GlorotUniform

// Initialize returns the value.
func (i HeUniform) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return GlorotUniform(i).scaled(2, FanIn, Uniform).Initialize(seed, shape, dtype)
}

// HeNormal is [VarianceScaling] of 2 by the fan in, drawn from a truncated normal.
type HeNormal GlorotUniform

// Initialize returns the value.
func (i HeNormal) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return GlorotUniform(i).scaled(2, FanIn, Truncated).Initialize(seed, shape, dtype)
}

// LecunUniform is [VarianceScaling] by the fan in, drawn uniformly.
type LecunUniform GlorotUniform

// Initialize returns the value.
func (i LecunUniform) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return GlorotUniform(i).scaled(1, FanIn, Uniform).Initialize(seed, shape, dtype)
}

// LecunNormal is [VarianceScaling] by the fan in, drawn from a truncated normal.
type LecunNormal GlorotUniform

// Initialize returns the value.
func (i LecunNormal) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return GlorotUniform(i).scaled(1, FanIn, Truncated).Initialize(seed, shape, dtype)
}
