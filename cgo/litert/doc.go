// Package litert is a thin layer over the C API of LiteRT, which runs .tflite models on the
// CPU with XNNPACK's kernels. It loads the library at run time. Most programs want package saving instead.
//
// Nothing here is freed by the collector: close each value when it is not in use, and a
// model after all that was compiled from it. LiteRT trusts a model, and a damaged one can crash it.
package litert
