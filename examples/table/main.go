// Command table learns from the generated customers.csv who will leave, and answers over HTTP.
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"

	"github.com/tfgopher/tfgopher/keras/tabular"
	"github.com/tfgopher/tfgopher/tf/typed"
)

type customer struct {
	Joined, Plan, Country           string
	Age, MonthlySpend, SupportCalls *float32 // nil if it is not known
	Autopay                         *bool
}

type answer struct {
	Churns        bool `tf:"prediction"`
	Probabilities []float32
}

func main() { log.Fatal(http.ListenAndServe("localhost:8080", train(context.Background()))) }

func train(ctx context.Context) http.HandlerFunc {
	table := must(tabular.OpenTable(ctx, "customers.csv", tabular.ReadOptions{}))
	defer table.Close()
	model := must(tabular.Train(ctx, table, tabular.TrainOptions{Label: "churned"}))
	predictor := must(typed.NewPredictor[customer, answer](model.Signature()))
	return func(w http.ResponseWriter, r *http.Request) {
		var c customer
		if err := json.NewDecoder(r.Body).Decode(&c); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if a, err := predictor.Predict(r.Context(), c); err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		} else {
			_ = json.NewEncoder(w).Encode(a)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
