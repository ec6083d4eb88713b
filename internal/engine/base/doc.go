// Package base has the values that every other part of the engine speaks in: data types,
// shapes and errors, and how TensorFlow's messages hold them. Package tf defines its own on them.
package base
