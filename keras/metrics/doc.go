// Package metrics has Keras's metrics, which sum up a model's results over
// many batches.
//
// A metric is a pointer to a struct of settings, and keeps its totals in
// variables, so updates run inside a traced step. Give each output of a model
// metrics of its own. A field Name replaces Keras's name for the metric in logs.
package metrics
