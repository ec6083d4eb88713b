package grpc

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/internal/door"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	predictionService = "tensorflow.serving.PredictionService"
	modelService      = "tensorflow.serving.ModelService"
)

// Options configures the services. The zero value is ready to use.
type Options struct {
	_ compat.Growable

	// AllowReload lets any client replace the manager's config, and so load and run
	// any SavedModel that the process can read.
	AllowReload bool
	// NoHealth leaves out the health service, for a server that has its own.
	NoHealth bool
	// TensorContent sends numbers in tensor_content, which is faster, and not in the
	// typed fields such as float_val.
	TensorContent bool
}

// Register adds the services to a server that has not started. The size of a message
// is the server's to bound; see grpc.MaxRecvMsgSize, whose default is 4 MiB.
//
// The manager's tokens, traffic and tracing apply as they do to REST, with metadata in place of headers.
func Register(server grpc.ServiceRegistrar, m *serving.Manager, options Options) {
	s := &services{m, new(door.Door), options}
	if m != nil {
		s.door = door.Of(m)
	}
	server.RegisterService(&grpc.ServiceDesc{ServiceName: predictionService, HandlerType: (*any)(nil), Methods: []grpc.MethodDesc{
		unary(s.door, m.Receive, predictionService, "Predict", onVersion(s, wire.Call.Predict)),
		unary(s.door, m.Receive, predictionService, "Classify", onVersion(s, wire.Call.Classify)),
		unary(s.door, m.Receive, predictionService, "Regress", onVersion(s, wire.Call.Regress)),
		unary(s.door, m.Receive, predictionService, "GetModelMetadata", onVersion(s, modelMetadata)),
		unary(s.door, m.Receive, predictionService, "MultiInference", s.multiInference),
	}}, s)
	server.RegisterService(&grpc.ServiceDesc{ServiceName: modelService, HandlerType: (*any)(nil), Methods: []grpc.MethodDesc{
		unary(s.door, unlimited, modelService, "GetModelStatus", s.status),
		unary(s.door, unlimited, modelService, "HandleReloadConfigRequest", s.reload),
	}}, s)
	if !options.NoHealth {
		grpc_health_v1.RegisterHealthServer(server, &health{manager: m})
	}
}

// unlimited receives requests about the server, which must get through when the models are busy.
func unlimited(read func() error) error { return read() }

func toStatus(err error) error {
	if _, already := status.FromError(err); already {
		return err
	}
	return status.Error(codes.Code(wire.Code(err)), wire.Message(err))
}

// unary describes a method, which passes through the server's interceptors. receive decides
// whether its request is read.
func unary[Request, Response any](
	d *door.Door, receive func(read func() error) error, service, name string, method func(context.Context, *Request) (Response, error),
) grpc.MethodDesc {
	handler := func(ctx context.Context, request any) (any, error) {
		response, err := method(ctx, request.(*Request))
		if err != nil {
			return nil, toStatus(err)
		}
		return response, nil
	}
	fullName := "/" + service + "/" + name
	return grpc.MethodDesc{
		MethodName: name,
		Handler: func(server any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (_ any, err error) {
			var entered *door.Request
			defer func() { leave(ctx, d, entered, fullName, err) }()
			if d.ReadsHeaders() {
				if ctx, entered, err = d.Enter(ctx, fullName[1:], incoming{ctx}); err != nil {
					return nil, toStatus(err)
				}
			}
			request := new(Request)
			// grpc-go reads the message only now. Returning ends the stream, and so a read that is too slow.
			if err := receive(func() error { return decode(request) }); err != nil {
				return nil, toStatus(err)
			}
			if intercept == nil {
				return handler(ctx, request)
			}
			return intercept(ctx, request, &grpc.UnaryServerInfo{Server: server, FullMethod: fullName}, handler)
		},
	}
}

// incoming reads a request's metadata.
type incoming struct{ ctx context.Context }

func (in incoming) Get(name string) string {
	if values := metadata.ValueFromIncomingContext(in.ctx, strings.ToLower(name)); len(values) > 0 {
		return values[0]
	}
	return ""
}

// leave ends a request's span, and logs its failure.
func leave(ctx context.Context, d *door.Door, request *door.Request, method string, err error) {
	failure := status.Convert(err)
	if request.End(tf.Code(failure.Code())); err == nil {
		return
	}
	var client string
	if p, ok := peer.FromContext(ctx); ok {
		client = fmt.Sprint(p.Addr)
	}
	d.LogFailure(ctx, request, method, client, tf.Code(failure.Code()), errors.New(failure.Message()))
}
