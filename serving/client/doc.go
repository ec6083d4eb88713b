// Package client calls a model in another process, over TensorFlow Serving's REST or gRPC API.
//
//	c, err := client.NewREST("https://models.example.com", nil, client.Options{Token: token})
//	signature, err := c.Signature(ctx, client.Target{Model: "churn"}, "")
//	predictor, err := typed.NewPredictor[Customer, Score](signature)
//	score, err := predictor.Predict(ctx, customer)
//
// A [Signature] takes tensors, or through package tf/typed structs. With structs, the program
// needs no native library.
//
// The http.Client or gRPC connection is the caller's, and with it TLS and tracing. Each request
// reaches it with the call's context.
//
// # Errors
//
// An error is a [*tf.Error] with the server's code and message, so errors.Is(err, tf.NotFound) works
// for both protocols. It wraps its cause, such as a context's error, a *url.Error or a gRPC status.
// A server that cannot be reached is [tf.Unavailable], the one code after which a call is tried again.
package client
