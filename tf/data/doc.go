// Package data streams tensors from memory, Go iterators and files, and
// shuffles, transforms and batches them on the way.
//
// A [Dataset] is a recipe for a sequence of elements, each a list of tensors.
// Its methods return new datasets, and no element is read until [Dataset.All]
// is ranged over. A dataset is safe for concurrent use.
//
// The tensors of an element may have names, from [FromNamed], [FromStructs] or
// [Dataset.Named]. A model then takes its inputs and targets by name.
//
// # Errors
//
// A bad argument gives a dataset that carries the error, as does every dataset
// made from it. It comes out of [Dataset.Err] and [Dataset.All]. An error about
// the data names the file and the record or line, and ends the pass.
//
// A panic in your function or iterator reaches the goroutine that reads the dataset,
// also through [Dataset.Prefetch] and [Dataset.ParallelMap]. On their goroutines,
// runtime.Goexit ends the pass with an error.
//
// # Memory
//
// The tensors that All yields belong to the caller, who may keep them, close
// them or leave them to the collector. Tensors that the caller supplies are
// never closed. A pass holds only what its buffers need, and leaving the loop
// early stops its goroutines and closes its files.
//
// # Randomness
//
// Each pass has a number, its epoch, and the order of a shuffle depends only on
// the seed and that number. All counts passes from zero; [Dataset.Epoch] fixes
// the number, which lets a resumed run see the order that the first would have.
package data
