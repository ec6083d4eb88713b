package layers

import (
	"cmp"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

// A Layer is a function of tensors that may have weights. To implement it,
// embed [Base] in a struct. Its methods are for this package to call: run a
// layer with [Apply], [ApplyWith] or a [Call].
type Layer interface {
	// Build checks the settings and the inputs, and makes the layer's weights.
	// It runs once, before the first Call.
	Build(b *Builder) error

	// Call computes the outputs. It gets as many inputs as Build saw, and nil
	// for one that is left out. In a model it runs only while a step is traced,
	// so it keeps what changes in variables, not in fields.
	Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error)

	// Close frees the layer's weights. [Base] provides it.
	Close() error

	base() *Base
}

// Base holds the settings that every layer has, and gives it the methods that
// reach its weights. Do not copy a layer after its first use.
type Base struct {
	_ compat.Growable

	// Name is unique within a model. Without one, a model names the layer after its class.
	Name string `keras:"name,null"`

	// Frozen keeps training from changing the weights of the layer and of the
	// layers in it. A model reads it in Compile.
	Frozen bool `keras:"trainable,not"`

	// Policy gives the dtypes of the weights and of the maths. Without one, the
	// layer follows the layer or model that it is in, and else uses float32.
	Policy Policy `keras:"dtype"`

	// ActivityRegularizer adds a penalty on the outputs, per sample, to the loss.
	ActivityRegularizer regularizers.Regularizer `keras:"activity_regularizer,omitzero"`

	anatomyHolder

	shared atomic.Pointer[state]
}

// anatomyHolder has an unexported name, so that Base exports no field for it.
type anatomyHolder = anatomy.Holder[Layer]

func (b *Base) base() *Base { return b }

// BaseOf returns the settings that a layer of any type has, as in
// BaseOf(layer).Frozen = true.
func BaseOf(layer Layer) *Base { return layer.base() }

// state is what a layer has besides its settings.
type state struct {
	building sync.Mutex
	built    atomic.Pointer[built]
	holders  atomic.Int32 // the layers that have this one as a sublayer
}

// firstUse orders the creation of states. A mutex in Base would be copied by freezeSettings.
var firstUse sync.Mutex

func (b *Base) state() *state {
	if s := b.shared.Load(); s != nil {
		return s
	}
	firstUse.Lock()
	defer firstUse.Unlock()
	if b.shared.Load() == nil {
		b.shared.Store(&state{})
	}
	return b.shared.Load()
}

// built returns what Build made, or nil before that.
func (b *Base) built() *built { return b.state().built.Load() }

func isNil(layer Layer) bool {
	return layer == nil || reflect.ValueOf(layer).Kind() == reflect.Pointer && reflect.ValueOf(layer).IsNil()
}

// describe names a layer in an error.
func describe(layer Layer) string {
	if name := layer.base().Name; name != "" {
		return fmt.Sprintf("%s %q", ClassName(layer), name)
	}
	return ClassName(layer)
}

func blame(layer Layer, err error) error { return fmt.Errorf("%s: %w", describe(layer), err) }

// invalid is the error for a bad setting or input.
func invalid(format string, args ...any) error { return tf.Errorf(tf.InvalidArgument, format, args...) }

// one is the result of a Call with one output.
func one(y *tf.Tensor) ([]*tf.Tensor, error) { return []*tf.Tensor{y}, y.Err() }

// valueOr reads a setting for which zero is a useful value.
func valueOr[T any](setting *T, fallback T) T { return *cmp.Or(setting, &fallback) }
