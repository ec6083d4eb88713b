// Package tf has TensorFlow's tensors, variables, traced functions and everyday
// maths. It loads the native library on first use; `tfgopher install` gets it.
//
// # Errors travel in tensors
//
// An op returns its outputs and no error. If it fails, each output carries an
// [*Error] with the op, its operands and your file and line. Later ops pass that
// on, and it comes out of [Tensor.Err], [Values] and every other call that returns
// an error. So a formula needs one check, at its end.
//
// # Scopes say where ops run
//
// A [Scope] holds a context, a device, open gradient tapes and perhaps a trace.
// There is no global one. A pure op takes the scope of its operands, and whatever
// has state, such as [Variable.Read], takes one as an argument. A tensor made from
// Go values has none, and an op on such tensors alone runs at once.
//
// # A tensor lives as long as you hold it
//
// Tensors are immutable and safe for concurrent use. The library never closes one
// that you gave it. [Tensor.Close] frees one early; otherwise the collector does,
// and the library prompts it as native memory grows.
package tf
