// Package gradients differentiates computations on tensors.
//
// A [Tape] records the ops of its scope: those on the tensors that it watches, on
// variables that are read in that scope, and on whatever is computed from them.
// It works the same eagerly and inside a traced function. Asking it for a gradient
// does not use it up, and since gradients are ordinary ops, a tape made earlier
// records them in turn.
//
// # How it works
//
// A tape is a list of nodes. A backward pass visits only those between the sources and the
// target, and tells each rule which gradients are needed. TensorFlow's C++ gradients are not
// used, since most ops have none there. A sparse [Gradient] is what Python calls IndexedSlices.
//
// Eager conditions and loops are plain Go, so a tape sees their ops. In a trace it sees one If,
// Case or While node. To differentiate that, the body is replayed under a tape of its own, and
// the forward node is rewritten to return what the backward pass needs. The gradient of a
// condition computes the pure ops of its branch again, and keeps only values that came from
// state, so no effect is repeated. A loop pushes the values that change between iterations
// onto tensor lists, which the backward loop pops.
package gradients
