package operations

import (
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A model may take a shape in one operation, slice it in the next, and reshape by it in a
// third. So that the layers after that know their sizes, a symbolic tensor of a few integers
// carries those of its values that are known, under this key. Each is an int or nil.
type sizesNote struct{}

// maxSizes is the length of the longest tensor that may be a shape.
const maxSizes = 32

func knownSizes(t *tensor) []any {
	sizes, _ := (*engine.Tensor)(t).Note(sizesNote{}).([]any)
	return sizes
}

// static returns the value of a tensor that is known while it is traced, or nil.
func static(t *tensor) *tensor {
	if sizes := knownSizes(t); symbolic.Is(t) && sizes != nil && !slices.Contains(sizes, nil) {
		return withSizes(t, sizes)
	}
	if value := (*engine.Tensor)(t).Static(); value != nil {
		return (*tensor)(value.Detach())
	}
	return nil
}

// inferSizes returns what a trace knows of the values of t, or nil.
func inferSizes(t *tensor) []any {
	if t.DType() != tf.Int32 && t.DType() != tf.Int64 || t.Rank() > 1 || !t.Shape().Known() || t.Shape().Size() > maxSizes {
		return nil
	}
	if value := static(t); value != nil {
		sizes, _ := tf.Values[int](value)
		return anys(sizes)
	}
	if sizes := pickedSizes(t); sizes != nil || t.Rank() == 0 {
		return sizes
	}
	return StaticShape(tf.Fill(t.Detach(), 0, tf.Int32))
}

// pickedSizes follows an op that picks from a vector of sizes, where TensorFlow's inference gives up if any of those is unknown.
func pickedSizes(t *tensor) []any {
	n, output := symbolic.Producer(t)
	if n == nil || !slices.Contains([]opinfo.Axes{opinfo.StridedSlice, opinfo.Slice, opinfo.Unpack, opinfo.Gather}, n.Traits().Axes) || n.Stateful() {
		return nil
	}
	inputs := bridge.Wrap(n.Inputs)
	from, settings := inferSizes(inputs[0]), xslices.Map(inputs[1:], static)
	if from == nil || inputs[0].Rank() != 1 || slices.Contains(settings, nil) {
		return nil
	}
	picks, err := n.Rerun(nil, bridge.Unwrap(append([]*tensor{tf.Range(0, len(from), 1).Cast(t.DType())}, settings...)))
	if err != nil {
		return nil
	}
	places, _ := tf.Values[int]((*tensor)(picks[output]))
	return xslices.Map(places, func(place int) any { return from[place] })
}

// withSizes returns t with constants in the place of its known values.
func withSizes(t *tensor, sizes []any) *tensor {
	if !slices.ContainsFunc(sizes, func(size any) bool { return size != nil }) {
		return t
	}
	parts := make([]*tensor, len(sizes))
	for i, size := range sizes {
		if size == nil {
			parts[i] = t.Slice(tf.At(i))
		} else {
			parts[i] = tf.Constant(size, t.DType())
		}
	}
	if t.Rank() == 0 {
		return parts[0]
	}
	return tf.Stack(0, parts...)
}

// traceOn runs body in a trace, on stand-ins for the symbolic tensors among the inputs.
// It also gives body the symbolic tensor that each argument of the trace stands for.
func traceOn(inputs []*tensor, body func(c *layers.Call, traced []*tensor, sources map[engine.ID]*tensor) ([]*tensor, error)) error {
	if err := tensorlist.FirstFailure(inputs); err != nil {
		return err
	}
	trace, err := bridge.Trace("operation", tensorlist.Specs(symbolicAmong(inputs)), func(s *tf.Scope, standIns []*tensor) ([]*tensor, error) {
		traced, sources := slices.Clone(inputs), map[engine.ID]*tensor{}
		for i, t := range inputs {
			if symbolic.Is(t) {
				sources[idOf(standIns[0])] = t
				traced[i], standIns = withSizes(standIns[0], knownSizes(t)), standIns[1:]
			}
		}
		return body(layers.NewCall(s, false), traced, sources)
	})
	if err == nil {
		trace.Close()
	}
	return err
}

func idOf(t *tensor) engine.ID { return (*engine.Tensor)(t).ID() }

func symbolicAmong(tensors []*tensor) []*tensor {
	return slices.DeleteFunc(slices.Clone(tensors), func(t *tensor) bool { return !symbolic.Is(t) })
}

// Apply makes the operation a part of the model that its inputs belong to.
func (o *Operation) Apply(inputs []*tensor) (outputs []*tensor, err error) {
	sources := symbolicAmong(inputs)
	if len(sources) == 0 {
		return nil, errors.New("none of its arguments comes from the model's inputs")
	}
	inputs = xslices.Map(inputs, (*tensor).Detach)
	err = traceOn(inputs, func(c *layers.Call, traced []*tensor, _ map[engine.ID]*tensor) ([]*tensor, error) {
		results, err := c.ApplyWith(o, nil, traced...)
		if err != nil {
			return nil, err
		}
		outputs = symbolic.New(symbolic.Applied{Layer: o, Inputs: inputs}, sources, tensorlist.Specs(results))
		for i, y := range results {
			if sizes := inferSizes(y); len(sizes) > 0 {
				(*engine.Tensor)(outputs[i]).SetNote(sizesNote{}, sizes)
			}
		}
		if o.function.givesRagged {
			(*engine.Tensor)(outputs[0]).SetNote(splitsNote{}, outputs[1])
		}
		return results, nil
	})
	return outputs, err
}
