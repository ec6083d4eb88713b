// Package lite turns a function, or parts of one, into LiteRT models, and runs them.
//
// A function is first specialized for the exact shapes of a call, so that all arithmetic on shapes
// folds and TensorFlow's shape inference checks every size. A table of rules, by op name, then says
// which nodes LiteRT can take. The nodes are cut into stages that alternate between the two runtimes.
// What depends on weights alone is computed once, and scales, shifts and ReLUs move into the layer before them.
//
// # Errors, NaN and infinity
//
// XNNPACK's clamps and approximations may swallow a NaN or an infinity, so a model is only trusted
// with finite numbers. Its weights, inputs and outputs are checked, and so is the operand of each op
// that has a limited domain, such as Log. A [Program] fails on any doubt, and its caller then
// runs the whole call on TensorFlow, which gives the answer or the error.
package lite
