package typed_test

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/tftest"
	"github.com/tfgopher/tfgopher/tf/typed"
)

var check = expect.NoError

type Order struct {
	ID     int
	Price  *float32 `tf:"price"`
	Counts [2]int   `json:"item_counts"`
	Shop   string
}

type Quote struct {
	Totals []float64
	Shop   *string `tf:"seller"`
}

func orderModel(t *testing.T) *saving.Signature {
	f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		price := tf.Where(in[0].IsNaN(), 1, in[0])
		return []*tf.Tensor{price.Mul(in[1].Cast(tf.Float32)), in[2], price}, nil
	}, tf.FunctionOptions{Inputs: []tf.Spec{
		{Name: "price", DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 1}},
		{Name: "item_counts", DType: tf.Int32, Shape: tf.Shape{tf.Unknown, 2}},
		{Name: "shop", DType: tf.String, Shape: tf.Shape{tf.Unknown}},
	}})
	defer f.Close()
	dir := filepath.Join(t.TempDir(), "model")
	endpoint := saving.Endpoint{Function: f, Outputs: []string{"totals", "seller", "unread"}}
	check(t, saving.Export(t.Context(), dir, saving.Module{Signatures: map[string]saving.Endpoint{saving.DefaultSignature: endpoint}}))
	return signatureIn(t, dir)
}

func signatureIn(t *testing.T, dir string) *saving.Signature {
	signature, err := fixture.LoadSavedModel(t, dir, saving.LoadOptions{Engine: saving.TensorFlow}).Signature("")
	check(t, err)
	return signature
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	p, err := typed.NewPredictor[Order, Quote](orderModel(t))
	check(t, err)
	var wg sync.WaitGroup
	for n := range 8 {
		wg.Go(func() {
			rows := []Order{{Price: new(float32(2.5)), Counts: [2]int{2, 2 * n}, Shop: "north"}, {Counts: [2]int{n, 3}}}
			want := []Quote{{[]float64{5, float64(5 * n)}, new("north")}, {[]float64{float64(n), 3}, nil}}
			for range 20 {
				all, err := p.PredictAll(t.Context(), rows)
				one, oneErr := p.Predict(t.Context(), rows[1])
				if err != nil || oneErr != nil || !reflect.DeepEqual(append(all, one), append(want, want[1])) {
					t.Errorf("got %v and %v, want %v: %v, %v", all, one, want, err, oneErr)
				}
			}
		})
	}
	wg.Wait()
	if none, err := p.PredictAll(t.Context(), nil); err != nil || len(none) != 0 {
		t.Errorf("no rows give %v, %v", none, err)
	}
}

func TestMistakesAreNamedAndLeaveNoTensor(t *testing.T) {
	signature := orderModel(t)
	_, err := typed.NewPredictor[struct{ Price, Shop float32 }, struct{ Total float32 }](signature)
	expect.Error(t, err, `no field for input "item_counts"`, "field Shop, of type float32", `field Total is none of the outputs`)
	if !errors.Is(err, tf.InvalidArgument) {
		t.Errorf("%v is no InvalidArgument", err)
	}
	expect.Error(t, expect.ErrorOf(typed.NewPredictor[Order, Quote]((*saving.Signature)(nil))), "nil")
	expect.Error(t, expect.ErrorOf(new(typed.Predictor[Order, Quote]).Predict(t.Context(), Order{})), "NewPredictor")

	p, err := typed.NewPredictor[Order, struct{ Seller int }](signature)
	check(t, err)
	check(t, expect.ErrorOf(p.Predict(t.Context(), Order{Shop: "7"})))
	before := tf.ReadMemoryStats().Handles
	expect.Error(t, expect.ErrorOf(p.PredictAll(t.Context(), []Order{{}, {Counts: [2]int{1 << 40}}})), "row 1: field Order.Counts", "int32")
	expect.Error(t, expect.ErrorOf(p.Predict(t.Context(), Order{Shop: "north"})), "field Seller", `"north"`)
	if after := tf.ReadMemoryStats().Handles; after > before {
		t.Errorf("%d tensors are left", after-before)
	}
}

