// Package retired has the layers of Keras 2 that Keras 3 lacks or hides. Files are all that makes them.
package retired

import (
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

var classes = map[string]func() layers.Layer{
	"DenseFeatures":      func() layers.Layer { return &DenseFeatures{} },
	"LocallyConnected1D": func() layers.Layer { return &LocallyConnected1D{locallyConnected{rank: 1}} },
	"LocallyConnected2D": func() layers.Layer { return &LocallyConnected2D{locallyConnected{rank: 2}} },
	"RandomHeight":       func() layers.Layer { return &RandomHeight{randomSize{axis: -3}} },
	"RandomWidth":        func() layers.Layer { return &RandomWidth{randomSize{axis: -2}} },
}

// New returns a layer of a class, to decode its settings into. It is nil if this package
// has no such class, or if a program has registered its own by that name.
func New(class string) layers.Layer {
	registered := func(c config.Class[layers.Layer]) bool { return c.Name == class }
	if classes[class] == nil || slices.ContainsFunc(config.RegistryOf[layers.Layer]().Classes(), registered) {
		return nil
	}
	return classes[class]()
}

// holding makes a layer that never runs hold another's variable, so that a file has the variable as that layer's.
func holding(layer layers.Layer, v *tf.Variable, owner *layers.Base) layers.Layer {
	base := layers.BaseOf(layer)
	base.Policy, base.Frozen = owner.Policy, owner.Frozen || !v.Trainable()
	anatomy.Of(base).SetParts(anatomy.Parts[layers.Layer]{Weights: []*tf.Variable{v}})
	return layer
}

// wire records a use of such a layer.
func wire(holder layers.Layer, x *tf.Tensor, output tf.Spec) *tf.Tensor {
	return symbolic.New(symbolic.Applied{Layer: holder, Inputs: []*tf.Tensor{x}}, []*tf.Tensor{x}, []tf.Spec{output})[0]
}

func invalid(format string, args ...any) error { return tf.Errorf(tf.InvalidArgument, format, args...) }
