package tabular_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/tfgopher/tfgopher/keras/tabular"
)

func ExampleTrain() {
	ctx := context.Background()
	table, err := tabular.OpenTable(ctx, "../../examples/table/customers.csv", tabular.ReadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer table.Close()
	model, err := tabular.Train(ctx, table, tabular.TrainOptions{Label: "churned", Epochs: 5, Progress: io.Discard})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	for _, column := range model.Schema().Columns[:4] {
		fmt.Println(column.Name, column.Kind)
	}
	fmt.Println(model.Schema().Labels[0].Classes)
	// Output:
	// customer_id id
	// joined date
	// plan category
	// age number
	// [no yes]
}
