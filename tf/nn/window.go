package nn

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Padding says how a window treats the borders of its input.
type Padding int

const (
	// Valid keeps the window inside the input.
	Valid Padding = iota
	// Same pads both ends, so that the output's size is the input's divided by
	// the stride and rounded up.
	Same
	// Causal pads the start of a sequence, so that no output depends on a later
	// input. It is for convolutions over one spatial axis.
	Causal
)

// A window is what convolutions and pools share: a box that slides over the
// spatial axes. TensorFlow's kernels cover two or three such axes, and on a CPU
// only with channels last, so enter and leave convert to that form and back.
type window struct {
	sizes, strides, dilations []int // one for each spatial axis, after enter
	padding                   Padding
	channelsFirst             bool
	sequence                  bool // one spatial axis, run as an image of height 1
}

// spatialAxes counts the spatial axes of a batch.
func spatialAxes(caller string, x *tf.Tensor) (int, error) {
	if x.Rank() < 3 || x.Rank() > 5 {
		return 0, check.Refuse(x, "%s needs a batch axis, 1 to 3 spatial axes and a channel axis; got shape %v", caller, x.Shape()).Err()
	}
	return x.Rank() - 2, nil
}

func newWindow(caller string, sizes []int, options ConvOptions) (*window, error) {
	w := &window{sizes: sizes, padding: options.Padding, channelsFirst: options.ChannelsFirst, sequence: len(sizes) == 1}
	if w.padding != Valid && w.padding != Same && (w.padding != Causal || !w.sequence) {
		return nil, tf.Errorf(tf.InvalidArgument, "%s: Padding must be Valid, Same, or Causal over one spatial axis; got %d over %d", caller, w.padding, len(sizes))
	}
	var err error
	if w.strides, err = check.PerAxis(caller+": Strides", options.Strides, len(sizes)); err != nil {
		return nil, err
	}
	if w.dilations, err = check.PerAxis(caller+": Dilations", options.Dilations, len(sizes)); err != nil {
		return nil, err
	}
	if w.sequence {
		w.sizes, w.strides, w.dilations = []int{1, sizes[0]}, []int{1, w.strides[0]}, []int{1, w.dilations[0]}
	}
	return w, nil
}

func (w *window) enter(x *tf.Tensor) *tf.Tensor {
	if w.channelsFirst {
		x = x.MoveAxis(1, -1)
	}
	if w.sequence {
		x = x.ExpandDims(1)
	}
	return x
}

func (w *window) leave(y *tf.Tensor) *tf.Tensor {
	if w.sequence {
		y = y.Squeeze(1)
	}
	if w.channelsFirst {
		y = y.MoveAxis(-1, 1)
	}
	return y
}

// span is how many inputs the window stretches over along a spatial axis.
func (w *window) span(axis int) int { return (w.sizes[axis]-1)*w.dilations[axis] + 1 }

func (w *window) paddingName() string {
	if w.padding == Same {
		return "SAME"
	}
	return "VALID"
}

// fitted refuses an input that the window does not fit into even once.
func (w *window) fitted(caller string, x *tf.Tensor) *tf.Tensor {
	for axis := range w.sizes {
		if size := x.Shape().Dim(axis + 1); w.padding == Valid && size != tf.Unknown && size < w.span(axis) {
			return check.Refuse(x, "%s: a window that spans %d does not fit an axis of size %d without padding", caller, w.span(axis), size)
		}
	}
	return x
}

// A convKernel runs one of TensorFlow's convolutions, with no dilation.
type convKernel func(x *tf.Tensor, strides []int, padding string) *tf.Tensor

// slide applies the window's padding, strides and dilations to a kernel.
func (w *window) slide(x *tf.Tensor, kernel convKernel) *tf.Tensor {
	if w.padding == Causal {
		x = x.Pad([][2]int{{}, {}, {w.span(1) - 1, 0}, {}}, tf.PadOptions{})
	}
	if slices.Max(w.dilations) == 1 {
		return kernel(x, check.WithOuterAxes(w.strides), w.paddingName())
	}
	return w.slideInPhases(x, kernel)
}

// slideInPhases needs neither dilations nor strides from the kernel. The CPU
// has no gradient for a dilated convolution, but that is a plain one over each
// phase of the input: the positions that are equal modulo the dilation.
func (w *window) slideInPhases(x *tf.Tensor, kernel convKernel) *tf.Tensor {
	var paddings, crops []tf.Operand
	strided := []tf.Index{tf.All}
	for axis, stride := range w.strides {
		size, total := x.DynamicDim(axis+1), tf.Scalar[int32](0)
		if w.padding == Same {
			total = size.Neg().Mod(stride).Add(w.span(axis) - stride).Maximum(0)
		}
		before := total.FloorDiv(2)
		filler := size.Add(total).Neg().Mod(w.dilations[axis]) // makes the phases equally long
		paddings = append(paddings, before, total.Sub(before).Add(filler))
		crops = append(crops, 0, filler)
		strided = append(strided, tf.All.Step(stride))
	}
	block := tf.Constant(w.dilations, tf.Int32)
	phases := op.SpaceToBatchND(x, block, tf.ShapeOf(paddings...).Reshape(-1, 2))
	y := kernel(phases, slices.Repeat([]int{1}, len(w.strides)+2), "VALID")
	y = op.BatchToSpaceND(y, block, tf.ShapeOf(crops...).Reshape(-1, 2))
	if slices.Max(w.strides) > 1 {
		y = y.Slice(strided...)
	}
	return y
}
