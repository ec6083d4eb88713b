// Package activations has Keras's activation functions, as values that a
// model's config can name.
//
// Those with a setting, such as a slope or an axis, have Keras's default here.
// The layers of the same names take other settings.
package activations
