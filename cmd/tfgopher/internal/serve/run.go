package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"

	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/bucket"
	"github.com/tfgopher/tfgopher/serving/kerasformat"
	"github.com/tfgopher/tfgopher/tf"
)

// Run serves until ctx ends, and then gives running requests their timeout to finish.
func Run(ctx context.Context, s *Settings, log *slog.Logger) error {
	if err := s.check(log); err != nil {
		return err
	}
	models, err := s.readModels()
	if errors.Is(err, serving.ErrEmptyConfig) {
		log.Warn("the config file is empty, so no model is served yet", "file", s.configFile)
	} else if err != nil {
		return err
	}
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := s.watchAccess(ctx, log); err != nil {
		return err
	}
	tracing, flush := startTracing(ctx, log)
	defer flush()
	m, err := s.newManager(metrics, tracing, log)
	if err != nil {
		return err
	}
	rest, restErr := s.restServer(m, metrics, log)
	rpc, rpcErr := s.grpcServer(ctx, m)
	if err := errors.Join(restErr, rpcErr, s.watchTraffic(ctx, m, log)); err != nil {
		return errors.Join(err, m.Close())
	}
	served, stopped := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(stopped)
		served <- s.serve(ctx, m, models, rest, rpc, log)
		cancel()
	}()
	<-ctx.Done()
	shutDown(m, rest, rpc, stopped, log)
	select {
	case err := <-served:
		return err
	default:
		return nil
	}
}

// serve loads the models and opens the ports, and returns when ctx ends or something fails.
func (s *Settings) serve(ctx context.Context, m *serving.Manager, models []serving.ModelConfig, rest *http.Server, rpc *grpc.Server, log *slog.Logger) error {
	if err := s.configureRuntime(); err != nil {
		return err
	}
	// Ports open only after the load, since clients take an open port for a loaded model.
	err := m.Configure(ctx, models...)
	switch {
	case ctx.Err() != nil:
		return nil
	case m.Ready() == nil:
	case err != nil && (s.Model != "" || !onlyAwaitsFolders(m, models, err)):
		return err
	case s.Model != "":
		return fmt.Errorf("%s holds neither saved_model.pb, nor a .keras, .h5 or .tflite file, nor a pretrained model's config.json, nor numbered folders of versions", s.Model)
	}
	s.logStrayTraffic(models, log)
	failed := make(chan error, 3)
	if err := s.listen(rest, rpc, models, failed, log); err != nil {
		return err
	}
	defer log.Info("stopping; running requests may finish")
	return s.followConfig(ctx, m, models, failed, log)
}

// onlyAwaitsFolders reports whether the first load failed for base paths that do not exist
// yet, and for no model whose versions are all broken.
func onlyAwaitsFolders(m *serving.Manager, models []serving.ModelConfig, err error) bool {
	return errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(models, func(model serving.ModelConfig) bool {
		statuses, _ := m.Status(serving.Target{Model: model.Name})
		return len(statuses) > 0 && !slices.ContainsFunc(statuses, func(s serving.VersionStatus) bool { return s.Err == nil })
	})
}

func (s *Settings) newManager(metrics prometheus.Registerer, tracing trace.TracerProvider, log *slog.Logger) (m *serving.Manager, err error) {
	options := serving.Options{
		Logger:         log,
		Metrics:        metrics,
		TracerProvider: tracing,
		Authorize:      s.authorize,
		PollInterval:   cmp.Or(time.Duration(s.pollSeconds)*time.Second, -1),
		RetryInterval:  max(time.Duration(s.retryMicros)*time.Microsecond, 1),
		NoWarmup:       !s.warmup,
		Tags:           s.tags,
		Engine:         s.engine.Engine,
		Quantize:       s.engine.Quantize,
		Formats:        []serving.Format{kerasformat.Format{Progress: s.Progress, Weights: s.keras.Weights, SavedModels: s.keras.SavedModels}},
		Store:          &bucket.Store{SettleTime: cmp.Or(s.settleTime, -1)},
		Limits:         s.limits,
	}
	options.Limits.Timeout = time.Duration(s.timeoutMillis) * time.Millisecond
	if s.requestLog.Dir != "" && s.requestLog.Share != 0 {
		options.RequestLog = &s.requestLog
	}
	if s.batching {
		if options.Batching, err = readBatching(s.batchingFile, log); err != nil {
			return nil, err
		}
		options.Batching.IndependentRows, options.Batching.MaxTokens = s.independentRows, s.batchTokens
	}
	return serving.NewManager(options)
}

