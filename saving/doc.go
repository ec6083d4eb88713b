// Package saving writes and reads TensorFlow's files: SavedModels, checkpoints
// and frozen graphs.
//
// [Export] writes traced functions, with the variables, tables and assets that
// they use, as a SavedModel that Python, TensorFlow Serving and the TFLite
// converter accept. [Load] reads one back, whoever wrote it, and [Model.Export] writes that again.
//
// # Two kinds of model
//
// A TensorFlow 2 model has one set of live variables, and its signatures work
// like any traced function: eagerly, in a trace and under a tape. What a tape
// trains is what Predict and Export then use.
//
// A TensorFlow 1 model or a frozen graph runs in a [Session]. It predicts, but
// cannot be traced, trained or exported.
//
// # Rules
//
// Everything here is safe for concurrent use. A write is atomic: a reader sees
// the old folder or the new one. A damaged file gives an error that names the
// file and the cause. Close waits for running calls and then frees the model;
// without it the collector does so in time.
//
// A model is a program, and may read and write files. Load only models that you trust.
package saving
