package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/tfgopher/tfgopher/internal/lograte"
)

// flushTimeout bounds how long a collector can hold up the end of the process.
const flushTimeout = 5 * time.Second

// startTracing returns the provider that the OTEL_* variables ask for, or nil, and a function that sends
// its last spans. Those variables are often set for a whole cluster, so a fault in them stops nothing.
func startTracing(ctx context.Context, log *slog.Logger) (_ trace.TracerProvider, flush func()) {
	protocol, err := exportProtocol(os.Getenv)
	var exporter sdktrace.SpanExporter
	if protocol != "" {
		bounded := lograte.Bound(log)
		otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { bounded.Warn("tracing failed", "error", err) }))
		if protocol == "grpc" {
			exporter, err = otlptracegrpc.New(ctx)
		} else {
			exporter, err = otlptracehttp.New(ctx)
		}
	}
	if err != nil {
		log.Warn("no spans are exported", "why", err)
	}
	if err != nil || exporter == nil {
		return nil, func() {}
	}
	// The provider reads the sampler from the variables. The name that they give replaces this one.
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "tfgopher")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		otel.Handle(err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	log.Info("exporting spans", "protocol", protocol)
	return provider, func() {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			log.Warn("the last spans were not exported", "error", err)
		}
	}
}

// exportProtocol returns how spans are to be sent, or "" unless the variables ask for them.
// OpenTelemetry's own default is to send them to this machine, unasked.
func exportProtocol(getenv func(string) string) (string, error) {
	setting := func(name string) string {
		return strings.TrimSpace(cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), getenv("OTEL_EXPORTER_OTLP_"+name)))
	}
	exporter, endpoint := strings.ToLower(strings.TrimSpace(getenv("OTEL_TRACES_EXPORTER"))), setting("ENDPOINT")
	protocol := cmp.Or(strings.ToLower(setting("PROTOCOL")), "http/protobuf")
	address, err := url.Parse(endpoint)
	switch {
	case strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") || exporter == "none" || exporter == "" && endpoint == "":
		return "", nil
	case exporter != "" && exporter != "otlp":
		return "", fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and only otlp is implemented", exporter)
	case protocol != "grpc" && protocol != "http/protobuf":
		return "", fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q, and only grpc and http/protobuf are implemented", protocol)
	case endpoint != "" && (err != nil || address.Host == "" && address.Scheme != "unix"):
		return "", errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL, such as http://HOST:4318")
	}
	return protocol, nil
}
