package modelfile

import (
	"cmp"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// theanoKernels lists the kernels that Theano stores flipped. Those of separable and depthwise convolutions are not.
func (l *layout) theanoKernels(layer layers.Layer) (kernels []*tf.Variable) {
	switch layer.(type) {
	case *layers.Conv1D, *layers.Conv2D, *layers.Conv3D, *layers.Conv2DTranspose, *layers.Conv3DTranspose, *layers.ConvLSTM2D:
		return slices.DeleteFunc(layers.BaseOf(layer).Variables(), func(v *tf.Variable) bool { return len(v.Shape()) < 3 })
	}
	for _, sub := range l.sublayers(layer) {
		kernels = append(kernels, l.theanoKernels(sub.Layer)...)
	}
	return kernels
}

// flipKernels reverses kernels, and an optimizer's state for them, along their spatial
// axes. Theano convolves, where TensorFlow correlates.
func (values Values) flipKernels(kernels []*tf.Variable) error {
	isKernel := positions(kernels)
	for v, value := range values {
		if _, flips := isKernel[cmp.Or(notes.WeightOf(v), v)]; flips {
			if err := values.set(v, value.Reverse(xslices.Range(0, value.Rank()-2)...)); err != nil {
				return err
			}
		}
	}
	return nil
}
