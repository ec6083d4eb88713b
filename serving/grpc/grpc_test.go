package grpc_test

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving"
	servinggrpc "github.com/tfgopher/tfgopher/serving/grpc"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
)

var check = servingtest.Check

func connect(t *testing.T, m *serving.Manager, options servinggrpc.Options, serverOptions ...grpc.ServerOption) *grpc.ClientConn {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server := grpc.NewServer(serverOptions...)
	servinggrpc.Register(server, m, options)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func invoke(t *testing.T, conn *grpc.ClientConn, method, text string, request, response proto.Message) error {
	check(t, prototext.Unmarshal([]byte(text), request))
	return conn.Invoke(t.Context(), "/tensorflow.serving."+method, request, response)
}

func exportDouble(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "model")
	check(t, servingtest.Scale(2, 1)(t.Context(), dir))
	return dir
}

func TestPredictCodes(t *testing.T) {
	m := servingtest.NewManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: exportDouble(t)})
	intercepted := make(chan string, 100)
	conn := connect(t, m, servinggrpc.Options{}, grpc.UnaryInterceptor(
		func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			intercepted <- info.FullMethod
			return handle(ctx, request)
		}))
	const model = `model_spec { name: "m" } `
	input := func(dtype string, size int64, values string) string {
		return fmt.Sprintf(`inputs { key: "x" value { dtype: %s tensor_shape { dim { size: %d } } %s } }`, dtype, size, values)
	}
	good := input("DT_FLOAT", 2, "float_val: 3")
	for text, want := range map[string]codes.Code{
		model + good:                               codes.OK,
		model + good + `output_filter: "y"`:        codes.OK,
		model + good + `output_filter: "z"`:        codes.InvalidArgument,
		model + good + `output_filter: ["y", "y"]`: codes.InvalidArgument,
		model:                                 codes.InvalidArgument,
		good:                                  codes.InvalidArgument,
		model + input("DT_INT32", 1, ""):      codes.InvalidArgument,
		model + input("DT_RESOURCE", 1, ""):   codes.InvalidArgument,
		model + input("DT_INVALID", 1, ""):    codes.InvalidArgument,
		model + input("DT_FLOAT", -1, ""):     codes.InvalidArgument,
		model + input("DT_FLOAT", 1<<40, ""):  codes.InvalidArgument,
		`model_spec { name: "other" }` + good: codes.NotFound,

		model + input("DT_FLOAT", 2, `tensor_content: "abc"`):                         codes.InvalidArgument,
		model + input("DT_STRING", 1e6, `string_val: "`+strings.Repeat("a", 1e5)+`"`): codes.InvalidArgument,
		`model_spec { name: "m" version { value: 2 } }` + good:                        codes.NotFound,
		`model_spec { name: "m" version_label: "no" }` + good:                         codes.InvalidArgument,
		`model_spec { name: "m" signature_name: "no" }` + good:                        codes.FailedPrecondition,
	} {
		var response servingpb.PredictResponse
		err := invoke(t, conn, "PredictionService/Predict", text, &servingpb.PredictRequest{}, &response)
		if status.Code(err) != want || err == nil && fmt.Sprint(response.Outputs["y"].GetFloatVal()) != "[6 6]" {
			t.Errorf("%.200s gives %v, %v; want %v", text, &response, err, want)
		}
		if method := <-intercepted; method != "/tensorflow.serving.PredictionService/Predict" {
			t.Errorf("the interceptor saw %s", method)
		}
	}
}

func TestReloadAndHealth(t *testing.T) {
	m := servingtest.NewManager(t, serving.Options{})
	reload := func(options servinggrpc.Options) error {
		return invoke(t, connect(t, m, options), "ModelService/HandleReloadConfigRequest",
			fmt.Sprintf(`config { model_config_list { config { name: "m" base_path: %q } } }`, exportDouble(t)),
			&servingpb.ReloadConfigRequest{}, &servingpb.ReloadConfigResponse{})
	}
	if err := reload(servinggrpc.Options{}); status.Code(err) != codes.PermissionDenied {
		t.Errorf("a reload that was not allowed gives %v", err)
	}
	health := healthpb.NewHealthClient(connect(t, m, servinggrpc.Options{}))
	watch, err := health.Watch(t.Context(), &healthpb.HealthCheckRequest{})
	check(t, err)
	want := func(state healthpb.HealthCheckResponse_ServingStatus) {
		checked, checkErr := health.Check(t.Context(), &healthpb.HealthCheckRequest{Service: "tensorflow.serving.PredictionService"})
		watched, watchErr := watch.Recv()
		if checked.GetStatus() != state || watched.GetStatus() != state {
			t.Errorf("got %v, %v and %v, %v; want %v", checked, checkErr, watched, watchErr, state)
		}
	}
	want(healthpb.HealthCheckResponse_NOT_SERVING)
	check(t, reload(servinggrpc.Options{AllowReload: true}))
	want(healthpb.HealthCheckResponse_SERVING)
}

// Another copy of the messages panics at start-up if a path or a name is taken.
func TestTensorFlowsNamesStayFree(t *testing.T) {
	protoregistry.GlobalFiles.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		for _, prefix := range []string{"tensorflow", "xla", "tsl"} {
			if strings.HasPrefix(file.Path(), prefix) || strings.HasPrefix(string(file.Package()), prefix) {
				t.Errorf("%s, of package %s, is registered", file.Path(), file.Package())
			}
		}
		return true
	})
}
