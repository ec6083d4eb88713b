package serving_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

// setTraffic gives the model "m" the traffic in this JSON, and waits for its versions.
func setTraffic(t *testing.T, m *serving.Manager, text string) {
	t.Helper()
	traffic, err := serving.ParseTraffic([]byte(`{"m": ` + text + `}`))
	check(t, err)
	check(t, m.SetTraffic(traffic))
	check(t, m.Refresh(t.Context()))
}

// answeredBy returns the version that answers a user, having checked that it is the one that the header names.
func answeredBy(t *testing.T, m *serving.Manager, user string) string {
	request := post("/v1/models/m:predict", `{"instances": [1]}`)
	request.Header.Set("X-User", user)
	response := send(m, request)
	version := response.Header().Get("Tfgopher-Model-Version")
	if got := response.Body.String(); got != `{"predictions":[`+version+".0]}\n" {
		t.Errorf("version %q answers %s", version, got)
	}
	return version
}

func wantCounts(t *testing.T, m *serving.Manager, want map[string]int) {
	t.Helper()
	got := map[string]int{}
	for range 200 {
		got[answeredBy(t, m, "")]++
	}
	for version, count := range got {
		if want[version] == 0 || count < want[version]-3 || count > want[version]+3 {
			t.Fatalf("the versions answer %v, want %v", got, want)
		}
	}
}

func metricsPage(metrics *prometheus.Registry) string {
	page := httptest.NewRecorder()
	promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest("GET", "/", nil))
	return page.Body.String()
}

func waitForMetric(t *testing.T, metrics *prometheus.Registry, line string) {
	t.Helper()
	eventually(t, line, func() bool { return strings.Contains(metricsPage(metrics), line+"\n") })
}

func TestWeightsShareTheRequestsThatNameNoVersion(t *testing.T) {
	base, metrics, log := addVersions(t, t.TempDir(), 1, 2, 3), prometheus.NewRegistry(), new(servingtest.Log)
	config := serving.ModelConfig{Name: "m", Path: base}
	m := newManager(t, serving.Options{Metrics: metrics, Logger: log.Logger()}, config)
	wantCounts(t, m, map[string]int{"3": 200})
	setTraffic(t, m, `{"weights": {"1": 9, "2": 1}}`)
	check(t, m.Configure(t.Context(), config))
	wantCounts(t, m, map[string]int{"1": 180, "2": 20})
	wantFactor(t, m, serving.Target{Model: "m", Version: new(int64(3))}, 3)
	waitForMetric(t, metrics, `tfgopher_traffic_share{model="m",version="2"} 0.1`)
	waitForMetric(t, metrics, `tfgopher_version_request_duration_seconds_count{code="OK",model="m",version="3"} 201`)
	waitForMetric(t, metrics, `tfgopher_request_duration_seconds_count{code="OK",model="m"} 401`)

	setTraffic(t, m, `{"weights": {"1": 1, "2": 1, "3": 2, "9": 50}}`)
	wantCounts(t, m, map[string]int{"1": 50, "2": 50, "3": 100})
	setTraffic(t, m, `{"weights": {"1": 0, "2": 1}}`)
	wantCounts(t, m, map[string]int{"2": 200})
	check(t, os.RemoveAll(filepath.Join(base, "2")))
	check(t, m.Refresh(t.Context()))
	wantCounts(t, m, map[string]int{"1": 200}) // not 3, which nobody has asked for
	if page := metricsPage(metrics); strings.Contains(page, `version="2"`) || !strings.Contains(log.String(), "versions=[9]") {
		t.Errorf("a version that is gone keeps its series, or one that is missing is not logged:\n%s", log)
	}

	for number := range 2 {
		_, err := m.Publish(t.Context(), "m", servingtest.Scale(float32(4+number), 1))
		check(t, err)
	}
	wantStates(t, m, "5:AVAILABLE 4:END 3:END 2:END 1:AVAILABLE")
	check(t, m.SetTraffic(nil))
	wantCounts(t, m, map[string]int{"5": 200})
	check(t, m.Refresh(t.Context()))
	wantStates(t, m, "5:AVAILABLE 4:END 3:END 2:END 1:END")
}

