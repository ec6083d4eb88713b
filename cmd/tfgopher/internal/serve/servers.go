package serve

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/tfgopher/tfgopher/serving"
	servinggrpc "github.com/tfgopher/tfgopher/serving/grpc"
)

func (s *Settings) restServer(m *serving.Manager, metrics prometheus.Gatherer, log *slog.Logger) (*http.Server, error) {
	metricsPath, err := readMetricsPath(s.monitoringFile)
	if err != nil {
		return nil, err
	}
	api, page := serving.NewHandler(m), promhttp.HandlerFor(metrics, promhttp.HandlerOpts{})
	route := func(w http.ResponseWriter, r *http.Request) {
		if s.cors {
			w.Header().Set("Access-Control-Allow-Origin", "*")
			w.Header().Set("Access-Control-Allow-Methods", "POST, GET")
			w.Header().Set("Access-Control-Allow-Headers", "Content-Type")
		}
		switch {
		case s.cors && r.Method == http.MethodOptions:
		case metricsPath != "" && r.URL.Path == metricsPath:
			page.ServeHTTP(w, r)
		default:
			api.ServeHTTP(w, r)
		}
	}
	limits := m.Limits()
	return &http.Server{
		Handler:      http.HandlerFunc(route),
		ReadTimeout:  limits.TransferTimeout,
		WriteTimeout: 3 * limits.TransferTimeout, // to receive, run and answer
		IdleTimeout:  15 * time.Minute,
		ErrorLog:     slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}, nil
}

// handshakeTimeout bounds a gRPC connection that says nothing. grpc-go tells no client
// to go away until all handshakes are over. net/http gives such a connection as long.
const handshakeTimeout = 5 * time.Second

// grpcServer returns a server whose streams, which only watch health, end with ctx.
func (s *Settings) grpcServer(ctx context.Context, m *serving.Manager) (*grpc.Server, error) {
	options, err := channelOptions(s.channelArguments, m.Limits())
	if err != nil {
		return nil, err
	}
	if s.sslFile != "" {
		config, err := readTLS(s.sslFile)
		if err != nil {
			return nil, err
		}
		options = append(options, grpc.Creds(credentials.NewTLS(config)))
	}
	endWithServer := func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
		streamCtx, cancel := context.WithCancel(stream.Context())
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		return handle(server, streamWithContext{stream, streamCtx})
	}
	server := grpc.NewServer(append(options, grpc.StreamInterceptor(endWithServer), grpc.ConnectionTimeout(handshakeTimeout))...)
	servinggrpc.Register(server, m, s.grpc)
	return server, nil
}

type streamWithContext struct {
	grpc.ServerStream
	ctx context.Context
}

func (s streamWithContext) Context() context.Context { return s.ctx }

// channelOptions translates the settings of gRPC's C library.
func channelOptions(arguments string, limits serving.Limits) ([]grpc.ServerOption, error) {
	var parameters keepalive.ServerParameters
	var policy keepalive.EnforcementPolicy
	receive, send, streams := int(min(limits.BodyBytes, math.MaxInt32)), math.MaxInt32, math.MaxInt32
	millis := func(d *time.Duration) func(int) { return func(n int) { *d = time.Duration(n) * time.Millisecond } }
	setters := map[string]func(int){
		"grpc.max_connection_age_ms":                   millis(&parameters.MaxConnectionAge),
		"grpc.max_connection_age_grace_ms":             millis(&parameters.MaxConnectionAgeGrace),
		"grpc.max_connection_idle_ms":                  millis(&parameters.MaxConnectionIdle),
		"grpc.keepalive_time_ms":                       millis(&parameters.Time),
		"grpc.keepalive_timeout_ms":                    millis(&parameters.Timeout),
		"grpc.http2.min_ping_interval_without_data_ms": millis(&policy.MinTime),
		"grpc.keepalive_permit_without_calls":          func(n int) { policy.PermitWithoutStream = n != 0 },
		"grpc.max_receive_message_length":              func(n int) { receive = n },
		"grpc.max_send_message_length":                 func(n int) { send = n },
		"grpc.max_concurrent_streams":                  func(n int) { streams = n },
	}
	for argument := range strings.FieldsFuncSeq(arguments, func(r rune) bool { return r == ',' }) {
		key, value, _ := strings.Cut(argument, "=")
		n, err := strconv.ParseInt(value, 10, 32)
		if setters[key] == nil || err != nil {
			return nil, fmt.Errorf("--grpc_channel_arguments has %q; it takes integers for %s",
				argument, strings.Join(slices.Sorted(maps.Keys(setters)), ", "))
		}
		if n < 0 { // It stands for no limit.
			n = math.MaxInt32
		}
		setters[key](int(n))
	}
	return []grpc.ServerOption{
		grpc.KeepaliveParams(parameters), grpc.KeepaliveEnforcementPolicy(policy),
		grpc.MaxRecvMsgSize(receive), grpc.MaxSendMsgSize(send), grpc.MaxConcurrentStreams(uint32(streams)),
	}, nil
}
