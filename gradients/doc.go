// Package gradients differentiates computations on tensors.
//
// A [Tape] records the ops of its scope: those on the tensors that it watches, on
// variables that are read in that scope, and on whatever is computed from them.
// It works the same eagerly and inside a traced function. Asking it for a gradient
// does not use it up, and since gradients are ordinary ops, a tape made earlier
// records them in turn.
package gradients
