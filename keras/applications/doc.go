// Package applications builds the image models of keras.applications, layer for
// layer, so that they take the files of weights that Keras publishes or writes.
//
// Nothing is downloaded: give [New] the path of a file. Images have their channels last.
// For models that are published as safetensors, see package pretrained.
package applications