func TestWeightsOnMissingVersionsLeaveTheOneThatAnswered(t *testing.T) {
	base := addVersions(t, t.TempDir(), 1, 3)
	m := newManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: base})
	for _, text := range []string{`{"weights": {"1": 1}}`, `{"weights": {"2": 1}}`} {
		setTraffic(t, m, text)
		wantFactor(t, m, latest, 1)
	}
	addVersions(t, base, 2)
	for range 2 {
		check(t, m.Refresh(t.Context()))
		wantFactor(t, m, latest, 2)
	}
	wantStates(t, m, "3:AVAILABLE 2:AVAILABLE 1:END")
}

func TestStickyUsersMoveOnlyTowardsTheCanary(t *testing.T) {
	m := newManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: addVersions(t, t.TempDir(), 1, 2)})
	const users = 1000
	moved := map[int]bool{}
	for _, percent := range []int{10, 10, 50} {
		setTraffic(t, m, fmt.Sprintf(`{"weights": {"1": %d, "2": %d}, "sticky_header": "x-user"}`, 100-percent, percent))
		for user := range users {
			if answeredBy(t, m, fmt.Sprint(user)) == "2" {
				moved[user] = true
			} else if moved[user] {
				t.Fatalf("at %d%%, user %d is moved back", percent, user)
			}
		}
		if share := 100 * len(moved) / users; share < percent-3 || share > percent+3 {
			t.Errorf("%d%% of the users have the canary, want %d%%", share, percent)
		}
	}
	wantCounts(t, m, map[string]int{"1": 100, "2": 100}) // without the header
}

func TestBadTrafficChangesNothing(t *testing.T) {
	m := newManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: addVersions(t, t.TempDir(), 1, 2)})
	setTraffic(t, m, `{"weights": {"1": 1}}`)
	for text, want := range map[string]string{
		``: "write {}", `null`: "write {}", `{"m": {"weights": {"1": 9`: "unexpected EOF", `{} {}`: "more text",
		`{"m": {"weight": {}}}`:                        `unknown field "weight"`,
		`{"m": {"weights": {"v1": 1}}}`:                "v1",
		`{"m": {"weights": {"2": 0}}}`:                 "all its weights are 0",
		`{"m": {"weights": {"2": -1}}}`:                "the weight -1",
		`{"m": {"weights": {"1": 1e308, "2": 1e308}}}`: "finite",
		`{"m": {"shadow": {"2": 10}}}`:                 "from 0 to 1",
		`{"m": {"sticky_header": "X-User: 1"}}`:        "not the name of a header",
	} {
		traffic, err := serving.ParseTraffic([]byte(text))
		if err == nil {
			err = m.SetTraffic(traffic)
		}
		wantError(t, err, want)
	}
	wantError(t, m.SetTraffic(map[string]serving.Traffic{"m": {Weights: map[int64]float64{2: math.NaN()}}}), "NaN")
	wantFactor(t, m, latest, 1)
}

func TestConcurrentChangesOfTrafficFailNoRequest(t *testing.T) {
	m := newManager(t, serving.Options{Batching: &serving.Batching{}, RequestLog: &serving.RequestLog{Dir: t.TempDir(), Share: 0.1}},
		serving.ModelConfig{Name: "m", Path: addVersions(t, t.TempDir(), 1, 2, 3)})
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer cancel()
	for user := range 4 {
		clients.Go(func() {
			for ctx.Err() == nil && !t.Failed() {
				answeredBy(t, m, fmt.Sprint(user))
			}
		})
	}
	for range 3 {
		for _, text := range []string{`{"weights": {"1": 1}, "shadow": {"2": 1}}`, `{"weights": {"2": 1, "3": 1}, "sticky_header": "X-User"}`, `{"shadow": {"1": 1, "3": 0.5}}`, `{}`} {
			setTraffic(t, m, text)
		}
	}
}

// scripted is a format of files such as 1.script. A version answers what its function returns.
type scripted map[string]func(ctx context.Context) (tf.Named, error)

type scriptedSignature struct {
	answer func(context.Context) (tf.Named, error)
}

func (scripted) Holds(source serving.Source) bool { return filepath.Ext(source.Path) == ".script" }

func (s scripted) Load(_ context.Context, source serving.Source, _ saving.LoadOptions) (serving.Servable, error) {
	return serving.Servable{Signatures: []typed.Signature{&scriptedSignature{s[source.Path]}}}, nil
}

