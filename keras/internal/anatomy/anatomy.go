// Package anatomy shows package keras how a built layer is put together, since
// files place weights by that.
package anatomy

import "github.com/tfgopher/tfgopher/tf"

// A Sublayer is a layer inside another. L is layers.Layer.
type Sublayer[L any] struct {
	Attribute string // the name that files know it by
	Listed    bool   // whether the attribute is a list of layers
	Layer     L
}

// Parts are what a layer's own Build made, without the parts of its sublayers.
type Parts[L any] struct {
	Weights   []*tf.Variable // the trainable ones first, as in Keras's files
	Sublayers []Sublayer[L]
}

// Reader holds a func(L) Parts[L]. Package layers sets it.
var Reader any

// Of returns the parts of a layer, which has none until it is built.
func Of[L any](layer L) Parts[L] { return Reader.(func(L) Parts[L])(layer) }
