package serving

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/tensorjson"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
)

var messageJSON = protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}

func (h *handler) status(e *exchange, target Target) error {
	statuses, err := h.manager.Status(target)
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

func (h *handler) call(ctx context.Context, e *exchange, target Target, verb string) error {
	limits := tensorjson.Limits{TensorBytes: h.manager.options.Limits.TensorBytes}
	return h.manager.Use(ctx, target, func(ctx context.Context, v *Version) error {
		call := wire.Call{Version: v, TensorBytes: limits.TensorBytes}
		switch verb {
		case "predict":
			return e.predict(ctx, v, limits)
		case "metadata":
			return e.metadata(call)
		}
		request, err := tensorjson.ParseExamples(e.body.Bytes(), limits)
		if err != nil {
			return err
		}
		spec := &servingpb.ModelSpec{SignatureName: request.Signature}
		input := &servingpb.Input{Kind: &servingpb.Input_ExampleListWithContext{
			ExampleListWithContext: &servingpb.ExampleListWithContext{Examples: request.Examples, Context: request.Context},
		}}
		if verb == "classify" {
			return e.classify(ctx, call, &servingpb.ClassificationRequest{ModelSpec: spec, Input: input})
		}
		return e.regress(ctx, call, &servingpb.RegressionRequest{ModelSpec: spec, Input: input})
	})
}

func (e *exchange) predict(ctx context.Context, v *Version, limits tensorjson.Limits) error {
	request, err := tensorjson.ParsePredict(e.body.Bytes(), func(key string) ([]tf.Spec, error) {
		signature, err := v.saved.Signature(key)
		if err != nil {
			return nil, wire.WithCode(tf.InvalidArgument, err)
		}
		return signature.Inputs(), nil
	}, limits)
	if err != nil {
		return err
	}
	defer host.Close(request.Inputs)
	outputs, err := v.Predict(ctx, request.Signature, request.Inputs)
	if err != nil {
		return err
	}
	defer host.Close(outputs)
	e.answer, err = tensorjson.AppendOutputs(e.answer, outputs, request.Format)
	return err
}

func (e *exchange) classify(ctx context.Context, call wire.Call, request *servingpb.ClassificationRequest) error {
	response, err := call.Classify(ctx, request)
	if err != nil {
		return err
	}
	results := response.Result.Classifications
	e.writeResults(len(results), func(dst []byte, i int) []byte {
		classes := results[i].Classes
		return tensorjson.AppendList(dst, len(classes), func(dst []byte, j int) []byte {
			dst = tensorjson.AppendString(append(dst, '['), classes[j].Label)
			return append(tensorjson.AppendFloat(append(dst, ','), float64(classes[j].Score), 32), ']')
		})
	})
	return nil
}

func (e *exchange) regress(ctx context.Context, call wire.Call, request *servingpb.RegressionRequest) error {
	response, err := call.Regress(ctx, request)
	if err != nil {
		return err
	}
	results := response.Result.Regressions
	e.writeResults(len(results), func(dst []byte, i int) []byte {
		return tensorjson.AppendFloat(dst, float64(results[i].Value), 32)
	})
	return nil
}

func (e *exchange) writeResults(n int, result func(dst []byte, i int) []byte) {
	e.answer = append(tensorjson.AppendList(append(e.answer, `{"results":`...), n, result), '}')
}

func (e *exchange) metadata(call wire.Call) error {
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
