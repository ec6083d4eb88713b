// Package serving serves models from a Go program.
//
// A [Manager] holds named models with numbered versions. It loads a new version off
// the request path, warms it up, swaps it in, and frees the old one when its
// requests have finished. A version that is damaged or half copied never replaces
// one that works. Call the manager directly, or mount [NewHandler] for TensorFlow
// Serving's REST API; package serving/grpc has the gRPC services.
//
// By itself the package loads SavedModels and .tflite files. [Options.Formats] adds others, such as
// Keras files and pretrained models, so that a program links only the loaders that it needs. Likewise
// [Options.Store] adds buckets. [Manager.PublishLive] serves a model that this process trains.
//
// For production, [Options.Authorize] and [WatchTLS] guard the server, [Manager.SetTraffic] tries a new
// version on a part of the requests, and [Options.TracerProvider] and [Options.RequestLog] show what happens.
//
// Errors carry a [tf.Code]: tf.NotFound for a model or version that is not being
// served, tf.InvalidArgument for bad input, and tf.Unavailable for overload, after
// which a client should try again.
//
// # Design
//
// Loading and serving share little. Each model has one lock for updates, which may be held
// for a whole load, and one for its table of versions, which requests take only to find theirs.
// A version counts the requests that use it, and is freed when it is out of the table and idle.
//
// A request is admitted before its body is read, and keeps its slot until the answer is sent,
// because bodies and answers are most of a server's memory. Refusing is preferred to
// queueing, since a client can try another replica.
//
// Each model has thread pools of its own. TensorFlow's pools have no priorities and a kernel
// cannot be interrupted, so in a shared pool one long request would delay every model.
//
// Shadows and the request log get references to a request's tensors after it has run, through
// bounded queues that drop what does not fit. So neither can hold a request up.
//
// REST, gRPC and warm-up answer through one internal package, so that limits and shapes
// are treated alike. gRPC is a package apart, so that programs without it do not link it.
package serving
