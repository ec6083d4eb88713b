package tf_test

import (
	"fmt"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/tf"
)

func TestUnderXLAEachSeedAndEachCallDrawsAnew(t *testing.T) {
	random, err := tf.NewRandom(0)
	expect.NoError(t, err)
	draw := tf.NewFunction(func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{tf.Concat(0, random.Uniform(s, []int{2}, tf.Float32), random.Integers(s, []int{2}, 0, 1000, tf.Int32).Cast(tf.Float32))}, nil
	}, tf.FunctionOptions{XLA: true})
	defer draw.Close()
	seen, seeds := map[string]bool{}, []int64{1, -1, 1<<32 + 1, 1<<62 + 1<<31, 1}
	for _, seed := range seeds {
		expect.NoError(t, random.State().Assign(nil, []int64{seed, 0}))
		for range 2 {
			drawn, err := draw.Call(nil)
			expect.NoError(t, err)
			seen[fmt.Sprint(tf.Values[float32](drawn[0]))] = true
		}
	}
	if want := 2 * (len(seeds) - 1); len(seen) != want { // the last seed is the first again
		t.Errorf("got the draws %v, want %d different ones", seen, want)
	}
}
