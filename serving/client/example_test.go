package client_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"

	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/client"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// startServer serves the model "double", whose output y is twice its input x.
func startServer(ctx context.Context) (url string, stop func()) {
	manager, err := serving.NewManager(serving.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	if err := manager.Configure(ctx, serving.ModelConfig{Name: "double"}); err != nil {
		log.Fatal(err)
	}
	if _, err := manager.Publish(ctx, "double", servingtest.Scale(2, 1)); err != nil {
		log.Fatal(err)
	}
	server := httptest.NewServer(serving.NewHandler(manager))
	return server.URL, func() {
		server.Close()
		_ = manager.Close()
	}
}

func Example() {
	ctx := context.Background()
	url, stop := startServer(ctx)
	defer stop()

	c, err := client.NewREST(url, nil, client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	signature, err := c.Signature(ctx, client.Target{Model: "double"}, "")
	if err != nil {
		log.Fatal(err)
	}
	type Question struct{ X float32 }
	type Answer struct{ Y float32 }
	predictor, err := typed.NewPredictor[Question, Answer](signature)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(predictor.Predict(ctx, Question{X: 21}))
	fmt.Println(signature.Predict(ctx, tf.Named{"x": tf.FromSlice([]float32{1, 2})}))
	// Output:
	// {42} <nil>
	// map[y:float32[2] [2 4]] <nil>
}

func ExampleToProto() {
	message := &tfpb.TensorProto{} // or that of your own copy of TensorFlow's messages
	if err := client.ToProto(tf.FromSlice([]int32{1, 2}), message); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %d\n", message.Dtype, message.TensorContent)
	fmt.Println(client.FromProto(message))
	// Output:
	// DT_INT32 [1 0 0 0 2 0 0 0]
	// int32[2] [1 2]
}
