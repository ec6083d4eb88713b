package grpc_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tfgopher/tfgopher/internal/testing/promise"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/serving"
	servinggrpc "github.com/tfgopher/tfgopher/serving/grpc"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
)

func TestEveryMethodButHealthNeedsAToken(t *testing.T) {
	log := new(servingtest.Log)
	m := servingtest.NewManager(t, serving.Options{Logger: log.Logger(), Authorize: func(token string) bool { return token == "secret" }})
	conn := connect(t, m, servinggrpc.Options{})
	for _, route := range promise.Read(t, "../../api/routes.txt") {
		method, ours := strings.CutPrefix(route, "gRPC tensorflow.")
		if method = "/tensorflow." + method; !ours {
			continue
		}
		for _, header := range []string{"", "secret", "Bearer secret2"} {
			// No message is sent, so the refusal cannot have waited for one.
			ctx, cancel := context.WithCancel(metadata.AppendToOutgoingContext(t.Context(), "authorization", header))
			stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, method)
			check(t, err)
			if err := stream.RecvMsg(new(emptypb.Empty)); status.Code(err) != codes.Unauthenticated {
				t.Errorf("%s with %q gives %v", method, header, err)
			}
			cancel()
		}
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer secret")
		if err := conn.Invoke(ctx, method, new(emptypb.Empty), new(emptypb.Empty)); err == nil || status.Code(err) == codes.Unauthenticated {
			t.Errorf("%s with the token and no model gives %v", method, err)
		}
	}
	_, err := healthpb.NewHealthClient(conn).Check(t.Context(), &healthpb.HealthCheckRequest{})
	check(t, err)
	if text := log.String(); strings.Contains(text, "secret") || !strings.Contains(text, "PredictionService/Predict client=127.0.0.1:") {
		t.Errorf("the log must have the failures and no token:\n%s", text)
	}
}

func TestMetadataServesAsHeadersDo(t *testing.T) {
	base, recorder := t.TempDir(), tracetest.NewSpanRecorder()
	for _, version := range []float32{1, 2} {
		check(t, servingtest.Scale(version, 1)(t.Context(), filepath.Join(base, fmt.Sprint(version))))
	}
	m := servingtest.NewManager(t, serving.Options{TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))})
	check(t, m.SetTraffic(map[string]serving.Traffic{"m": {Weights: map[int64]float64{1: 1, 2: 1}, StickyHeader: "X-User"}}))
	check(t, m.Configure(t.Context(), serving.ModelConfig{Name: "m", Path: base}))
	conn := connect(t, m, servinggrpc.Options{})
	var request servingpb.PredictRequest
	check(t, prototext.Unmarshal([]byte(`model_spec { name: "m" } inputs { key: "x" value { dtype: DT_FLOAT tensor_shape { dim { size: 1 } } float_val: 1 } }`), &request))
	const trace = "0af7651916cd43dd8448eb211c80319c"
	var versions []string
	for i := range 40 {
		recorder.Reset()
		var response servingpb.PredictResponse
		var header metadata.MD
		ctx := metadata.AppendToOutgoingContext(t.Context(), "x-user", fmt.Sprint(i/4), "traceparent", "00-"+trace+"-b7ad6b7169203331-01")
		check(t, conn.Invoke(ctx, "/tensorflow.serving.PredictionService/Predict", &request, &response, grpc.Header(&header)))
		if versions = append(versions, fmt.Sprint(header.Get("tfgopher-model-version"))); versions[i] != fmt.Sprint(response.Outputs["y"].FloatVal) || versions[i] != versions[i/4*4] {
			t.Fatalf("four requests of each user get %v, and the last answer is %v", versions, &response)
		}
		spans := recorder.Ended()
		if names := fmt.Sprint(xslices.Map(spans, sdktrace.ReadOnlySpan.Name)); names != "[decode queue run encode tensorflow.serving.PredictionService/Predict]" || spans[0].SpanContext().TraceID().String() != trace {
			t.Fatalf("the spans are %s", names)
		}
	}
	if len(slices.Compact(versions)) == 1 {
		t.Error("all users get one version")
	}
}
