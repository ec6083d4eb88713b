package layers

import (
	"github.com/tfgopher/tfgopher/tf"
)

// MaxNumBoundingBoxes gives each image the same number of boxes, by dropping the last or adding fillers.
// It takes and returns boxes of shape [batch, n, 4], their labels of shape [batch, n], and the images.
// Images alone pass unchanged.
type MaxNumBoundingBoxes struct {
	Base
	MaxNumber int  `keras:"max_number,required,min=1,max=1000000"`
	FillValue *int `keras:"fill_value,default=-1"`
	// BoundingBoxFormat names the boxes' coordinates, such as "xyxy". Only Keras needs it.
	BoundingBoxFormat string     `keras:"bounding_box_format,omitzero"`
	DataFormat        DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
}

// Build implements [Layer].
func (l *MaxNumBoundingBoxes) Build(b *Builder) error {
	if len(b.Inputs()) != 3 {
		b.imageInput()
		return nil
	}
	b.Rank(0, 3)
	b.Rank(1, 2)
	b.Rank(2, 4)
	return nil
}

// Call implements [Layer].
func (l *MaxNumBoundingBoxes) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	for i, x := range inputs[:len(inputs)-1] {
		widths, shape := make([][2]int, x.Rank()), x.Shape()
		widths[1][1], shape[1] = l.MaxNumber, l.MaxNumber
		inputs[i] = x.Pad(widths, tf.PadOptions{Value: *l.FillValue}).Slice(tf.From(0), tf.To(l.MaxNumber)).EnsureShape(shape)
	}
	return inputs, nil
}
