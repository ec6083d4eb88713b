package distribute_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

// Each replica adds up its own rows, and all learn the total.
func Example() {
	ctx := context.Background()
	group, err := distribute.Join(ctx, distribute.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer group.Close()
	rows := tf.FromSlice([]float32{1, 2, 3, 4, 5})
	err = group.Run(ctx, func(s *tf.Scope, r distribute.Replica) error {
		own := rows.In(s).Slice(tf.Span(r.Rows(5)))
		total, err := tf.Value[float32](group.Sum(s, own.Sum())[0])
		if r.Index == 0 {
			fmt.Println(total)
		}
		return err
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output: 15
}
