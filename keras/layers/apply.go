package layers

import (
	"cmp"
	"slices"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/tf"
)

// Apply returns the one output of a layer, which carries any error. On real
// tensors the layer runs in their scope, not in training mode. On tensors that
// come from keras.Input it becomes part of the model that they will form.
// Inside a layer's Call, use [Call.Apply].
func Apply(layer Layer, inputs ...*tf.Tensor) *tf.Tensor {
	outputs, err := ApplyWith(layer, nil, inputs...)
	return sole(layer, outputs, err)
}

// ApplyWith is like Apply, with named arguments and any number of outputs.
func ApplyWith(layer Layer, args Args, inputs ...*tf.Tensor) ([]*tf.Tensor, error) {
	operands := symbolic.Tensors(inputs, args)
	if slices.ContainsFunc(operands, symbolic.Is) {
		return symbolicCall(layer, args, inputs)
	}
	return NewCall(tf.ScopeOf(operands...), false).ApplyWith(layer, args, inputs...)
}

// Apply runs a layer as part of this pass and returns its one output, which carries any error.
func (c *Call) Apply(layer Layer, inputs ...*tf.Tensor) *tf.Tensor {
	outputs, err := c.ApplyWith(layer, nil, inputs...)
	return sole(layer, outputs, err)
}

func sole(layer Layer, outputs []*tf.Tensor, err error) *tf.Tensor {
	if err == nil && len(outputs) != 1 {
		err = blame(layer, invalid("it has %d outputs: use ApplyWith", len(outputs)))
	}
	if err != nil {
		return tf.Failed(err)
	}
	return outputs[0]
}

// ApplyWith is like Apply, with named arguments and any number of outputs.
func (c *Call) ApplyWith(layer Layer, args Args, inputs ...*tf.Tensor) ([]*tf.Tensor, error) {
	if err := tensorlist.FirstFailure(symbolic.Tensors(inputs, args)); err != nil {
		return nil, err
	}
	specs := tensorlist.Specs(inputs)
	made, err := build(layer, c.policy, specs, args)
	if err != nil {
		return nil, err
	}
	if err := made.accepts(specs); err != nil {
		return nil, blame(layer, err)
	}
	inner, err := c.enter(made, args, inputs)
	if err != nil {
		return nil, blame(layer, err)
	}
	outputs, err := inner.run()
	if err != nil {
		return nil, blame(layer, err)
	}
	return outputs, c.checkTracked(made.owner)
}

// checkTracked refuses a layer whose weights would be neither trained nor saved.
func (c *Call) checkTracked(layer Layer) error {
	parent := c.frame.layer
	switch {
	case parent == nil:
		c.pass.roots = append(c.pass.roots, layer)
	case parent.children[layer.base().state()]:
	case len(layer.base().Variables())+len(layer.base().StateVariables()) > 0 && !parent.owner.base().contains(layer):
		return invalid("it applies %s, which has variables, without naming it to Builder.Sublayer in Build", describe(layer))
	}
	return nil
}

// enter makes the call that a layer sees.
func (c *Call) enter(made *built, args Args, inputs []*tf.Tensor) (*Call, error) {
	base := made.owner.base()
	inner := &Call{
		pass: c.pass, scope: c.scope, training: c.training,
		frozen: c.frozen || base.Frozen, policy: cmp.Or(base.Policy, c.policy),
		declaredShapes: c.declaredShapes || anatomy.Of(base).DeclaredShapes,
	}
	var err error
	if _, inner.dtype, err = inner.policy.dtypes(); err != nil {
		return nil, err
	}
	inputs, args = symbolic.Replace(inputs, args, func(t *tf.Tensor) *tf.Tensor {
		if made.keepsDTypes {
			return t
		}
		return inner.cast(t)
	})
	inner.frame = &frame{layer: made, inputs: inputs, args: args, read: map[string]bool{}}
	if _, given := args["training"]; given {
		inner.training = Arg[bool](inner, "training")
	}
	masks := Arg[[]*tf.Tensor](inner, "mask")
	if len(masks) > len(inputs) {
		return nil, invalid("got %d masks for %d inputs", len(masks), len(inputs))
	}
	for i, mask := range masks {
		if mask != nil && inputs[i] != nil {
			inputs[i] = WithMask(inputs[i], mask)
		}
	}
	delete(args, "training")
	delete(args, "mask")
	return inner, cmp.Or(inner.frame.err, tensorlist.FirstFailure(inputs))
}

// run calls the layer, and does for its outputs what is the same for all layers.
func (c *Call) run() ([]*tf.Tensor, error) {
	made := c.frame.layer
	outputs, err := made.effective.Call(c, slices.Clone(c.frame.inputs))
	if err == nil && (len(outputs) == 0 || slices.Contains(outputs, nil)) {
		err = invalid("its Call returned no tensor")
	}
	if err = cmp.Or(c.frame.err, err, tensorlist.FirstFailure(outputs)); err != nil {
		return nil, err
	}
	outputs = slices.Clone(outputs)
	c.maskOutputs(outputs)
	for _, y := range outputs {
		if made.activity == nil {
			break
		}
		penalty := made.activity.Penalty(widen(y))
		if y.Rank() != 0 {
			penalty = penalty.DivNoNaN(y.DynamicDim(0).Cast(penalty.DType()))
		}
		c.AddLoss(penalty)
	}
	return outputs, cmp.Or(c.frame.err, tensorlist.FirstFailure(outputs), c.frame.unread())
}
