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
//
// # The cache
//
// [Call] keeps answers in the user's cache, up to 1 GiB. $TFGOPHER_TEST_CACHE names
// another folder, or is "off". The key covers the versions of Python and its
// packages, Keras's settings, the variables that affect numbers, the processor,
// the script and the neighbours that it imports, and the arguments.
//
// An absolute path among the arguments stands for its folder. The key covers what
// is in there, and a cached call writes again what Python wrote. A call that this
// cannot replay, since it removes a file or writes a folder's path into one, goes
// to Python each time. Relative paths lead to an empty folder.
package reference
