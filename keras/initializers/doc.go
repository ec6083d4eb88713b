// Package initializers has Keras's ways to give a weight its first value.
//
// A random initializer draws from the seed that its layer passes, which comes
// from the model's. If its own Seed is set, it uses that instead, and then
// gives the numbers that Keras on TensorFlow gives for that seed.
package initializers
