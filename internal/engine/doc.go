// Package engine is the core of the machinery behind package tf: tensors, scopes, variables,
// traces and tapes. The types of tf are defined on the ones here, so that the library's other
// packages can reach what users need not.
//
// Every op is a [Call]. It runs at once, or becomes a [Node] of a trace, and is then recorded
// by the open tapes of its [Scope]. A finished trace is a [Concrete]: an immutable list of nodes
// that can be written as a FunctionDef, or replayed call by call, which is how it is inlined,
// differentiated and rewritten. A [Builder] makes one from parts. Package exec runs one.
//
// # Eager ops
//
// An eager op crosses cgo once. Numeric tensors under 4 KiB live in Go's heap and are copied in
// that same crossing, which is cheaper than tracking a native handle, and an op on those alone
// stays prepared for its next call. Larger ones are reference-counted: Close drops a reference,
// a call holds its own, and the collector frees the rest. Since the collector cannot see native
// bytes, it is run when they have doubled or grown by 64 MiB, whichever is more.
//
// # Traces
//
// A TF_Graph beside each trace checks its nodes and infers their shapes, and never runs. In a
// FunctionDef, control edges give effects their program order, for each variable. The functions
// of a loaded SavedModel are parsed into the same nodes, so they replay, differentiate and export
// like ours.
package engine
