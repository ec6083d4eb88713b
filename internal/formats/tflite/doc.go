// Package tflite reads and writes the files of LiteRT, formerly TensorFlow Lite.
//
// A [Model] is plain data. Build one with [Subgraph.AddTensor] and [Subgraph.AddOperator], or
// get one from [Read]. It has no tables of buffers or operator codes: [Model.Write] makes them.
//
// The operators ([OpConv2D]), the types ([Float32]) and a struct for each table of options
// ([Conv2DOptions]) are generated from the schema, under its names. An option is written just
// as it is given, so set those whose usual value is not zero: strides, dilations and softmax's beta.
//
// LiteRT trusts its input. So it is never given a file from elsewhere, only what Write makes
// of a Model that [Model.Check] has passed. What a Model cannot hold, such as metadata, is dropped.
package tflite

//go:generate go run ../../gen/tflitegen ../../..
