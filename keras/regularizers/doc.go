// Package regularizers has Keras's penalties on weights and outputs, which a
// model adds to its loss.
package regularizers
