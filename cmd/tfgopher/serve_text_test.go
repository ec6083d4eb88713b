package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/mockhub"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
)

func TestServeTakesTextModelsAndKerasFiles(t *testing.T) {
	mockhub.Start(t).Publish(t, "owner/bert-sentences", "main", os.DirFS(tinymodels.Dir(t, "bert-sentences")))
	address, stop := startServe(t, "--port=0", "hf://owner/bert-sentences", "--enable_batching", "--max-batch-tokens=64")
	wantServed(t, address+"/v1/embeddings", `{"input": "a cat"}`, `"model":"bert-sentences"`)
	wantServed(t, address+"/metrics", "", `tfgopher_batch_rows_count{model="bert-sentences"} 1`)
	stop()

	model, err := keras.Sequential(keras.Input(2), &layers.ReLU{})
	servingtest.Check(t, err)
	defer model.Close()
	file := filepath.Join(t.TempDir(), "relu.keras")
	servingtest.Check(t, model.Save(t.Context(), file))
	address, _ = startServe(t, "--port=0", file)
	wantServed(t, address+"/v1/models/relu:predict", `{"instances": [[-1, 2]]}`, `[[0.0,2.0]]`)
}
