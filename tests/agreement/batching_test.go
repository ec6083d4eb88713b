package agreement

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
	"github.com/tfgopher/tfgopher/tf/tftest"
)

// mergingMatters runs requests of these many rows singly and merged. It reports whether all ran,
// and how a merged answer differs. Unknown sizes other than the first become length.
func mergingMatters(t *testing.T, sig *saving.Signature, random *rand.Rand, length int, rows ...int) (ran bool, difference error) {
	input, output := sig.Inputs()[0], sig.Outputs()[0].Name
	predict := func(x *tf.Tensor) *tf.Tensor {
		outputs, err := sig.Predict(t.Context(), tf.Named{input.Name: x})
		if err != nil {
			return tf.Failed(err)
		}
		return outputs[output]
	}
	requests := xslices.Map(rows, func(rows int) *tf.Tensor {
		shape := tf.Shape(xslices.Map(input.Shape, func(dim int) int { return map[bool]int{true: dim, false: length}[dim >= 0] }))
		shape[0] = rows
		values := xslices.Map(make([]float32, shape.Size()), func(float32) float32 { return float32(random.IntN(8)) })
		return tf.FromSlice(values, shape...).Cast(input.DType)
	})
	merged := predict(tf.Concat(0, requests...))
	if merged.Err() != nil {
		return false, merged.Err() // The server would run them singly.
	}
	singly := tf.Concat(0, xslices.Map(requests, predict)...)
	if !cmp.Equal(merged, singly, tftest.EquateTensors(tftest.Tolerance{Absolute: 1e-4, Relative: 1e-4})) {
		return true, fmt.Errorf("merged they give %v, and singly %v", merged, singly)
	}
	return true, nil
}

func TestTheUsualModelsAreProvedToBatch(t *testing.T) {
	folder := t.TempDir()
	reference.Call(t, "testdata/batching.py", "export", map[string]any{"folder": folder}, nil)
	entries, err := os.ReadDir(folder)
	if succeed(t, err); len(entries) != 20 {
		t.Fatalf("there are %d models", len(entries))
	}
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			sig, err := fixture.LoadSavedModel(t, filepath.Join(folder, entry.Name()), saving.LoadOptions{}).Signature("")
			succeed(t, err)
			if entry.Name() == "tf1_with_lengths" { // Its loop ends at the batch's longest row.
				expect.Error(t, sig.BatchErr(), "the op Max")
				return
			}
			succeed(t, sig.BatchErr())
			_, difference := mergingMatters(t, sig, rand.New(rand.NewPCG(1, 2)), 12, 1, 3, 2)
			succeed(t, difference)
		})
	}
}

// A rowsProgram draws ops with no regard for the batch axis, on sizes that are often equal to the batch's.
type rowsProgram struct {
	*rand.Rand
	scope *tf.Scope
	made  []*tf.Tensor
}

func (p *rowsProgram) any() *tf.Tensor { return p.made[max(p.IntN(len(p.made)), p.IntN(len(p.made)))] }

func (p *rowsProgram) constant(dims ...int) *tf.Tensor {
	return tf.FromSlice(xslices.Map(make([]float32, tf.Shape(append([]int{}, dims...)).Size()), func(float32) float32 { return float32(p.IntN(5)) }), dims...)
}

// sizes returns a shape of fixed sizes, sizes of x, products of those, and perhaps -1.
func (p *rowsProgram) sizes(x *tf.Tensor, free bool) *tf.Tensor {
	var sizes []*tf.Tensor
	for _, axis := range p.Perm(x.Rank()) {
		if p.IntN(3) > 0 { // Mostly in order.
			axis = min(len(sizes), x.Rank()-1)
		}
		switch size := x.DynamicShape().Slice(tf.At(axis)); {
		case p.IntN(4) == 0 && len(sizes) > 0:
			sizes[len(sizes)-1] = sizes[len(sizes)-1].Mul(size)
		case p.IntN(4) == 0:
			sizes = append(sizes, tf.Scalar(int32(1+p.IntN(3))))
		default:
			sizes = append(sizes, size)
		}
	}
	if free {
		sizes[p.IntN(len(sizes))] = tf.Scalar[int32](-1)
	}
	return tf.Stack(0, sizes...)
}

