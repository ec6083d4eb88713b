package metrics_test

import (
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	targets, scores := tf.FromSlice([]float32{0, 1, 1, 1}), tf.FromSlice([]float32{0.9, 0.8, 0.7, 0.6})
	precision := &metrics.Precision{}
	if err := precision.Build(targets.Spec(), scores.Spec()); err != nil {
		log.Fatal(err)
	}
	if err := precision.Update(nil, targets, scores, nil); err != nil {
		log.Fatal(err)
	}
	fmt.Println(tf.Value[float32](precision.Result(nil)))
	// Output: 0.75 <nil>
}

func ExampleMarshal() {
	text, err := metrics.Marshal(&metrics.AUC{Name: "roc"})
	if err != nil {
		log.Fatal(err)
	}
	back, err := metrics.Unmarshal(text)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(metrics.Name(back))
	// Output: roc
}
