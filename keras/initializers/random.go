package initializers

import (
	"math"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// key makes the seed of a stateless op. An initializer's own seed is reduced
// as Keras reduces it.
func key(own *int64, given int64) *tf.Tensor {
	if own != nil {
		const modulus = math.MaxInt32 - 1
		given = (*own%modulus + modulus) % modulus
	}
	return tf.FromSlice([]int64{given, 0})
}

// RandomNormal draws from a normal distribution.
type RandomNormal struct {
	_ compat.Growable

	Mean   float64  `keras:"mean"`
	Stddev float64  `keras:"stddev,default=0.05"` // 0.05 by default
	Seed   *int64   `keras:"seed"`
	_      struct{} `keras:"dtype,ignore"`
}

// Initialize returns the value.
func (r RandomNormal) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return initialize(r, shape, 0, func(r RandomNormal) *tf.Tensor {
		draws := op.StatelessRandomNormal(dims(shape), key(r.Seed, seed), op.StatelessRandomNormalDtype(dtype))
		return scaleAndShift(draws, r.Stddev, r.Mean)
	})
}

// TruncatedNormal is [RandomNormal] without draws beyond two standard deviations.
type TruncatedNormal RandomNormal

// Initialize returns the value.
func (r TruncatedNormal) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return initialize(r, shape, 0, func(r TruncatedNormal) *tf.Tensor {
		draws := op.StatelessTruncatedNormal(dims(shape), key(r.Seed, seed), op.StatelessTruncatedNormalDtype(dtype))
		return scaleAndShift(draws, r.Stddev, r.Mean)
	})
}

// RandomUniform draws evenly from Min up to Max.
type RandomUniform struct {
	_ compat.Growable

	Min  *float64 `keras:"minval,default=-0.05"` // -0.05 by default
	Max  *float64 `keras:"maxval,default=0.05"`  // 0.05 by default
	Seed *int64   `keras:"seed"`
	_    struct{} `keras:"dtype,ignore"`
}

// Initialize returns the value.
func (r RandomUniform) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return initialize(r, shape, 0, func(r RandomUniform) *tf.Tensor {
		draws := op.StatelessRandomUniform(dims(shape), key(r.Seed, seed), op.StatelessRandomUniformDtype(dtype))
		return scaleAndShift(draws, *r.Max-*r.Min, *r.Min)
	})
}

// Orthogonal gives a random matrix whose rows or columns are orthonormal,
// times Gain. All axes but the last count as rows. TensorFlow's QR decomposition
// briefly takes five times the memory of the weight.
type Orthogonal struct {
	_ compat.Growable

	Gain float64  `keras:"gain,default=1"` // 1 by default
	Seed *int64   `keras:"seed"`
	_    struct{} `keras:"dtype,ignore"`
}

// Initialize returns the value.
func (o Orthogonal) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return initialize(o, shape, 2, func(o Orthogonal) *tf.Tensor {
		rows, columns := shape[:len(shape)-1].Size(), shape.Dim(-1)
		work := tf.Float32 // QR has no kernel for the short floats
		if dtype == tf.Float64 {
			work = dtype
		}
		tall := tf.Shape{max(rows, columns), min(rows, columns)}
		draws := RandomNormal{Stddev: 1, Seed: o.Seed}.Initialize(seed, tall, work)
		q, r := op.Qr(draws)
		draws.Close()
		signs := tidy(func(s *tf.Scope) *tf.Tensor { return op.DiagPart(r.In(s)).Sign() }) // they make the decomposition unique
		r.Close()
		defer signs.Close()
		replace := func(next *tf.Tensor) { q.Close(); q = next }
		if replace(q.Mul(signs)); rows < columns {
			replace(q.Transpose(1, 0))
		}
		replace(q.Reshape(shape...))
		replace(q.Mul(o.Gain))
		defer q.Close()
		return tidy(func(s *tf.Scope) *tf.Tensor { return q.In(s).Cast(dtype) })
	})
}
