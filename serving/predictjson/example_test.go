package predictjson_test

import (
	"fmt"
	"log"
	"os"

	"github.com/tfgopher/tfgopher/serving/predictjson"
	"github.com/tfgopher/tfgopher/tf"
)

// With a loaded model, this would return the Inputs of model.Signature(key).
func inputsOf(string) ([]tf.Spec, error) {
	return []tf.Spec{{Name: "x", DType: tf.Float32, Shape: tf.Shape{tf.Unknown}}}, nil
}

func Example() {
	request, err := predictjson.ParseRequest([]byte(`{"instances": [1, 2.5]}`), inputsOf, predictjson.Options{})
	if err != nil {
		log.Fatal(err)
	}
	outputs := tf.Named{"y": request.Inputs["x"].Mul(2)}
	for _, format := range []predictjson.Format{request.Format, predictjson.Columnar, predictjson.Keyed} {
		if err := predictjson.WriteAnswer(os.Stdout, outputs, format); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// {"predictions":[2.0,5.0]}
	// {"outputs":[2.0,5.0]}
	// {"outputs":{"y":[2.0,5.0]}}
}

func ExampleOptions() {
	_, err := predictjson.ParseRequest([]byte(`{"inputs": [1, 2, 3]}`), inputsOf, predictjson.Options{TensorBytes: 8})
	fmt.Println(err)
	// Output: input "x": the request's tensors exceed the limit of 8 bytes
}

func ExampleWriteAnswerWith() {
	outputs := tf.Named{"y": tf.FromSlice([]float32{1, 0, -1}).Log()}
	for _, form := range []predictjson.NonFinite{"", predictjson.AsNull, predictjson.AsString} {
		if err := predictjson.WriteAnswerWith(os.Stdout, outputs, predictjson.Columnar, predictjson.AnswerOptions{NonFinite: form}); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// {"outputs":[0.0,-Infinity,NaN]}
	// {"outputs":[0.0,null,null]}
	// {"outputs":[0.0,"-Infinity","NaN"]}
}
