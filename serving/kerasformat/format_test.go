package kerasformat_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/pretrained"
	"github.com/tfgopher/tfgopher/keras/tokenizers"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/client"
	"github.com/tfgopher/tfgopher/serving/kerasformat"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

var (
	check = servingtest.Check
	texts = []string{"The cat sat on the mat.", "", "Où est ma carte ? 中文", strings.Repeat("a long text ", 300)}
)

func serve(t *testing.T, options serving.Options, config serving.ModelConfig) (*serving.Manager, string) {
	options.Formats, config.Name = []serving.Format{kerasformat.Format{}}, "m"
	m := servingtest.NewManager(t, options, config)
	server := httptest.NewServer(serving.NewHandler(m))
	t.Cleanup(server.Close)
	return m, server.URL
}

// serveTiny serves a tiny model, and also returns it.
func serveTiny(t *testing.T, name string) (*pretrained.Model, string) {
	dir := tinymodels.Dir(t, name)
	model, err := pretrained.Load(t.Context(), dir)
	check(t, err)
	t.Cleanup(func() { _ = model.Close() })
	_, url := serve(t, serving.Options{}, serving.ModelConfig{Path: dir})
	return model, url
}

type object = map[string]any

func post[Answer any](t *testing.T, url string, request object) (answer Answer) {
	t.Helper()
	body, _ := json.Marshal(request)
	status, text := servingtest.Send(url, string(body))
	if err := json.Unmarshal([]byte(text), &answer); err != nil || status != http.StatusOK {
		t.Errorf("%s gives %d %.300s: %v", url, status, text, err)
	}
	return answer
}

func near[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-5)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func embed(t *testing.T, model *pretrained.Model, options pretrained.EmbedOptions) [][]float32 {
	vectors, err := model.EmbedWith(t.Context(), texts, options)
	check(t, err)
	return vectors
}

func TestOpenAIsClient(t *testing.T) {
	model, url := serveTiny(t, "bert-sentences")
	want, tokens := embed(t, model, pretrained.EmbedOptions{}), 0
	var ids [][]int32
	for i, text := range texts {
		whole, err := model.Tokenizer().Encode(text, tokenizers.Options{NoSpecialTokens: i%2 == 0})
		check(t, err)
		read, err := model.Tokenizer().Encode(text, tokenizers.Options{MaxLength: model.MaxTokens()})
		check(t, err)
		ids, tokens = append(ids, whole.IDs), tokens+len(read.IDs)
	}
	var got struct {
		Answers map[string]struct {
			Vectors [][]float32
			Tokens  int
		}
		Refusals, Models []string
	}
	reference.Run(t, "testdata/clients.py", "use_openai", object{"url": url, "texts": texts, "ids": ids}, &got)
	for _, form := range []string{"base64", "float", "ids", "by path"} {
		near(t, form, got.Answers[form].Vectors, want)
		near(t, form+": tokens", got.Answers[form].Tokens, tokens)
	}
	short := want[0][:4]
	length := math.Hypot(math.Hypot(float64(short[0]), float64(short[1])), math.Hypot(float64(short[2]), float64(short[3])))
	for i := range short {
		short[i] /= float32(length)
	}
	near(t, "4 dimensions", got.Answers["short"].Vectors, [][]float32{short})
	if !strings.HasPrefix(got.Refusals[0], "invalid_request_error None text 0 has the token id 1000000") ||
		!strings.HasPrefix(got.Refusals[1], "invalid_request_error model_not_found") || !slices.Equal(got.Models, []string{"m"}) {
		t.Errorf("the refusals are %q, and the models %q", got.Refusals, got.Models)
	}
}

