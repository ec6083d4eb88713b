// Package image decodes, transforms and encodes images as tensors.
//
// An image has shape [height, width, channels], and a batch of them [batch,
// height, width, channels]. A function takes either unless it says otherwise,
// and returns the same kind. Integer pixels use their dtype's range from zero
// up, and floats the range from 0 to 1. Sizes and factors of type [tf.Operand]
// may be Go numbers or scalar tensors.
//
// A box is four floats: top, left, bottom and right.
//
// The functions work eagerly, in a trace and under a tape, and a failure
// travels in the result. Those that touch a file or a Go image run at once.
package image
