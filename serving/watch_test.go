package serving_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
)

const callersTrace, callersSpan = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"

// takeSpans returns the names of one request's spans, having checked that the others lie within the last, one after another.
func takeSpans(t *testing.T, recorder *tracetest.SpanRecorder) (names string, request sdktrace.ReadOnlySpan) {
	t.Helper()
	spans := recorder.Ended()
	if recorder.Reset(); len(spans) == 0 {
		return "", nil
	}
	request = spans[len(spans)-1]
	reached := request.StartTime()
	for _, span := range spans[:len(spans)-1] {
		if !span.Parent().Equal(request.SpanContext()) || span.StartTime().Before(reached) || span.EndTime().Before(span.StartTime()) || span.EndTime().After(request.EndTime()) {
			t.Errorf("the span %s is out of place", span.Name())
		}
		names, reached = names+span.Name()+" ", span.EndTime()
	}
	return names + request.Name(), request
}

func TestSpansLieUnderTheCallersTrace(t *testing.T) {
	recorder, log := tracetest.NewSpanRecorder(), new(servingtest.Log)
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
	const delay = 20 * time.Millisecond
	m := newManager(t, serving.Options{
		TracerProvider: provider, Logger: log.Logger(), Authorize: func(token string) bool { return token == "secret" },
		Batching: &serving.Batching{Delay: delay}, Formats: []serving.Format{&toyFormat{}},
	}, serving.ModelConfig{Name: "m", Path: addVersions(t, t.TempDir(), 7)}, serving.ModelConfig{Name: "text", FS: fstest.MapFS{"1.embedder": {}}})
	for _, c := range []struct{ request, body, token, flags, want, attribute string }{
		{"POST /v1/models/m:predict", `{"instances": [1]}`, "secret", "01", "decode queue run encode predict", "tfgopher.version=7"},
		{"POST /v1/embeddings", `{"input": "private"}`, "secret", "01", "decode queue run encode embeddings", "tfgopher.model=text"},
		{"POST /v1/models/m:predict", `{"signature_name": "private"}`, "secret", "01", "predict", "http.response.status_code=400 INVALID_ARGUMENT"},
		{"GET /v1/models/m", "", "secret", "01", "GET", "url.path=/v1/models/m"},
		{"POST /v1/models/m:predict", `{"instances": [1]}`, "secret", "00", "", ""},
		{"POST /v1/models/m:predict", `{"instances": [1]}`, "wrong", "01", "", ""},
		{"GET /readyz", "", "secret", "01", "", ""},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		request := httptest.NewRequest(method, path+"?key=secret", strings.NewReader(c.body))
		request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Traceparent": {"00-" + callersTrace + "-" + callersSpan + "-" + c.flags}}
		send(m, request)
		if slices.ContainsFunc(recorder.Ended(), func(s sdktrace.ReadOnlySpan) bool {
			return s.Name() == "queue" && s.EndTime().Sub(s.StartTime()) < delay
		}) {
			t.Errorf("%+v: the wait for the batch is not in the span for the queue", c)
		}
		names, span := takeSpans(t, recorder)
		if names != c.want {
			t.Fatalf("%+v has the spans %q", c, names)
		} else if span == nil {
			continue
		}
		var text string
		for _, a := range span.Attributes() {
			text += fmt.Sprint(a.Key, "=", a.Value.AsInterface(), " ")
		}
		if text += span.Status().Description; !strings.Contains(text, c.attribute) || strings.Contains(text, "secret") || strings.Contains(text, "private") {
			t.Errorf("%+v has the attributes %s", c, text)
		}
		if span.Parent().SpanID().String() != callersSpan || span.SpanContext().TraceID().String() != callersTrace {
			t.Errorf("%+v has the parent %v", c, span.Parent())
		}
	}
	if !strings.Contains(log.String(), "trace="+callersTrace) {
		t.Errorf("the failure's line lacks its trace:\n%s", log)
	}

	ctx, caller := provider.Tracer("test").Start(t.Context(), "caller")
	_, err := predict(ctx, m, latest, "", tf.FromSlice([]float32{1}))
	check(t, err)
	if names, span := takeSpans(t, recorder); names != "queue run tfgopher" || !span.Parent().Equal(caller.SpanContext()) {
		t.Errorf("a call from Go has the spans %q", names)
	}
}

func TestAFloodOfOneFailureHidesNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := new(servingtest.Log)
		m := newManager(t, serving.Options{Logger: log.Logger()})
		for range 1000 {
			send(m, post("/v1/models/absent:predict", "{}"))
			send(m, post("/readyz", ""))
		}
		send(m, post("/v1/models/a%0Alevel=INFO", "{}"))
		time.Sleep(time.Second)
		send(m, post("/v1/models/absent:predict", "{}"))
		if text := log.String(); strings.Count(text, "\n") != 12 || strings.Count(text, "code=NOT_FOUND") != 11 || !strings.Contains(text, "omitted=990") {
			t.Errorf("the log is\n%s", text)
		}
	})
}
