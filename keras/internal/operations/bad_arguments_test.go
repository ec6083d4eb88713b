package operations_test

import (
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/tf"
)

// A file chooses the arguments of a call, so none may panic, as the model loads or as it is saved.
func TestAnyArgumentsGiveAResultOrAnError(t *testing.T) {
	input := func(dtype tf.DType, shape ...int) *tf.Tensor {
		return graph.NewInput("", tf.Spec{DType: dtype, Shape: shape})
	}
	const free = tf.Unknown
	x, images := input(tf.Float32, free, 3), input(tf.Float32, free, 4, 4, 3)
	operands := []any{
		x, images, input(tf.Float32, free, free, 2), input(tf.Int32, free), input(tf.Bool, free, 0), input(tf.String, free),
		input(tf.Float32, free).Sum(), input(tf.Float32, free, 1).Squeeze(), []any{x, x}, []any{images, 1},
	}
	values := append([]any{
		nil, true, 0, 1, 2, -1, -9, 1 << 62, 0.5, "", "same", "int32", []any{}, []any{1}, []any{2, 2}, []any{0, -1, 1}, []any{nil, x},
		[]any{[]any{1, 0}}, operations.Span(nil, 1, nil), operations.Ellipsis(),
	}, operands...)
	random, rounds := rand.New(rand.NewPCG(1, 2)), 4
	if reference.Full() {
		rounds = 60
	}
	table := operations.Table()
	for _, name := range slices.Sorted(maps.Keys(table)) {
		for range rounds {
			args, kwargs := []any{operands[random.IntN(len(operands))]}, config.Dict{}
			for i, p := range table[name].Parameters() {
				if i > 0 && (!p.Optional || random.IntN(3) == 0) {
					kwargs[p.Name] = values[random.IntN(len(values))]
				}
			}
			func() {
				defer func() {
					if r := recover(); r != nil {
						t.Errorf("%s%v %v: %v\n%s", name, args, kwargs, r, debug.Stack())
					}
				}()
				result, _ := table[name].Wire(operations.Context{}, args, kwargs)
				config.MapLeaves(result, func(y *tf.Tensor) any {
					if !y.IsSymbolic() {
						return nil
					}
					var inputs []*tf.Tensor
					config.MapLeaves([]any{args, kwargs}, func(t *tf.Tensor) any {
						if !slices.Contains(inputs, t) {
							inputs = append(inputs, t)
						}
						return nil
					})
					if g, err := graph.New(inputs, []*tf.Tensor{y}); err == nil {
						g.InFile(true)
					}
					return nil
				})
			}()
		}
	}
}
