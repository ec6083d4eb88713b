package serving_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// widen repeats each number in a row of this width.
func widen(width int) servingtest.Body {
	return func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Reshape(-1, 1).Tile(1, width) }
}

func ones(count int) string { return `{"instances": [` + strings.Repeat("1,", count-1) + `1]}` }

func TestLargeAnswersAreRefused(t *testing.T) {
	sized := func(x *tf.Tensor) *tf.Tensor { return x.Sum().Cast(tf.Int32).Reshape(1) }
	models := []serving.ModelConfig{
		{Name: "wide", Path: exportBody(t, widen(100))},
		{Name: "vast", Path: exportBody(t, widen(1<<30))},
		{Name: "byValue", Path: exportBody(t, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return tf.Fill(sized(x), 1, tf.Float32) })},
		{Name: "text", Path: exportBody(t, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor {
			return tf.Scalar(strings.Repeat("a", 900)).BroadcastTo(sized(x))
		})},
		{Name: "hollow", Path: exportBody(t, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor {
			return tf.Fill(sized(x).Mul([]int32{1, 0}), 1, tf.Float32)
		})},
	}
	for _, batching := range []*serving.Batching{nil, {}} {
		m := newManager(t, serving.Options{Batching: batching, Limits: serving.Limits{AnswerBytes: 4000}}, models...)
		for _, c := range []struct {
			model, body string
			status      int
		}{
			{"wide", ones(10), 200}, {"wide", ones(11), 400},
			{"vast", ones(1 << 16), 400}, // No machine could compute it.
			{"byValue", `{"inputs": [1000]}`, 200}, {"byValue", `{"inputs": [1001]}`, 400},
			{"text", ones(4), 200}, {"text", ones(5), 400},
			{"hollow", `{"inputs": [2]}`, 200}, {"hollow", `{"inputs": [1e9]}`, 400},
		} {
			response := send(m, post("/v1/models/"+c.model+":predict", c.body))
			if response.Code != c.status || c.status != 200 && !strings.Contains(response.Body.String(), "limit of 4000 bytes") {
				t.Errorf("%s on %.30s, batching %v, gives %d %.200s; want %d", c.model, c.body, batching, response.Code, response.Body, c.status)
			}
		}
	}
}

// countingWriter keeps only the length of an answer.
type countingWriter struct {
	httptest.ResponseRecorder
	written int
}

func (w *countingWriter) Write(text []byte) (int, error) {
	w.written += len(text)
	return len(text), nil
}

func TestAnswersAreNotCopiedOverAndOver(t *testing.T) {
	const width, answerBytes = 1 << 20, 4 << 20
	m := newManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: exportBody(t, widen(width))})
	wantCopies := func(what string, most float64, answer func()) {
		answer()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		answer()
		runtime.ReadMemStats(&after)
		if copies := float64(after.TotalAlloc-before.TotalAlloc) / answerBytes; copies > most {
			t.Errorf("%s takes %.2f times the answer in Go's memory", what, copies)
		}
	}
	wantCopies("REST", 0.25, func() {
		var w countingWriter
		serving.NewHandler(m).ServeHTTP(&w, post("/v1/models/m:predict", ones(1)))
		if want := len(`{"predictions":[[]]}`) + width*len("1.0,"); w.written != want {
			t.Errorf("the answer has %d bytes, want %d", w.written, want)
		}
	})
	wantCopies("a message", 1.25, func() {
		check(t, m.Use(t.Context(), latest, func(ctx context.Context, v *serving.Version) error {
			x := &tfpb.TensorProto{Dtype: tfpb.DataType_DT_FLOAT, FloatVal: []float32{1}}
			_, err := wire.Call{Version: v, TensorBytes: 4, AnswerBytes: answerBytes}.Predict(ctx, &servingpb.PredictRequest{Inputs: map[string]*tfpb.TensorProto{"x": x}})
			return err
		}))
	})
}

func TestEachRequestOfABatchIsLimitedAndCopiedNoMoreThanOnce(t *testing.T) {
	const width, rowBytes = 1 << 18, 1 << 20
	options := serving.Options{Batching: &serving.Batching{MaxSize: 8, Delay: time.Hour}, Limits: serving.Limits{AnswerBytes: 4 * rowBytes}}
	m := newManager(t, options, serving.ModelConfig{Name: "m", Path: exportBody(t, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor {
		return x.ExpandDims(1).Mul(tf.Ones(tf.Float32, 1, width))
	})})
	batch := func(rows ...int) {
		var requests sync.WaitGroup
		for _, count := range rows {
			requests.Go(func() {
				outputs, err := m.Predict(t.Context(), latest, "", tf.Named{"x": tf.FromSlice(slices.Repeat([]float32{float32(count)}, count))})
				defer host.Close(outputs)
				if sum, _ := tf.Value[float32](outputs["y"].Sum()); err != nil || sum != float32(count*count*width) {
					t.Errorf("%d rows give the sum %v, %v", count, sum, err)
				}
			})
		}
		requests.Wait()
	}
	batch(3, 5) // A caller in Go is not limited.
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	batch(1, 3, 4)
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > rowBytes {
		t.Errorf("a batch takes %d bytes of Go's memory", after.TotalAlloc-before.TotalAlloc)
	}
	var requests sync.WaitGroup // Together they exceed the limit, and each alone does not.
	for range 2 {
		requests.Go(func() {
			if response := send(m, post("/v1/models/m:predict", ones(4))); response.Code != http.StatusOK {
				t.Errorf("got %d %s", response.Code, response.Body)
			}
		})
	}
	requests.Wait()
}

