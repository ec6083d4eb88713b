package grpc

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/internal/door"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
)

type services struct {
	manager *serving.Manager
	door    *door.Door
	options Options
}

func targetOf(spec *servingpb.ModelSpec) serving.Target {
	target := serving.Target{Model: spec.GetName(), Label: spec.GetVersionLabel()}
	if version := spec.GetVersion(); version != nil {
		target.Version = &version.Value
	}
	return target
}

var versionKey = strings.ToLower(door.VersionHeader)

func (s *services) use(ctx context.Context, spec *servingpb.ModelSpec, f func(context.Context, wire.Call) error) error {
	return s.manager.Use(ctx, targetOf(spec), func(ctx context.Context, v *serving.Version) error {
		// This fails only if an interceptor has sent the header already.
		_ = grpc.SetHeader(ctx, metadata.MD{versionKey: {strconv.FormatInt(v.Number(), 10)}})
		limits := s.manager.Limits()
		return f(ctx, wire.Call{Version: v, TensorBytes: limits.TensorBytes, AnswerBytes: limits.AnswerBytes, TensorContent: s.options.TensorContent})
	})
}

// onVersion makes a method that runs on the version that its request names.
func onVersion[Request interface{ GetModelSpec() *servingpb.ModelSpec }, Response any](
	s *services, method func(wire.Call, context.Context, Request) (Response, error),
) func(context.Context, Request) (Response, error) {
	return func(ctx context.Context, request Request) (response Response, err error) {
		err = s.use(ctx, request.GetModelSpec(), func(ctx context.Context, call wire.Call) error {
			response, err = method(call, ctx, request)
			return err
		})
		return response, err
	}
}

func (s *services) multiInference(ctx context.Context, request *servingpb.MultiInferenceRequest) (response *servingpb.MultiInferenceResponse, err error) {
	if len(request.Tasks) == 0 {
		return nil, wire.Errorf(tf.InvalidArgument, "the request has no tasks")
	}
	err = s.use(ctx, request.Tasks[0].GetModelSpec(), func(ctx context.Context, call wire.Call) error {
		response, err = call.MultiInference(ctx, request)
		return err
	})
	return response, err
}

func modelMetadata(call wire.Call, _ context.Context, request *servingpb.GetModelMetadataRequest) (*servingpb.GetModelMetadataResponse, error) {
	const field = "signature_def"
	if !slices.Equal(slices.Compact(request.MetadataField), []string{field}) {
		return nil, wire.Errorf(tf.InvalidArgument, "metadata_field must be %q, the only one", field)
	}
	signatures, err := call.Signatures()
	if err != nil {
		return nil, err
	}
	packed := &anypb.Any{TypeUrl: "type.googleapis.com/tensorflow.serving.SignatureDefMap"}
	packed.Value, err = proto.Marshal(signatures)
	return &servingpb.GetModelMetadataResponse{ModelSpec: call.Spec(""), Metadata: map[string]*anypb.Any{field: packed}}, err
}

func (s *services) status(_ context.Context, request *servingpb.GetModelStatusRequest) (*servingpb.GetModelStatusResponse, error) {
	statuses, err := s.manager.Status(targetOf(request.ModelSpec))
	response := &servingpb.GetModelStatusResponse{}
	for _, s := range statuses {
		response.ModelVersionStatus = append(response.ModelVersionStatus, wire.VersionStatus(s.Version, int(s.State), s.Err))
	}
	return response, err
}

func (s *services) reload(ctx context.Context, request *servingpb.ReloadConfigRequest) (*servingpb.ReloadConfigResponse, error) {
	if !s.options.AllowReload {
		return nil, wire.Errorf(tf.PermissionDenied, "reloading the config is off; start tfgopher serve with --allow-reload-config, or set Options.AllowReload")
	}
	text, err := prototext.Marshal(request.GetConfig())
	if err != nil {
		return nil, err
	}
	configs, err := serving.ParseConfig(text)
	if err != nil {
		return nil, err
	}
	// A client that gives up must not leave the config half applied.
	return &servingpb.ReloadConfigResponse{Status: &servingpb.StatusProto{}}, s.manager.Configure(context.WithoutCancel(ctx), configs...)
}
