//go:build unix

package main

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/testing/mockbucket"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving/client"
	"github.com/tfgopher/tfgopher/serving/requestlog"
	"github.com/tfgopher/tfgopher/tf/typed"
)

// commandVariable holds the arguments with which the test's binary is to be the command.
const commandVariable = "TFGOPHER_TEST_COMMAND"

// A collector takes spans over OTLP, and keeps their names by trace.
type collector struct {
	mu    sync.Mutex
	spans map[string][]string
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request collectorpb.ExportTraceServiceRequest
	if body, err := io.ReadAll(r.Body); err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &request) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				trace := hex.EncodeToString(span.TraceId)
				c.spans[trace] = append(c.spans[trace], span.Name)
			}
		}
	}
}

type scaleInput struct {
	X float32 `tf:"x"`
}

type scaleOutput struct {
	Y float32 `tf:"y"`
}

// A rollout is a running server of a model whose versions multiply by their number, and its clients.
type rollout struct {
	*testing.T
	url, token string
	https      *http.Client
	asked      int
	clients    []*typed.Predictor[scaleInput, scaleOutput]
}

func (r *rollout) send(method, path, body string, header http.Header) (status int, text string) {
	request, err := http.NewRequestWithContext(r.Context(), method, r.url+path, strings.NewReader(body))
	servingtest.Check(r, err)
	request.Header = header
	response, err := r.https.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	servingtest.Check(r, err)
	return response.StatusCode, string(answer)
}

// metric returns a condition that holds once the metrics have this text.
func (r *rollout) metric(text string) func() bool {
	return func() bool {
		_, page := r.send("GET", "/metrics", "", http.Header{"Authorization": {"Bearer " + r.token}})
		return strings.Contains(page, text)
	}
}

func (r *rollout) share(version int, share float64) func() bool {
	return r.metric(fmt.Sprintf("tfgopher_traffic_share{model=\"scale\",version=\"%d\"} %v\n", version, share))
}

// ask has all clients send so many requests at once, checks each answer, and counts them by version.
func (r *rollout) ask(requests int) map[int64]int {
	var mu sync.Mutex
	var clients sync.WaitGroup
	counts := map[int64]int{}
	r.asked += requests * len(r.clients)
	for i, predictor := range r.clients {
		clients.Go(func() {
			for range requests {
				var version int64
				x := float32(1 + i)
				answer, err := predictor.Predict(client.ReportVersion(r.Context(), func(v int64) { version = v }), scaleInput{x})
				if err != nil || answer.Y != x*float32(version) {
					r.Errorf("client %d gets %v, %v from version %d", i, answer, err, version)
					return
				}
				mu.Lock()
				counts[version]++
				mu.Unlock()
			}
		})
	}
	if clients.Wait(); r.Failed() {
		r.FailNow()
	}
	return counts
}

// until keeps the clients asking while it waits. The time is far beyond what any machine needs.
func (r *rollout) until(what string, done func() bool) {
	r.Helper()
	for start := time.Now(); !done(); time.Sleep(50 * time.Millisecond) {
		if r.ask(1); time.Since(start) > 2*time.Minute {
			r.Fatal("gave up waiting for " + what)
		}
	}
}

// wantSecond checks how many of 640 requests version 2 answers. Version 1 must answer the rest.
func (r *rollout) wantSecond(least, most int) {
	r.Helper()
	if counts := r.ask(10); counts[2] < least || counts[2] > most || counts[1]+counts[2] != 640 {
		r.Fatalf("the versions answer %v; want %d to %d from version 2", counts, least, most)
	}
}

