package layers

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

// A MergeMode says how [Bidirectional] joins the outputs of its two layers.
type MergeMode string

// The ways to merge.
const (
	MergeConcat   MergeMode = "concat"
	MergeSum      MergeMode = "sum"
	MergeMultiply MergeMode = "mul"
	MergeAverage  MergeMode = "ave"
	MergeNone     MergeMode = "none" // both are returned
)

// Bidirectional runs one recurrent layer forwards and another backwards. The
// argument "initial_state", and the state that it returns, are those of the first
// followed by those of the second. Hidden steps of a returned sequence are zeros.
type Bidirectional struct {
	Base
	Layer         Layer     `keras:"layer,required"`
	BackwardLayer Layer     `keras:"backward_layer"` // default: like Layer, with weights of its own
	MergeMode     MergeMode `keras:"merge_mode,default=concat"`

	MaskQuirks
	sequences bool
}

// Build implements [Layer].
func (l *Bidirectional) Build(b *Builder) error {
	if !slices.Contains([]MergeMode{MergeConcat, MergeSum, MergeMultiply, MergeAverage, MergeNone}, l.MergeMode) {
		return invalid("want concat, sum, mul, ave or none for MergeMode, got %q", l.MergeMode)
	}
	for _, layer := range []Layer{l.Layer, cmp.Or(l.BackwardLayer, l.Layer)} {
		if _, ok := layer.(interface{ isRecurrent() }); !ok || isNil(layer) {
			return invalid("want a recurrent layer, such as LSTM or RNN, got %s", ClassName(layer))
		}
	}
	if l.BackwardLayer == nil {
		l.BackwardLayer = unbuiltCopy(l.Layer)
		setFlag(l.BackwardLayer, "GoBackwards", !settingsAs[loopSettings](l.Layer).GoBackwards)
		if name := &l.BackwardLayer.base().Name; *name != "" {
			*name = "backward_" + *name
		}
	}
	forward, backward := settingsAs[loopSettings](l.Layer), settingsAs[loopSettings](l.BackwardLayer)
	if forward.GoBackwards == backward.GoBackwards {
		return invalid("want GoBackwards in just one of the two layers")
	}
	if forward.Stateful != backward.Stateful || forward.ReturnSequences != backward.ReturnSequences || forward.ReturnState != backward.ReturnState {
		return invalid("the two layers must agree in Stateful, ReturnSequences and ReturnState")
	}
	l.sequences = forward.ReturnSequences
	for _, layer := range []*Layer{&l.Layer, &l.BackwardLayer} {
		if (*layer).base().built() != nil { // its settings are already read
			*layer = unbuiltCopy(*layer)
		}
		setFlag(*layer, "ZeroOutputForMask", l.sequences)
	}
	b.Sublayer("forward_layer", l.Layer, b.Input())
	b.Sublayer("backward_layer", l.BackwardLayer, b.Input())
	return nil
}

func setFlag(layer Layer, name string, value bool) {
	reflect.ValueOf(layer).Elem().FieldByName(name).SetBool(value)
}

// unbuiltCopy returns a new layer with the same settings, and with copies of the layers among them.
func unbuiltCopy(layer Layer) Layer {
	copied := shallowCopy(layer)
	copied.base().shared.Store(nil)
	for _, field := range reflect.ValueOf(copied).Elem().Fields() {
		if !field.CanSet() {
			continue
		}
		if list, ok := field.Interface().([]Layer); ok {
			field.Set(reflect.ValueOf(slices.Clone(list)))
			for i := range list {
				renew(field.Index(i))
			}
		}
		renew(field)
	}
	return copied
}

func renew(field reflect.Value) {
	if inner, ok := field.Interface().(Layer); ok && !isNil(inner) {
		field.Set(reflect.ValueOf(unbuiltCopy(inner)))
	}
}

// Call implements [Layer].
func (l *Bidirectional) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	state := Arg[[]*tf.Tensor](c, "initial_state")
	if len(state)%2 != 0 {
		return nil, invalid("want as many tensors of initial_state for one direction as for the other, got %d in all", len(state))
	}
	x := WithMask(inputs[0], l.inputMask(c))
	half := func(state []*tf.Tensor) Args { return Args{"initial_state": state, "mask": []*tf.Tensor{MaskOf(x)}} }
	forward, err := c.ApplyWith(l.Layer, half(state[:len(state)/2]), x)
	if err != nil {
		return nil, err
	}
	backward, err := c.ApplyWith(l.BackwardLayer, half(state[len(state)/2:]), x)
	if err != nil {
		return nil, err
	}
	y, reversed := c.cast(forward[0]), c.cast(backward[0])
	if l.sequences {
		reversed = reversed.Reverse(1)
	}
	return slices.Concat(l.merge(y, reversed), forward[1:], backward[1:]), nil
}

func (l *Bidirectional) merge(a, b *tf.Tensor) []*tf.Tensor {
	switch {
	case l.MergeMode == MergeNone:
		return []*tf.Tensor{a, b}
	case l.MergeMode == MergeConcat:
		return []*tf.Tensor{tf.Concat(-1, a, b)}
	case !a.Shape().Compatible(b.Shape()):
		return []*tf.Tensor{tf.Failed(invalid("MergeMode %s needs outputs of one shape, got %v and %v", l.MergeMode, a.Shape(), b.Shape()))}
	case l.MergeMode == MergeSum:
		return []*tf.Tensor{a.Add(b)}
	case l.MergeMode == MergeAverage:
		return []*tf.Tensor{a.Add(b).Mul(0.5)}
	}
	return []*tf.Tensor{a.Mul(b)}
}

// OutputMasks implements [Masker].
func (l *Bidirectional) OutputMasks(c *Call, _ []*tf.Tensor) []*tf.Tensor {
	switch {
	case !l.sequences:
		return nil
	case l.MergeMode == MergeNone:
		return []*tf.Tensor{l.outputMask(c), l.outputMask(c)}
	}
	return []*tf.Tensor{l.outputMask(c)}
}

// Files have null for MergeNone.
func decodeBidirectional(settings config.Dict) (Layer, error) {
	if mode, given := settings["merge_mode"]; given && mode == nil {
		settings = maps.Clone(settings)
		settings["merge_mode"] = string(MergeNone)
	}
	layer := &Bidirectional{}
	return layer, config.Decode(settings, layer)
}

func init() {
	config.Codec(func(mode MergeMode) (any, error) {
		if mode == MergeNone {
			return nil, nil
		}
		return string(cmp.Or(mode, MergeConcat)), nil
	}, func(value any) (MergeMode, error) {
		name, err := config.DecodeValue[string](value)
		return MergeMode(name), err
	})
}
