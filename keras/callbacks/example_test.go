package callbacks_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/keras/callbacks"
)

func ExampleHooks() {
	report := callbacks.Hooks{EpochEnd: func(_ context.Context, run *callbacks.Run) error {
		fmt.Println("epoch", run.Epoch, "loss", run.Logs["loss"])
		return nil
	}}
	list := callbacks.List{report, callbacks.EarlyStopping{Monitor: "loss"}}

	// Fit takes the list in its options, and calls it like this.
	ctx, run := context.Background(), &callbacks.Run{}
	hooks, err := list.Start(ctx, run)
	for ; err == nil && !run.Stopped(); run.Epoch++ {
		run.Logs = map[string]float64{"loss": []float64{3, 2, 4, 1}[run.Epoch]}
		err = hooks.EpochEnd(ctx, run)
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// epoch 0 loss 3
	// epoch 1 loss 2
	// epoch 2 loss 4
}
