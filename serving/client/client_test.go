package client_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"strconv"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/client"
	servinggrpc "github.com/tfgopher/tfgopher/serving/grpc"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

var (
	check  = expect.NoError
	latest = client.Target{Model: "m"}
)

func wantError(t *testing.T, err error, code error, parts ...string) {
	t.Helper()
	if expect.OneLine(t, err, parts...); !errors.Is(err, code) {
		t.Errorf("%v is not %v", err, code)
	}
}

func serveREST(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func serveGRPC(t *testing.T, m *serving.Manager, options ...grpc.ServerOption) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server := grpc.NewServer(options...)
	servinggrpc.Register(server, m, servinggrpc.Options{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func connect(t *testing.T, url, address string, options client.Options) map[string]*client.Client {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	overREST, restErr := client.NewREST(url, nil, options)
	overGRPC, grpcErr := client.NewGRPC(conn, options)
	check(t, errors.Join(restErr, grpcErr))
	return map[string]*client.Client{"REST": overREST, "gRPC": overGRPC}
}

func overBoth(t *testing.T, m *serving.Manager, options client.Options, test func(t *testing.T, c *client.Client)) {
	for name, c := range connect(t, serveREST(t, serving.NewHandler(m)), serveGRPC(t, m), options) {
		t.Run(name, func(t *testing.T) { test(t, c) })
	}
}

func signatureOf(t *testing.T, c *client.Client, target client.Target, key string) *client.Signature {
	t.Helper()
	signature, err := c.Signature(t.Context(), target, key)
	check(t, err)
	return signature
}

func predictorOf[In, Out any](t *testing.T, c *client.Client, target client.Target) *typed.Predictor[In, Out] {
	t.Helper()
	p, err := typed.NewPredictor[In, Out](signatureOf(t, c, target, ""))
	check(t, err)
	return p
}

func export(inputs []tf.Spec, outputs []string, body func(in []*tf.Tensor) []*tf.Tensor) func(context.Context, string) error {
	return func(ctx context.Context, dir string) error {
		f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return body(in), nil }, tf.FunctionOptions{Inputs: inputs})
		defer f.Close()
		return saving.Export(ctx, dir, saving.Module{Signatures: map[string]saving.Endpoint{saving.DefaultSignature: {Function: f, Outputs: outputs}}})
	}
}

func publish(t *testing.T, m *serving.Manager, model func(context.Context, string) error) {
	t.Helper()
	check(t, expect.ErrorOf(m.Publish(t.Context(), "m", model)))
}

func managerOf(t *testing.T, model func(context.Context, string) error) *serving.Manager {
	m := servingtest.NewManager(t, serving.Options{}, serving.ModelConfig{Name: "m"})
	publish(t, m, model)
	return m
}

type Order struct {
	Price  *float32 `tf:"price"`
	Counts [200]int `json:"item_counts"` // more than a tensor keeps in Go's memory
	Shop   string
}

type Quote struct {
	Total  *float64
	Seller string
}

func orderManager(t *testing.T) *serving.Manager {
	return managerOf(t, export([]tf.Spec{
		{Name: "price", DType: tf.Float32, Shape: tf.Shape{tf.Unknown}},
		{Name: "item_counts", DType: tf.Int64, Shape: tf.Shape{tf.Unknown, 200}},
		{Name: "shop", DType: tf.String, Shape: tf.Shape{tf.Unknown}},
	}, []string{"total", "seller", "unread"}, func(in []*tf.Tensor) []*tf.Tensor {
		return []*tf.Tensor{in[0].Mul(in[1].Sum(1).Cast(tf.Float32)), in[2], in[1]}
	}))
}

func wantQuotes(t *testing.T, p *typed.Predictor[Order, Quote], n int) {
	rows := []Order{{Price: new(float32(2.5)), Counts: [200]int{2, 199: 2 * n}, Shop: "nörth \"" + strconv.Itoa(n)}, {Shop: "\xff"}}
	want := []Quote{{new(float64(5 + 5*n)), rows[0].Shop}, {nil, "\xff"}}
	all, err := p.PredictAll(t.Context(), rows)
	one, oneErr := p.Predict(t.Context(), rows[0])
	if err != nil || oneErr != nil || !reflect.DeepEqual(append(all, one), append(want, want[0])) {
		t.Errorf("got %v and %v, want %v: %v, %v", all, one, want, err, oneErr)
	}
}

func TestConcurrentCallsWithStructs(t *testing.T) {
	overBoth(t, orderManager(t), client.Options{}, func(t *testing.T, c *client.Client) {
		p := predictorOf[Order, Quote](t, c, latest)
		var wg sync.WaitGroup
		for n := range 16 {
			wg.Go(func() { wantQuotes(t, p, n) })
		}
		wg.Wait()
		_, err := typed.NewPredictor[struct{ Price, Shop float32 }, struct{ Sum float32 }](signatureOf(t, c, latest, ""))
		expect.Error(t, err, `no field for input "item_counts"`, "field Shop, of type float32", "field Sum is none of the outputs")
	})
}

func TestStructsNeedNoNativeLibrary(t *testing.T) {
	addresses, here := subprocess.Rerun(t, func() []string {
		m := orderManager(t)
		return []string{serveREST(t, serving.NewHandler(m)), serveGRPC(t, m)}
	})
	if !here {
		return
	}
	t.Setenv("TFGOPHER_LIB", filepath.Join(t.TempDir(), "absent"))
	expect.Error(t, expect.ErrorOf(tf.Version()), "absent")
	for _, c := range connect(t, addresses[0], addresses[1], client.Options{}) {
		wantQuotes(t, predictorOf[Order, Quote](t, c, latest), 3)
		wantError(t, expect.ErrorOf(c.Signature(t.Context(), client.Target{Model: "other"}, "")), tf.NotFound, "other")
	}
}

var dtypes = []tf.DType{
	tf.Float16, tf.BFloat16, tf.Float32, tf.Float64, tf.Int8, tf.Int16, tf.Int32, tf.Int64, tf.Uint8, tf.Uint16, tf.Uint32, tf.Uint64, tf.Bool, tf.String,
}

// randomTensor has any bits but those of a NaN, whose payload JSON drops.
func randomTensor(r *rand.Rand, dtype tf.DType, shape tf.Shape) *tf.Tensor {
	value := host.Tensor{DType: dtype, Shape: shape, Data: make([]byte, shape.Size()*dtype.Size())}
	for i := range value.Data {
		if value.Data[i] = byte(r.Uint32()); dtype == tf.Bool {
			value.Data[i] &= 1
		} else if dtype.IsFloat() && (i+1)%dtype.Size() == 0 {
			value.Data[i] &^= 8
		}
	}
	for i := 0; dtype == tf.String && i < shape.Size(); i++ {
		value.Strings = append(value.Strings, []string{"", "a\x00\n\"", "\xfe", "é"}[r.IntN(4)])
	}
	return value.Native()
}

func wantSame(t *testing.T, got, want *tf.Tensor) {
	t.Helper()
	a, err := host.Read(got)
	if b, _ := host.Read(want); err != nil || fmt.Sprintf("%v%v%x%q", a.DType, a.Shape, a.Data, a.Strings) != fmt.Sprintf("%v%v%x%q", b.DType, b.Shape, b.Data, b.Strings) {
		t.Errorf("got %v, want %v: %v", got, want, err)
	}
}

func TestEveryBitComesBack(t *testing.T) {
	var specs []tf.Spec
	var names []string
	for _, dtype := range dtypes {
		specs, names = append(specs, tf.Spec{Name: dtype.String(), DType: dtype}), append(names, dtype.String())
	}
	m := managerOf(t, export(specs, names, func(in []*tf.Tensor) []*tf.Tensor { return in }))
	overBoth(t, m, client.Options{}, func(t *testing.T, c *client.Client) {
		r, signature := rand.New(rand.NewPCG(1, 2)), signatureOf(t, c, latest, "")
		for _, shape := range []tf.Shape{{}, {0}, {2, 0}, {3, 1, 40}} {
			inputs := tf.Named{}
			for _, dtype := range dtypes {
				inputs[dtype.String()] = randomTensor(r, dtype, shape)
			}
			outputs, err := signature.Predict(t.Context(), inputs)
			check(t, err)
			for name, x := range inputs {
				wantSame(t, outputs[name], x)
			}
		}
	})
}

func TestAnswersAreBounded(t *testing.T) {
	overBoth(t, managerOf(t, servingtest.Scale(2, 1)), client.Options{AnswerBytes: 2000}, func(t *testing.T, c *client.Client) {
		p := predictorOf[float32, float32](t, c, latest)
		check(t, expect.ErrorOf(p.PredictAll(t.Context(), make([]float32, 400))))
		for _, rows := range []int{600, 30_000} { // The larger has no Content-Length.
			wantError(t, expect.ErrorOf(p.PredictAll(t.Context(), make([]float32, rows))), tf.ResourceExhausted, "2000")
		}
	})
}
