// Package plot draws training curves, and describes a model's graph for Graphviz.
//
// It is apart from package keras, so that only programs that draw link the
// fonts and image code.
package plot
