package layers

import "github.com/tfgopher/tfgopher/tf"

// Pipeline applies layers one after another, as one layer.
type Pipeline struct {
	Base
	Layers []Layer `keras:"layers,required"`
}

// Build implements [Layer].
func (l *Pipeline) Build(b *Builder) error {
	b.KeepDTypes()
	b.Sublayers("layers", l.Layers...)
	return nil
}

// Call implements [Layer].
func (l *Pipeline) Call(c *Call, values []*tf.Tensor) (_ []*tf.Tensor, err error) {
	for _, layer := range l.Layers {
		if values, err = c.ApplyWith(layer, nil, values...); err != nil {
			return nil, err
		}
	}
	return values, nil
}
