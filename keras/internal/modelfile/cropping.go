package modelfile

import (
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// cropToNothing applies a Cropping layer that leaves nothing of x as the slice that it is, and
// returns nil for any other use of a layer. Early versions of Keras 2 allow that, and Keras 3 only as a slice.
func cropToNothing(layer layers.Layer, x *tf.Tensor) ([]*tf.Tensor, error) {
	var margins layers.Margins
	var format layers.DataFormat
	switch layer := layer.(type) {
	case *layers.Cropping1D:
		margins = layer.Cropping
	case *layers.Cropping2D:
		margins, format = layer.Cropping, layer.DataFormat
	case *layers.Cropping3D:
		margins, format = layer.Cropping, layer.DataFormat
	}
	if len(margins) == 0 || len(margins) != x.Rank()-2 {
		return nil, nil
	}
	span := func(start, stop any) any {
		return config.Dict{"class_name": "__slice__", "config": config.Dict{"start": start, "stop": stop, "step": nil}}
	}
	key, empty := []any{span(nil, nil)}, false
	if format == layers.ChannelsFirst {
		key = append(key, span(nil, nil))
	}
	for _, pair := range margins {
		size := x.Shape()[len(key)]
		if min(pair[0], pair[1]) < 0 {
			return nil, nil
		}
		empty = empty || size > 0 && pair[0] >= size-pair[1]
		if pair[1] > 0 {
			key = append(key, span(pair[0], -pair[1]))
		} else {
			key = append(key, span(pair[0], nil))
		}
	}
	if !empty {
		return nil, nil
	}
	return operations.Apply("GetItem", nil, x, key)
}