func TestACallAllocatesLittleMoreThanItsTensors(t *testing.T) {
	signature, ctx := orderModel(t), context.Background()
	p, err := typed.NewPredictor[Order, struct{ Totals []float32 }](signature)
	check(t, err)
	for _, count := range []int{1, 500} {
		rows, prices, counts, shops := make([]Order, count), make([]float32, count), make([]int32, 2*count), make([]string, count)
		bare := testing.AllocsPerRun(50, func() {
			inputs := tf.Named{"price": tf.FromSlice(prices, count, 1), "item_counts": tf.FromSlice(counts, count, 2), "shop": tf.FromSlice(shops)}
			outputs, err := signature.Predict(ctx, inputs)
			check(t, err)
			check(t, expect.ErrorOf(tf.Values[float32](outputs["totals"])))
			host.Close(inputs)
			host.Close(outputs)
		})
		got := testing.AllocsPerRun(50, func() {
			if count == 1 {
				check(t, expect.ErrorOf(p.Predict(ctx, rows[0])))
			} else {
				check(t, expect.ErrorOf(p.PredictAll(ctx, rows)))
			}
		})
		if t.Logf("%d rows: %v allocations, and %v with tensors made by hand", count, got, bare); got > bare+2 {
			t.Fail()
		}
	}
}

func TestAKerasModelAndItsExportTakeTheSameStructs(t *testing.T) {
	model, _ := fixture.SeededModel(t, func() (*keras.Model, error) {
		return keras.Sequential(keras.InputWith(keras.InputOptions{Name: "size"}, 2), &layers.Dense{Base: layers.Base{Name: "score"}, Units: 2})
	})
	dir := filepath.Join(t.TempDir(), "model")
	check(t, model.Export(t.Context(), dir))
	y, err := model.Predict(t.Context(), tf.FromSlice([]float32{3, 4}, 1, 2))
	check(t, err)
	want, err := tf.Values[float32](y)
	check(t, err)
	type Box struct {
		Label  string
		Width  int        `tf:"size"`
		Height float64    `tf:"size"`
		Target [2]float32 `tf:"score"`
	}
	for _, signature := range []typed.Signature{model.Signature(), signatureIn(t, dir)} {
		p, err := typed.NewPredictor[*Box, struct{ Score [2]float32 }](signature)
		check(t, err)
		got, err := p.Predict(t.Context(), &Box{Width: 3, Height: 4})
		check(t, err)
		tftest.AllClose(t, tf.FromSlice(got.Score[:]), tf.FromSlice(want))
	}
}

func TestASignatureWithNoBatchAxisRunsRowByRow(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "model")
	check(t, servingtest.Export(t.Context(), dir, tf.Float32, tf.Shape{tf.Unknown}, map[string]servingtest.Body{
		saving.DefaultSignature: func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Sum() },
	}))
	p, err := typed.NewPredictor[[]int, float32](signatureIn(t, dir))
	check(t, err)
	if got, err := p.PredictAll(t.Context(), [][]int{{1, 2, 3}, {4}}); err != nil || !reflect.DeepEqual(got, []float32{6, 4}) {
		t.Errorf("the sums are %v, %v", got, err)
	}
}

func TestAServedPredictorFollowsVersions(t *testing.T) {
	ctx, target := t.Context(), serving.Target{Model: "m"}
	manager := servingtest.NewManager(t, serving.Options{Batching: &serving.Batching{}}, serving.ModelConfig{Name: "m"})
	expect.Error(t, expect.ErrorOf(manager.Signature(target, "")), "no version yet")
	publish := func(dtype tf.DType, body servingtest.Body) {
		check(t, expect.ErrorOf(manager.Publish(ctx, "m", func(ctx context.Context, dir string) error {
			return servingtest.Export(ctx, dir, dtype, tf.Shape{tf.Unknown}, map[string]servingtest.Body{saving.DefaultSignature: body})
		})))
	}
	publish(tf.Float32, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Mul(2) })
	expect.Error(t, expect.ErrorOf(manager.Signature(target, "other")), `no signature "other"`)
	signature, err := manager.Signature(target, "")
	check(t, err)
	type In struct{ X float32 }
	p, err := typed.NewPredictor[In, struct{ Y float64 }](signature)
	check(t, err)
	want := func(y float64) {
		t.Helper()
		if got, err := p.Predict(ctx, In{5}); err != nil || got.Y != y {
			t.Errorf("got %v, %v, want %v", got, err, y)
		}
	}
	want(10)
	bare := testing.AllocsPerRun(50, func() { _, _ = manager.Predict(ctx, target, "", tf.Named{"x": tf.FromSlice([]float32{5})}) })
	if got := testing.AllocsPerRun(50, func() { _, _ = p.Predict(ctx, In{5}) }); got > bare+2 {
		t.Errorf("a call allocates %v times, and Manager.Predict %v", got, bare)
	}
	publish(tf.String, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x })
	expect.Error(t, expect.ErrorOf(p.Predict(ctx, In{5})), "new version", "field In.X")
	publish(tf.Float64, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Mul(3) })
	want(15)
}
