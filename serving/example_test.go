package serving_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	ctx := context.Background()
	manager, err := serving.NewManager(serving.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	defer manager.Close()
	// With a Path, the model's versions would come from that folder.
	if err := manager.Configure(ctx, serving.ModelConfig{Name: "double"}); err != nil {
		log.Fatal(err)
	}

	double := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].Mul(2)}, nil
	}, tf.FunctionOptions{Inputs: []tf.Spec{{Name: "x", DType: tf.Float32, Shape: tf.Shape{tf.Unknown}}}})
	defer double.Close()
	if _, err := manager.Publish(ctx, "double", func(ctx context.Context, dir string) error {
		return saving.Export(ctx, dir, saving.Module{Signatures: map[string]saving.Endpoint{
			saving.DefaultSignature: {Function: double, Outputs: []string{"y"}},
		}})
	}); err != nil {
		log.Fatal(err)
	}

	request := httptest.NewRequest("POST", "/v1/models/double:predict", strings.NewReader(`{"instances": [1, 2.5]}`))
	response := httptest.NewRecorder()
	serving.NewHandler(manager).ServeHTTP(response, request)
	fmt.Print(response.Body)
	// Output: {"predictions":[2.0,5.0]}
}

func ExampleParseBatchingParameters() {
	batching, ignored, err := serving.ParseBatchingParameters([]byte(`
		max_batch_size { value: 16 }
		batch_timeout_micros { value: 2000 }
		allowed_batch_sizes: [8, 16]`))
	if err != nil {
		log.Fatal(err)
	}
	options := serving.Options{Batching: batching}
	fmt.Println(options.Batching.MaxSize, options.Batching.Delay, ignored)
	// Output: 16 2ms [allowed_batch_sizes]
}

func ExampleParseMonitoringConfig() {
	path, err := serving.ParseMonitoringConfig([]byte(`prometheus_config { enable: true }`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(path)
	// Output: /monitoring/prometheus/metrics
}

func ExampleParseSSLConfig() {
	text, err := os.ReadFile("ssl.config")
	if err != nil {
		log.Fatal(err)
	}
	config, err := serving.ParseSSLConfig(text)
	if err != nil {
		log.Fatal(err)
	}
	manager, err := serving.NewManager(serving.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer manager.Close()
	server := &http.Server{Addr: "127.0.0.1:8501", Handler: serving.NewHandler(manager), TLSConfig: config, ReadHeaderTimeout: time.Minute}
	log.Print(server.ListenAndServeTLS("", ""))
}