func (p *rowsProgram) op(depth int) *tf.Tensor {
	x, y := p.any(), p.any()
	axis, small := p.IntN(x.Rank()), 1+p.IntN(3)
	along := func(index tf.Index) *tf.Tensor { return x.Slice(append(slices.Repeat([]tf.Index{{}}, axis), index)...) }
	first := func(results []*tf.Tensor, err error) *tf.Tensor {
		if err != nil {
			return tf.Failed(err)
		}
		return results[len(results)-1]
	}
	body := func(s *tf.Scope, in ...*tf.Tensor) []*tf.Tensor {
		inner := &rowsProgram{p.Rand, s, append(slices.Clone(p.made), in...)}
		return []*tf.Tensor{inner.grow(2, depth+1)}
	}
	ops := []func() *tf.Tensor{
		func() *tf.Tensor { return x.Add(y) },
		func() *tf.Tensor { return tf.Where(x.Greater(2), x, y) },
		func() *tf.Tensor {
			return x.Mul(p.constant(slices.Concat([]int{small}, slices.Repeat([]int{1}, axis))...))
		},
		func() *tf.Tensor { return x.Add(x.DynamicShape().Slice(tf.At(axis)).Cast(tf.Float32)) },
		func() *tf.Tensor { return x.Sum(axis) },
		func() *tf.Tensor { return x.Sub(x.Max(axis).ExpandDims(axis)) },
		func() *tf.Tensor { return x.CumSum(axis) },
		func() *tf.Tensor { return x.Reverse(axis) },
		func() *tf.Tensor { return x.Transpose(p.Perm(x.Rank())...) },
		func() *tf.Tensor { return x.ExpandDims(axis) },
		func() *tf.Tensor { return op.Reshape(x, p.sizes(x, true)) },
		func() *tf.Tensor { return op.Reshape(x, p.sizes(y, p.IntN(2) == 0)) },
		func() *tf.Tensor { return op.Reshape(op.Reshape(x, p.sizes(x, true)), x.DynamicShape()) },
		func() *tf.Tensor { return op.Fill(p.sizes(x, false), tf.Scalar[float32](2)) },
		func() *tf.Tensor { return op.BroadcastTo(y, x.DynamicShape()) },
		func() *tf.Tensor { return op.Tile(x, p.sizes(x, false).Minimum(2)) },
		func() *tf.Tensor { return op.Tile(p.constant(small, 1), p.sizes(x, false)) },
		func() *tf.Tensor { return x.Tile(xslices.Map(p.Perm(x.Rank()), func(i int) int { return 1 + i/2 })...) },
		func() *tf.Tensor { return op.Slice(x, x.DynamicShape().ZerosLike(), p.sizes(x, true)) },
		func() *tf.Tensor { return op.Softmax(x) },
		func() *tf.Tensor { return tf.Concat(axis, x, y) },
		func() *tf.Tensor { return tf.Stack(axis, x, y) },
		func() *tf.Tensor { return along(tf.At(-1)) },
		func() *tf.Tensor { return along(tf.To(small)) },
		func() *tf.Tensor { return along(tf.To(y.DynamicShape().Slice(tf.At(0)))) },
		func() *tf.Tensor { return along(tf.Index{}.Step(-1)) },
		func() *tf.Tensor { return x.Gather(y.Cast(tf.Int32).Mul(0), axis) },
		func() *tf.Tensor { return p.constant(3, 2).Gather(x.Cast(tf.Int32).Abs().Minimum(1), p.IntN(2)) },
		func() *tf.Tensor { return x.MatMul(y).Tanh() },
		func() *tf.Tensor { return x.MatMul(p.constant(3, small)).Tanh() },
		func() *tf.Tensor {
			return tf.Einsum([]string{"a...,a...->a...", "...b,...c->...bc", "ab...,cb...->ac...", "a...b,...b->...a"}[p.IntN(4)], x, y).Tanh()
		},
		func() *tf.Tensor {
			branch := func(s *tf.Scope) []*tf.Tensor { return body(s, x) }
			return first(tf.Cond(p.scope, []*tf.Tensor{y.Sum(), y.DynamicShape().Slice(tf.At(-1))}[p.IntN(2)].Greater(2), branch, branch))
		},
		func() *tf.Tensor {
			return first(tf.Map(p.scope, []*tf.Tensor{x}, func(s *tf.Scope, row []*tf.Tensor) []*tf.Tensor { return body(s, row[0].ExpandDims(0)) }))
		},
		func() *tf.Tensor {
			_, ys, err := tf.Scan(p.scope, []*tf.Tensor{y}, []*tf.Tensor{x}, func(s *tf.Scope, state, row []*tf.Tensor) (next, y []*tf.Tensor) {
				return []*tf.Tensor{body(s, state[0])[0].Add(row[0]).Tanh()}, state
			}, tf.ScanOptions{})
			return first(ys, err)
		},
	}
	const withBodies = 3
	return ops[p.IntN(len(ops)-withBodies*min(depth, 1))]()
}

