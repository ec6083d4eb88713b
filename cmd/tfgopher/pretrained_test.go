package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/mockhub"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
	"github.com/tfgopher/tfgopher/keras/pretrained"
)

// ask returns the outputs that predict gives for some inputs.
func (w workplace) ask(model string, inputs map[string]any, flags ...string) map[string]any {
	w.Helper()
	request, err := json.Marshal(map[string]any{"inputs": inputs})
	expect.NoError(w, err)
	stdout, _ := w.do(append([]string{"predict", model, "--json", w.put("request.json", string(request))}, flags...)...)
	var answer struct{ Outputs map[string]any }
	expect.NoError(w, json.Unmarshal([]byte(stdout), &answer))
	return answer.Outputs
}

// wantOutputs compares an answer with Go values.
func (w workplace) wantOutputs(got map[string]any, want any) {
	w.Helper()
	encoded, err := json.Marshal(want)
	expect.NoError(w, err)
	var decoded any
	if expect.NoError(w, json.Unmarshal(encoded, &decoded)); !sameJSON(got, decoded, 1e-5) {
		w.Errorf("got %v, want %s", got, encoded)
	}
}

func (w workplace) wantPrinted(part string, args ...string) {
	w.Helper()
	if stdout, _ := w.do(args...); !strings.Contains(stdout, part) {
		w.Errorf("%q printed no %q: %.600s", args, part, stdout)
	}
}

func (w workplace) loadPretrained(source string) *pretrained.Model {
	w.Helper()
	m, err := pretrained.Load(w.Context(), source)
	expect.NoError(w, err)
	w.Cleanup(func() { _ = m.Close() })
	return m
}

func (w workplace) accuracy(args ...string) float64 {
	w.Helper()
	stdout, _ := w.do(append([]string{"evaluate", "--json"}, args...)...)
	var scores struct{ Metrics map[string]float64 }
	expect.NoError(w, json.Unmarshal([]byte(stdout), &scores))
	return scores.Metrics["accuracy"]
}

func TestEveryCommandTakesAPretrainedModel(t *testing.T) {
	w, dir := workplace{t, t.TempDir()}, tinymodels.Dir(t, "bert-sentences")
	mockhub.Start(t).Publish(t, "owner/tiny", "main", os.DirFS(dir))
	const name = "hf://owner/tiny"
	texts := []string{"where is my card", ""}
	vectors, err := w.loadPretrained(dir).Embed(t.Context(), texts)
	expect.NoError(t, err)

	export := filepath.Join(w.dir, "export")
	w.do("export", name, export)
	for _, model := range []string{name, dir, export} {
		w.wantOutputs(w.ask(model, map[string]any{"text": texts}), map[string]any{"embedding": vectors})
	}
	ids := map[string]any{"input_ids": [][]int{{2, 3}}, "attention_mask": [][]int{{1, 1}}, "token_type_ids": [][]int{{0, 0}}}
	w.wantOutputs(w.ask(export, ids), map[string]any{"embedding": vectors[1:]})
	if cut := w.ask(name, map[string]any{"text": texts[:1]}, "--max-tokens=2"); !sameJSON(cut, w.ask(export, ids), 1e-5) {
		t.Errorf("a text that is cut to its special tokens gave %v", cut)
	}

	w.wantPrinted("embedding", "predict", name, "--x", w.put("texts.csv", "id,text\n1,a cat\n"))
	w.wantPrinted("embeddings.word_embeddings", "inspect", name)
	w.wantPrinted("input_ids", "inspect", export)
	w.wantPrinted("rows/s", "bench", name, "--duration=1ms", "--batch-size=2")
	w.do("export", name, filepath.Join(w.dir, "m.tflite"), "--format=tflite", "--shape=input_ids=1,2", "--shape=attention_mask=1,2", "--shape=token_type_ids=1,2")
	w.wantOutputs(w.ask(filepath.Join(w.dir, "m.tflite"), ids), map[string]any{"embedding": vectors[1:]})

	wantFailure(t, "at most 65536", "bench", name, "--batch-size=65537")
	wantFailure(t, "give the model's folder", "inspect", filepath.Join(dir, "model.safetensors"))
	wantFailure(t, "tfgopher: hf://owner/absent: the hub", "inspect", "hf://owner/absent")
	wantFailure(t, "has not been exported", "predict", export, "--max-tokens=5", "--json=-")
	wantFailure(t, `"text"`, "predict", name, "--json", w.put("request.json", `{"inputs": {"words": ["a"]}}`))
	config := filepath.Join(dir, "config.json")
	content, err := os.ReadFile(config)
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(config, bytes.Replace(content, []byte("{"), []byte(`{"my_note": 1,`), 1), 0o600))
	wantFailure(t, "--ignore-setting", "inspect", dir)
	w.do("inspect", dir, "--ignore-setting=my_note")
}

func TestPredictTakesTextsWithOrWithoutPairs(t *testing.T) {
	w, dir := workplace{t, t.TempDir()}, tinymodels.Dir(t, "distilbert-classifier")
	m, texts, pairs := w.loadPretrained(dir), []string{"the cat"}, []string{"a dog runs"}
	outputsOf := func(p []pretrained.Prediction, err error) map[string]any {
		expect.NoError(t, err)
		return map[string]any{"logits": [][]float32{p[0].Logits}, "prediction": []string{p[0].Label}, "probabilities": [][]float32{p[0].Probabilities}}
	}
	w.wantOutputs(w.ask(dir, map[string]any{"text": texts}), outputsOf(m.Classify(t.Context(), texts)))
	w.wantOutputs(w.ask(dir, map[string]any{"text": texts, "text_pair": pairs}), outputsOf(m.ClassifyPairs(t.Context(), texts, pairs)))

	table := w.put("rows.csv", "question,context,text\nwho,ada lives in london,the cat\nwhere,a dog,my dog runs to the bank in the city\n")
	w.wantPrinted(",answer,", "predict", tinymodels.Dir(t, "distilbert-questions"), "--x", table)
	w.wantPrinted("labels", "predict", tinymodels.Dir(t, "bert-entities"), "--x", table)
}

