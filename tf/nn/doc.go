// Package nn holds the operations that neural networks are built from:
// activations, convolutions, pooling, normalization, dropout and losses.
//
// They are plain functions of tensors, with no weights of their own. Each works
// eagerly, in a trace and under a tape, and a failure travels in its result.
//
// Convolutions and pools take a batch of shape [batch, spatial..., channels]
// with one, two or three spatial axes, and tell which from its rank.
package nn