func TestRolloutFromABucketThatFails(t *testing.T) {
	if args, ok := os.LookupEnv(commandVariable); ok {
		os.Args = strings.Split(args, "\n")
		main()
	}
	bucket, spans := mockbucket.Start(t), &collector{spans: map[string][]string{}}
	upload := func(version int) {
		dir := filepath.Join(t.TempDir(), "model")
		servingtest.Check(t, servingtest.Scale(float32(version), 1)(t.Context(), dir))
		bucket.PutFolder(fmt.Sprint("scale/", version), dir)
	}
	trafficFile := writeConfig(t, "")
	setTraffic := func(text string) {
		servingtest.Check(t, os.WriteFile(trafficFile, []byte(`{"scale": `+text+`}`), 0o600))
	}
	upload(1)
	setTraffic(`{"weights": {"1": 100}}`)
	traces := httptest.NewServer(spans)
	defer traces.Close()

	identity, restPort, grpcPort, requestLog := servingtest.NewIdentity(t), freePort(t), freePort(t), t.TempDir()
	r := &rollout{T: t, url: "https://127.0.0.1:" + restPort, token: "7d1f0c52e9b34a68"}
	newHTTPS := func() *http.Client {
		return &http.Client{Transport: &http.Transport{TLSClientConfig: identity.Trusted(t)}}
	}
	r.https = newHTTPS()
	args := append([]string{
		"tfgopher", "serve", "s3://" + mockbucket.Name + "/scale", "--port", grpcPort, "--rest_api_port", restPort, "--enable_batching",
		"--token-file", writeConfig(t, r.token+"\r\n"), "--traffic-file", trafficFile, "--request-log", requestLog, "--request-log-share=0.1",
	}, tlsFlags(t, identity)...)
	ctx, kill := context.WithCancel(t.Context())
	server, log := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$"), new(servingtest.Log)
	server.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "OTEL_") }),
		commandVariable+"="+strings.Join(args, "\n"),
		"OTEL_EXPORTER_OTLP_ENDPOINT="+traces.URL, "OTEL_TRACES_SAMPLER=parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG=0.01")
	server.Stdout, server.Stderr = log, log
	servingtest.Check(t, server.Start())
	exit := sync.OnceValue(server.Wait)
	defer func() { kill(); t.Logf("the server ends with %v, and logs:\n%s", exit(), log) }()

	r.until("the server", func() bool { status, _ := r.send("GET", "/readyz", "", http.Header{}); return status == http.StatusOK })
	for _, path := range []string{"/metrics", "/v1/models/scale"} {
		if status, _ := r.send("GET", path, "", http.Header{"Authorization": {"Bearer " + r.token[1:]}}); status != http.StatusUnauthorized {
			t.Errorf("%s with a wrong token gives %d", path, status)
		}
	}
	for i := range 64 {
		options := client.Options{Token: r.token, Tries: 1} // so that no failure is hidden
		c, err := client.NewREST(r.url, newHTTPS(), options)
		if i%2 == 1 {
			c, err = client.NewGRPC(dialTLS(t, grpcPort, identity.Trusted(t)), options)
		}
		servingtest.Check(t, err)
		signature, err := c.Signature(t.Context(), client.Target{Model: "scale"}, "")
		servingtest.Check(t, err)
		predictor, err := typed.NewPredictor[scaleInput, scaleOutput](signature)
		servingtest.Check(t, err)
		r.clients = append(r.clients, predictor)
	}

	upload(2)
	setTraffic(`{"weights": {"1": 100}, "shadow": {"2": 1}}`)
	r.until("the shadow", r.metric(`tfgopher_shadow_requests_total{model="scale",result="compared",version="2"}`))
	r.wantSecond(0, 0)
	const difference = `tfgopher_shadow_difference_bucket{model="scale",output="y",version="2",le=`
	if !r.metric(difference+"\"0.3\"} 0\n")() || r.metric(difference+"\"100\"} 0\n")() {
		t.Error("the shadow must differ by the input, which is from 1 to 64")
	}

	setTraffic(`{"weights": {"1": 90, "2": 10}}`)
	r.until("a tenth", r.share(2, 0.1))
	r.wantSecond(60, 68)

	bucket.Fail(true)
	r.until("the outage to be seen", func() bool { return strings.Contains(log.String(), "no versions in the model's folder") })
	r.wantSecond(60, 68)
	setTraffic(`{"weights": {"1": 0, "2": 100}}`)
	r.until("all", r.share(2, 1))
	r.wantSecond(640, 640)
	setTraffic(`{"weights": {"1": 100}}`)
	r.until("the way back", r.share(1, 1))
	r.wantSecond(0, 0)

	bucket.Fail(false)
	upload(3)
	r.until("a version after the outage", r.share(3, 0))
	r.wantSecond(0, 0)

	const trace = "0af7651916cd43dd8448eb211c80319c"
	header := http.Header{"Authorization": {"Bearer " + r.token}, "Traceparent": {"00-" + trace + "-b7ad6b7169203331-01"}}
	if _, answer := r.send("POST", "/v1/models/scale:predict", `{"instances": [5]}`, header); !strings.Contains(answer, "[5.0]") {
		t.Errorf("the traced request gets %s", answer)
	}
	servingtest.Check(t, server.Process.Signal(syscall.SIGTERM))
	servingtest.Check(t, exit())
	traces.Close()
	if names := fmt.Sprint(spans.spans[trace]); names != "[decode queue run encode predict]" || len(spans.spans) > r.asked/10 {
		t.Errorf("the caller's trace has the spans %s, and %d traces were sampled", names, len(spans.spans))
	}
	if text := log.String(); strings.Contains(text, r.token[1:]) || strings.Count(text, "a request failed") != 2 {
		t.Error("the log must have no token, and no failure but the two for a wrong one")
	}
	requests, err := requestlog.Dataset(filepath.Join(requestLog, "scale"), requestlog.Options{})
	if err != nil || !slices.Equal(requests.Names(), []string{"x", "y"}) {
		t.Errorf("the request log has %q, %v", requests.Names(), err)
	}
}
