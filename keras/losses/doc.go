// Package losses has Keras's losses.
//
// A [Loss] gives one value per sample, and [Compute] weighs, masks and reduces
// those. Targets come first and predictions second. Where a loss has an Axis,
// it is the last by default.
//
// A cross-entropy of the output of a softmax or sigmoid activation is computed
// from that activation's input, as in Keras, so it stays exact far from zero.
package losses
