// Package callbacks has what can take part in Fit: stopping early, saving,
// changing the learning rate, logging, and resuming after a crash.
//
// A callback is a struct of settings. What it remembers belongs to one run, so
// the same value can serve many. For plain funcs, use [Hooks].
package callbacks
