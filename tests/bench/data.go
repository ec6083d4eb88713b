package main

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// writeData writes x.npy and y.npy, on which every side trains, to the job's folder.
func writeData(j job) error {
	random, rows := rand.New(rand.NewPCG(1, 2)), j.Batch*j.Steps
	var x, y *tf.Tensor
	switch j.Model {
	case "mlp":
		x, y = classes(random, rows, 784)
	case "chain":
		x, y = classes(random, rows, chainWidth)
	case "resnet":
		x, y = classes(random, rows, 32, 32, 3)
	case "unet":
		x, _ = classes(random, rows, j.Length, j.Length, 1)
		y = x.Greater(0.5).Cast(tf.Float32)
	default:
		x, y = sequences(random, rows, j.Length)
	}
	defer x.Close()
	defer y.Close()
	return errors.Join(os.MkdirAll(j.Data, 0o755),
		data.WriteNPY(filepath.Join(j.Data, "x.npy"), x), data.WriteNPY(filepath.Join(j.Data, "y.npy"), y))
}

// classes returns noise whose brightness tells its class, one of ten.
func classes(random *rand.Rand, rows int, dims ...int) (x, y *tf.Tensor) {
	width := tf.Shape(dims).Size()
	values, labels := make([]float32, rows*width), make([]int32, rows)
	for row := range labels {
		labels[row] = random.Int32N(10)
		for i := range width {
			values[row*width+i] = random.Float32()/2 + float32(labels[row])/20
		}
	}
	return tf.FromSlice(values, append([]int{rows}, dims...)...), tf.FromSlice(labels, rows, 1)
}

// sequences returns ids that fill from half of a row to all of it, then zeros, and two classes.
func sequences(random *rand.Rand, rows, length int) (x, y *tf.Tensor) {
	ids, labels := make([]int32, rows*length), make([]int32, rows)
	for row := range labels {
		labels[row] = random.Int32N(2)
		for i := range length - random.IntN(length/2+1) {
			ids[row*length+i] = 1 + random.Int32N(9999)
		}
	}
	return tf.FromSlice(ids, rows, length), tf.FromSlice(labels, rows, 1)
}
