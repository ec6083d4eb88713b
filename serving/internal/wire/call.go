// Package wire answers TensorFlow Serving's request messages from one version of a
// model. gRPC, REST and warm-up share it.
package wire

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Version is a *serving.Version.
type Version interface {
	Name() string
	Number() int64
	Model() *saving.Model
	Signatures() []typed.Signature
	Predict(ctx context.Context, signature string, inputs tf.Named) (tf.Named, error)
}

// Call answers requests, of whose model spec it reads only the signature's name.
type Call struct {
	Version       Version
	TensorBytes   int64 // the limit on a request's inputs
	AnswerBytes   int64 // the limit on its outputs
	TensorContent bool  // send outputs as raw bytes, not in the typed fields
}

// Spec says what answered.
func (c Call) Spec(signature string) *servingpb.ModelSpec {
	return &servingpb.ModelSpec{
		Name:          c.Version.Name(),
		VersionChoice: &servingpb.ModelSpec_Version{Version: wrapperspb.Int64(c.Version.Number())},
		SignatureName: signature,
	}
}

func signatureKey(spec *servingpb.ModelSpec) string {
	return cmp.Or(spec.GetSignatureName(), saving.DefaultSignature)
}

// Signatures returns the version's metadata.
func (c Call) Signatures() (all *servingpb.SignatureDefMap, err error) {
	all = &servingpb.SignatureDefMap{SignatureDef: map[string]*tfpb.SignatureDef{}}
	for _, s := range c.Version.Model().Signatures() {
		if all.SignatureDef[s.Key()], err = SignatureDef(s); err != nil {
			return nil, err
		}
	}
	if own := c.Version.Signatures(); len(own) > 0 {
		all.SignatureDef[saving.DefaultSignature], err = SignatureDef(own[0])
	}
	return all, err
}

// Predict answers a predict request.
func (c Call) Predict(ctx context.Context, request *servingpb.PredictRequest) (*servingpb.PredictResponse, error) {
	key := signatureKey(request.GetModelSpec())
	signature, err := Find(c.Version, key, func() []string { return slices.Collect(maps.Keys(request.GetInputs())) })
	if err != nil {
		return nil, WithCode(tf.FailedPrecondition, err)
	}
	wanted, err := filterOutputs(signature, request.GetOutputFilter())
	if err != nil {
		return nil, err
	}
	inputs, err := c.decode(request.GetInputs())
	if err != nil {
		return nil, err
	}
	defer host.Close(inputs)
	outputs, err := c.Run(ctx, signature, inputs, wanted)
	if err != nil {
		return nil, err
	}
	defer host.Close(outputs)
	response := &servingpb.PredictResponse{ModelSpec: c.Spec(key), Outputs: map[string]*tfpb.TensorProto{}}
	for _, name := range wanted {
		err := host.View([]*tf.Tensor{outputs[name]}, func(values []host.Tensor) error {
			response.Outputs[name] = c.encode(values[0])
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return response, nil
}

func filterOutputs(signature typed.Signature, filter []string) ([]string, error) {
	taken := map[string]bool{}
	for _, spec := range signature.Outputs() {
		taken[spec.Name] = false
	}
	all := slices.Sorted(maps.Keys(taken))
	if len(filter) == 0 {
		return all, nil
	}
	for _, name := range filter {
		if twice, exists := taken[name]; twice || !exists {
			return nil, Errorf(tf.InvalidArgument, "output_filter has %.100q; it may have each of %q once", name, all)
		}
		taken[name] = true
	}
	return filter, nil
}