func (s *Settings) configureRuntime() error {
	if intra, inter := cmp.Or(s.intraThreads, s.threads), cmp.Or(s.interThreads, s.threads); intra != 0 || inter != 0 {
		if err := tf.Configure(tf.Options{Threads: intra, InterOpThreads: inter, NoCluster: true}); err != nil {
			return err
		}
	}
	return s.LoadOps()
}

// listen starts the servers. What stops one is sent to failed.
func (s *Settings) listen(rest *http.Server, rpc *grpc.Server, models []serving.ModelConfig, failed chan<- error, log *slog.Logger) error {
	onPort := func(port uint16) string {
		if port == 0 {
			return ""
		}
		return net.JoinHostPort(s.address, strconv.Itoa(int(port)))
	}
	serveREST, scheme := rest.Serve, "http://"
	if s.tls != nil {
		serveREST, scheme = func(l net.Listener) error { return rest.ServeTLS(l, "", "") }, "https://"
	}
	var ports []port
	for _, endpoint := range []struct {
		api, network, address string
		serve                 func(net.Listener) error
	}{
		{"gRPC", "tcp", onPort(s.grpcPort), rpc.Serve},
		{"gRPC", "unix", s.socket, rpc.Serve},
		{"REST", "tcp", onPort(s.restPort), serveREST},
	} {
		if endpoint.address == "" {
			continue
		}
		listener, err := openListener(endpoint.network, endpoint.address)
		if err != nil {
			return fmt.Errorf("serving %s: %w", endpoint.api, err)
		}
		go func() { failed <- endpoint.serve(listener) }()
		encrypted := s.tls != nil || endpoint.api == "gRPC" && s.sslFile != ""
		ports = append(ports, port{listener.Addr(), encrypted})
		log.Info("listening", "api", endpoint.api, "address", endpoint.address, "tls", encrypted)
	}
	logReach(log, ports, s.authorize != nil)
	if s.restPort != 0 {
		for _, model := range models {
			log.Info("send requests to", "url", scheme+onPort(s.restPort)+"/v1/models/"+url.PathEscape(model.Name)+":predict")
		}
	}
	return nil
}

// openListener is net.Listen, which also takes over a socket that a killed server has left.
func openListener(network, address string) (net.Listener, error) {
	if info, err := os.Lstat(address); network == "unix" && err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.Dial(network, address); err == nil {
			_ = conn.Close() // Its server is running, so Listen says that it is in use.
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(address) // If this fails, so does Listen.
		}
	}
	return net.Listen(network, address)
}

// followConfig applies changes to the config file, and loads what new traffic names, until ctx ends or a server fails.
func (s *Settings) followConfig(ctx context.Context, m *serving.Manager, current []serving.ModelConfig, failed <-chan error, log *slog.Logger) error {
	ticks := time.Tick(time.Duration(s.configPollSeconds) * time.Second) // None, unless it is positive.
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			if ctx.Err() != nil { // The shutdown has stopped it.
				return nil
			}
			return err
		case <-s.trafficChanged:
			s.logStrayTraffic(current, log)
			_ = m.Refresh(ctx) // It logs what fails.
			continue
		case <-ticks:
		}
		models, err := s.readModels()
		if err == nil && !reflect.DeepEqual(models, current) {
			current, err = models, m.Configure(ctx, models...)
		}
		if err != nil && ctx.Err() == nil && (len(current) > 0 || !errors.Is(err, serving.ErrEmptyConfig)) {
			log.Error("applying the config file", "error", err)
		}
	}
}

// shutDown closes the ports, and waits for running requests and loads, but no longer than
// one request may take. Neither a kernel nor a client that stalls can be made to finish.
func shutDown(m *serving.Manager, rest *http.Server, rpc *grpc.Server, loadsEnded <-chan struct{}, log *slog.Logger) {
	ctx, cancel := context.WithTimeout(context.Background(), m.Limits().Timeout)
	defer cancel()
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		var servers sync.WaitGroup
		servers.Go(rpc.GracefulStop)
		servers.Go(func() { _ = rest.Shutdown(ctx) })
		servers.Wait()
		<-loadsEnded
		_ = m.Close()
	}()
	select {
	case <-drained:
	case <-ctx.Done():
		log.Warn("stopping without waiting any longer", "waited", m.Limits().Timeout)
		_ = rest.Close()
		go rpc.Stop() // It too waits for handshakes.
	}
}