func (p *rowsProgram) grow(count, depth int) *tf.Tensor {
	for count > 0 {
		if x := p.op(depth); x.Err() == nil && x.Rank() >= 1 && x.Rank() <= 4 {
			p.made, count = append(p.made, x), count-1
		}
	}
	return p.made[len(p.made)-1]
}

func TestWhatIsProvedToBatchAgreesWithSingleRuns(t *testing.T) {
	programs := 300
	if reference.Full() {
		programs = 10_000
	}
	proved, mixing := 0, 0
	for seed := 0; seed < programs; {
		signatures := map[string]saving.Endpoint{}
		for ; len(signatures) < 100; seed++ {
			random := rand.New(rand.NewPCG(uint64(seed), 12))
			shape := tf.Shape{tf.Unknown, []int{tf.Unknown, 2, 3}[random.IntN(3)], 3}
			signatures[fmt.Sprint("seed", seed)] = saving.Endpoint{Outputs: []string{"y"}, Function: tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
				return []*tf.Tensor{(&rowsProgram{random, s, slices.Clone(in)}).grow(1+random.IntN(6), 0)}, nil
			}, tf.FunctionOptions{Inputs: []tf.Spec{{Name: "x", DType: tf.Float32, Shape: shape}}})}
		}
		dir := filepath.Join(t.TempDir(), "model")
		succeed(t, saving.Export(t.Context(), dir, saving.Module{Signatures: signatures}))
		for _, endpoint := range signatures {
			succeed(t, endpoint.Function.Close())
		}
		model, random := fixture.LoadSavedModel(t, dir, saving.LoadOptions{}), rand.New(rand.NewPCG(uint64(seed), 0))
		for _, sig := range model.Signatures() {
			for i, rows := range [][]int{{1, 2}, {1, 1}, {3, 3}} {
				switch ran, difference := mergingMatters(t, sig, random, 2+i%2, rows...); {
				case ran && sig.BatchErr() == nil && difference != nil:
					t.Errorf("%s is proved, but with %v rows: %v", sig.Key(), rows, difference)
				case ran && sig.BatchErr() == nil:
					proved++
				case ran && difference != nil:
					mixing++
				}
			}
		}
		succeed(t, model.Close())
	}
	if t.Logf("%d runs of proved programs, %d that mix", proved, mixing); proved < programs/2 || mixing < programs/2 {
		t.Error("the programs do not cover both kinds")
	}
}
