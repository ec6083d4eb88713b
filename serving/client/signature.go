package client

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/remote"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

const (
	defaultSignature = "serving_default"
	initSignature    = "__saved_model_init_op" // which TensorFlow Serving lists, though it is not for calling
)

// A description is a signature as one version's metadata has it.
type description struct {
	key             string
	version         *int64 // nil if the server does not say
	inputs, outputs []tf.Spec
	optional        []tf.Spec // the inputs whose default is empty, which are not among the others
}

// describe reads the target's metadata, in one try.
func describe(ctx context.Context, p protocol, target Target, key string) (d description, err error) {
	spec, metadata, err := p.metadata(ctx, target)
	if err != nil {
		return d, err
	}
	all := metadata.GetSignatureDef()
	delete(all, initSignature)
	keys := slices.Sorted(maps.Keys(all))
	if d.key = cmp.Or(key, defaultSignature); key == "" && len(keys) == 1 {
		d.key = keys[0]
	}
	def, ok := all[d.key]
	if !ok {
		return d, tf.Errorf(tf.NotFound, "model %q has no signature %q; it has %.100q", target.Model, d.key, keys)
	}
	if version := spec.GetVersion(); version != nil {
		d.version = &version.Value
	}
	if d.inputs, err = specsOf(def.GetInputs()); err == nil {
		d.outputs, err = specsOf(def.GetOutputs())
	}
	// An input whose default has values stays among the inputs, as it does for a model in this process.
	isOptional := func(spec tf.Spec) bool {
		return base.ShapeFromProto(def.GetDefaults()[spec.Name].GetTensorShape()).Size() == 0
	}
	d.optional = slices.DeleteFunc(slices.Clone(d.inputs), func(spec tf.Spec) bool { return !isOptional(spec) })
	d.inputs = slices.DeleteFunc(d.inputs, isOptional)
	return d, err
}

func specsOf(infos map[string]*tfpb.TensorInfo) (specs []tf.Spec, err error) {
	for _, name := range slices.Sorted(maps.Keys(infos)) {
		info := infos[name]
		if info.GetCooSparse() != nil || info.GetCompositeTensor() != nil {
			return nil, tf.Errorf(tf.Unimplemented, "the signature's %.100q is sparse or ragged, and the client takes only dense tensors", name)
		}
		var shape base.Shape
		if info.GetTensorShape() != nil {
			shape = base.ShapeFromProto(info.GetTensorShape())
		}
		if err := base.CheckPartial(shape); err != nil {
			return nil, unreadable("metadata", err)
		}
		specs = append(specs, tf.Spec{Name: name, DType: tf.DType(info.GetDtype() % base.RefOffset), Shape: tf.Shape(shape)})
	}
	return specs, nil
}

// send is what [typed.Predictor] calls in place of Predict.
type send = remote.Func

// A Signature is a signature of a model on a server. Give it to [typed.NewPredictor] to predict with structs.
// It is safe for concurrent use. Each call goes to the version that its target selects at that time.
type Signature struct {
	send
	description
}

var _ typed.Signature = (*Signature)(nil)

// Signature reads a signature from the server's metadata, or the default one if key is empty.
func (c *Client) Signature(ctx context.Context, target Target, key string) (*Signature, error) {
	if c == nil || c.protocol == nil {
		return nil, tf.Errorf(tf.InvalidArgument, "the client is nil, or does not come from NewREST or NewGRPC")
	}
	if err := target.check(); err != nil {
		return nil, err
	}
	target = target.at(target.Version)
	s := &Signature{}
	err := c.retry(ctx, func(ctx context.Context) (err error) {
		s.description, err = describe(ctx, c.protocol, target, key)
		return err
	})
	if err != nil {
		return nil, err
	}
	try := c.protocol.predictor(target, s.description)
	s.send = func(ctx context.Context, request remote.Request) (answer remote.Answer, err error) {
		err = c.retry(ctx, func(ctx context.Context) (err error) {
			answer, err = try(ctx, request)
			return err
		})
		if err == nil {
			reportVersion(ctx, answer.Version)
			err = s.checkOutputs(answer.Outputs, request.Outputs)
		}
		return answer, err
	}
	return s, nil
}

// checkOutputs refuses an answer whose wanted outputs are not as they were described.
func (d description) checkOutputs(outputs remote.Values, wanted []string) error {
	for _, spec := range d.outputs {
		if outputs[spec.Name].DType != spec.DType && slices.Contains(wanted, spec.Name) {
			return tf.Errorf(tf.FailedPrecondition, "the model no longer gives the output %q as %v: call Client.Signature again, and make a new predictor", spec.Name, spec.DType)
		}
	}
	return nil
}

// Inputs describes the inputs that Predict needs, sorted by name, as they were when the signature was read.
func (s *Signature) Inputs() []tf.Spec {
	if s == nil {
		return nil
	}
	return cloneSpecs(s.inputs)
}

// OptionalInputs describes those that it also takes, such as a text classifier's text_pair.
func (s *Signature) OptionalInputs() []tf.Spec {
	if s == nil {
		return nil
	}
	return cloneSpecs(s.optional)
}

// Outputs describes the outputs, sorted by name, as they were when the signature was read.
func (s *Signature) Outputs() []tf.Spec {
	if s == nil {
		return nil
	}
	return cloneSpecs(s.outputs)
}

func cloneSpecs(specs []tf.Spec) []tf.Spec {
	return xslices.Map(specs, func(spec tf.Spec) tf.Spec {
		spec.Shape = slices.Clone(spec.Shape)
		return spec
	})
}

// Predict runs the signature on the server, which checks the inputs. The caller closes the outputs.
func (s *Signature) Predict(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	if s == nil || s.send == nil {
		return nil, tf.Errorf(tf.InvalidArgument, "the signature is nil, or does not come from Client.Signature")
	}
	values := make(remote.Values, len(inputs))
	for name, t := range inputs {
		var err error
		if values[name], err = host.Read(t); err != nil {
			return nil, fmt.Errorf("input %q: %w", name, err)
		}
	}
	answer, err := s.send(ctx, remote.Request{Inputs: values})
	if err != nil {
		return nil, err
	}
	outputs := make(tf.Named, len(answer.Outputs))
	for name, value := range answer.Outputs {
		t := value.Native()
		if outputs[name] = t; t.Err() != nil {
			defer host.Close(outputs)
			return nil, fmt.Errorf("output %q: %w", name, t.Err())
		}
	}
	return outputs, nil
}
