package tftest

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/tf"
)

// Compare returns nil if got is close to want. Otherwise its error says how many values
// differ, and which differs most.
func Compare(got, want *tf.Tensor, tolerance Tolerance) error {
	if !(tolerance.Absolute >= 0 && tolerance.Relative >= 0) {
		return fmt.Errorf("a tolerance must be 0 or more, got %g and %g", tolerance.Absolute, tolerance.Relative)
	}
	g, err := host.Read(got)
	if err != nil {
		return fmt.Errorf("got no values: %w", err)
	}
	w, err := host.Read(want)
	if err != nil {
		return fmt.Errorf("the wanted tensor has no values: %w", err)
	}
	if g.DType != w.DType || !g.Shape.Equal(w.Shape) {
		return fmt.Errorf("got %v%v, want %v%v", g.DType, g.Shape, w.DType, w.Shape)
	}
	var wrong, worstAt int
	var worst float64
	excessAt := tolerance.measure(g, w)
	for i := range w.Shape.Size() {
		excess := excessAt(i)
		if excess > 0 {
			wrong++
		}
		if excess > worst {
			worst, worstAt = excess, i
		}
	}
	if wrong == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d values of %v%v differ; the worst, at %v, is %s, want %s",
		wrong, w.Shape.Size(), w.DType, w.Shape, position(w.Shape, worstAt), format(g, worstAt), format(w, worstAt))
}

// measure returns a function that tells by how much an element passes the tolerance.
func (t Tolerance) measure(got, want host.Tensor) func(i int) float64 {
	size, part := want.DType.Size(), partType(want.DType)
	if !part.IsFloat() {
		return func(i int) float64 {
			if want.DType == tf.String && got.Strings[i] != want.Strings[i] || !bytes.Equal(got.Data[i*size:][:size], want.Data[i*size:][:size]) {
				return 1
			}
			return 0
		}
	}
	parts := size / part.Size()
	got.DType, want.DType = part, part
	return func(i int) (excess float64) {
		for n := i * parts; n < (i+1)*parts; n++ {
			excess = max(excess, t.excess(got.Float(n), want.Float(n)))
		}
		return excess
	}
}

func (t Tolerance) excess(got, want float64) float64 {
	if got == want || math.IsNaN(got) && math.IsNaN(want) {
		return 0
	}
	excess := math.Abs(got-want) - t.Absolute - t.Relative*math.Abs(want)
	if math.IsNaN(excess) { // One is a NaN, or the wanted one is infinite.
		return math.Inf(1)
	}
	return excess
}

// partType returns the dtype of a complex number's parts, and any other as it is.
func partType(dtype tf.DType) tf.DType {
	switch dtype {
	case tf.Complex64:
		return tf.Float32
	case tf.Complex128:
		return tf.Float64
	}
	return dtype
}

// position returns the index on each axis of element i.
func position(shape tf.Shape, i int) []int {
	indices := make([]int, len(shape))
	for axis := len(shape) - 1; axis >= 0; axis-- {
		indices[axis], i = i%shape[axis], i/shape[axis]
	}
	return indices
}

// format writes element i with all of its digits.
func format(h host.Tensor, i int) string {
	dtype, part := h.DType, partType(h.DType)
	switch h.DType = part; {
	case dtype == tf.String:
		return fmt.Sprintf("%.200q", h.Strings[i])
	case dtype == tf.Bool:
		return fmt.Sprint(h.Bits(i) != 0)
	case dtype == tf.Uint8 || dtype == tf.Uint16 || dtype == tf.Uint32 || dtype == tf.Uint64:
		return fmt.Sprint(h.Bits(i))
	case !part.IsFloat():
		return fmt.Sprint(h.Int(i))
	case dtype != part:
		return strconv.FormatComplex(complex(h.Float(2*i), h.Float(2*i+1)), 'g', -1, 8*dtype.Size())
	}
	return strconv.FormatFloat(h.Float(i), 'g', -1, max(8*dtype.Size(), 32))
}
