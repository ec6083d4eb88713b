// Package optimizers has Keras's optimizers and learning-rate schedules.
//
// An optimizer is a pointer to a struct of settings, which are read once, when
// it is built for a list of variables. [Apply] then takes one step, eagerly or
// in a trace. What all optimizers share, such as weight decay and clipping, is
// in [Common]. An optimizer is not safe for concurrent use.
//
// A sparse gradient may name a row several times. As in Keras, such rows are
// clipped and squared one by one, and summed afterwards.
package optimizers
