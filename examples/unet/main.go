// Unet trains a U-Net to find the disc in generated images, and to ignore the
// bar that is just as bright.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

type settings struct{ side, images, epochs int }

func main() {
	var s settings
	flag.IntVar(&s.side, "side", 32, "height and width of the images, a multiple of 4")
	flag.IntVar(&s.images, "images", 1024, "number of training images")
	flag.IntVar(&s.epochs, "epochs", 5, "number of passes over them")
	flag.Parse()
	log.SetFlags(0)
	if _, err := run(context.Background(), s); err != nil {
		log.Fatal(err)
	}
}

// newUNet halves the image twice, and on the way back up joins each level to its twin on the way down.
func newUNet(side int) (*keras.Model, error) {
	block := func(x *tf.Tensor, filters int) *tf.Tensor {
		for range 2 {
			x = layers.Apply(&layers.Conv2D{Filters: filters, Kernel: layers.Size{3}, Padding: layers.Same, Activation: activations.ReLU}, x)
		}
		return x
	}
	input := keras.Input(side, side, 1)
	x, widths := input, []int{8, 16}
	skips := make([]*tf.Tensor, len(widths))
	for level, filters := range widths {
		skips[level] = block(x, filters)
		x = layers.Apply(&layers.MaxPooling2D{}, skips[level])
	}
	x = block(x, 32)
	for level, filters := range slices.Backward(widths) {
		x = layers.Apply(&layers.Conv2DTranspose{Filters: filters, Kernel: layers.Size{2}, Strides: layers.Size{2}}, x)
		x = block(layers.Apply(&layers.Concatenate{}, x, skips[level]), filters)
	}
	mask := layers.Apply(&layers.Conv2D{Filters: 1, Kernel: layers.Size{1}, Activation: activations.Sigmoid}, x)
	return keras.Functional(input, mask)
}

// run returns the intersection over union of the true and the predicted masks of new images.
func run(ctx context.Context, s settings) (float32, error) {
	model, err := newUNet(s.side)
	if err != nil {
		return 0, err
	}
	defer model.Close()
	if err := model.Initialize(1); err != nil {
		return 0, err
	}
	err = model.Compile(keras.CompileOptions{Optimizer: &optimizers.Adam{LearningRate: 0.005}, Loss: losses.BinaryCrossentropy{}})
	if err != nil {
		return 0, err
	}
	random := rand.New(rand.NewPCG(1, 1))
	training, unseen := drawScenes(random, s.images, s.side), drawScenes(random, 64, s.side)
	examples := data.FromTensors(training.batch(training.pixels), training.batch(training.masks))
	if _, err := model.Fit(ctx, examples, keras.FitOptions{Epochs: s.epochs, BatchSize: 8}); err != nil {
		return 0, err
	}

	found := layers.Apply(model, unseen.batch(unseen.pixels)).Round()
	pixels, err := tf.Values[float32](found)
	if err != nil {
		return 0, err
	}
	truth := unseen.batch(unseen.masks)
	overlap, err := tf.Value[float32](found.Minimum(truth).Sum().Div(found.Maximum(truth).Sum()))
	if err != nil {
		return 0, err
	}
	fmt.Printf("A new image, its disc, and what the model finds:\n%s", unseen.sideBySide(unseen.pixels, unseen.masks, pixels))
	fmt.Printf("Intersection over union on new images: %.3f\n", overlap)
	return overlap, nil
}
