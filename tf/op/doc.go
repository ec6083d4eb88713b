// Package op has one typed wrapper for each public TensorFlow op. Use it for
// what packages tf, nn and image lack. A wrapper works eagerly and in a trace,
// is recorded by tapes, and reports failure in its outputs, like any other op.
//
// # Signatures
//
// A wrapper has the op's name. Its parameters are, in order:
//
//   - a scope, if the op has state, has no inputs, or takes a resource;
//   - the inputs, each a tensor or a list of them;
//   - the required attributes, except types and list lengths that the inputs give;
//   - options, named after the op and the attribute, such as [Conv2DDilations].
//     Where an op already has that name, the option's ends in Attr.
//
// The outputs are returned in order, and an op with none returns an error. When
// an op fails, an output that is a list holds at least one tensor, with the error.
// A function given as an attribute must have its Inputs set.
//
// Nothing is converted: inputs that share a type must have the same dtype.
//
// # What raw ops can do
//
// Some of TensorFlow's kernels abort the process on a wrong rank or size. The
// known cases are refused with an error, but most ops here have only
// TensorFlow's own checks. Ops can also read and write files and open
// connections. Do not let untrusted input choose ops, attributes or shapes.
//
// A wrapper exists even where the library has no kernel for the device at hand,
// as with the TPU ops on a CPU. Such a call fails with an error.
//
// # TensorFlow 1 references
//
// An op with a reference among its inputs or outputs, such as [Assign], runs only
// in a trace, and a reference can neither enter nor leave the traced function.
// Use [tf.Variable], or the op's namesake for resources, such as [AssignVariableOp].
package op

//go:generate go run ../../internal/gen/opgen ../..
