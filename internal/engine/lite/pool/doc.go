// Package pool runs one LiteRT model for many callers, on flat buffers in the host's memory.
//
// LiteRT's compiled model serves one call at a time, with fixed shapes and a fixed number of
// threads. So a [Pool] keeps a bounded cache of such instances, and lends each call one that fits.
//
// # Memory
//
// The instances share one copy of the packed weights, as do pools whose weights pack to the same bytes.
// That and the model are in files that have
// no name, so nothing is left behind. The model's pages are given back once they are packed, and
// the pool keeps no reference to the [tflite.Model] that it was made from.
//
// A call copies its inputs into the instance, and reads its outputs where they lie. The copy is
// needed: XNNPACK wants aligned memory that it may read beyond, and it cannot be interrupted, so a call
// whose context ends returns while its instance runs on.
//
// # Threads
//
// The calls of all pools share the cores. A lone caller gets all the threads that its pool
// allows, and as many callers as cores get one each. The threads of an idle instance sleep.
package pool
