package client

import (
	"context"
	"fmt"
	"math"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tfgopher/tfgopher/internal/formats/tensorproto"
	"github.com/tfgopher/tfgopher/internal/remote"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// NewGRPC returns a client that calls through a connection, which stays the caller's to close.
func NewGRPC(conn grpc.ClientConnInterface, options Options) (*Client, error) {
	if plain, ok := conn.(*grpc.ClientConn); conn == nil || ok && plain == nil {
		return nil, tf.Errorf(tf.InvalidArgument, "the gRPC connection is nil")
	}
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	return &Client{protocol: &overGRPC{conn, options}, options: options}, nil
}

type overGRPC struct {
	conn    grpc.ClientConnInterface
	options Options
}

func (g *overGRPC) invoke(ctx context.Context, method string, request, response proto.Message) error {
	if g.options.Token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+g.options.Token)
	}
	limit := grpc.MaxCallRecvMsgSize(int(min(g.options.AnswerBytes, math.MaxInt32)))
	switch err := g.conn.Invoke(ctx, "/tensorflow.serving.PredictionService/"+method, request, response, limit); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ended(ctx, err)
	default:
		s := status.Convert(err)
		return failure(tf.Code(s.Code()), s.Message(), err)
	}
}

func modelSpec(target Target, key string) *servingpb.ModelSpec {
	spec := &servingpb.ModelSpec{Name: target.Model, SignatureName: key}
	if target.Version != nil {
		spec.VersionChoice = &servingpb.ModelSpec_Version{Version: wrapperspb.Int64(*target.Version)}
	} else if target.Label != "" {
		spec.VersionChoice = &servingpb.ModelSpec_VersionLabel{VersionLabel: target.Label}
	}
	return spec
}

func (g *overGRPC) metadata(ctx context.Context, target Target) (*servingpb.ModelSpec, *servingpb.SignatureDefMap, error) {
	const field = "signature_def"
	request := &servingpb.GetModelMetadataRequest{ModelSpec: modelSpec(target, ""), MetadataField: []string{field}}
	response, signatures := &servingpb.GetModelMetadataResponse{}, &servingpb.SignatureDefMap{}
	if err := g.invoke(ctx, "GetModelMetadata", request, response); err != nil {
		return nil, nil, err
	}
	// Our copy of the message has another name than the Any gives, so UnmarshalTo would refuse it.
	if err := proto.Unmarshal(response.GetMetadata()[field].GetValue(), signatures); err != nil {
		return nil, nil, unreadable("metadata", err)
	}
	return response.GetModelSpec(), signatures, nil
}

func (g *overGRPC) predictor(target Target, d description) remote.Func {
	return func(ctx context.Context, r remote.Request) (remote.Answer, error) {
		request := &servingpb.PredictRequest{
			ModelSpec: modelSpec(target.at(r.Version), d.key), Inputs: make(map[string]*tfpb.TensorProto, len(r.Inputs)), OutputFilter: r.Outputs,
		}
		for name, value := range r.Inputs {
			request.Inputs[name] = tensorproto.Encode(value)
		}
		response := &servingpb.PredictResponse{}
		if err := g.invoke(ctx, "Predict", request, response); err != nil {
			return remote.Answer{}, err
		}
		return g.decode(response)
	}
}

func (g *overGRPC) decode(response *servingpb.PredictResponse) (answer remote.Answer, err error) {
	if version := response.GetModelSpec().GetVersion(); version != nil {
		answer.Version = &version.Value
	}
	answer.Outputs = make(remote.Values, len(response.GetOutputs()))
	var total float64
	for name, message := range response.GetOutputs() {
		if total += tensorproto.DecodedSize(message); total > float64(g.options.AnswerBytes) {
			return answer, tooLarge(g.options.AnswerBytes)
		}
		if answer.Outputs[name], err = tensorproto.Decode(message); err != nil {
			return answer, unreadable(fmt.Sprintf("output %.100q", name), err)
		}
	}
	return answer, nil
}
