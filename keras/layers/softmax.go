package layers

import (
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// Softmax turns logits into probabilities that add up to 1 over some axes. A
// mask is broadcast against the input's last axes, and what it hides gets 0.
type Softmax struct {
	Base
	Axes []int `keras:"axis,default=-1,scalar"`
}

// Build implements [Layer].
func (l *Softmax) Build(b *Builder) error {
	b.Input()
	b.KeepMask()
	b.resolveAxes(0, l.Axes)
	return nil
}

// Call implements [Layer].
func (l *Softmax) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x, mask := inputs[0], c.Mask(0)
	if mask == nil {
		return one(l.normalize(x))
	}
	y := l.normalize(tf.Where(mask, widen(x), maskedLogit))
	return one(tf.Where(mask, y, 0).Cast(x.DType()))
}

// maskedLogit gets a probability of 0 beside any ordinary logit. It needs 32 bits.
const maskedLogit = -1e9

func (l *Softmax) normalize(x *tf.Tensor) *tf.Tensor {
	if len(l.Axes) > 1 {
		return x.Sub(x.LogSumExp(keepingDims(l.Axes)...)).Exp()
	}
	return notes.SetLogits(nn.Softmax(x, l.Axes[0]), x)
}
