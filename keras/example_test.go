package keras_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func Example() {
	ctx := context.Background()
	model, err := keras.Sequential(keras.Input(1), &layers.Dense{Units: 1})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	err = model.Compile(keras.CompileOptions{Optimizer: &optimizers.SGD{LearningRate: 0.1}, Loss: losses.MeanSquaredError{}})
	if err != nil {
		log.Fatal(err)
	}

	x := tf.FromSlice([]float32{-1, 0, 1, 2})
	if _, err := model.Fit(ctx, data.FromTensors(x, x.Mul(2).Add(1)), keras.FitOptions{Epochs: 100, Progress: io.Discard}); err != nil {
		log.Fatal(err)
	}
	y, err := model.Predict(ctx, tf.FromSlice([]float32{10}))
	if err != nil {
		log.Fatal(err)
	}
	values, err := tf.Values[float32](y)
	fmt.Printf("%.1f %v\n", values, err)
	// Output: [21.0] <nil>
}

func ExampleFunctional() {
	input := keras.Input(8)
	hidden := layers.Apply(&layers.Dense{Units: 8}, input)
	output := layers.Apply(&layers.Dense{Units: 2}, hidden.Mul(0.5).Add(input))
	model, err := keras.Functional(input, output)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	for _, v := range model.Variables() {
		fmt.Println(v.Name(), v.Shape().Size())
	}
	// Output:
	// kernel 64
	// bias 8
	// kernel 16
	// bias 2
}

func ExampleModel_Export() {
	ctx := context.Background()
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	images, labels := tf.Ones(tf.Float32, 8, 28, 28, 1), tf.Ones(tf.Int32, 8)
	dir, err := os.MkdirTemp("", "models")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	model, err := keras.Sequential(keras.Input(28, 28, 1),
		&layers.Conv2D{Filters: 32, Kernel: layers.Size{3}, Activation: activations.ReLU},
		&layers.MaxPooling2D{},
		&layers.Flatten{},
		&layers.Dense{Units: 10},
	)
	check(err)
	defer model.Close()
	check(model.Compile(keras.CompileOptions{
		Optimizer: &optimizers.Adam{},
		Loss:      losses.SparseCategoricalCrossentropy{FromLogits: true},
	}))
	history, err := model.Fit(ctx, data.FromTensors(images, labels), keras.FitOptions{Epochs: 5, BatchSize: 64})
	check(err)
	check(model.Export(ctx, filepath.Join(dir, "fashion/1")))

	saved, err := saving.Load(ctx, filepath.Join(dir, "fashion/1"))
	check(err)
	defer saved.Close()
	out, err := saved.Predict(ctx, tf.Named{"input": images})
	check(err)
	fmt.Println(len(history.Epochs), "epochs")
	fmt.Println(tf.Values[int64](out["output"].ArgMax(1)))
	// Output:
	// 5 epochs
	// [1 1 1 1 1 1 1 1] <nil>
}

func ExampleModel_PredictNamed() {
	price, count := keras.InputWith(keras.InputOptions{Name: "price"}, 1), keras.InputWith(keras.InputOptions{Name: "count"}, 1)
	total := layers.Apply(&layers.Multiply{Base: layers.Base{Name: "total"}}, price, count)
	tax := layers.Apply(&layers.Identity{Base: layers.Base{Name: "tax"}}, total.Mul(0.25))
	model, err := keras.Functional([]*tf.Tensor{price, count}, []*tf.Tensor{total, tax})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	out, err := model.PredictNamed(context.Background(), tf.Named{"count": tf.FromSlice([]float32{2, 4}), "price": tf.FromSlice([]float32{10, 1})})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tf.Values[float32](out["total"]))
	fmt.Println(tf.Values[float32](out["tax"]))
	// Output:
	// [20 4] <nil>
	// [5 1] <nil>
}

func ExampleModel_SetWeightsByPath() {
	model, err := keras.Sequential(keras.Input(3), &layers.Dense{Units: 4}, &layers.Dense{Base: layers.Base{Name: "head"}, Units: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	if err := model.SetWeightsByPath(tf.Named{"head/bias": tf.FromSlice([]float32{1, -1})}); err != nil {
		log.Fatal(err)
	}
	weights, err := model.WeightsByPath()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(slices.Sorted(maps.Keys(weights)))
	fmt.Println(tf.Values[float32](weights["head/bias"]))
	// Output:
	// [dense/bias dense/kernel head/bias head/kernel]
	// [1 -1] <nil>
}
