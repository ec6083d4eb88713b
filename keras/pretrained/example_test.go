package pretrained_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/tfgopher/tfgopher/keras/pretrained"
)

// A tiny model with random weights stands in for one such as "hf://sentence-transformers/all-MiniLM-L6-v2".
const source = "../../internal/testing/tinymodels/models/bert-sentences"

func Example() {
	ctx := context.Background()
	model, err := pretrained.Load(ctx, source)
	if err != nil {
		log.Fatal(err)
	}
	vectors, err := model.Embed(ctx, []string{"Where is my card?", "The cat sleeps."})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(vectors), "vectors of", len(vectors[0]), "numbers")
	if err := model.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: 2 vectors of 12 numbers
}

func ExampleModel_Tune() {
	ctx := context.Background()
	examples := pretrained.Examples{Texts: []string{"my card is lost", "the cat sleeps"}, Labels: []string{"cards", "pets"}}
	model, err := pretrained.LoadWith(ctx, source, pretrained.LoadOptions{Labels: examples.Classes()})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := model.Tune(ctx, examples, pretrained.TuneOptions{Weights: pretrained.HeadWeights, Progress: io.Discard}); err != nil {
		log.Fatal(err)
	}
	predictions, err := model.Classify(ctx, examples.Texts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(predictions[0].Label, predictions[1].Label)
	if err := model.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: cards pets
}
