package serve

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/tfgopher/tfgopher/internal/lograte"
	"github.com/tfgopher/tfgopher/serving"
	servinggrpc "github.com/tfgopher/tfgopher/serving/grpc"
)

func (s *Settings) restServer(m *serving.Manager, metrics prometheus.Gatherer, log *slog.Logger) (*http.Server, error) {
	metricsPath, err := readMetricsPath(s.monitoringFile)
	if err != nil {
		return nil, err
	}
	api, page := serving.NewHandler(m), serving.RequireToken(m, promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	route := func(w http.ResponseWriter, r *http.Request) {
		if s.cors {
			w.Header().Set("Access-Control-Allow-Origin", "*")
			w.Header().Set("Access-Control-Allow-Methods", "POST, GET")
			w.Header().Set("Access-Control-Allow-Headers", "Content-Type, Authorization")
			w.Header().Set("Access-Control-Expose-Headers", "Tfgopher-Model-Version")
		}
		switch {
		case s.cors && r.Method == http.MethodOptions: // A browser asks this without a token.
		case metricsPath != "" && r.URL.Path == metricsPath:
			page.ServeHTTP(w, r)
		default:
			api.ServeHTTP(w, r)
		}
	}
	limits := m.Limits()
	return &http.Server{
		Handler:      http.HandlerFunc(route),
		TLSConfig:    s.tls.Clone(),
		ReadTimeout:  limits.TransferTimeout,
		WriteTimeout: 3 * limits.TransferTimeout, // to receive, run and answer
		IdleTimeout:  15 * time.Minute,
		ErrorLog:     slog.NewLogLogger(lograte.Bound(log).Handler(), slog.LevelWarn), // Anyone can fail a handshake.
	}, nil
}

// handshakeTimeout bounds a gRPC connection that says nothing. grpc-go tells no client
// to go away until all handshakes are over. net/http gives such a connection as long.
const handshakeTimeout = 5 * time.Second

// grpcServer returns a server whose streams, which only watch health, end with ctx.
func (s *Settings) grpcServer(ctx context.Context, m *serving.Manager) (*grpc.Server, error) {
	arguments, err := servinggrpc.ParseChannelArguments(s.channelArguments)
	if err != nil {
		return nil, fmt.Errorf("--grpc_channel_arguments: %w", err)
	}
	options := append([]grpc.ServerOption{grpc.MaxRecvMsgSize(int(min(m.Limits().BodyBytes, math.MaxInt32)))}, arguments...)
	config := s.tls
	if s.sslFile != "" {
		if config, err = parseFile(s.sslFile, serving.ParseSSLConfig); err != nil {
			return nil, err
		}
	}
	if config != nil {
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
