// Package modelfile reads and writes the files of Keras: .keras archives,
// .weights.h5 files, and the legacy HDF5 format.
//
// To load, [Open] reads the container, and [File.Build] upgrades the config to the
// form of Keras 3 and decodes it into layers and graphs. [File.Restore] then assigns
// the weights. To save, [TakeSnapshot] encodes the config and reads the weights of
// one step, and the [Snapshot] writes them while training goes on.
//
// A file knows weights by their place in the tree of Python's attributes, such as
// "layers/dense_1", and not by name. The layout works those places out.
//
// A model is a layers.Layer here, whose graph package graph finds.
package modelfile
