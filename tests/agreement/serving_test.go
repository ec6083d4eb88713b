package agreement

import (
	"context"
	"net"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	servinggrpc "github.com/tfgopher/tfgopher/serving/grpc"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const servingClient = "testdata/serving_client.py"

// serveOnLoopback returns the REST URL and the gRPC address of a manager.
func serveOnLoopback(t *testing.T, m *serving.Manager) (url, address string) {
	rest := httptest.NewServer(serving.NewHandler(m))
	t.Cleanup(rest.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	servingtest.Check(t, err)
	server := grpc.NewServer()
	servinggrpc.Register(server, m, servinggrpc.Options{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return rest.URL, listener.Addr().String()
}

func TestTensorFlowServingClientsGetPublishedAnswers(t *testing.T) {
	graphs, err := filepath.Glob(filepath.Join(reference.Model(t, "."), "*", "model", "saved_model.pb"))
	if err != nil || len(graphs) == 0 {
		t.Fatal("no SavedModels were found", err)
	}
	for _, graph := range graphs {
		dir := filepath.Dir(graph)
		t.Run(filepath.Base(filepath.Dir(dir)), func(t *testing.T) {
			config := serving.ModelConfig{Name: "m", Path: dir}
			m := servingtest.NewManager(t, serving.Options{Batching: &serving.Batching{}}, config)
			url, address := serveOnLoopback(t, m)
			cases, err := filepath.Glob(filepath.Join(dir, "..", "cases", "*"))
			if err != nil || len(cases) == 0 {
				t.Fatal("no cases were found", err)
			}
			for _, path := range cases {
				for api, address := range map[string]string{"rest": url, "grpc": address} {
					reference.Run(t, servingClient, "check_case", map[string]string{"case": path, "api": api, "address": address}, nil)
					if name := t.Name(); strings.HasSuffix(name, "/counter") || strings.HasSuffix(name, "/rust_regression") {
						// These change when run, and each case assumes a fresh model.
						servingtest.Check(t, m.Configure(t.Context()))
						servingtest.Check(t, m.Configure(t.Context(), config))
					}
				}
			}
		})
	}
}

func TestTensorFlowServingClientsClassifyRegressAndInspect(t *testing.T) {
	dir := t.TempDir()
	reference.Call(t, servingClient, "export_half_plus_two", map[string]string{"path": dir}, nil)
	url, address := serveOnLoopback(t, servingtest.NewManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: dir}))
	reference.Run(t, servingClient, "check_other_methods", map[string]string{"rest": url, "address": address}, nil)
}

func TestServerKeepsAVersionWhoseSuccessorBreaksASignature(t *testing.T) {
	base := t.TempDir()
	export := func(version, fault string) string {
		dir := filepath.Join(base, version)
		reference.Call(t, servingClient, "export_faulty", map[string]string{"path": dir, "fault": fault}, nil)
		return dir
	}
	ask := func(url, signature string) (int, string) {
		return servingtest.Send(url+"/v1/models/m:predict", `{"instances": [[1]], "signature_name": "`+signature+`"}`)
	}
	export("1", "none")
	m := servingtest.NewManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: base})
	url, _ := serveOnLoopback(t, m)
	for _, c := range []struct{ version, fault, named string }{
		{"2", "callback", "PyFunc"}, {"3", "kernel", "CudnnRNN"}, {"4", "variable", "checkpoint"},
	} {
		dir := export(c.version, c.fault)
		if err := m.Refresh(t.Context()); err == nil || !strings.Contains(err.Error(), "version "+c.version+`: it breaks the signature "other"`) {
			t.Errorf("a %s fault gives %v", c.fault, err)
		}
		if _, text := servingtest.Send(url+"/v1/models/m/versions/"+c.version, ""); !strings.Contains(text, c.named) {
			t.Errorf("the status does not name %s: %s", c.named, text)
		}
		if _, text := ask(url, "other"); text != `{"predictions":[[-1.0]]}` {
			t.Errorf("after a %s fault, the old version answers %s", c.fault, text)
		}

		// With no version to keep, the sound signature is served.
		alone, _ := serveOnLoopback(t, servingtest.NewManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: dir}))
		if _, text := ask(alone, ""); text != `{"predictions":[[2.0]]}` {
			t.Errorf("beside a %s fault, the sound signature answers %s", c.fault, text)
		}
		if status, text := ask(alone, "other"); status == 200 || !strings.Contains(text, c.named) {
			t.Errorf("a signature with a %s fault answers %d %s", c.fault, status, text)
		}
	}
}

func TestModelIsPublishedWhileItTrains(t *testing.T) {
	model, err := keras.Sequential(keras.Input(3), &layers.Dense{Units: 4}, &layers.Dropout{Rate: 0.5}, &layers.Dense{Units: 1})
	servingtest.Check(t, err)
	servingtest.Check(t, model.Compile(keras.CompileOptions{Optimizer: &optimizers.SGD{}, Loss: losses.MeanSquaredError{}}))
	m := servingtest.NewManager(t, serving.Options{Batching: &serving.Batching{}}, serving.ModelConfig{Name: "m"})
	x, published := reference.Normal(1, tf.Float32, 8, 3), int64(0)
	publish := func(ctx context.Context, _ *callbacks.Run) (err error) {
		published, err = m.Publish(ctx, "m", model.Export)
		servingtest.Check(t, err)
		got, err := m.Predict(ctx, serving.Target{Model: "m"}, "", tf.Named{"input": x})
		servingtest.Check(t, err)
		want, err := model.Predict(ctx, x)
		servingtest.Check(t, err)
		reference.Near(t, "the served answer", got["output"], want, 1e-6)
		return nil
	}
	_, err = model.Fit(t.Context(), data.FromTensors(x, reference.Normal(2, tf.Float32, 8, 1)),
		keras.FitOptions{Epochs: 3, Callbacks: []callbacks.Callback{callbacks.Hooks{EpochEnd: publish}}})
	if servingtest.Check(t, err); published != 3 {
		t.Errorf("%d versions were published, want 3", published)
	}
}

func TestServedJSONKeepsEveryBit(t *testing.T) {
	for dtype, values := range map[tf.DType]string{
		tf.Float32: "[0.1,1e-45,3.4028235e+38,1.0000001,-0.0,NaN,Infinity,-Infinity]",
		tf.Float64: "[0.1,5e-324,1.7976931348623157e+308,1.0000000000000002,-0.0,NaN,Infinity,-Infinity]",
		tf.Int64:   "[9007199254740993,-9223372036854775808,9223372036854775807]",
		tf.Uint64:  "[18446744073709551615]",
	} {
		dir := filepath.Join(t.TempDir(), "model")
		servingtest.Check(t, servingtest.Export(t.Context(), dir, dtype, tf.Shape{tf.Unknown}, map[string]servingtest.Body{
			saving.DefaultSignature: func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x },
		}))
		url, _ := serveOnLoopback(t, servingtest.NewManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: dir}))
		for in, out := range map[string]string{"instances": "predictions", "inputs": "outputs"} {
			if _, got := servingtest.Send(url+"/v1/models/m:predict", `{"`+in+`":`+values+`}`); got != `{"`+out+`":`+values+`}` {
				t.Errorf("%v %s come back as %s", dtype, values, got)
			}
		}
	}
}
