package keras

import (
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// settleCropping lets a model with a RandomCrop predict. Outside training, Keras leaves images uncropped,
// and so does the model, unless its later layers take only the cropped size, where Keras fails.
func (m *Model) settleCropping() {
	size := largestCrop(m)
	if size == 0 {
		return
	}
	inputs, _ := m.Specs()
	for _, input := range inputs {
		for axis := 1; axis < len(input.Shape); axis++ {
			if input.Shape[axis] == tf.Unknown {
				input.Shape[axis] = 2 * size
			}
		}
	}
	infers := func() bool {
		traced, err := bridge.Trace("uncropped", inputs, m.infer)
		if err == nil {
			traced.Close()
		}
		return err == nil
	}
	if record := anatomy.Of(&m.Base); !infers() {
		record.DeclaredShapes = true
		record.DeclaredShapes = infers()
	}
}

// largestCrop returns the greatest height or width of a RandomCrop in or under a layer, or 0.
func largestCrop(root layers.Layer) (size int) {
	seen := map[layers.Layer]bool{}
	for pending := []layers.Layer{root}; len(pending) > 0; pending = pending[1:] {
		if crop, ok := pending[0].(*layers.RandomCrop); ok {
			size = max(size, crop.Height, crop.Width)
		}
		for _, sub := range anatomy.Of(layers.BaseOf(pending[0])).Parts().Sublayers {
			if !seen[sub.Layer] {
				seen[sub.Layer], pending = true, append(pending, sub.Layer)
			}
		}
	}
	return size
}
