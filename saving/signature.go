package saving

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/saving/internal/rowwise"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A Signature is one function of a model, with named inputs and outputs.
//
// A sparse or ragged tensor is passed as its parts, which have keys such as
// "x/indices", "x/values" and "x/dense_shape", or "x/values" and
// "x/row_splits_0". TensorFlow 2 numbers the parts of an input itself: "x", "x_1", "x_2".
type Signature struct {
	key      string
	def      *tfpb.SignatureDef
	inputs   []input   // In the order that run takes them.
	outputs  []tf.Spec // In the order that run returns them.
	stateful bool
	err      error
	batchErr func() error
	life     *lifetime
	run      func(s *engine.Scope, inputs []*engine.Tensor) ([]*engine.Tensor, error)
	// function lends what run computes, for LiteRT. It is nil for a .tflite file.
	function func(ctx context.Context, use func(*exec.Executable) error) error
}

type input struct {
	tf.Spec
	accepts  tf.Shape
	fallback *tf.Tensor // Used if the caller gives none.
}

// newSignature returns a signature that lacks only its run function.
func newSignature(life *lifetime, key string, def *tfpb.SignatureDef, inputs, outputs []tf.Spec, found audit) *Signature {
	sig := &Signature{key: key, def: def, outputs: outputs, stateful: found.stateful, life: life}
	sig.fail(found.err)
	sig.batchErr = sync.OnceValue(func() error { return sig.checkRows(found.index) })
	for _, spec := range inputs {
		in := input{Spec: spec, accepts: spec.Shape}
		if value := def.Defaults[spec.Name]; value != nil {
			in.fallback = (*tf.Tensor)(engine.FromProto(value))
		}
		sig.inputs = append(sig.inputs, in)
	}
	return sig
}

// fail keeps the first reason why the signature cannot run.
func (sig *Signature) fail(reason error) {
	if sig.err == nil && reason != nil {
		sig.err = fmt.Errorf("the signature %q cannot run: %w", sig.key, reason)
	}
}

// Key returns the name under which the model lists the signature.
func (sig *Signature) Key() string {
	if sig == nil {
		return ""
	}
	return sig.key
}

// Method returns the kind of request that the signature is for, such as "tensorflow/serving/predict".
func (sig *Signature) Method() string {
	if sig == nil {
		return ""
	}
	return sig.def.GetMethodName()
}

// Inputs describes the inputs, sorted by name.
func (sig *Signature) Inputs() []tf.Spec {
	if sig == nil {
		return nil
	}
	return sortedByName(sig.inputSpecs())
}

func (sig *Signature) inputSpecs() []tf.Spec {
	return xslices.Map(sig.inputs, func(in input) tf.Spec { return in.Spec })
}

// Outputs describes the outputs, sorted by name.
func (sig *Signature) Outputs() []tf.Spec {
	if sig == nil {
		return nil
	}
	return sortedByName(sig.outputs)
}

// Stateful reports whether a call may change the model or draw random numbers,
// so that two calls with equal inputs may differ.
func (sig *Signature) Stateful() bool {
	if sig == nil {
		return false
	}
	return sig.stateful
}

// Err returns why every call would fail, and what to do about it, or nil. The
// causes are a variable that the checkpoint lacks, an op with no kernel on this
// machine, and a callback into Python.
func (sig *Signature) Err() error {
	if sig == nil {
		return sig.unmade()
	}
	return sig.err
}

// BatchErr returns why requests cannot safely be merged into one call, or nil if they
// can: when an analysis of the graph proves that each row of every output depends only
// on the same row of the inputs. The first call makes the analysis.
func (sig *Signature) BatchErr() error {
	if err := sig.unmade(); err != nil {
		return err
	}
	return sig.batchErr()
}

func (sig *Signature) checkRows(index *graphdef.Index) error {
	if sig.err != nil {
		return sig.err
	}
	inputs, outputs := graphdef.Flatten(sig.def.Inputs), graphdef.Flatten(sig.def.Outputs)
	if len(outputs.Specs) == 0 {
		return errors.New("only a model's signatures with outputs are analysed")
	}
	for _, infos := range []map[string]*tfpb.TensorInfo{sig.def.Inputs, sig.def.Outputs} {
		for _, name := range slices.Sorted(maps.Keys(infos)) {
			if infos[name].GetName() == "" {
				return fmt.Errorf("%q is a sparse or ragged tensor", name)
			}
		}
	}
	inputs.Specs = sig.Inputs() // These are corrected where the definition contradicts the graph.
	return rowwise.Check(index, inputs, outputs)
}

// MarshalBinary returns the signature as a serialized tensorflow.SignatureDef.
func (sig *Signature) MarshalBinary() ([]byte, error) {
	if err := sig.unmade(); err != nil {
		return nil, err
	}
	return proto.MarshalOptions{Deterministic: true}.Marshal(sig.def)
}

// Predict runs the signature. The outputs are the caller's, and outlive ctx and
// the model. A deadline ends the call after its running kernels, and so does
// cancellation unless the model runs in a [Session].
func (sig *Signature) Predict(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	return sig.Call(tf.NewScope(ctx), inputs)
}

// Call runs the signature in s like a traced function of your own: eagerly,
// into a trace, or under a tape, which then has gradients for the inputs and
// for [Model.Variables]. A model in a [Session] can only be called eagerly.
func (sig *Signature) Call(s *tf.Scope, inputs tf.Named) (tf.Named, error) {
	if err := sig.unmade(); err != nil {
		return nil, err
	}
	if sig.err != nil {
		return nil, sig.err
	}
	arguments, err := sig.arrange(inputs)
	if err != nil {
		return nil, err
	}
	if err := sig.life.enter(); err != nil {
		return nil, err
	}
	defer sig.life.leave()
	results, err := sig.run(sig.life.scope(engine.ScopeOf((*engine.Scope)(s), arguments)), arguments)
	if err != nil {
		return nil, err
	}
	outputs := make(tf.Named, len(results))
	for i, result := range results {
		outputs[sig.outputs[i].Name] = (*tf.Tensor)(result)
	}
	return outputs, nil
}

// arrange checks the inputs and puts them in order.
func (sig *Signature) arrange(given tf.Named) ([]*engine.Tensor, error) {
	arguments := make([]*engine.Tensor, len(sig.inputs))
	used := 0
	for i, in := range sig.inputs {
		t := given[in.Name]
		if t != nil {
			used++
		} else if t = in.fallback; t == nil {
			return nil, sig.wrongKeys(given)
		}
		if err := t.Err(); err != nil {
			return nil, fmt.Errorf("input %q: %w", in.Name, err)
		}
		arguments[i] = (*engine.Tensor)(t)
		if t.DType() != in.DType || !arguments[i].Shape().Compatible(engine.Shape(in.accepts)) {
			return nil, tf.Errorf(tf.InvalidArgument, "input %q of %q must be %v %v, got %v %v",
				in.Name, sig.key, in.DType, in.Shape, t.DType(), t.Shape())
		}
	}
	if used != len(given) {
		return nil, sig.wrongKeys(given)
	}
	return arguments, nil
}

func (sig *Signature) wrongKeys(given tf.Named) error {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(key string) bool { return given[key] == nil })
	return tf.Errorf(tf.InvalidArgument, "the inputs of %q are %s, got %s", sig.key, listOf(tensorlist.Names(sig.Inputs())), listOf(keys))
}
