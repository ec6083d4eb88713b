// Package keras builds, trains and exports models, with the names, defaults and
// numbers of Keras 3.
//
// Start from [Input], apply layers and plain ops, and make a [Model] with
// [Sequential], [Functional] or [Wrap]. [Model.Compile] chooses the optimizer,
// losses and metrics. [Model.Fit], [Model.Evaluate] and [Model.Predict] then run
// each batch as one traced call, and [Model.Export] writes a SavedModel.
//
// A model is a layers.Layer, so it can be part of another model, and
// layers.Apply or layers.NewCall calls it directly, also under a tape.
//
// A model is safe for concurrent use. What is predicted, read, exported or saved
// while it trains, or while another model trains its layers, sees the weights
// between two steps. A model never closes a tensor that it was given.
//
// # How a model runs
//
// [Input] is a symbolic tensor that belongs to no trace. Layers and plain ops on it
// build a graph, which a model runs in order.
//
// A training step is one traced function with the forward pass, the gradients, the
// update and the metrics. Its results stay in variables, which are read only when a
// callback or the progress display wants them, and at the end of an epoch. Light steps
// on whole arrays run several to a call, like Keras's steps_per_execution. Fit chooses
// as many as take 5 ms, and stops short of any step that a callback wants to see.
//
// The locks that keep steps and readers apart belong to the variables, since models may
// share them. A step locks those that its trace captures. Export and Save lock theirs only
// while they read them. They then write beside the target, sync and rename, so that a
// reader finds the old file or the new one.
//
// This package has the trainer. Under internal are the graph of layers (graph), the
// batching of data (feed), the traces by shape (tracecache) and the files (modelfile).
package keras
