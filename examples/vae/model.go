package main

import (
	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

const latents = 2

// sampling draws a code from the normal distribution with a given mean and log
// variance. Outside training it gives the mean.
type sampling struct {
	layers.Base
	random *tf.Random
}

func (l *sampling) Build(b *layers.Builder) error {
	l.random = b.Random(nil)
	return nil
}

func (l *sampling) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	mean, logVariance := inputs[0], inputs[1]
	if !c.Training() {
		return []*tf.Tensor{mean}, nil
	}
	noise := l.random.Normal(c.Scope(), mean.DynamicShape(), mean.DType())
	return []*tf.Tensor{logVariance.Mul(0.5).Exp().Mul(noise).Add(mean)}, nil
}

// newDecoder maps a code to a logit for each pixel.
func newDecoder() (*keras.Model, error) {
	kernel, doubling := layers.Size{3}, layers.Size{2}
	return keras.Sequential(keras.Input(latents),
		&layers.Dense{Units: side * side, Activation: activations.ReLU},
		&layers.Reshape{TargetShape: []int{side / 4, side / 4, 16}},
		&layers.Conv2DTranspose{Filters: 16, Kernel: kernel, Strides: doubling, Padding: layers.Same, Activation: activations.ReLU},
		&layers.Conv2DTranspose{Filters: 1, Kernel: kernel, Strides: doubling, Padding: layers.Same},
	)
}

// newAutoencoder maps an image to the logits of its reconstruction, and to the mean and log variance of its code.
func newAutoencoder(decoder *keras.Model) (*keras.Model, error) {
	image := keras.Input(side, side, 1)
	x := image
	for _, filters := range []int{8, 16} {
		x = layers.Apply(&layers.Conv2D{Filters: filters, Kernel: layers.Size{3}, Strides: layers.Size{2}, Padding: layers.Same, Activation: activations.ReLU}, x)
	}
	x = layers.Apply(&layers.Flatten{}, x)
	mean, logVariance := layers.Apply(&layers.Dense{Units: latents}, x), layers.Apply(&layers.Dense{Units: latents}, x)
	logits := layers.Apply(decoder, layers.Apply(&sampling{}, mean, logVariance))
	return keras.Functional(image, []*tf.Tensor{logits, mean, logVariance})
}

// trainStep minimizes the error of the reconstruction, plus the divergence of the code from a standard normal.
func trainStep(model *keras.Model, step *keras.Step) error {
	tape := gradients.NewTape(step.Scope())
	defer tape.Close()
	images := step.Inputs[0]
	outputs, err := layers.NewCall(tape.Scope(), true).ApplyWith(model, nil, images)
	if err != nil {
		return err
	}
	logits, mean, logVariance := outputs[0], outputs[1], outputs[2]
	reconstruction := nn.SigmoidCrossEntropy(images, logits).Sum(1, 2, 3).Mean()
	divergence := mean.Square().Add(logVariance.Exp()).Sub(logVariance).Sub(1).Sum(1).Mean().Mul(0.5)
	if err := step.Log("reconstruction", reconstruction); err != nil {
		return err
	}
	if err := step.Log("divergence", divergence); err != nil {
		return err
	}
	return step.Minimize(tape, reconstruction.Add(divergence))
}
