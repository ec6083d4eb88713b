package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/mockbucket"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
)

func TestEveryCommandTakesModelsInBuckets(t *testing.T) {
	b, local := mockbucket.Start(t), saveClassifier(t, 2)
	x, y := twoSamples(t)
	want, table, temporary := predictArray(t, local, x), writeTable(t, subscribers(60)), t.TempDir()
	sentences := tinymodels.Dir(t, "bert-sentences")
	t.Setenv("TMPDIR", temporary)
	b.Put("m/1.keras", fixture.ReadFile(t, local))
	for name, content := range fixture.Unzip(t, b.Get("m/1.keras")) {
		b.Put("parts/"+name, content)
	}

	succeed(t, "", "export", "gs://models/m/1.keras", "s3://models/m/2")
	succeed(t, "", "export", "s3://models/m/2", "gs://models/m/3.tflite", "--format=tflite", "--shape=input=2,2")
	for _, url := range []string{"s3://models/m/1.keras", "gs://models/m/2/", "s3://models/m/3.tflite", "s3://models/parts"} {
		reference.Near(t, url, predictArray(t, url, x), want, 1e-6)
	}
	succeed(t, "", "inspect", "gs://models/m/2")
	succeed(t, "", "bench", "s3://models/parts/config.json", "--weights=gs://models/parts/model.weights.h5", "--duration=1ms")
	train(t, "s3://models/m/1.keras", "--x", x, "--y", y, "--loss=mse", "--out=gs://models/trained.keras")
	if reference.Near(t, "trained", predictArray(t, "s3://models/trained.keras", x), want, 0.1); string(b.Get("trained.keras")) == string(b.Get("m/1.keras")) {
		t.Error("the trained model is the first one")
	}
	train(t, "--x", table, "--label=left", "--epochs=1", "--out=s3://models/table.keras")
	succeed(t, "", "evaluate", "gs://models/table.keras", "--x", table, "--importance=false")

	config := fmt.Sprintf(`model_config_list { config { name: "m" base_path: %q model_version_policy { all {} } } }`, "gs://models/m")
	address, stop := startServe(t, "--port=0", "--model_config_file", writeConfig(t, config))
	for version := 1; version <= 3; version++ {
		wantServed(t, fmt.Sprintf("%s/v1/models/m/versions/%d:predict", address, version), `{"instances": [[0, 0], [0, 0]]}`, "[[0.5,0.5],[0.5,0.5]]")
	}
	stop()
	address, stop = startServe(t, "--port=0", "s3://models/trained.keras")
	wantServed(t, address+"/v1/models/trained", "", "AVAILABLE")
	stop()

	b.PutFolder("texts/7", sentences)
	address, stop = startServe(t, "--port=0", "gs://models/texts/")
	wantServed(t, address+"/v1/models/texts/versions/7/embed", `{"inputs": "a cat"}`, "[[")
	stop()

	b.Put("damaged.keras", []byte("PK"))
	wantFailure(t, "s3://models/damaged.keras: ", "inspect", "s3://models/damaged.keras")
	wantFailure(t, "gs://models/absent: file does not exist", "inspect", "gs://models/absent")
	wantFailure(t, "would be lost", "export", local, "s3://models/m")
	if left, _ := filepath.Glob(filepath.Join(temporary, "*")); len(left) > 0 {
		t.Errorf("%q are left behind", left)
	}
}

func TestTrainingForABucketLosesNothing(t *testing.T) {
	b := mockbucket.Start(t)
	x, y := twoSamples(t)
	args := []string{"train", saveClassifier(t, 2), "--x", x, "--y", y, "--loss=mse", "--out=s3://models/out.keras"}
	t.Setenv("TMPDIR", t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	if status := run(ctx, append(args, "--epochs=1000000"), nil, nil, interrupter(cancel)); status != 0 || b.Get("out.keras") == nil {
		t.Errorf("an interrupted training gives the status %d, and the objects %q", status, b.Keys(""))
	}
	b.Intercept(func(w http.ResponseWriter, r *http.Request, bucket http.Handler) {
		if r.Method == http.MethodPut {
			w.WriteHeader(http.StatusForbidden)
		} else {
			bucket.ServeHTTP(w, r)
		}
	})
	_, kept, _ := strings.Cut(strings.TrimSpace(failure(t, args...)), "the model is kept in ")
	if !strings.HasPrefix(kept, os.TempDir()) {
		t.Fatalf("the model is kept in %q", kept)
	}
	succeed(t, "", "inspect", kept)
}
