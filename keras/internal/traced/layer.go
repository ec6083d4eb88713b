// Package traced runs the functions of a loaded SavedModel as layers: a layer of Keras 2
// whose class is in Python alone, a TFSMLayer, or TensorFlow Hub's KerasLayer.
package traced

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/savedobjects"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A Source is a loaded SavedModel, which stays open while a layer or its loader uses it.
type Source struct {
	*savedobjects.Graph
	model *saving.Model
	users atomic.Int32
}

// Open loads a TensorFlow 2 SavedModel for one user, who must release it.
func Open(ctx context.Context, dir string, tags []string) (*Source, error) {
	model, err := saving.LoadWith(ctx, dir, saving.LoadOptions{Tags: tags})
	if err != nil {
		return nil, err
	}
	s := &Source{Graph: savedobjects.Of(model), model: model}
	if s.users.Add(1); s.Graph == nil {
		return nil, errors.Join(tf.Errorf(tf.Unimplemented, "%s can only predict, as a model of TensorFlow 1 does, and cannot be a layer", dir), s.Close())
	}
	return s, nil
}

// Close ends one use.
func (s *Source) Close() error {
	if s.users.Add(-1) > 0 {
		return nil
	}
	return s.model.Close()
}

// Loaded returns the variables that have been read so far.
func (s *Source) Loaded() []*tf.Variable { return s.model.Variables() }

// Variables returns the live variables among some objects, each once.
func (s *Source) Variables(ids []savedobjects.ID) ([]*tf.Variable, error) {
	seen := map[savedobjects.ID]bool{}
	return xslices.TryMap(slices.DeleteFunc(slices.Clone(ids), func(id savedobjects.ID) bool {
		drop := seen[id] || s.Node(id).GetVariable() == nil
		seen[id] = true
		return drop
	}), s.Variable)
}

// Penalties returns a trace of each function in an object's list of regularization losses.
func (s *Source) Penalties(id savedobjects.ID) (penalties []savedobjects.Trace) {
	for _, function := range s.Items(s.Child(id, "regularization_losses")) {
		traces := s.Traces(function)
		penalties = append(penalties, traces[:min(len(traces), 1)]...)
	}
	return penalties
}

// Weights returns the variables in an object's lists, the trainable ones first. If
// the object trains, it marks the others as not trainable, as those of its frozen parts must be.
func (s *Source) Weights(id savedobjects.ID, trains bool) ([]*tf.Variable, error) {
	if trains {
		if err := s.FreezeUnlisted(id); err != nil {
			return nil, err
		}
	}
	return s.Variables(append(s.Items(s.Child(id, "trainable_variables")), s.Items(s.Child(id, "variables"))...))
}

// A Layer calls the trace that fits its inputs and the mode.
type Layer struct {
	layers.Base
	source *Source

	// Traces are those to choose from, and TrainingTraces, if set, replace them in training.
	Traces, TrainingTraces []savedobjects.Trace
	// Arguments are given to every call.
	Arguments map[string]any
	// Weights are the source's variables that the layer lists, in the order of files.
	Weights []*tf.Variable
	// Penalties are the traces that give the losses of its regularizers.
	Penalties []savedobjects.Trace

	// ReturnsLosses says that a result is a pair: the outputs, and losses to add.
	ReturnsLosses bool
	// TracedFrozen says that the traces for training change no weight, so that a frozen layer may use them.
	TracedFrozen bool
	// OutputKey picks one output from a dict.
	OutputKey string
}

// New returns a layer of a class. Encode gives its entry in a file, or the reason why no file can hold it.
func New(source *Source, class string, encode func(*Layer) (any, error)) *Layer {
	l := &Layer{source: source}
	anatomy.Of(&l.Base).Foreign = &anatomy.Foreign{
		Class: class, Encode: func() (any, error) { return encode(l) }, Penalties: l.penalties, Closer: source,
	}
	return l
}

// Build implements layers.Layer.
func (l *Layer) Build(b *layers.Builder) error {
	b.KeepDTypes()
	for _, v := range l.Weights {
		b.Borrow(v)
	}
	if b.Err() == nil {
		l.source.users.Add(1)
	}
	return nil
}

// Call implements layers.Layer.
func (l *Layer) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	training := c.Training() && (!c.Frozen() || l.TracedFrozen)
	traces, named := l.Traces, map[string]any{}
	if training && l.TrainingTraces != nil {
		traces = l.TrainingTraces
	}
	maps.Copy(named, l.Arguments)
	maps.Copy(named, c.Args())
	trace, arguments, err := choose(traces, inputs, named, training)
	if err != nil {
		return nil, err
	}
	results, err := trace.Call(c.Scope(), arguments)
	if err != nil {
		return nil, err
	}
	specs, nesting := Flatten(trace.Result)
	if len(specs) != len(results) {
		return nil, tf.Errorf(tf.Unimplemented, "it returns a sparse or ragged tensor")
	}
	pick := func(nesting any) (picked []*tf.Tensor) {
		config.MapLeaves(nesting, func(i int) any {
			picked = append(picked, withShape(results[i], specs[i].Shape))
			return nil
		})
		return picked
	}
	if pair, _ := nesting.([]any); l.ReturnsLosses && len(pair) == 2 {
		for _, loss := range pick(pair[1]) {
			c.AddLoss(loss)
		}
		nesting = pair[0]
	}
	if keyed, _ := nesting.(config.Dict); l.OutputKey != "" {
		if nesting = keyed[l.OutputKey]; nesting == nil {
			return nil, tf.Errorf(tf.NotFound, "the function has no output %.100q; its keys are %.100q", l.OutputKey, slices.Sorted(maps.Keys(keyed)))
		}
	}
	return pick(nesting), nil
}

// withShape gives a tensor the sizes that Python knew, where they cannot be inferred here.
func withShape(t *tf.Tensor, known tf.Shape) *tf.Tensor {
	if known == nil || covers(known, t.Shape()) {
		return t
	}
	return op.EnsureShape(t, known)
}

func (l *Layer) penalties(s *tf.Scope) (losses []*tf.Tensor) {
	for _, trace := range l.Penalties {
		results, err := trace.Call(s, nil)
		if losses = append(losses, results...); err != nil {
			losses = append(losses, tf.Failed(err))
		}
	}
	return losses
}

// Flatten returns the tensors of a Python value, and the value with their indices in their place.
func Flatten(value any) (specs []tf.Spec, nesting any) {
	nesting = config.MapLeaves(value, func(spec tf.Spec) any {
		specs = append(specs, spec)
		return len(specs) - 1
	})
	return specs, nesting
}