func TestAPretrainedModelIsTunedOnATable(t *testing.T) {
	w := workplace{t, t.TempDir()}
	mockhub.Start(t).Publish(t, "owner/tiny", "main", os.DirFS(tinymodels.Dir(t, "bert-sentences")))
	rows, teams := "id,Body,team\n", []string{}
	for i := range 30 {
		team := []string{"cards", "pets", "films"}[i%3]
		rows, teams = rows+fmt.Sprintf("%d,%s,%s\n", i, []string{"my card is lost", "a cat sleeps", "the film is good"}[i%3], team), append(teams, team)
	}
	tickets, tuned, again := w.put("tickets.csv", rows), filepath.Join(w.dir, "tuned"), filepath.Join(w.dir, "again.keras")
	w.do("train", "hf://owner/tiny", "--x", tickets, "--label", "team", "--out", tuned)
	// The model knows its columns from now on, in each format.
	w.do("train", tuned, "--x", tickets, "--tune=lora", "--epochs=1", "--out", again)
	w.do("export", again, filepath.Join(w.dir, "export"))
	for _, model := range []string{tuned, again, filepath.Join(w.dir, "export")} {
		if scored, _ := w.do("predict", model, "--x", tickets); !slices.Equal(w.column(scored, "prediction"), teams) || len(w.column(scored, "probability_pets")) != 30 {
			t.Errorf("%s gave %s", model, scored)
		}
	}
	if got := w.accuracy(tuned, "--x", tickets); got != 1 {
		t.Errorf("the accuracy is %v", got)
	}

	for part, args := range map[string][]string{
		`"squad"`:                       {"--x", tickets, "--label=squad"},
		"--label":                       {"--x", tickets},
		"must be a table":               {"--x", w.dir},
		"not for a pretrained model":    {"--x", tickets, "--label=team", "--loss=mse"},
		"all, head or lora":             {"--x", tickets, "--label=team", "--tune=some"},
		"needs at least two":            {"--x", w.put("one.csv", "text,team\na cat,pets\n"), "--label=team"},
		"no part of a saved model":      {"--x", tickets, "--label=team", "--out", w.dir},
		"classification, regression or": {"--x", tickets, "--label=team", "--task=sum"},
	} {
		wantFailure(t, part, append([]string{"train", "hf://owner/tiny", "--out", tuned}, args...)...)
	}
	wantFailure(t, "--tune is for a pretrained model", "train", "--x", tickets, "--label=team", "--tune=head", "--out", again)
}

func TestAPretrainedModelIsTunedOnImages(t *testing.T) {
	w := workplace{t, t.TempDir()}
	var last bytes.Buffer
	for i := range 8 {
		class, picture := []string{"blue", "red"}[i%2], image.NewRGBA(image.Rect(0, 0, 20+i, 30))
		draw.Draw(picture, picture.Bounds(), image.NewUniform(color.RGBA{R: uint8(i % 2 * 250), G: uint8(i), B: uint8(250 - i%2*250), A: 255}), image.Point{}, draw.Src)
		last.Reset()
		expect.NoError(t, png.Encode(&last, picture))
		expect.NoError(t, os.MkdirAll(filepath.Join(w.dir, "photos", class), 0o700))
		w.put(fmt.Sprintf("photos/%s/%d.png", class, i), last.String())
	}
	photos, tuned := filepath.Join(w.dir, "photos"), filepath.Join(w.dir, "tuned")
	cut := w.put("photos/red/cut.png", last.String()[:40])
	train := []string{"train", tinymodels.Dir(t, "resnet-classifier"), "--x", photos, "--epochs=1", "--out", tuned}
	wantFailure(t, "cut.png", train...)
	if _, log := w.do(append(train, "--skip-unreadable")...); !strings.Contains(log, "8 images of 2 classes, and skipped 1") {
		t.Errorf("got %s", log)
	}
	expect.NoError(t, os.Remove(cut))
	if got := w.accuracy(tuned, "--x", photos); got != 1 {
		t.Errorf("the accuracy is %v", got)
	}
	if got := w.ask(tuned, map[string]any{"image": []any{map[string]any{"b64": last.Bytes()}}}); fmt.Sprint(got["prediction"]) != "[red]" || len(got) != 3 {
		t.Errorf("got %v", got)
	}
	w.wantPrinted("calls/s", "bench", tuned, "--duration=1ms")
}

func TestANameWithoutItsSchemeGetsAHint(t *testing.T) {
	const hint = "write hf://owner/name"
	t.Chdir(t.TempDir())
	wantFailure(t, hint, "inspect", "owner/name")
	expect.Error(t, expect.ErrorOf(pretrained.Load(t.Context(), "owner/name")), hint)

	expect.NoError(t, os.Mkdir("owner", 0o777))
	if _, err := pretrained.Load(t.Context(), "owner/name"); err == nil || strings.Contains(err.Error(), hint) {
		t.Errorf("within a folder that exists, got %v", err)
	}
}
