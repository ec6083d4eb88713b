package serving_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
)

func send(m *serving.Manager, request *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	serving.NewHandler(m).ServeHTTP(response, request)
	return response
}

func post(path, body string) *http.Request {
	return httptest.NewRequest("POST", path, strings.NewReader(body))
}

func TestREST(t *testing.T) {
	base := addVersions(t, t.TempDir(), 2, 3)
	m := newManager(t, serving.Options{Limits: serving.Limits{BodyBytes: 1000, TensorBytes: 200}},
		serving.ModelConfig{Name: "m", Path: base, Policy: serving.Policy{All: true}, Labels: map[string]int64{"old one": 2, "v:2": 2, "metadata": 2}},
		serving.ModelConfig{Name: "a/b:c", Path: base}, serving.ModelConfig{Name: "a:0", Path: base})
	const one = `{"instances": [1]}`
	for _, c := range []struct {
		request, body string
		status        int
		want          string
	}{
		{"POST /v1/models/m:predict", `{"instances": [1, 2]}`, 200, `{"predictions":[3.0,6.0]}`},
		{"POST /v1/models/m:predict", `{"inputs": {"x": [NaN]}, "signature_name": "serving_default"}`, 200, `{"outputs":[NaN]}`},
		{"POST /v1/models/m:predict?nonfinite=null", `{"instances": [null, "-Infinity", 1]}`, 200, `{"predictions":[null,null,3.0]}`},
		{"POST /v1/models/m:predict?a=b&nonfinite=string", `{"inputs": ["NaN", "-Infinity"]}`, 200, `{"outputs":["NaN","-Infinity"]}`},
		{"POST /v1/models/m:predict?a=b", `{"inputs": [null]}`, 200, `{"outputs":[NaN]}`},
		{"POST /v1/models/m:predict?nonfinite=zero", one, 400, `nonfinite is \"zero\"`},
		{"POST /v1/models/m:predict", `{"inputs": []}`, 200, `{"outputs":[]}`},
		{"POST /V1/Models/m/Versions/2:PREDICT", one, 200, `[2.0]`},
		{"POST /v1/models/m/labels/old%20one:predict", one, 200, `[2.0]`},
		{"POST /v1/models/a%2Fb%3Ac:predict", one, 200, `[3.0]`},
		{"POST /v1/models/a:0:predict", one, 200, `[3.0]`},
		{"GET /v1/models/a:0", "", 200, `AVAILABLE`},
		{"GET /v1/models/a:0/metadata", "", 200, `"name":"a:0"`},
		{"POST /v1/models/m/labels/v:2:predict", one, 200, `[2.0]`},
		{"GET /v1/models/m/labels/metadata", "", 200, `AVAILABLE`},
		{"POST /v1/models/m:predict", "\ufeff" + one + "\x00 more", 200, `[3.0]`},
		{"GET /v1/models/m/versions/2", "", 200,
			`{"model_version_status":[{"version":"2","state":"AVAILABLE","status":{"error_code":"OK","error_message":""}}]}`},
		{"GET /v1/models/m/metadata", "", 200,
			`{"model_spec":{"name":"m","version":"3","signature_name":""},"metadata":{"signature_def":{"signature_def":{"serv`},
		{"GET /v1/models/m/versions/2/metadata", "", 200, `"dtype":"DT_FLOAT","tensor_shape":{"dim":[{"size":"-1","name":""}],"unknown_rank":false}`},
		{"GET /healthz", "", 200, `{}`},
		{"GET /readyz", "", 200, `{}`},

		{"POST /v1/models/other:predict", one, 404, `Servable not found for request`},
		{"POST /v1/models/..%2F..%2Fm:predict", one, 404, `there is no model`},
		{"POST /v1/models/m/versions/9:predict", one, 404, `serves versions [2 3], not 9`},
		{"GET /v1/models/m/versions/9", "", 404, `Could not find version 9 of model m`},
		{"GET /other", "", 404, `/v1/models/NAME`},
		{"POST /v1/models/m/labels/new:predict", one, 400, `Unrecognized servable version label`},
		{"POST /v1/models/m/versions/99999999999999999999:predict", one, 400, `Malformed request`},
		{"GET /v1/models/m:predict", "", 400, `Malformed request`},
		{"POST /v1/models/m", one, 400, `Malformed request`},
		{"GET /v1/models", "", 400, `Malformed request`},
		{"GET /v1/", "", 400, `Malformed request`},
		{"POST /v1/models/m:predict", `{"signature_name": "no", "instances": [1]}`, 400, `serving_default`},
		{"POST /v1/models/m:predict", `{"instances": [[1, 2]]}`, 400, `must be float32 [?], got float32 [1, 2]`},
		{"POST /v1/models/m:predict", `{"instances": [1`, 400, `ends after`},
		{"POST /v1/models/m:classify", `{"examples": [{}]}`, 400, `use predict`},
		{"POST /v1/models/m:predict", `{"inputs": [` + strings.Repeat("1,", 50) + `1]}`, 400, `limit of 200 bytes`},
		{"POST /v1/models/m:predict", one + strings.Repeat(" ", 1000), 413, `limit of 1000 bytes`},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		response := send(m, httptest.NewRequest(method, path, strings.NewReader(c.body)))
		got := strings.ReplaceAll(response.Body.String(), " ", "")
		if response.Code != c.status || !strings.Contains(got, strings.ReplaceAll(c.want, " ", "")) {
			t.Errorf("%s gives %d %s, want %d %s", c.request, response.Code, response.Body, c.status, c.want)
		}
		var body struct{ Error string }
		if c.status != 200 && (json.Unmarshal(response.Body.Bytes(), &body) != nil || body.Error == "" || strings.Contains(body.Error, ".go:")) {
			t.Errorf("%s has the error body %s", c.request, response.Body)
		}
	}

	for padding, status := range map[int]int{0: 200, 1e5: 413} {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, err := io.WriteString(writer, one+strings.Repeat(" ", padding))
		check(t, errors.Join(err, writer.Close()))
		request := post("/v1/models/m:predict", packed.String())
		request.Header.Set("Content-Encoding", "gzip")
		if response := send(m, request); response.Code != status {
			t.Errorf("gzip of %d spaces gives %d %s, want %d", padding, response.Code, response.Body, status)
		}
	}
}

