package client_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/client"
	"github.com/tfgopher/tfgopher/tf"
)

// A gate stands before a server. It wants a token, and fails as many requests as it is told to.
type gate struct{ failures, requests atomic.Int32 }

func (g *gate) pass(authorization string) (codes.Code, int) {
	switch g.requests.Add(1); {
	case authorization != "Bearer secret":
		return codes.Unauthenticated, http.StatusUnauthorized
	case g.failures.Add(-1) >= 0:
		return codes.Unavailable, http.StatusServiceUnavailable
	}
	return codes.OK, http.StatusOK
}

func (g *gate) serve(t *testing.T, m *serving.Manager) (url, address string) {
	url = serveREST(t, http.StripPrefix("/ml", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if code, httpStatus := g.pass(r.Header.Get("Authorization")); code == codes.OK {
			serving.NewHandler(m).ServeHTTP(w, r)
		} else if code == codes.Unavailable && g.failures.Load()%2 == 1 {
			panic(http.ErrAbortHandler) // It breaks the connection.
		} else {
			http.Error(w, "the gate is\nshut", httpStatus)
		}
	})))
	return url + "/ml/", serveGRPC(t, m, grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		if code, _ := g.pass(strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ",")); code != codes.OK {
			return nil, status.Error(code, "the gate is shut")
		}
		return handle(ctx, request)
	}))
}

func TestOnlyAnUnavailableServerIsAskedAgain(t *testing.T) {
	var g gate
	url, address := g.serve(t, managerOf(t, servingtest.Scale(2, 1)))
	wantRequests := func(n int32) {
		t.Helper()
		if got := g.requests.Swap(0); got != n {
			t.Errorf("the server got %d requests, want %d", got, n)
		}
	}
	for _, c := range connect(t, url, address, client.Options{Token: "secret\n", Tries: 3, Backoff: time.Microsecond}) {
		g.failures.Store(1)
		p := predictorOf[float32, float32](t, c, latest)
		wantRequests(2)
		g.failures.Store(2)
		if y, err := p.Predict(t.Context(), 4); err != nil || y != 8 {
			t.Errorf("got %v, %v", y, err)
		}
		wantRequests(3)
		g.failures.Store(3)
		wantError(t, expect.ErrorOf(p.Predict(t.Context(), 4)), tf.Unavailable, "after 3 tries", "the gate is")
		wantRequests(3)
	}
	for name, c := range connect(t, url, address, client.Options{Token: "wrong"}) {
		_, err := c.Signature(t.Context(), latest, "")
		wantError(t, err, tf.Unauthenticated, "the gate is")
		wantRequests(1)
		if e, ok := errors.AsType[*tf.Error](err); !ok || e.Code != tf.Unauthenticated || name == "gRPC" && status.Code(err) != codes.Unauthenticated {
			t.Errorf("%#v lacks its code", err)
		}
	}
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// standIn returns a client whose requests go to a handler, with no network.
func standIn(t *testing.T, options client.Options, handler http.HandlerFunc) *client.Client {
	c, err := client.NewREST("http://127.0.0.1", &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		handler(recorder, r)
		if err := r.Context().Err(); err != nil {
			return nil, err
		}
		return recorder.Result(), nil
	})}, options)
	check(t, err)
	return c
}

func TestWaitsGrowAndVaryWithinTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var times []time.Time
		c := standIn(t, client.Options{Tries: 10, Timeout: time.Minute}, func(w http.ResponseWriter, _ *http.Request) {
			times = append(times, time.Now())
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		wantError(t, expect.ErrorOf(c.Signature(t.Context(), latest, "")), tf.Unavailable, "after 10 tries")
		for i, backoff := 1, 100*time.Millisecond; i < len(times); i, backoff = i+1, min(2*backoff, 5*time.Second) {
			if wait := times[i].Sub(times[i-1]); wait < backoff/2 || wait > backoff*3/2 {
				t.Errorf("wait %d is %v, want about %v", i, wait, backoff)
			}
		}
		if times[9].Sub(times[8]) == times[8].Sub(times[7]) && times[8].Sub(times[7]) == times[7].Sub(times[6]) {
			t.Error("the waits have no jitter")
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if wantError(t, expect.ErrorOf(c.Signature(ctx, latest, "")), tf.Unavailable, "503"); ctx.Err() != nil {
			t.Error("it waited for a try that could not be made")
		}
		ctx, cancel = context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, cancel)
		wantError(t, expect.ErrorOf(c.Signature(ctx, latest, "")), context.Canceled)
	})
}