// startPost sends the header of a request to "m", and the start of its body.
func startPost(t *testing.T, server *httptest.Server, length int, start string) net.Conn {
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = fmt.Fprintf(conn, "POST /v1/models/m:predict HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s", length, start)
	check(t, err)
	return conn
}

func wantStatus(t *testing.T, conn net.Conn, want int) *http.Response {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if check(t, err); response.StatusCode != want {
		t.Fatalf("got %s, want %d", response.Status, want)
	}
	return response
}

func serveREST(t *testing.T, limits serving.Limits, body servingtest.Body) (*serving.Manager, *httptest.Server) {
	m := newManager(t, serving.Options{Limits: limits}, serving.ModelConfig{Name: "m", Path: exportBody(t, body)})
	server := httptest.NewServer(serving.NewHandler(m))
	t.Cleanup(server.Close)
	return m, server
}

func isFull(m *serving.Manager) bool {
	return m.Use(context.Background(), latest, func(context.Context, *serving.Version) error { return nil }) != nil
}

func TestRequestsAreAdmittedBeforeTheyAreRead(t *testing.T) {
	m, server := serveREST(t, serving.Limits{Requests: 1}, widen(1))
	release := hold(t, m)
	const length = 32 << 20
	wantStatus(t, startPost(t, server, length, "{"), http.StatusServiceUnavailable)

	// A client that reads nothing until it has sent all still learns why.
	conn := startPost(t, server, length, strings.Repeat(" ", length))
	wantStatus(t, conn, http.StatusServiceUnavailable)
	check(t, release())
	wantStatus(t, startPost(t, server, len(ones(1)), ones(1)), http.StatusOK)
}

func TestStalledClientsLoseTheirSlot(t *testing.T) {
	m, server := serveREST(t, serving.Limits{Requests: 1, TransferTimeout: 50 * time.Millisecond}, widen(16<<20))
	wantStatus(t, startPost(t, server, 100, "{"), http.StatusRequestTimeout)
	if isFull(m) {
		t.Fatal("a stalled upload keeps its slot")
	}
	answer := wantStatus(t, startPost(t, server, len(ones(1)), ones(1)), http.StatusOK)
	eventually(t, "an unread answer to lose its slot", func() bool { return !isFull(m) })
	if _, err := io.Copy(io.Discard, answer.Body); err == nil {
		t.Error("the answer was not broken off")
	}
}

func TestLastAxesOfLengthOneMayDiffer(t *testing.T) {
	var models []serving.ModelConfig
	for name, shape := range map[string]tf.Shape{"column": {tf.Unknown, 1}, "vector": {tf.Unknown}, "matrix": {tf.Unknown, tf.Unknown}} {
		dir := filepath.Join(t.TempDir(), name)
		check(t, servingtest.Export(t.Context(), dir, tf.String, shape, map[string]servingtest.Body{
			saving.DefaultSignature: func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Equal("a") },
		}))
		models = append(models, serving.ModelConfig{Name: name, Path: dir})
	}
	double := func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Add(x) }
	m := newManager(t, serving.Options{}, append(models, serving.ModelConfig{Name: "anyShape", Path: exportBody(t, double)})...)
	for _, c := range [][3]string{
		{"column", `["a", "bc"]`, `[[true],[false]]`},
		{"column", `"a"`, `[[true]]`},
		{"column", `[["a", "bc"]]`, `must be string [?, 1], got string [1, 2]`},
		{"vector", `[["a"], ["bc"]]`, `:[true,false]`},
		{"vector", `[["a", "bc"]]`, `must be string [?], got`},
		{"matrix", `["a", "bc"]`, `must be string [?, ?], got string [2]`},
		{"anyShape", `[[1], [2]]`, `[[2.0],[4.0]]`},
	} {
		if got := send(m, post("/v1/models/"+c[0]+":predict", `{"inputs": `+c[1]+`}`)).Body.String(); !strings.Contains(got, c[2]) {
			t.Errorf("%s on %s gives %s, want %s", c[0], c[1], got, c[2])
		}
	}
}
