package typed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

func Example() {
	price := keras.InputWith(keras.InputOptions{Name: "price"}, 1)
	count := keras.InputWith(keras.InputOptions{Name: "count"}, 1)
	model, err := keras.Functional([]*tf.Tensor{price, count}, price.Mul(count))
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	type Item struct {
		Price float64 `tf:"price"`
		Count int     `tf:"count"`
	}
	type Bill struct{ Total float64 }
	predictor, err := typed.NewPredictor[Item, Bill](model.Signature())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(predictor.Predict(context.Background(), Item{Price: 2.5, Count: 4}))
	// Output: {10} <nil>
}
