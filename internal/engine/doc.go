// Package engine is the machinery behind package tf, whose types are defined on
// the ones here so that the library's other packages can reach what users need not.
//
// Every op is a [Call]. It runs at once, or becomes a [Node] of a trace, and is
// then recorded by the open tapes of its [Scope]. A finished trace is a [Concrete]:
// a list of nodes that can be turned into a FunctionDef and run by TensorFlow, or
// replayed call by call, which is how it is inlined and differentiated.
package engine
