package saving_test

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

func TestLargeConstantsAreStoredInTheCheckpoint(t *testing.T) {
	const count = 140_000 // Their int64s are just over 1 MiB.
	words, ids := make([]string, count), make([]int64, count)
	for i := range words {
		words[i], ids[i] = "w"+strconv.Itoa(i), int64(i)
	}
	table, doubled, w := must(saving.NewTable(texts(words...), int64s(ids...))), int64s(ids...).Mul(2), variable("w", floats(3))
	defer table.Close()
	inputSpecs := []tf.Spec{rows("words", tf.String)}
	dir := export(t, moduleOf(endpoint(func(s *tf.Scope, in []*tf.Tensor) []*tf.Tensor {
		return []*tf.Tensor{doubled.Gather(table.Lookup(s, in[0], 1), 0).Cast(tf.Float32).Mul(w.Read(s))}
	}, inputSpecs, "y")))
	inputs, want := tf.Named{"words": texts("w139999", "other")}, tf.Named{"y": floats(6*139_999, 6)}

	loaded := must(saving.Load(t.Context(), dir))
	defer loaded.Close()
	if variables := loaded.Variables(); len(variables) != 1 {
		t.Errorf("the model lists %d variables, want its one weight", len(variables))
	}
	again := export(t, moduleOf(endpoint(func(s *tf.Scope, in []*tf.Tensor) []*tf.Tensor {
		return []*tf.Tensor{must(loaded.Signatures()[0].Call(s, tf.Named{"words": in[0]}))["y"]}
	}, inputSpecs, "y")))
	for _, dir := range []string{dir, again} {
		if stored := must(saving.OpenCheckpoint(t.Context(), dir)).Specs(); len(stored) != 2 {
			t.Errorf("the checkpoint holds %v, want the weight and the constant", stored)
		}
		bothWays(t, dir, func(t *testing.T, m *saving.Model) { wantOutputs(t, "Go", predict(t, m, "", inputs), want) })
	}
	for _, consumer := range []string{"in_python", "saved_again", "in_command", "in_lite"} {
		wantOutputs(t, consumer, consume(t, consumer, dir, inputs), want)
	}
}

func TestTablesKeepTheirValuesWhetherConsecutiveOrNot(t *testing.T) {
	inputs := tf.Named{"words": texts("a", "b", "c")}
	for _, values := range [][]int64{{1, -1, 0}, {4, 2, 5}, {1, 3, 3}, {math.MaxInt64, math.MaxInt64 - 2, math.MaxInt64 - 1}, {math.MinInt64, math.MaxInt64, 0}, {1<<62 + 1, 1 << 62, 1<<62 + 2}} {
		table := must(saving.NewTable(inputs["words"], int64s(values...)))
		dir := export(t, moduleOf(endpoint(func(s *tf.Scope, in []*tf.Tensor) []*tf.Tensor {
			return []*tf.Tensor{table.Lookup(s, in[0], 9)}
		}, []tf.Spec{rows("words", tf.String)}, "ids")))
		check(t, table.Close())
		bothWays(t, dir, func(t *testing.T, m *saving.Model) {
			if got := must(tf.Values[int64](predict(t, m, "", inputs)["ids"])); !slices.Equal(got, values) {
				t.Errorf("got %v, want %v", got, values)
			}
		})
	}
}
