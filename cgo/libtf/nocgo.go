//go:build !cgo

package libtf

// The compiler prints this name, which is the whole of the advice.
var _ = tfgopher_needs_cgo__install_a_C_compiler_and_set_CGO_ENABLED_to_1
