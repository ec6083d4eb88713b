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
// while it trains, or while another model trains its layers, sees the weights between two steps. A model never closes a
// tensor that it was given.
package keras
