// Package serving serves SavedModels from a Go program.
//
// A [Manager] holds named models with numbered versions. It loads a new version off
// the request path, warms it up, swaps it in, and frees the old one when its
// requests have finished. A version that is damaged or half copied never replaces
// one that works. Call the manager directly, or mount [NewHandler] for TensorFlow
// Serving's REST API; package serving/grpc has the gRPC services.
//
// Errors carry a [tf.Code]: tf.NotFound for a model or version that is not being
// served, tf.InvalidArgument for bad input, and tf.Unavailable for overload, after
// which a client should try again.
package serving
