// Package rowplan describes a dataset that only picks rows of whole arrays, so that a training
// step can gather its own batch. Package tf/data makes the plans, and Fit follows them.
package rowplan

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
)

// A Holder is embedded in data.Dataset, where it exports nothing.
type Holder struct{ own Facts }

func (h *Holder) facts() *Facts { return &h.own }

// Of returns the facts in a *data.Dataset.
func Of(dataset interface{ facts() *Facts }) *Facts { return dataset.facts() }

// Facts are what is known of a dataset's elements without reading them.
type Facts struct {
	Samples bool  // each is one sample, and not a batch
	Plan    *Plan // if they are rows of whole arrays
}

// A Plan numbers the elements that some arrays hold, and says which of them a pass takes.
type Plan struct {
	Arrays []*tf.Tensor
	Views  []View // one for each array
	// Order visits the numbers of a pass's elements.
	Order func(ctx context.Context, epoch uint64, visit func(number int) error) error
	// Sequential is whether every pass takes the numbers from 0 up.
	Sequential bool
	// BatchSize, if set, is how many of the elements are then stacked.
	BatchSize int
}

// A View says which rows of an array an element has: those at its number times Step, plus each offset.
type View struct {
	Step    int
	Offsets []int
	Shape   []int // of the offsets: an axis for each window, and none for a single row
}

// Rows is the view in which element i is row i.
func Rows() View { return View{Step: 1, Offsets: []int{0}} }

// Equal reports whether two views take the same rows.
func (v View) Equal(other View) bool {
	return v.Step == other.Step && slices.Equal(v.Offsets, other.Offsets) && slices.Equal(v.Shape, other.Shape)
}

// Every returns the view of every step-th element, from first on.
func (v View) Every(step, first int) View {
	offsets := make([]int, len(v.Offsets))
	for i, offset := range v.Offsets {
		offsets[i] = first*v.Step + offset
	}
	return View{Step: step * v.Step, Offsets: offsets, Shape: v.Shape}
}

// Window returns the view whose elements each stack size of v's, which are stride apart.
func (v View) Window(size, shift, stride int) View {
	offsets := make([]int, 0, size*len(v.Offsets))
	for i := range size {
		offsets = append(offsets, v.Every(1, i*stride).Offsets...)
	}
	return View{Step: shift * v.Step, Offsets: offsets, Shape: append([]int{size}, v.Shape...)}
}

// Indices returns the rows of some elements, with the shape of a batch or else of the only one.
func (v View) Indices(numbers []int, batch bool) *tf.Tensor {
	rows := make([]int64, 0, len(numbers)*len(v.Offsets))
	for _, number := range numbers {
		for _, offset := range v.Offsets {
			rows = append(rows, int64(number*v.Step+offset))
		}
	}
	switch {
	case batch:
		return tf.FromSlice(rows, append([]int{len(numbers)}, v.Shape...)...)
	case len(v.Shape) == 0:
		return tf.Scalar(rows[0])
	}
	return tf.FromSlice(rows, v.Shape...)
}

// Gather returns the batch of the elements whose numbers are in an int64 vector, which may be symbolic.
func (v View) Gather(array, numbers *tf.Tensor) *tf.Tensor {
	if v.Step != 1 {
		numbers = numbers.Mul(int64(v.Step))
	}
	for range v.Shape {
		numbers = numbers.ExpandDims(-1)
	}
	if len(v.Offsets) > 1 || v.Offsets[0] != 0 {
		numbers = numbers.Add(v.Indices([]int{0}, false))
	}
	return array.Gather(numbers, 0)
}
