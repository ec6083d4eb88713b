// Package redist finds and installs the native TensorFlow library, and LiteRT's with it.
//
// A program wants one of two builds: the CPU build, or, when compiled with
// -tags cuda, the CUDA build. [Locate] finds that build and never uses the
// network. [Install] is the only function in tfgopher that downloads.
package redist
