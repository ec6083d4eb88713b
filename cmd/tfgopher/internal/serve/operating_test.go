package serve

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
)

func TestOnlyAnUnguardedServerBeyondLoopbackWarns(t *testing.T) {
	local, open := &net.TCPAddr{IP: net.IPv6loopback}, &net.TCPAddr{IP: net.IPv4zero}
	for _, c := range []struct {
		ports    []port
		tokens   bool
		warnings int
	}{
		{[]port{{local, false}, {&net.UnixAddr{}, false}}, false, 0},
		{[]port{{open, false}, {open, false}}, false, 1},
		{[]port{{open, true}, {open, false}}, false, 1},
		{[]port{{open, true}, {open, true}}, false, 0},
		{[]port{{open, false}, {open, false}}, true, 0},
	} {
		log := new(servingtest.Log)
		if logReach(log.Logger(), c.ports, c.tokens); strings.Count(log.String(), "level=WARN") != c.warnings {
			t.Errorf("%+v logs %q", c, log)
		}
	}
}

type collector struct {
	collectorpb.UnimplementedTraceServiceServer
	log servingtest.Log
}

func (c *collector) Export(_ context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	_, err := fmt.Fprint(&c.log, request)
	return &collectorpb.ExportTraceServiceResponse{}, err
}

func TestSpansReachACollectorOverGRPC(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	servingtest.Check(t, err)
	server, spans := grpc.NewServer(), new(collector)
	collectorpb.RegisterTraceServiceServer(server, spans)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "") // for the value to come back
			servingtest.Check(t, os.Unsetenv(name))
		}
	}
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	t.Setenv("OTEL_SERVICE_NAME", "scoring")
	provider, flush := startTracing(t.Context(), spans.log.Logger())
	_, span := provider.Tracer("test").Start(t.Context(), "predict")
	span.End()
	if flush(); !strings.Contains(spans.log.String(), `"predict"`) || !strings.Contains(spans.log.String(), `"scoring"`) {
		t.Errorf("the collector and the log have %s", &spans.log)
	}
}

func TestSpansAreExportedOnlyWhenAskedFor(t *testing.T) {
	const endpoint = "EXPORTER_OTLP_ENDPOINT=http://collector:4318 "
	for variables, want := range map[string]string{
		"": "",
		"SERVICE_NAME=a TRACES_SAMPLER=always_on EXPORTER_OTLP_PROTOCOL=grpc": "",
		"EXPORTER_OTLP_METRICS_ENDPOINT=http://collector":                     "",
		endpoint + "SDK_DISABLED=TRUE":                                        "",
		endpoint + "TRACES_EXPORTER=none":                                     "",
		endpoint:                                                              "http/protobuf",
		"TRACES_EXPORTER=otlp":                                                "http/protobuf",
		"EXPORTER_OTLP_TRACES_ENDPOINT=http://collector EXPORTER_OTLP_TRACES_PROTOCOL=grpc": "grpc",
		endpoint + "TRACES_EXPORTER=zipkin":                                                 "only otlp",
		endpoint + "EXPORTER_OTLP_PROTOCOL=http/json":                                       "only grpc and http/protobuf",
		"EXPORTER_OTLP_ENDPOINT=collector:4317":                                             "must be a URL",
	} {
		values := map[string]string{}
		for pair := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(pair, "=")
			values["OTEL_"+name] = value
		}
		got, err := exportProtocol(func(name string) string { return values[name] })
		if err == nil && got != want || err != nil && (got != "" || want == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gives %q, %v; want %q", variables, got, err, want)
		}
	}
}
