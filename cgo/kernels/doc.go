// Package kernels holds the few kernels that tfgopher adds to TensorFlow, through its C
// API for ops. The library registers them when it needs one, so programs need not
// import this package.
//
// The ops are private. They are added only to the copy of a graph that runs, so a tape
// or an exported model never holds one.
//
// One op checks that a convolution's window fits. The others run LSTM, GRU and simple
// recurrent cells over whole sequences, in the widest vectors that the CPU has.
package kernels
