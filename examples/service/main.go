// Command service estimates how many minutes a delivery will take, and learns from
// the deliveries that are reported to it.
//
// It embeds a SavedModel, serves it through TensorFlow Serving's REST API, fine-tunes
// a second copy in the background, and serves a snapshot of that if it is better. An order
// is a distance in kilometres and a number of stops:
//
//	go run ./examples/service
//	curl localhost:8501/v1/models/delivery:predict -d '{"instances": [[4, 2]]}'
//	curl localhost:8501/deliveries -d '[{"km": 4, "stops": 2, "minutes": 31}]'
//
// It trains after every 50 deliveries.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tfgopher/tfgopher/serving"
)

// `go run ./firstmodel model` trained this one.
//
//go:embed model
var embedded embed.FS

const modelName = "delivery"

func main() {
	address := flag.String("address", "127.0.0.1:8501", "where to listen")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := serve(ctx, listener); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, listener net.Listener) error {
	files, err := fs.Sub(embedded, "model")
	if err != nil {
		return err
	}
	metrics := prometheus.NewRegistry()
	manager, err := serving.NewManager(serving.Options{Metrics: metrics, Batching: &serving.Batching{}})
	if err != nil {
		return err
	}
	defer manager.Close()
	if err := manager.Configure(ctx, serving.ModelConfig{Name: modelName, FS: files}); err != nil {
		return err
	}
	trainer, err := newTrainer(ctx, files, manager)
	if err != nil {
		return err
	}
	defer trainer.model.Close()

	mux := http.NewServeMux()
	mux.Handle("/", serving.NewHandler(manager))
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	mux.HandleFunc("POST /deliveries", trainer.receive)
	server := &http.Server{Handler: mux, ReadTimeout: 30 * time.Second, WriteTimeout: 90 * time.Second}

	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() { trainer.run(ctx) })
	background.Go(func() {
		<-ctx.Done()
		_ = server.Shutdown(context.Background()) // The timeouts bound it.
	})
	log.Print("listening on ", listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