func TestConcurrentRequestsKeepTheirOwnPrompts(t *testing.T) {
	model, url := serveTiny(t, "xlm-roberta-sentences")
	var callers sync.WaitGroup
	for _, name := range []string{"", "query", "document"} {
		want := embed(t, model, pretrained.EmbedOptions{PromptName: name})
		for i, text := range texts {
			callers.Go(func() {
				near(t, name, post[[][]float32](t, url+"/embed", object{"inputs": text, "prompt_name": name, "normalize": false}), want[i:i+1])
			})
		}
	}
	callers.Wait()
	for body, want := range map[string]string{
		`{"inputs": "a", "prompt_name": "title"}`:            `no prompt \"title\"`,
		`{"inputs": "` + texts[3] + `", "truncate": false}`:  "more tokens",
		`{"inputs": "` + strings.Repeat("a", 1<<20+1) + `"}`: "limit of 1 MiB",
	} {
		if status, got := servingtest.Send(url+"/embed", body); status/100 != 4 || !strings.Contains(got, want) {
			t.Errorf("%.60s gives %d %.200s, want %s", body, status, got, want)
		}
	}
}

func TestRerankersAndClassifiers(t *testing.T) {
	type scored struct {
		Index int
		Label string
		Score float32
	}
	reranker, url := serveTiny(t, "bert-reranker")
	ranking, err := reranker.Rerank(t.Context(), "a cat", texts)
	check(t, err)
	var want []scored
	for _, r := range ranking {
		want = append(want, scored{Index: r.Index, Score: r.Score})
	}
	near(t, "/rerank", post[[]scored](t, url+"/rerank", object{"query": "a cat", "texts": texts}), want)

	classifier, url := serveTiny(t, "distilbert-classifier")
	alone, err := classifier.Classify(t.Context(), texts[:1])
	check(t, err)
	paired, err := classifier.ClassifyPairs(t.Context(), texts[:1], texts[2:3])
	check(t, err)
	classes := post[[][]scored](t, url+"/predict", object{"inputs": [][]string{texts[:1], {texts[0], texts[2]}}})
	for i, p := range slices.Concat(alone, paired) {
		near(t, "/predict", classes[i][0], scored{Label: p.Label, Score: p.Score})
	}
	type outputs struct{ Outputs struct{ Logits [][]float32 } }
	got := post[outputs](t, url+"/v1/models/m:predict", object{"inputs": object{"text": texts[:1], "text_pair": texts[2:3]}})
	near(t, ":predict", got.Outputs.Logits, [][]float32{paired[0].Logits})
}

func TestStructsReachAnOptionalInput(t *testing.T) {
	ctx, dir := t.Context(), tinymodels.Dir(t, "bert-reranker")
	model, err := pretrained.Load(ctx, dir)
	check(t, err)
	defer model.Close()
	manager, url := serve(t, serving.Options{}, serving.ModelConfig{Path: dir})
	served, err := manager.Signature(serving.Target{Model: "m"}, "")
	check(t, err)
	c, err := client.NewREST(url, nil, client.Options{})
	check(t, err)
	remote, err := c.Signature(ctx, client.Target{Model: "m"}, "")
	check(t, err)

	logit := func(inputs tf.Named) float32 {
		outputs, err := model.Signature().Predict(ctx, inputs)
		check(t, err)
		values, err := tf.Values[float32](outputs["logits"])
		check(t, err)
		return values[0]
	}
	first, second := tf.FromSlice(texts[:1]), tf.FromSlice(texts[2:3])
	want := []float32{logit(tf.Named{"text": first}), logit(tf.Named{"text": first, "text_pair": second})}
	type pair struct{ Text, TextPair string }
	type score struct{ Logits float32 }
	for _, signature := range []typed.Signature{model.Signature(), served, remote} {
		ofTexts, err := typed.NewPredictor[string, score](signature)
		check(t, err)
		ofPairs, err := typed.NewPredictor[pair, score](signature)
		check(t, err)
		alone, err := ofTexts.Predict(ctx, texts[0])
		check(t, err)
		paired, err := ofPairs.Predict(ctx, pair{texts[0], texts[2]})
		check(t, err)
		near(t, fmt.Sprintf("%T", signature), []float32{alone.Logits, paired.Logits}, want)
	}
}

