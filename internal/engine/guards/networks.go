package guards

import (
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/base"
)

func init() {
	// oneDNN's kernels index the shapes that they are given without looking.
	protect(ranked(4, 0, 1), "Conv2D", "DepthwiseConv2dNative")
	protect(ranked(4, 0, 2), "Conv2DBackpropFilter", "DepthwiseConv2dNativeBackpropFilter")
	protect(ranked(4, 1, 2), "Conv2DBackpropInput", "DepthwiseConv2dNativeBackpropInput")
	protect(ranked(5, 0, 1), "Conv3D")
	protect(ranked(5, 0, 2), "Conv3DBackpropFilterV2")
	protect(ranked(5, 1, 2), "Conv3DBackpropInputV2")
	protect(ranked(4, 0), "MaxPool", "AvgPool")
	protect(ranked(5, 0), "MaxPool3D", "AvgPool3D")

	transposedConvolutions := []string{"Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"}
	protect(atLeast(0, 0), transposedConvolutions...)
	protect(spreadsSomething, transposedConvolutions...)
	protect(fitsAWindow, "Conv2D", "Conv2DBackpropFilter", "Conv3D", "Conv3DBackpropFilterV2")

	protect(stepsFitTheSequence, "BlockLSTM", "BlockLSTMV2", "BlockLSTMGrad", "BlockLSTMGradV2")
}

// spreadsSomething refuses to make a result that has elements from none.
func spreadsSomething(n Call) error {
	source := n.Inputs[2].Shape()
	if !slices.Contains(source, 0) {
		return nil
	}
	if sizes, ok := n.Inputs[0].Ints(); ok && !slices.Contains(sizes, 0) {
		return fmt.Errorf("a result of shape %v cannot come from the empty shape %v", base.Shape(sizes), source)
	}
	return nil
}

func fitsAWindow(n Call) error {
	if shape := n.Inputs[0].Shape(); n.Str("padding") == "VALID" && len(shape) > 0 && slices.Contains(shape[1:], 0) {
		return fmt.Errorf("no window fits an input of shape %v without padding", shape)
	}
	return nil
}

func stepsFitTheSequence(n Call) error {
	steps, ok := n.Inputs[0].Ints()
	if !ok || len(steps) != 1 {
		return nil
	}
	if length := n.Inputs[1].Shape().Dim(0); steps[0] < 0 || length >= 0 && steps[0] > length {
		return fmt.Errorf("seq_len_max is %d, but x of shape %v has time as its first axis", steps[0], n.Inputs[1].Shape())
	}
	return nil
}