func TestNamesThatNoRequestCouldReachAreRefused(t *testing.T) {
	m := newManager(t, serving.Options{})
	for _, name := range []string{"", ".", "..", "\xff"} {
		wantError(t, m.Configure(t.Context(), serving.ModelConfig{Name: name}), "no request could reach it")
		wantError(t, m.Configure(t.Context(), serving.ModelConfig{Name: "m", Labels: map[string]int64{name: 1}}), "reach the label")
	}
}

func TestOverloadIsShed(t *testing.T) {
	m := newManager(t, serving.Options{Limits: serving.Limits{Requests: 1}}, serving.ModelConfig{Name: "m", Path: addVersions(t, t.TempDir(), 1)})
	release := hold(t, m)
	response := send(m, post("/v1/models/m:predict", `{"instances": [1]}`))
	if response.Code != http.StatusServiceUnavailable || response.Header().Get("Retry-After") == "" {
		t.Errorf("got %d %v %s", response.Code, response.Header(), response.Body)
	}
	check(t, release())
	wantFactor(t, m, latest, 1)
}

func TestTimeLimit(t *testing.T) {
	m := newManager(t, serving.Options{Limits: serving.Limits{Timeout: time.Millisecond}}, serving.ModelConfig{Name: "m", Path: addVersions(t, t.TempDir(), 1)})
	err := m.Use(t.Context(), latest, func(ctx context.Context, v *serving.Version) error {
		<-ctx.Done()
		_, err := v.Predict(ctx, "", tf.Named{"x": tf.FromSlice([]float32{1})})
		return err
	})
	if wantError(t, err, "limit of 1ms"); !errors.Is(err, tf.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