func TestEntitiesAndAnswersAreServed(t *testing.T) {
	type predictions struct{ Predictions []object }
	_, url := serveTiny(t, "bert-entities")
	if got := post[predictions](t, url+"/v1/models/m:predict", object{"instances": texts[:1]}); got.Predictions[0]["labels"] == nil {
		t.Errorf("the entities are %v", got)
	}
	model, url := serveTiny(t, "distilbert-questions")
	inputs := tf.Named{"question": tf.FromSlice([]string{"who?"}), "context": tf.FromSlice(texts[:1])}
	outputs, err := model.Signature().Predict(t.Context(), inputs)
	check(t, err)
	want, err := tf.Values[string](outputs["answer"])
	check(t, err)
	got := post[predictions](t, url+"/v1/models/m:predict", object{"instances": []object{{"question": "who?", "context": texts[0]}}})
	near(t, "the answer", got.Predictions[0]["answer"], any(want[0]))
}

func TestEveryFormOfAPretrainedModelTakesText(t *testing.T) {
	versions := t.TempDir()
	check(t, os.Rename(tinymodels.Dir(t, "bert-sentences"), filepath.Join(versions, "1")))
	model, err := pretrained.Load(t.Context(), filepath.Join(versions, "1"))
	check(t, err)
	defer model.Close()
	check(t, model.Keras().Save(t.Context(), filepath.Join(versions, "2.keras")))
	check(t, model.Keras().Export(t.Context(), filepath.Join(versions, "3")))
	want := embed(t, model, pretrained.EmbedOptions{})
	type predictions struct{ Predictions [][]float32 }
	all := serving.Policy{All: true}
	var url string
	for _, config := range []serving.ModelConfig{{FS: os.DirFS(versions), Policy: all}, {Path: versions, Policy: all}} {
		_, url = serve(t, serving.Options{}, config)
		for version := 1; version <= 3; version++ {
			path := fmt.Sprint(url, "/v1/models/m/versions/", version)
			near(t, path, post[predictions](t, path+":predict", object{"instances": texts}).Predictions, want)
			near(t, path, post[[][]float32](t, path+"/embed", object{"inputs": texts}), want)
		}
	}

	// An export still takes what its own signature does.
	e, err := model.Tokenizer().Encode(texts[0], tokenizers.Options{})
	check(t, err)
	instance := object{"input_ids": e.IDs, "token_type_ids": e.TypeIDs, "attention_mask": slices.Repeat([]int{1}, len(e.IDs))}
	near(t, "ids", post[predictions](t, url+"/v1/models/m:predict", object{"instances": []object{instance}}).Predictions, want[:1])
}

// saveScaling writes a Keras model that multiplies by k.
func saveScaling(t *testing.T, path string, k float64) {
	model, err := keras.Sequential(keras.Input(1), &layers.Rescaling{Scale: []float64{k}})
	check(t, err)
	defer model.Close()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, model.Save(t.Context(), path))
}

func TestKerasFilesAloneAndAsVersions(t *testing.T) {
	dir, temporary := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	var log strings.Builder
	options := serving.Options{Batching: &serving.Batching{}, Logger: slog.New(slog.NewTextHandler(&log, nil))}
	gives := func(url string, want float32) {
		t.Helper()
		near(t, url, post[struct{ Outputs [][]float32 }](t, url+"/v1/models/m:predict", object{"inputs": [][]int{{1}}}).Outputs, [][]float32{{want}})
	}
	saveScaling(t, filepath.Join(dir, "1", "model.keras"), 1)
	m, url := serve(t, options, serving.ModelConfig{Path: dir})
	gives(url, 1)

	saveScaling(t, filepath.Join(dir, "2.keras"), 2)
	check(t, os.WriteFile(filepath.Join(dir, "3.keras"), []byte("PK half a file"), 0o600))
	expect.Error(t, m.Refresh(t.Context()), "version 3")
	gives(url, 2)

	saveScaling(t, filepath.Join(dir, "4", "a.keras"), 4)
	saveScaling(t, filepath.Join(dir, "4", "b.keras"), 5)
	expect.Error(t, m.Refresh(t.Context()), "one Keras file", "b.keras")
	check(t, m.Configure(t.Context(), serving.ModelConfig{Name: "m", Path: filepath.Join(dir, "4", "b.keras")}))
	gives(url, 5)

	check(t, m.Configure(t.Context()))
	if left, _ := os.ReadDir(temporary); len(left) > 0 || strings.Contains(log.String(), "singly") {
		t.Errorf("%v is left behind, and the log is:\n%s", left, &log)
	}
}
