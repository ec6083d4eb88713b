package pretrained

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/mockhub"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving/safetensors"
	"github.com/tfgopher/tfgopher/tf"
)

var someTexts = []string{"the cat sleeps", "", "where is my new card?", "a dog runs to the bank in the city, and who lives in 東京"}

func editSettings(t *testing.T, file string, changes config.Dict) {
	t.Helper()
	expect.NoError(t, os.WriteFile(file, must(withSettings(file, fixture.ReadFile(t, file), changes))(t), 0o666))
}

func readTensors(t *testing.T, path string) tf.Named {
	t.Helper()
	file := must(safetensors.Open(t.Context(), path))(t)
	defer file.Close()
	tensors := tf.Named{}
	for _, name := range file.Names() {
		tensors[name] = must(file.Tensor(t.Context(), name))(t)
	}
	return tensors
}

func editTensors(t *testing.T, dir string, edit func(tf.Named)) {
	t.Helper()
	tensors := readTensors(t, dir)
	edit(tensors)
	expect.NoError(t, safetensors.Write(t.Context(), filepath.Join(dir, weightsFile), tensors, safetensors.WriteOptions{}))
}

func embedded(t *testing.T, m *Model) []float32 {
	t.Helper()
	return slices.Concat(must(m.Embed(t.Context(), someTexts))(t)...)
}

func TestWhatCannotBeHonouredIsNamed(t *testing.T) {
	for _, c := range []struct {
		file    string
		changes config.Dict
		want    string
	}{
		{configFile, config.Dict{"model_type": "gpt2"}, `model_type "gpt2" is not implemented`},
		{configFile, config.Dict{"architectures": []string{"BertForMultipleChoice"}}, `"BertForMultipleChoice" is not implemented`},
		{configFile, config.Dict{"architectures": []string{"BertLMHeadModel"}}, `"BertLMHeadModel" is not implemented`},
		{configFile, config.Dict{"position_embedding_type": "relative_key"}, "position_embedding_type"},
		{configFile, config.Dict{"rope_theta": 10000}, `unknown setting "rope_theta"`},
		{configFile, config.Dict{"rope_theta": 10000}, "IgnoreSettings"},
		{configFile, config.Dict{"hidden_act": "laplace"}, `activation "laplace"`},
		{configFile, config.Dict{"is_decoder": true}, "is_decoder"},
		{configFile, config.Dict{"pruned_heads": config.Dict{"0": []int{1}}}, "pruned_heads"},
		{configFile, config.Dict{"auto_map": config.Dict{"AutoModel": "own.Model"}}, "own code"},
		{configFile, config.Dict{"num_attention_heads": 5}, "5 attention heads"},
		{configFile, config.Dict{"num_labels": 2_000_000_000}, "num_labels"},
		{configFile, config.Dict{"id2label": config.Dict{"1": "a"}}, "none for the number 0"},
		{configFile, config.Dict{"num_hidden_layers": 1_000_000_000}, `lacks the weight "encoder.layer.2.attention.self.query.weight"`},
		{configFile, config.Dict{"vocab_size": 1_000_000_000}, `"embeddings.word_embeddings.weight"`},
		{configFile, config.Dict{"hidden_size": "wide"}, "hidden_size"},
		{"1_Pooling/config.json", config.Dict{"pooling_mode": "median"}, `pooling_mode "median"`},
		{transformerFile, config.Dict{"query_expansion": true}, "query_expansion"},
		{promptsFile, config.Dict{"default_prompt_name": "passage"}, `"passage" is not among the prompts`},
	} {
		dir := tinymodels.Dir(t, "bert-sentences")
		editSettings(t, filepath.Join(dir, c.file), c.changes)
		expect.Error(t, expect.ErrorOf(Load(t.Context(), dir)), dir, c.want)
	}

	dir := tinymodels.Dir(t, "bert-sentences")
	modules := filepath.Join(dir, modulesFile)
	expect.NoError(t, os.WriteFile(modules, []byte(strings.Replace(string(fixture.ReadFile(t, modules)), "normalize.Normalize", "LSTM", 1)), 0o666))
	expect.Error(t, expect.ErrorOf(Load(t.Context(), dir)), "LSTM", "not implemented")
}

