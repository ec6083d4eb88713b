package serving_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

// toyFormat loads files such as x.embedder. Their models take each word for a token, and read five at most.
type toyFormat struct {
	mu      sync.Mutex
	batches []string // the texts of each call
	open    int
}

func (*toyFormat) Holds(source serving.Source) bool {
	return slices.Contains([]string{".embedder", ".classifier", ".reranker"}, filepath.Ext(source.Path))
}

func (f *toyFormat) Load(_ context.Context, source serving.Source, _ saving.LoadOptions) (serving.Servable, error) {
	count := func(n int) error {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.open += n
		return nil
	}
	servable := serving.Servable{Labels: []string{"short", `"long"`}, Close: func() error { return count(-1) }}
	add := func(width int, outputs []string, inputs ...string) {
		servable.Signatures = append(servable.Signatures, &toySignature{f, inputs, outputs, width})
	}
	switch scores := []string{"logits", "probabilities"}; filepath.Ext(source.Path) {
	case ".embedder":
		add(3, []string{"embedding"}, "text")
	case ".classifier":
		add(3, scores, "text")
		add(3, scores, "text", "text_pair")
	default:
		add(1, scores, "text", "text_pair")
	}
	return servable, count(1)
}

// A toySignature's outputs are the bytes of the last input, 4 and 0, as far as its width goes.
type toySignature struct {
	format          *toyFormat
	inputs, outputs []string
	width           int
}

func specsOf(names []string, dtype tf.DType, shape ...int) (specs []tf.Spec) {
	for _, name := range names {
		specs = append(specs, tf.Spec{Name: name, DType: dtype, Shape: shape})
	}
	return specs
}

func (s *toySignature) Inputs() []tf.Spec { return specsOf(s.inputs, tf.String, tf.Unknown) }
func (s *toySignature) Outputs() []tf.Spec {
	return specsOf(s.outputs, tf.Float32, tf.Unknown, s.width)
}
func (s *toySignature) BatchErr() error { return nil }

func (s *toySignature) CountTokens(_ context.Context, inputs tf.Named) (tokens int, truncated bool, err error) {
	texts, err := tf.Values[string](inputs["text"])
	for _, text := range texts {
		n := len(strings.Fields(text))
		tokens, truncated = tokens+min(n, 5), truncated || n > 5
	}
	return tokens, truncated, err
}

