package maths

import (
	"math"

	"github.com/tfgopher/tfgopher/tf"
)

var windowCosines = map[string][]float64{"hann": {0.5, -0.5}, "hamming": {0.54, -0.46}, "blackman": {0.42, -0.5, 0.08}, "boxcar": {1}}

// Window returns the taper that has a name in SciPy, as float64. A periodic one is a symmetric one without its last value.
func Window(name string, length int, periodic bool) *tf.Tensor {
	values, period := make([]float64, length), float64(length)
	if length == 1 {
		return tf.Ones(tf.Float64, 1)
	}
	if !periodic {
		period--
	}
	for i := range values {
		for k, amplitude := range windowCosines[name] {
			values[i] += amplitude * math.Cos(2*math.Pi*float64(k)*float64(i)/period)
		}
	}
	return tf.FromSlice(values)
}
