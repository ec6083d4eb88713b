package serving

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
)

var messageJSON = protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}

func (e *exchange) health(context.Context) error {
	e.answer = append(e.answer, "{}"...)
	return nil
}

func (e *exchange) readiness(ctx context.Context) error {
	return cmp.Or(e.manager.Ready(), e.health(ctx))
}

func (e *exchange) status(context.Context) error {
	statuses, err := e.manager.Status(e.target)
	if err != nil {
		return err
	}
	response := &servingpb.GetModelStatusResponse{}
	for _, s := range statuses {
		response.ModelVersionStatus = append(response.ModelVersionStatus, wire.VersionStatus(s.Version, int(s.State), s.Err))
	}
	e.answer, err = messageJSON.MarshalAppend(e.answer, response)
	return err
}

func parseOptions(call wire.Call) tensorjson.Options {
	return tensorjson.Options{TensorBytes: call.TensorBytes, IgnoreTrailing: true, Rows: call.Version.(*Version).rowRules}
}

func (e *exchange) predict(ctx context.Context, call wire.Call) error {
	var signature typed.Signature
	request, err := tensorjson.ParsePredict(e.body.Bytes(), func(key string) (_ []tf.Spec, err error) {
		if signature, err = wire.Find(call.Version, key, func() []string { return tensorjson.InputNames(e.body.Bytes()) }); err != nil {
			return nil, wire.WithCode(tf.InvalidArgument, err)
		}
		return signature.Inputs(), nil
	}, parseOptions(call))
	if err != nil {
		return err
	}
	defer host.Close(request.Inputs)
	e.format = request.Format
	e.outputs, err = call.Run(ctx, signature, request.Inputs, nil)
	return err
}

// examples reads the body of a classify or regress request.
func (e *exchange) examples(call wire.Call) (*servingpb.ModelSpec, *servingpb.Input, error) {
	request, err := tensorjson.ParseExamples(e.body.Bytes(), parseOptions(call))
	if err != nil {
		return nil, nil, err
	}
	return &servingpb.ModelSpec{SignatureName: request.Signature}, &servingpb.Input{Kind: &servingpb.Input_ExampleListWithContext{
		ExampleListWithContext: &servingpb.ExampleListWithContext{Examples: request.Examples, Context: request.Context},
	}}, nil
}

func (e *exchange) classify(ctx context.Context, call wire.Call) error {
	spec, input, err := e.examples(call)
	if err != nil {
		return err
	}
	response, err := call.Classify(ctx, &servingpb.ClassificationRequest{ModelSpec: spec, Input: input})
	if err != nil {
		return err
	}
	results := response.Result.Classifications
	e.writeResults(len(results), func(dst []byte, i int) []byte {
		classes := results[i].Classes
		return tensorjson.AppendList(dst, len(classes), func(dst []byte, j int) []byte {
			dst = tensorjson.AppendString(append(dst, '['), classes[j].Label)
			return append(e.nonFinite.AppendFloat(append(dst, ','), float64(classes[j].Score), 32), ']')
		})
	})
	return nil
}

func (e *exchange) regress(ctx context.Context, call wire.Call) error {
	spec, input, err := e.examples(call)
	if err != nil {
		return err
	}
	response, err := call.Regress(ctx, &servingpb.RegressionRequest{ModelSpec: spec, Input: input})
	if err != nil {
		return err
	}
	results := response.Result.Regressions
	e.writeResults(len(results), func(dst []byte, i int) []byte {
		return e.nonFinite.AppendFloat(dst, float64(results[i].Value), 32)
	})
	return nil
}

func (e *exchange) writeResults(n int, result func(dst []byte, i int) []byte) {
	e.answer = append(tensorjson.AppendList(append(e.answer, `{"results":`...), n, result), '}')
}

func (e *exchange) metadata(_ context.Context, call wire.Call) error {
	signatures, err := call.Signatures()
	if err != nil {
		return err
	}
	signaturesJSON, err := messageJSON.Marshal(signatures)
	if err != nil {
		return err
	}
	specJSON, err := messageJSON.Marshal(call.Spec(""))
	e.answer = fmt.Appendf(e.answer, `{"model_spec":%s,"metadata":{"signature_def":%s}}`, specJSON, signaturesJSON)
	return err
}