func TestAMissingWeightIsNamedAndNothingIsLeft(t *testing.T) {
	dir := tinymodels.Dir(t, "distilbert-classifier")
	editTensors(t, dir, func(tensors tf.Named) { delete(tensors, "pre_classifier.bias") })
	before := tf.ReadMemoryStats().Bytes
	_, err := Load(t.Context(), dir)
	if expect.Error(t, err, `lacks the weight "pre_classifier.bias"`); !errors.Is(err, tf.NotFound) {
		t.Errorf("got %v, want NotFound", err)
	}
	if grown := tf.ReadMemoryStats().Bytes - before; grown > 4<<10 {
		t.Errorf("%d bytes of weights were not freed", grown)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	dir := tinymodels.Dir(t, "bert-sentences")
	for want, options := range map[string]LoadOptions{
		"unknown Task":         {Task: "translation"},
		"give Labels":          {Task: Classification},
		"takes no Labels":      {Task: Embedding, Labels: []string{"a"}},
		`has "a" twice`:        {Labels: []string{"a", "b", "a"}},
		"has 64 positions":     {MaxTokens: 65},
		"must not be negative": {MaxTokens: -1},
	} {
		expect.Error(t, expect.ErrorOf(LoadWith(t.Context(), dir, options)), want)
	}
	m := tiny(t, "bert-sentences")
	expect.Error(t, expect.ErrorOf(m.Classify(t.Context(), someTexts)), "task is embedding")
	expect.Error(t, expect.ErrorOf(m.EmbedWith(t.Context(), someTexts, EmbedOptions{PromptName: "passage"})), `no prompt "passage"`, `"query"`)
	expect.Error(t, expect.ErrorOf(tiny(t, "bert-reranker").ClassifyPairs(t.Context(), someTexts, nil)), "a second text for each of 4")

	plain := must(keras.Sequential(keras.Input(2), &layers.Dense{Units: 1}))(t)
	defer plain.Close()
	if _, err := FromKeras(plain); !errors.Is(err, ErrNotPretrained) {
		t.Errorf("got %v, want ErrNotPretrained", err)
	}
	expect.NoError(t, plain.Attach(manifestAttachment, []byte(`{"version":2,"task":[]}`)))
	expect.Error(t, expect.ErrorOf(FromKeras(plain)), "version 2")
}

func TestOtherSpellingsOfAModelLoadAlike(t *testing.T) {
	want := embedded(t, tiny(t, "bert-sentences"))
	dir := tinymodels.Dir(t, "bert-sentences")
	old := strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")
	editTensors(t, dir, func(tensors tf.Named) {
		for name, tensor := range readTensors(t, dir) {
			delete(tensors, name)
			tensors["bert."+old.Replace(name)] = tensor
		}
	})
	editSettings(t, filepath.Join(dir, configFile), config.Dict{
		"architectures": []string{"BertForMaskedLM"}, "_name_or_path": "x", "output_past": true, "pruned_heads": config.Dict{}, "my_note": 1,
	})
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "1_Pooling", configFile), []byte(`{"word_embedding_dimension":12,"pooling_mode_mean_tokens":true}`), 0o666))
	expect.NoError(t, os.RemoveAll(filepath.Join(dir, "2_Normalize")))
	agree(t, "embeddings", embedded(t, load(t, dir, LoadOptions{IgnoreSettings: []string{"my_note"}})), want)
}

func TestAModelComesFromTheHubAndThenFromTheCache(t *testing.T) {
	dir, hub := tinymodels.Dir(t, "xlm-roberta-sentences"), mockhub.Start(t)
	hub.Publish(t, "owner/tiny", "main", os.DirFS(dir))
	want := embedded(t, load(t, dir, LoadOptions{}))
	agree(t, "downloaded", embedded(t, load(t, "hf://owner/tiny", LoadOptions{})), want)
	t.Setenv("HF_HUB_OFFLINE", "1")
	hub.Requests()
	agree(t, "cached", embedded(t, load(t, "hf://owner/tiny", LoadOptions{})), want)
	if requests := hub.Requests(); len(requests) > 0 {
		t.Errorf("%d requests were made offline", len(requests))
	}
}

func TestANewHeadFollowsItsSeedAndKeepsTheRest(t *testing.T) {
	dir, labels := tinymodels.Dir(t, "bert-reranker"), []string{"b", "a"}
	weights := func(options LoadOptions) tf.Named { return must(load(t, dir, options).Keras().WeightsByPath())(t) }
	published, first, again, other := weights(LoadOptions{}), weights(LoadOptions{Labels: labels}), weights(LoadOptions{Labels: labels}), weights(LoadOptions{Labels: labels, Seed: 1})
	same := func(a, b tf.Named, path string) bool {
		return slices.Equal(must(tf.Values[float32](a[path]))(t), must(tf.Values[float32](b[path]))(t))
	}
	const last, pooler = "logits/classifier/kernel", "logits/bert.pooler.dense/kernel"
	if !same(first, again, last) || same(first, other, last) || !same(first, published, pooler) {
		t.Error("the last layer must follow the seed, and the pooler be the published one")
	}
	// The same labels in another order keep the published head, and its order.
	if got := load(t, tinymodels.Dir(t, "distilbert-classifier"), LoadOptions{Labels: []string{"yes", "no", "so"}}); got.untrained || got.Labels()[0] != "no" {
		t.Errorf("got a new head for %q", got.Labels())
	}
}

func TestAnEndedContextStopsLoadingAndPredicting(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, loading := LoadWith(ctx, tinymodels.Dir(t, "bert-sentences"), LoadOptions{Progress: io.Discard})
	_, embedding := tiny(t, "bert-sentences").Embed(ctx, someTexts)
	if !errors.Is(loading, context.Canceled) || !errors.Is(embedding, context.Canceled) {
		t.Errorf("got %v", cmp.Or(loading, embedding))
	}
}
