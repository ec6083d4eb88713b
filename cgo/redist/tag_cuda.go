//go:build cuda

package redist

// CUDA reports whether the program was built with -tags cuda, and so wants the
// CUDA build of the library.
const CUDA bool = true
