// Package agreement compares tfgopher with Python's TensorFlow and Keras. Tests that
// reuse its tables of functions and layers, such as the fuzzers, are here too.
package agreement

import "github.com/tfgopher/tfgopher/internal/testing/expect"

var succeed = expect.NoError
