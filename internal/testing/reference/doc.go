// Package reference lets tests ask Python TensorFlow and Keras for the right
// answer.
//
// [Call] and [Run] execute a function of a Python script in one process that the
// whole test binary shares. Arguments and results travel as JSON, with these
// additions, at any depth:
//
//   - A *tf.Tensor arrives as a NumPy array; strings are bytes in an array of
//     objects. NumPy arrays and scalars, TensorFlow tensors, and variables come
//     back as *tf.Tensor. One of rank 0 may also fill a Go number or bool.
//   - A tf.DType arrives as its name.
//   - NaN and the infinities pass.
//
// The Python is $TFGOPHER_TEST_PYTHON, or else the one that scripts/reference
// sets up. Without one, tests fail.
package reference
