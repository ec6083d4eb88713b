package layers

import (
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/tf"
)

// MaskQuirks are the ways in which the Keras that wrote a file loses masks around
// a recurrent layer. Loading sets them, since the model was trained that way.
// Each recurrent layer, [Bidirectional] and [TimeDistributed] has these fields.
type MaskQuirks struct {
	_ compat.Growable

	LosesMaskWithState bool `keras:"loses_mask_with_state,omitzero"` // given initial_state, it heeds only the argument "mask"
	LosesMaskOfOutput  bool `keras:"loses_mask_of_output,omitzero"`  // it passes no mask on
}

func (m MaskQuirks) inputMask(c *Call) *tf.Tensor {
	if m.LosesMaskWithState && len(Arg[[]*tf.Tensor](c, "initial_state")) > 0 && !c.frame.read["mask"] {
		return nil
	}
	return c.Mask(0)
}

func (m MaskQuirks) outputMask(c *Call) *tf.Tensor {
	if m.LosesMaskOfOutput {
		return nil
	}
	return c.Mask(0)
}