func TestACallEndsAtItsDeadline(t *testing.T) {
	url := serveREST(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	address := serveGRPC(t, servingtest.NewManager(t, serving.Options{}), grpc.UnaryInterceptor(
		func(ctx context.Context, _ any, _ *grpc.UnaryServerInfo, _ grpc.UnaryHandler) (any, error) {
			<-ctx.Done()
			return nil, status.FromContextError(ctx.Err()).Err()
		}))
	for name, c := range connect(t, url, address, client.Options{Timeout: 20 * time.Millisecond}) {
		_, err := c.Signature(t.Context(), latest, "")
		wantError(t, err, tf.DeadlineExceeded)
		if wantError(t, err, context.DeadlineExceeded); name == "gRPC" && status.Code(err) != codes.DeadlineExceeded {
			t.Errorf("%v has the status %v", err, status.Code(err))
		}
	}
}

func TestTLSAndTheContextAreTheCallers(t *testing.T) {
	server := httptest.NewUnstartedServer(serving.NewHandler(managerOf(t, servingtest.Scale(2, 1))))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	c, err := client.NewREST(server.URL, nil, client.Options{})
	check(t, err)
	_, err = c.Signature(t.Context(), latest, "")
	wantError(t, err, tf.FailedPrecondition, "certificate")
	if !errors.As(err, new(*url.Error)) || !errors.As(err, new(*tls.CertificateVerificationError)) {
		t.Errorf("%v hides its cause", err)
	}

	type spanKey struct{}
	var span any
	c, err = client.NewREST(server.URL, &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
		span = r.Context().Value(spanKey{})
		return server.Client().Transport.RoundTrip(r)
	})}, client.Options{})
	check(t, err)
	if y, err := predictorOf[float32, float32](t, c, latest).Predict(context.WithValue(t.Context(), spanKey{}, "span"), 4); err != nil || y != 8 || span != "span" {
		t.Errorf("got %v, %v, with %v in the request's context", y, err, span)
	}
}

// servingMetadata is laid out as TensorFlow Serving's documentation has it.
const servingMetadata = `{"model_spec": {"name": "m", "signature_name": "", "version": "7"}, "metadata": {"signature_def": {"signature_def": {
 "__saved_model_init_op": {"inputs": {}, "outputs": {"__saved_model_init_op": {"dtype": "DT_INVALID", "tensor_shape": {"dim": [], "unknown_rank": true}, "name": "NoOp"}}},
 "only": {"method_name": "tensorflow/serving/predict", "later_field": 1,
  "inputs": {"x": {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": "-1", "name": ""}], "unknown_rank": false}, "name": "x:0"}},
  "outputs": {"y": {"dtype": "DT_FLOAT_REF", "tensor_shape": {"dim": [{"size": "-1", "name": ""}], "unknown_rank": false}, "name": "y:0"}}}}}}}`

func TestAnotherServersAnswers(t *testing.T) {
	var answer string
	c := standIn(t, client.Options{}, func(w http.ResponseWriter, r *http.Request) {
		text := servingMetadata
		if r.Method == http.MethodPost {
			if body, _ := io.ReadAll(r.Body); r.URL.Path != "/v1/models/m:predict" || string(body) != `{"signature_name":"only","inputs":{"x":[1.0,2.5]}}` {
				t.Errorf("the request is %s %s", r.URL, body)
			}
			text = answer
		}
		_, _ = io.WriteString(w, text)
	})
	p := predictorOf[float32, float32](t, c, latest)
	ctx := client.ReportVersion(t.Context(), func(version int64) { t.Errorf("no answer names a version, but %d is reported", version) })
	answer = "{\n    \"outputs\": [\n        3,\n        4.5\n    ]\n}"
	if got, err := p.PredictAll(ctx, []float32{1, 2.5}); err != nil || got[0] != 3 || got[1] != 4.5 {
		t.Errorf("got %v, %v", got, err)
	}
	for text, want := range map[string]string{
		`<html>`: "expected an object", `{}`: "lacks", `{"outputs": {"z": [1]}}`: `"z"`, `{"outputs": ["a", "b"]}`: "fits float32", `{"outputs": [1, 2`: "ends after",
	} {
		answer = text
		wantError(t, expect.ErrorOf(p.PredictAll(ctx, []float32{1, 2.5})), tf.Internal, "the server's answer", want)
	}
	answer = `{"outputs": [1, 2, 3]}`
	wantError(t, expect.ErrorOf(p.PredictAll(ctx, []float32{1, 2.5})), tf.FailedPrecondition, "no row for each of the 2")
	page := standIn(t, client.Options{}, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") })
	wantError(t, expect.ErrorOf(page.Signature(ctx, latest, "")), tf.Internal, "metadata", "<html>")
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, base := range []string{"", "localhost:8501", "ftp://localhost", "http://", "http://localhost?a=b"} {
		wantError(t, expect.ErrorOf(client.NewREST(base, nil, client.Options{})), tf.InvalidArgument, "http://localhost:8501")
	}
	wantError(t, expect.ErrorOf(client.NewREST("http://localhost", nil, client.Options{Tries: -1})), tf.InvalidArgument, "Tries")
	_, err := client.NewREST("http://localhost", nil, client.Options{Token: "secret\nmore"})
	if wantError(t, err, tf.InvalidArgument, "token"); strings.Contains(err.Error(), "secret") {
		t.Error("the error shows the token")
	}
	wantError(t, expect.ErrorOf(client.NewGRPC((*grpc.ClientConn)(nil), client.Options{})), tf.InvalidArgument, "nil")
	wantError(t, expect.ErrorOf(new(client.Client).Signature(t.Context(), latest, "")), tf.InvalidArgument, "NewREST")
	wantError(t, expect.ErrorOf(new(client.Signature).Predict(t.Context(), nil)), tf.InvalidArgument, "Client.Signature")
}
