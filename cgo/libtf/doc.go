// Package libtf is a thin, checking layer over TensorFlow's C API, which it loads
// at run time. Most programs want package tf instead.
//
// Nothing here is freed by the collector: what a New function or a call returns
// must be deleted by its owner, once, and not while it is in use. Arguments that
// are known to abort the process in C are refused with an error. As in C, a
// method needs a value that this package returned: a zero value or nil will not do.
package libtf
