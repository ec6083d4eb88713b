// Package anatomy shows the packages that build and save models how a layer is put
// together, which package layers does not export. Each layer carries its own record.
package anatomy

import (
	"cmp"
	"io"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/tf"
)

// A Holder is embedded in layers.Base, where it exports nothing. L is layers.Layer.
type Holder[L any] struct{ own Record[L] } //nolint:unused // Of reaches it through a generic interface

func (h *Holder[L]) record() *Record[L] { return &h.own } //nolint:unused // as above

// Of returns the record in a *layers.Base.
func Of[L any](base interface{ record() *Record[L] }) *Record[L] { return base.record() }

// A Record is what a layer and the rest of keras tell each other.
type Record[L any] struct {
	// Budget, if set before the build, is how many elements the variables of the layer
	// and its sublayers may still take. It keeps a file's config from claiming more
	// memory than the file's weights fill.
	Budget *int
	// Initial, if set before the build, gives each of the layer's own variables its first
	// value, which the build closes. Where it returns nil, the initializer does.
	Initial func(variable tf.Spec) *tf.Tensor
	// DeclaredShapes has the layers under this one give the shapes of their symbolic
	// outputs outside training too, which RandomCrop otherwise does not.
	DeclaredShapes bool
	// Model is set in a keras.Model alone.
	Model *Model[L]
	// Foreign is set before the build in a layer that runs the functions of a SavedModel.
	Foreign *Foreign

	parts atomic.Pointer[Parts[L]]
}

// Parts returns what the layer's Build made, which is nothing before that. Do not change its lists.
func (r *Record[L]) Parts() Parts[L] { return *cmp.Or(r.parts.Load(), &Parts[L]{}) }

// SetParts ends a build.
func (r *Record[L]) SetParts(parts Parts[L]) { r.parts.Store(&parts) }

// Parts are what a layer's own Build made, without the parts of its sublayers.
type Parts[L any] struct {
	Weights   []*tf.Variable // the trainable ones first, as in Keras's files
	Sublayers []Sublayer[L]
	Adapter   *Adapter // nil without LoRA; its variables are among the weights
}

// A Sublayer is a layer inside another.
type Sublayer[L any] struct {
	Attribute string // the name that files know it by
	Listed    bool   // whether the attribute is a list of layers
	Layer     L
}

// A Model describes a layer that is a whole model.
type Model[L any] struct {
	Layer  L                   // the model, and not a user's type that embeds it
	Graph  any                 // a *graph.Graph
	Encode func() (any, error) // gives its config, for a layer that has the model as a setting

	// ForgetTraces is for a caller, named in errors, that changes which weights the layers have. It also undoes Compile.
	ForgetTraces func(caller string) error
}

// A Foreign describes a layer whose class is not a Go type.
type Foreign struct {
	Class     string
	Encode    func() (any, error)          // gives its entry in a file
	Penalties func(*tf.Scope) []*tf.Tensor // of its regularizers
	Closer    io.Closer                    // is closed with the built layer
}
