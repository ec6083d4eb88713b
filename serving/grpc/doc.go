// Package grpc offers a [serving.Manager] through TensorFlow Serving's gRPC API:
// PredictionService and ModelService, with the standard health service.
//
// On the wire the services and messages are TensorFlow's, so its clients work
// unchanged. Inside the program the messages have other names, so it may also link
// another copy of them.
//
// Requests may be compressed with gzip or deflate. Importing the package registers both
// with grpc-go, for the whole process.
package grpc
