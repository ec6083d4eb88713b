package applications_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/applications"
	"github.com/tfgopher/tfgopher/keras/layers"
)

// This puts a new classifier on a frozen base. To start from Keras's weights, set Weights to the path of their file.
func ExampleNew() {
	const architecture = applications.MobileNetV2
	base, err := applications.New(context.Background(), architecture, applications.Options{Alpha: 0.35, NoTop: true, Pooling: applications.Average})
	if err != nil {
		log.Fatal(err)
	}
	base.Frozen = true

	images := keras.Input(96, 96, 3)
	features := layers.Apply(base, architecture.Preprocess(images))
	model, err := keras.Functional(images, layers.Apply(&layers.Dense{Units: 5}, features))
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	fmt.Println(features.Shape().Dim(-1), len(model.TrainableVariables()))
	// Output: 1280 2
}
