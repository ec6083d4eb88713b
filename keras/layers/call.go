package layers

import (
	"maps"
	"reflect"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/tf"
)

// Args are the named arguments of a call, under Keras's names, such as
// "initial_state" or "use_causal_mask". A value is a *tf.Tensor, a []*tf.Tensor
// or a plain value; nil is the same as none. An argument that the layer does
// not read is an error. Every layer takes "training", a bool that overrides the
// mode, and "mask", which replaces the masks of the inputs.
type Args map[string]any

// A Call is one pass through a layer and the layers in it. It says where ops
// run and in which mode, and collects the losses that layers add. It belongs to
// one goroutine.
type Call struct {
	_ compat.Growable

	pass     *pass
	scope    *tf.Scope
	training bool
	frozen   bool
	policy   Policy
	dtype    tf.DType
	frame    *frame

	declaredShapes bool // as in anatomy.Record
}

// pass is shared by a Call from NewCall and all the calls under it.
type pass struct {
	roots  []Layer
	losses []*tf.Tensor
}

// frame belongs to the call of one layer.
type frame struct {
	layer  *built // nil in a Call from NewCall
	inputs []*tf.Tensor
	args   Args
	read   map[string]bool
	err    error
}

// NewCall starts a pass in a scope, such as that of a tape, in training mode or not.
func NewCall(s *tf.Scope, training bool) *Call {
	return &Call{pass: &pass{}, scope: s, training: training, dtype: tf.Float32, frame: &frame{}}
}

// Scope returns the scope for ops that have state.
func (c *Call) Scope() *tf.Scope { return c.scope }

// In returns the same call in another scope, such as the body of a loop.
func (c *Call) In(s *tf.Scope) *Call {
	moved := *c
	moved.scope = s
	return &moved
}

// Training reports whether the pass is in training mode.
func (c *Call) Training() bool { return c.training }

// Frozen reports whether the layer, or one that it is in, is frozen.
func (c *Call) Frozen() bool { return c.frozen }

// DType returns the dtype that the layer computes in.
func (c *Call) DType() tf.DType { return c.dtype }

// Read returns the value of a weight, cast to DType if both are floats.
func (c *Call) Read(v *tf.Variable) *tf.Tensor {
	if v == nil {
		return tf.Failed(invalid("the weight is nil: make it in Build"))
	}
	return c.cast(v.Read(c.scope))
}

func (c *Call) cast(x *tf.Tensor) *tf.Tensor {
	if x.DType() == c.dtype || !x.DType().IsFloat() || !c.dtype.IsFloat() {
		return x
	}
	return attachMask(x.Cast(c.dtype), MaskOf(x))
}

// Mask returns the mask of an input, or nil.
func (c *Call) Mask(input int) *tf.Tensor {
	if input < 0 || input >= len(c.frame.inputs) {
		return nil
	}
	return MaskOf(c.frame.inputs[input])
}

// Arg returns a named argument of the call, or the zero T if there is none. A
// single tensor also serves as a []*tf.Tensor. Another type fails the call.
func Arg[T any](c *Call, name string) T {
	arg, given := c.frame.args[name]
	if !given {
		return *new(T)
	}
	c.frame.read[name] = true
	value, ok := arg.(T)
	if t, single := arg.(*tf.Tensor); !ok && single {
		value, ok = any([]*tf.Tensor{t}).(T)
	}
	if !ok && c.frame.err == nil {
		c.frame.err = invalid("want a %v for argument %s, got a %T", reflect.TypeFor[T](), name, arg)
	}
	return value
}

// Args returns all named arguments, for a layer that hands them on to another.
func (c *Call) Args() Args {
	for name := range c.frame.args {
		c.frame.read[name] = true
	}
	return maps.Clone(c.frame.args)
}

// unread returns an error if the layer ignored an argument.
func (f *frame) unread() error {
	for _, name := range slices.Sorted(maps.Keys(f.args)) {
		if !f.read[name] {
			return invalid("it takes no argument %q", name)
		}
	}
	return nil
}

// AddLoss adds the sum of a tensor to the loss that training minimizes.
func (c *Call) AddLoss(loss *tf.Tensor) {
	if loss == nil {
		loss = tf.Failed(invalid("AddLoss got a nil tensor"))
	}
	if c.frame.err == nil {
		c.frame.err = loss.Err()
	}
	c.pass.losses = append(c.pass.losses, loss)
}

// Losses returns, as scalars, the losses that layers have added in this pass,
// and the penalties on the trainable weights of the layers that it applied.
func (c *Call) Losses() []*tf.Tensor {
	var losses []*tf.Tensor
	for _, loss := range c.pass.losses {
		losses = append(losses, widen(loss).Sum())
	}
	roots := xslices.Map(c.pass.roots, Layer.base)
	order, frozen := walk(roots...)
	for _, m := range order {
		if foreign := anatomy.Of(m.owner.base()).Foreign; foreign != nil && !frozen[m] {
			losses = append(losses, xslices.Map(foreign.Penalties(c.scope), widen)...)
		}
	}
	_, trainable := weightsOf(roots...)
	for _, w := range trainable {
		if w.Regularizer != nil {
			losses = append(losses, w.Regularizer.Penalty(widen(w.Variable.Read(c.scope))))
		}
	}
	return losses
}
