package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A Masker is a layer with a rule of its own for the masks of its outputs.
// A layer that just passes a mask on calls [Builder.KeepMask].
type Masker interface {
	Layer
	// OutputMasks returns the masks of the first outputs, with nil for none.
	OutputMasks(c *Call, inputs []*tf.Tensor) []*tf.Tensor
}

type maskNote struct{}

// MaskOf returns the mask that a tensor carries, or nil.
func MaskOf(x *tf.Tensor) *tf.Tensor {
	if x == nil {
		return nil
	}
	mask, _ := (*engine.Tensor)(x).Note(maskNote{}).(*tf.Tensor)
	return mask
}

// WithMask returns the value of x with another mask, or with none for nil. The
// mask's shape is that of the first axes of x, and zero or false hides a step.
func WithMask(x, mask *tf.Tensor) *tf.Tensor {
	switch {
	case x == nil:
		return tf.Failed(invalid("WithMask got a nil tensor"))
	case mask != nil && mask.Err() != nil:
		return tf.Failed(mask.Err())
	case mask != nil && (symbolic.Is(x) || symbolic.Is(mask)):
		outputs, err := ApplyWith(&Activation{}, Args{"mask": mask}, x)
		return sole(nil, outputs, err)
	case mask != nil:
		mask = mask.Cast(tf.Bool)
	}
	return attachMask(op.Identity(x), mask)
}

// attachMask gives a mask to a tensor that nobody else has seen yet.
func attachMask(x, mask *tf.Tensor) *tf.Tensor {
	if mask != nil && x.Err() == nil {
		(*engine.Tensor)(x).SetNote(maskNote{}, mask)
	}
	return x
}

// maskOutputs gives a mask to each output that Call left without one.
func (c *Call) maskOutputs(outputs []*tf.Tensor) {
	var masks []*tf.Tensor
	if masker, ok := c.frame.layer.effective.(Masker); ok {
		masks = masker.OutputMasks(c, slices.Clone(c.frame.inputs))
	} else if c.frame.layer.keepsMask {
		masks = []*tf.Tensor{c.Mask(0)}
	}
	for i, mask := range masks[:min(len(masks), len(outputs))] {
		y := outputs[i]
		switch {
		case mask == nil || MaskOf(y) != nil:
		case mask.Err() != nil || slices.Contains(c.frame.inputs, y) || slices.Contains(outputs[i+1:], y):
			outputs[i] = WithMask(y, mask)
		default:
			// In place, so that a loss still finds the logits behind a softmax.
			attachMask(y, mask.Cast(tf.Bool))
		}
	}
}
