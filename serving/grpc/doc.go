// Package grpc offers a [serving.Manager] through TensorFlow Serving's gRPC API:
// PredictionService and ModelService, with the standard health service.
//
// On the wire the services and messages are TensorFlow's, so its clients work
// unchanged. Inside the program the messages have other names, so it may also link
// another copy of them.
package grpc