func (s *toySignature) Predict(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	texts, err := tf.Values[string](inputs[s.inputs[len(s.inputs)-1]])
	if err != nil {
		return nil, err
	}
	s.format.mu.Lock()
	s.format.batches = append(s.format.batches, fmt.Sprint(slices.Sorted(slices.Values(texts))))
	s.format.mu.Unlock()
	if slices.Contains(texts, "stall") {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	var values []float32
	for _, text := range texts {
		values = append(values, []float32{float32(len(text)), 4, 0}[:s.width]...)
	}
	outputs := tf.Named{}
	for i, name := range s.outputs {
		outputs[name] = tf.FromSlice(values, len(texts), s.width).Div(1 + 9*i)
	}
	return outputs, nil
}

// serveToys serves each file under the name before its dot.
func serveToys(t *testing.T, options serving.Options, files ...string) (*toyFormat, *serving.Manager, string) {
	format, fsys := &toyFormat{}, fstest.MapFS{}
	var models []serving.ModelConfig
	for _, file := range files {
		name, _, _ := strings.Cut(file, ".")
		fsys[file], models = &fstest.MapFile{}, append(models, serving.ModelConfig{Name: name, FS: fsys, Path: file})
	}
	options.Formats = []serving.Format{format}
	m := newManager(t, options, models...)
	server := httptest.NewServer(serving.NewHandler(m))
	t.Cleanup(server.Close)
	return format, m, server.URL
}

type textCase struct {
	path, body string
	status     int
	want       string // the whole of a good answer, or a part of an error
}

func checkTextCases(t *testing.T, url string, cases ...textCase) {
	t.Helper()
	for _, c := range cases {
		status, got := servingtest.Send(url+c.path, c.body)
		if status != c.status || !json.Valid([]byte(got)) || !strings.Contains(got, c.want) || status == http.StatusOK && got != c.want {
			t.Errorf("%s %.200s gives %d %.400s\nwant %d %s", c.path, c.body, status, got, c.status, c.want)
		}
	}
}

func TestTextRoutes(t *testing.T) {
	_, _, url := serveToys(t, serving.Options{}, "e.embedder", "c.classifier", "r.reranker")
	const list, item, usage = `{"object":"list","data":[`, `{"object":"embedding","index":0,"embedding":`, `}],"model":"e","usage":{"prompt_tokens":2,"total_tokens":2}}`
	const classes = `[{"score":0.4,"label":"\"long\""},{"score":0.1,"label":"short"},{"score":0.0,"label":"2"}]`
	checkTextCases(t, url, []textCase{
		{"/v1/embeddings", `{"model": "any", "input": "a b", "user": "u"}`, 200, list + item + `[0.6,0.8,0.0]` + usage},
		{"/v1/embeddings", `{"input": ["a b"], "dimensions": 1, "encoding_format": "base64"}`, 200, list + item + `"AACAPw=="` + usage},
		{"/v1/models/e/versions/1/embeddings", `{"input": "a b", "dimensions": null}`, 200, list + item + `[0.6,0.8,0.0]` + usage},
		{"/v1/embeddings", `{"input": []}`, 400, `{"error":{"message":"the request has no input to embed","type":"invalid_request_error","param":null,"code":null}}`},
		{"/v1/embeddings", `{"input": "a", "dimensions": 4}`, 400, "from 1 to the model's 3"},
		{"/v1/embeddings", `{"input": "a", "encoding_format": "hex"}`, 400, "encoding_format"},
		{"/v1/embeddings", `{"input": ["a", null]}`, 400, "null"},
		{"/v1/embeddings", `{"input": ["a", 1]}`, 400, `\"input\" cannot have the number`},
		{"/v1/embeddings", `{"input": [[1], []]}`, 400, "list 1 of token ids"},
		{"/v1/embeddings", `{"input": [1]}`, 400, "token_ids"},
		{"/v1/embeddings", `["a"]`, 400, "JSON object"},
		{"/v1/embeddings", "", 400, "takes POST"},
		{"/v1/models/x/embeddings", `{"input": "a"}`, 404, `"code":"model_not_found"`},
		{"/v1/models/c/embeddings", `{"input": "a"}`, 400, "not one that embeds text"},

		{"/embed", `{"inputs": ["a b", ""]}`, 200, `[[0.6,0.8,0.0],[0.0,1.0,0.0]]`},
		{"/embed", `{"inputs": "a b c d e f", "normalize": false, "truncation_direction": "Right"}`, 200, `[[11.0,4.0,0.0]]`},
		{"/embed", `{"inputs": "a b c d e f", "truncate": false}`, 413, `true","error_type":"Validation"}`},
		{"/embed", `{"inputs": "a", "truncation_direction": "Left"}`, 400, "truncation_direction"},
		{"/embed", `{"inputs": [` + strings.Repeat(`"",`, 16384) + `""]}`, 400, "limit of 16384"},

		{"/rerank", `{"query": "q", "texts": ["", "bb"], "raw_scores": true, "return_text": true}`, 200, `[{"index":1,"text":"bb","score":2.0},{"index":0,"text":"","score":0.0}]`},
		{"/rerank", `{"query": "q", "texts": [""]}`, 200, `[{"index":0,"score":0.5}]`},
		{"/rerank", `{"texts": ["a"]}`, 400, "query"},

		{"/predict", `{"inputs": "a"}`, 200, classes},
		{"/predict", `{"inputs": ["long text", "a"]}`, 200, classes},
		{"/predict", `{"inputs": [["long text", "a"], ["a"]]}`, 200, "[" + classes + "," + classes + "]"},
		{"/predict", `{"inputs": ["a"], "raw_scores": true}`, 200, strings.NewReplacer("0.4", "4.0", "0.1", "1.0").Replace(classes)},
		{"/predict", `{"inputs": ["a", "b", "c"]}`, 400, "a batch such as"},
		{"/predict", `{"inputs": null}`, 400, "inputs"},

		{"/v1/models/e:predict", `{"instances": ["ab"]}`, 200, `{"predictions":[[2.0,4.0,0.0]]}`},
		{"/v1/models/c:predict", `{"instances": [{"text_pair": "b", "text": "long"}]}`, 200, `{"predictions":[{"logits":[1.0,4.0,0.0],"probabilities":[0.1,0.4,0.0]}]}`},
		{"/v1/models/e:predict", `{"signature_name": "other", "instances": ["ab"]}`, 400, "no signature"},
		{"/health", "", 200, "{}"},
	}...)
	if _, got := servingtest.Send(url+"/v1/models/e/metadata", ""); !strings.Contains(got, `"text"`) || !strings.Contains(got, "DT_STRING") {
		t.Errorf("the metadata is %s", got)
	}
}

func TestTextRoutesAmongSeveralModels(t *testing.T) {
	_, _, url := serveToys(t, serving.Options{Limits: serving.Limits{Requests: 1}}, "a.embedder", "b.embedder")
	const answer = `{"object":"list","data":[{"object":"embedding","index":0,"embedding":[0.0,1.0,0.0]}],"model":"b","usage":{"prompt_tokens":0,"total_tokens":0}}`
	const listed = `"object":"model","created":0,"owned_by":"tfgopher"}`
	checkTextCases(t, url, []textCase{
		{"/v1/embeddings", `{"model": "c", "input": ""}`, 404, "model_not_found"},
		{"/v1/embeddings", `{`, 400, "JSON"},
		{"/v1/embeddings", `{"model": "b", "input": ""}`, 200, answer},
		{"/v1/embeddings", `{"model": "hf://owner/b@main", "input": ""}`, 200, answer},
		{"/embed", `{"inputs": ""}`, 400, "/v1/models/NAME/embed"},
		{"/v1/models/a/embed", `{"inputs": ""}`, 200, `[[0.0,1.0,0.0]]`},
		{"/rerank", `{}`, 404, "no model here scores pairs"},
		{"/v1/models", "", 200, `{"object":"list","data":[{"id":"a",` + listed + `,{"id":"b",` + listed + `]}`},
	}...)
}

func TestTextRoutesKeepTheLimits(t *testing.T) {
	metrics := prometheus.NewRegistry()
	limits := serving.Limits{BodyBytes: 2000, TensorBytes: 3000, AnswerBytes: 100, Requests: 1, Timeout: 200 * time.Millisecond}
	format, m, url := serveToys(t, serving.Options{Limits: limits, Metrics: metrics}, "e.embedder", "r.reranker")
	checkTextCases(t, url, []textCase{
		{"/v1/embeddings", `{"input": "` + strings.Repeat("a", 2000) + `"}`, 413, `{"message":"the request's body exceeds`},
		{"/rerank", `{"query": "` + strings.Repeat("a", 1500) + `", "texts": ["", "", ""]}`, 400, "3000"},
		{"/embed", `{"inputs": [` + strings.Repeat(`"",`, 9) + `""]}`, 400, "limit of 100 bytes"},
	}...)
	if len(format.batches) > 0 {
		t.Errorf("the model ran on %q, which were over a limit", format.batches)
	}
	checkTextCases(t, url, textCase{"/v1/embeddings", `{"input": "stall"}`, 504, "server_error"})
	check(t, m.Use(t.Context(), serving.Target{Model: "e"}, func(context.Context, *serving.Version) error {
		checkTextCases(t, url, textCase{"/embed", `{"inputs": "a"}`, 503, `"error_type":"Overloaded"`})
		return nil
	}))
	if n := (batched{t: t, metrics: metrics}).metric("tfgopher_request_duration_seconds"); n == 0 {
		t.Error("no request was counted")
	}
}

func TestConcurrentTextsAreBatchedByTokens(t *testing.T) {
	format, _, url := serveToys(t, serving.Options{Batching: &serving.Batching{MaxSize: 1, MaxTokens: 6, Delay: time.Hour}}, "e.embedder")
	embed := func(texts string, want string) textCase {
		return textCase{"/embed", `{"normalize": false, "dimensions": 1, "inputs": [` + texts + `]}`, 200, want}
	}
	var callers sync.WaitGroup
	for _, c := range []textCase{embed(`"a"`, "[[1.0]]"), embed(`"b b", "c"`, "[[3.0],[1.0]]"), embed(`"dd d"`, "[[4.0]]")} {
		callers.Go(func() { checkTextCases(t, url, c) })
	}
	callers.Wait()
	checkTextCases(t, url, embed(`"e e e e", "f f f"`, "[[7.0],[5.0]]")) // More than a batch holds does not wait.
	if want := []string{"[a b b c dd d]", "[e e e e f f f]"}; !slices.Equal(format.batches, want) {
		t.Errorf("the batches are %q, want %q", format.batches, want)
	}
}

func TestVersionsOfAFormatAreSwappedAndFreed(t *testing.T) {
	dir, format := t.TempDir(), &toyFormat{}
	check(t, os.WriteFile(filepath.Join(dir, "1.embedder"), nil, 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "9.txt"), nil, 0o600))
	m := newManager(t, serving.Options{Formats: []serving.Format{format}}, serving.ModelConfig{Name: "m", Path: dir})
	serves := func(want int64) {
		t.Helper()
		check(t, m.Use(t.Context(), serving.Target{Model: "m"}, func(_ context.Context, v *serving.Version) error {
			if v.Number() != want || format.open != 1 {
				t.Errorf("version %d is served and %d are open, want %d alone", v.Number(), format.open, want)
			}
			return nil
		}))
	}
	check(t, os.WriteFile(filepath.Join(dir, "2.embedder"), nil, 0o600))
	check(t, m.Refresh(t.Context()))
	serves(2)

	signature, err := m.Signature(serving.Target{Model: "m"}, "")
	check(t, err)
	predictor, err := typed.NewPredictor[struct{ Text string }, struct{ Embedding []float32 }](signature)
	check(t, err)
	if got, err := predictor.Predict(t.Context(), struct{ Text string }{"ab"}); err != nil || fmt.Sprint(got.Embedding) != "[2 4 0]" {
		t.Errorf("a typed predictor gives %v, %v", got, err)
	}

	// So it is with an export whose tokenizer has not been copied yet.
	check(t, servingtest.Scale(2, 1)(t.Context(), filepath.Join(dir, "3")))
	expect.Error(t, m.Refresh(t.Context()), "plain SavedModel")
	serves(2)
	if check(t, m.Configure(t.Context())); format.open != 0 {
		t.Errorf("%d versions are still open", format.open)
	}
}

func FuzzTextRoutes(f *testing.F) {
	fsys := fstest.MapFS{"e.embedder": {}, "c.classifier": {}, "r.reranker": {}}
	var models []serving.ModelConfig
	for file := range fsys {
		models = append(models, serving.ModelConfig{Name: file, FS: fsys, Path: file})
	}
	options := serving.Options{Formats: []serving.Format{&toyFormat{}}, Limits: serving.Limits{Timeout: time.Second}}
	handler := serving.NewHandler(servingtest.NewManager(f, options, models...))
	f.Add(`{"input": [[1, 2]], "inputs": [["a", "b"], ["c"]], "query": "", "texts": ["a"], "dimensions": 2}`)
	f.Add(`{"input": "a", "inputs": ["a"], "prompt_name": "q", "instances": [{"text": "a", "text_pair": "b"}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, path := range []string{"/v1/embeddings", "/embed", "/rerank", "/predict", "/v1/models/c.classifier:predict"} {
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
			if answer.Code == http.StatusInternalServerError || !json.Valid(answer.Body.Bytes()) {
				t.Errorf("%s gives %d %s", path, answer.Code, answer.Body)
			}
		}
	})
}
