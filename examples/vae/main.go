// Vae trains a variational autoencoder on images of discs, with a layer and a
// training step of its own, and then draws new images from codes.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const side = 16

func main() {
	epochs := flag.Int("epochs", 30, "number of passes over the images")
	flag.Parse()
	log.SetFlags(0)
	if _, err := run(context.Background(), *epochs); err != nil {
		log.Fatal(err)
	}
}

// run returns the share of the pixels of new images that their reconstructions get wrong.
func run(ctx context.Context, epochs int) (float32, error) {
	decoder, err := newDecoder()
	if err != nil {
		return 0, err
	}
	model, err := newAutoencoder(decoder)
	if err != nil {
		return 0, err
	}
	defer model.Close()
	if err := model.Initialize(1); err != nil {
		return 0, err
	}
	err = model.Compile(keras.CompileOptions{
		Optimizer: &optimizers.Adam{LearningRate: 0.005},
		TrainStep: func(step *keras.Step) error { return trainStep(model, step) },
	})
	if err != nil {
		return 0, err
	}
	random := rand.New(rand.NewPCG(1, 1))
	if _, err := model.Fit(ctx, data.FromTensors(drawDiscs(random, 512)), keras.FitOptions{Epochs: epochs, BatchSize: 16}); err != nil {
		return 0, err
	}
	if err := showCodes(decoder); err != nil {
		return 0, err
	}

	unseen := drawDiscs(random, 128)
	outputs, err := layers.ApplyWith(model, nil, unseen)
	if err != nil {
		return 0, err
	}
	wrong, err := tf.Value[float32](outputs[0].Sigmoid().Round().Sub(unseen).Abs().Mean())
	if err != nil {
		return 0, err
	}
	fmt.Printf("Reconstructions of new images get %.1f%% of the pixels wrong.\n", 100*wrong)
	return wrong, nil
}

// drawDiscs returns images that differ only in where their disc is, so that two numbers describe each.
func drawDiscs(random *rand.Rand, count int) *tf.Tensor {
	const radius = 3.5
	pixels := make([]float32, count*side*side)
	for image := range count {
		x, y := radius+(side-1-2*radius)*random.Float64(), radius+(side-1-2*radius)*random.Float64()
		for i := range side * side {
			if math.Hypot(float64(i%side)-x, float64(i/side)-y) < radius {
				pixels[image*side*side+i] = 1
			}
		}
	}
	return tf.FromSlice(pixels, count, side, side, 1)
}

// showCodes prints the images of four codes in a row.
func showCodes(decoder *keras.Model) error {
	codes := tf.FromSlice([]float32{-1, -1, -1, 1, 1, -1, 1, 1}, -1, latents)
	lit, err := tf.Values[bool](layers.Apply(decoder, codes).Transpose(1, 0, 2, 3).Greater(0))
	if err != nil {
		return err
	}
	fmt.Printf("The images of the codes (±1, ±1):")
	for i, on := range lit {
		if i%(len(lit)/side) == 0 {
			fmt.Println()
		} else if i%side == 0 {
			fmt.Print("  ")
		}
		fmt.Print(map[bool]string{true: "#", false: "."}[on])
	}
	fmt.Println()
	return nil
}
