// Package recurrent runs LSTM, GRU and simple recurrent cells over whole sequences, on the
// kernels of cgo/kernels.
//
// Traces, tapes and exports hold only TensorFlow's public ops. [Fuse] puts the kernels into the
// copy of a function that runs, in two kinds of place: loops whose body it can show to be such
// a cell, and the forward and backward passes that a layer has marked with [Layer.MarkForward]
// and [Layer.MarkBackward]. Eager code calls [Layer.Forward] and [Layer.Backward] itself.
package recurrent
