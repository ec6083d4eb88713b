package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"google.golang.org/grpc"

	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
)

// Run serves until ctx ends, and then lets running requests finish.
func Run(ctx context.Context, s *Settings, log *slog.Logger) error {
	if err := s.check(log); err != nil {
		return err
	}
	models, err := s.readModels()
	if err != nil {
		return err
	}
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m, err := s.newManager(metrics, log)
	if err != nil {
		return err
	}
	defer m.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rest, restErr := s.restServer(m, metrics, log)
	rpc, rpcErr := s.grpcServer(ctx, m)
	if err := errors.Join(restErr, rpcErr, s.configureRuntime()); err != nil {
		return err
	}

	// Ports open only now, since clients take an open port for a loaded model.
	if err := m.Configure(ctx, models...); err != nil && m.Ready() != nil {
		return err
	}
	if s.Model != "" && m.Ready() != nil {
		return fmt.Errorf("%s holds neither saved_model.pb nor numbered folders of versions", s.Model)
	}
	failed := make(chan error, 3)
	if err = s.listen(rest, rpc, models, failed, log); err == nil {
		err = s.followConfig(ctx, m, models, failed, log)
	}
	cancel()
	log.Info("stopping; running requests may finish")
	return errors.Join(err, drain(rest, rpc))
}

func (s *Settings) newManager(metrics prometheus.Registerer, log *slog.Logger) (m *serving.Manager, err error) {
	options := serving.Options{
		Logger:        log,
		Metrics:       metrics,
		PollInterval:  cmp.Or(time.Duration(s.pollSeconds)*time.Second, -1),
		RetryInterval: max(time.Duration(s.retryMicros)*time.Microsecond, 1),
		NoWarmup:      !s.warmup,
		Tags:          s.tags,
		Limits:        s.limits,
	}
	options.Limits.Timeout = time.Duration(s.timeoutMillis) * time.Millisecond
	if s.batching {
		if options.Batching, err = readBatching(s.batchingFile, log); err != nil {
			return nil, err
		}
	}
	return serving.NewManager(options)
}

func (s *Settings) configureRuntime() error {
	if intra, inter := cmp.Or(s.intraThreads, s.threads), cmp.Or(s.interThreads, s.threads); intra != 0 || inter != 0 {
		if err := tf.Configure(tf.Options{Threads: intra, InterOpThreads: inter}); err != nil {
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
	onlyLocal := true
	for _, endpoint := range []struct {
		api, network, address string
		serve                 func(net.Listener) error
	}{
		{"gRPC", "tcp", onPort(s.grpcPort), rpc.Serve},
		{"gRPC", "unix", s.socket, rpc.Serve},
		{"REST", "tcp", onPort(s.restPort), rest.Serve},
	} {
		if endpoint.address == "" {
			continue
		}
		listener, err := net.Listen(endpoint.network, endpoint.address)
		if err != nil {
			return fmt.Errorf("serving %s: %w", endpoint.api, err)
		}
		go func() { failed <- endpoint.serve(listener) }()
		if address, ok := listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() {
			onlyLocal = false
		}
		log.Info("listening", "api", endpoint.api, "address", endpoint.address, "tls", endpoint.api == "gRPC" && s.sslFile != "")
	}
	if onlyLocal {
		log.Info("only this machine can connect; --address=0.0.0.0 lets others, as a container needs")
	}
	if s.restPort != 0 {
		for _, model := range models {
			log.Info("send requests to", "url", "http://"+onPort(s.restPort)+"/v1/models/"+url.PathEscape(model.Name)+":predict")
		}
	}
	return nil
}

// followConfig applies changes to the config file until ctx ends or a server fails.
func (s *Settings) followConfig(ctx context.Context, m *serving.Manager, current []serving.ModelConfig, failed <-chan error, log *slog.Logger) error {
	ticks := time.Tick(time.Duration(s.configPollSeconds) * time.Second) // None, unless it is positive.
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return err
		case <-ticks:
		}
		models, err := s.readModels()
		if err == nil && !reflect.DeepEqual(models, current) {
			current, err = models, m.Configure(ctx, models...)
		}
		if err != nil {
			log.Error("applying the config file", "error", err)
		}
	}
}

// drain stops both servers, and waits as long as a request can take.
func drain(rest *http.Server, rpc *grpc.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), rest.WriteTimeout)
	defer cancel()
	context.AfterFunc(ctx, rpc.Stop)
	var stopped sync.WaitGroup
	stopped.Go(rpc.GracefulStop)
	defer stopped.Wait()
	return rest.Shutdown(ctx)
}
