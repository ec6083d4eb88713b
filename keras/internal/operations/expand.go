package operations

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A Composite is a layer that Keras 3 lacks, and that a file therefore holds as its parts.
type Composite interface {
	layers.Layer
	// Expand computes the outputs of a use in a model with other layers, operations and plain ops.
	Expand(use symbolic.Applied) ([]*tf.Tensor, error)
}

// CompositeOf returns a layer as a Composite, or nil if a file holds it as it is.
func CompositeOf(layer layers.Layer) Composite {
	if o, ok := layer.(*Operation); ok && (o.unsaved != nil || o.isOfKerasOps()) {
		return nil
	}
	composite, _ := layer.(Composite)
	return composite
}

// Wire is Call for arguments among which are symbolic tensors of a model.
func (f *Function) Wire(c Context, args []any, kwargs config.Dict) (any, error) {
	if f.random {
		return nil, errRandom
	}
	o, inputs, err := newCall("TFOpLambda", f, args, kwargs)
	if err != nil {
		return nil, err
	}
	o.mayBeV1 = c.MayBeV1
	if len(symbolicAmong(inputs)) == 0 {
		return f.call(c, o.valuesWith(inputs))
	}
	// A result may be or hold plain values, such as the known sizes of a shape.
	var result any
	err = traceOn(inputs, func(call *layers.Call, traced []*tensor, _ map[engine.ID]*tensor) (_ []*tensor, err error) {
		result, err = f.call(Context{Scope: call.Scope(), MayBeV1: c.MayBeV1}, o.valuesWith(traced))
		return tensorsIn(result), err
	})
	if err != nil || !holds[*tensor](result) {
		return result, err
	}
	outputs, err := o.Apply(inputs)
	if err != nil {
		return nil, err
	}
	return config.MapLeaves(result, func(*tensor) any {
		y := outputs[0]
		outputs = outputs[1:]
		return y
	}), nil
}

var errRandom = unimplemented("keras.ops has no call for random numbers; %w", config.ErrNeedsLayer)

// Expand implements [Composite].
func (o *Operation) Expand(use symbolic.Applied) ([]*tensor, error) {
	if o.function.random {
		return nil, errRandom
	}
	if twin, twinInputs := o.asKerasOp(use.Inputs); twin != nil {
		return twin.Apply(twinInputs)
	}
	return Spell(use.Inputs, o.Call)
}

// asKerasOp returns the one call of keras.ops that does the same, or nil.
func (o *Operation) asKerasOp(inputs []*tensor) (*Operation, []*tensor) {
	inputs = xslices.Map(inputs, func(t *tensor) *tensor {
		if value := static(t); value != nil {
			return value
		}
		return t
	})
	f, a, err := o.function.resolve(Context{}, o.valuesWith(inputs))
	if err != nil || f.class == nil || f.class.takesKeywords() {
		return nil, nil
	}
	values := maps.Clone(a.values)
	for _, p := range f.class.settings {
		if value, given := values[p.name]; given {
			values[p.name] = a.plain(value)
		}
	}
	for _, p := range f.class.operands { // Keras takes a list with a tensor in it for one of tensors alone
		items := asList(values[p.name])
		if p.name != "key" && holds[*tensor](items) && slices.ContainsFunc(items, func(item any) bool { _, is := item.(*tensor); return !is }) {
			return nil, nil
		}
	}
	twin, twinInputs := newOperation(f.class.name, f, values)
	// Of an index, Keras 3 stores neither a computed part nor an array.
	if a.err != nil || len(symbolicAmong(twinInputs)) == 0 || f.class.name == "GetItem" && len(twinInputs) > 1 {
		return nil, nil
	}
	return twin, twinInputs
}

// Spell traces a function of symbolic inputs, and makes calls of keras.ops of its ops.
// What cannot be spelled becomes an [Unsaved] operation.
func Spell(inputs []*tensor, body func(c *layers.Call, inputs []*tensor) ([]*tensor, error)) (outputs []*tensor, err error) {
	err = traceOn(inputs, func(c *layers.Call, traced []*tensor, twins map[engine.ID]*tensor) ([]*tensor, error) {
		results, err := body(c, traced)
		if err != nil {
			return nil, err
		}
		var twin func(t *tensor) *tensor
		twin = func(t *tensor) *tensor {
			if value := static(t); value != nil {
				return value
			}
			if n, _ := symbolic.Producer(t); twins[idOf(t)] == nil && n != nil {
				for i, y := range respell(n, xslices.Map(bridge.Wrap(n.Inputs), twin)) {
					twins[n.Outputs[i].ID()] = y
				}
			}
			if twins[idOf(t)] == nil {
				return tf.Failed(unimplemented("it uses a variable; %w", config.ErrNeedsLayer))
			}
			return twins[idOf(t)]
		}
		outputs = xslices.Map(results, twin)
		return results, nil
	})
	return outputs, err
}

// respell is FromPlain for a node of a trace, whose inputs may all be constants.
func respell(n *engine.Node, inputs []*tensor) []*tensor {
	if slices.ContainsFunc(inputs, symbolic.Is) {
		return FromPlain(n, inputs)
	}
	if n.Stateful() {
		return bridge.Wrap(engine.FailedAll(noCallFor(n), len(n.Outputs)))
	}
	outputs, err := n.Rerun(nil, bridge.Unwrap(inputs))
	if err != nil {
		outputs = engine.FailedAll(err, len(n.Outputs))
	}
	return bridge.Wrap(outputs)
}

// ComputeDType returns the dtype that a layer with a policy computes in.
func ComputeDType(policy layers.Policy) tf.DType {
	if dtype, err := tf.ParseDType(strings.TrimPrefix(string(policy), "mixed_")); err == nil && dtype.IsFloat() {
		return dtype
	}
	return tf.Float32
}

// CastFor casts the floats among inputs, as a layer with a policy does.
func CastFor(policy layers.Policy, inputs []*tensor) []*tensor {
	return xslices.Map(inputs, func(x *tensor) *tensor {
		if dtype := ComputeDType(policy); x.DType().IsFloat() && x.DType() != dtype {
			return x.Cast(dtype)
		}
		return x
	})
}

// Anchor returns a constant as a tensor that depends on a symbolic one, since
// in a file every layer is fed from the model's inputs.
func Anchor(constant, to *tensor) *tensor {
	if to.DType() == tf.Bool {
		to = to.Cast(tf.Int32)
	}
	zero := to.ZerosLike().Sum()
	if constant.DType() == tf.Bool {
		return zero.Cast(tf.Bool).Or(constant)
	}
	return zero.Cast(constant.DType()).Add(constant)
}