func (*scriptedSignature) Inputs() []tf.Spec  { return specsOf([]string{"x"}, tf.Float32, tf.Unknown) }
func (*scriptedSignature) Outputs() []tf.Spec { return specsOf([]string{"y"}, tf.Float32, tf.Unknown) }

func (s *scriptedSignature) Predict(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	if _, err := tf.Values[float32](inputs["x"]); err != nil {
		return nil, err
	}
	return s.answer(ctx)
}

// withShadow serves version 1, and copies all its requests to version 2.
func withShadow(t *testing.T, given, shadow func(context.Context) (tf.Named, error)) (*serving.Manager, *prometheus.Registry) {
	metrics := prometheus.NewRegistry()
	m := newManager(t, serving.Options{
		Metrics: metrics, Limits: serving.Limits{Timeout: time.Hour}, Formats: []serving.Format{scripted{"1.script": given, "2.script": shadow}},
	}, serving.ModelConfig{Name: "m", FS: fstest.MapFS{"1.script": {}, "2.script": {}}})
	setTraffic(t, m, `{"shadow": {"2": 1}}`)
	return m, metrics
}

func answering[T float32 | int64 | string](values ...T) func(context.Context) (tf.Named, error) {
	return func(context.Context) (tf.Named, error) { return tf.Named{"y": tf.FromSlice(values)}, nil }
}

func TestShadowsAreMeasuredAgainstTheAnswer(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for _, c := range []struct {
		given, shadow func(context.Context) (tf.Named, error)
		result, sum   string
	}{
		{answering[float32](1, 2, 3), answering[float32](1.25, 1.5, 3), "compared", "0.5"},
		{answering(nan, inf, 0), answering(nan, inf, 0), "compared", "0"},
		{answering[int64](1, 2, 3, 4), answering[int64](1, 2, 3, 900), "compared", "0.25"},
		{answering("cat", "dog"), answering("cat", "cow"), "compared", "0.5"},
		{answering[float32](1, 1), answering(nan, 1), "mismatched", ""},
		{answering[float32](1), answering[float32](1, 1), "mismatched", ""},
		{answering[float32](1), answering[int64](1), "mismatched", ""},
		{answering[float32](1), func(context.Context) (tf.Named, error) { return tf.Named{}, nil }, "mismatched", ""},
		{answering[float32](1), func(context.Context) (tf.Named, error) { return nil, errors.New("broken") }, "failed", ""},
	} {
		m, metrics := withShadow(t, c.given, c.shadow)
		for _, path := range []string{"/v1/models/m/versions/1:predict", "/v1/models/m:predict"} { // Only the second is copied.
			if response := send(m, post(path, `{"inputs": [1]}`)); response.Code != http.StatusOK || response.Header().Get("Tfgopher-Model-Version") != "1" {
				t.Errorf("got %d %v %s", response.Code, response.Header(), response.Body)
			}
		}
		waitForMetric(t, metrics, `tfgopher_shadow_requests_total{model="m",result="`+c.result+`",version="2"} 1`)
		_, after, _ := strings.Cut(metricsPage(metrics), `tfgopher_shadow_difference_sum{model="m",output="y",version="2"} `)
		if sum, _, _ := strings.Cut(after, "\n"); sum != c.sum {
			t.Errorf("the difference is %q, want %q", sum, c.sum)
		}
	}
}

func TestAShadowThatHangsHoldsNothingUp(t *testing.T) {
	for _, c := range []struct{ elements, requests, dropped int }{{1, 100, 36}, {8 << 20, 3, 2}} {
		before := tf.ReadMemoryStats().Handles
		m, metrics := withShadow(t, answering[float32](1), func(ctx context.Context) (tf.Named, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})
		x := tf.FromSlice(make([]float32, c.elements))
		for range c.requests {
			outputs, err := m.Predict(t.Context(), latest, "", tf.Named{"x": x})
			check(t, err)
			host.Close(outputs)
		}
		waitForMetric(t, metrics, fmt.Sprint(`tfgopher_shadow_requests_total{model="m",result="dropped",version="2"} `, c.dropped))
		check(t, errors.Join(x.Close(), m.Close()))
		if after := tf.ReadMemoryStats().Handles; after > before {
			t.Errorf("%d tensors are left", after-before)
		}
	}
}
