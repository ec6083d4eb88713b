package client_test

import (
	"context"
	"path/filepath"
	"reflect"
	"strconv"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/client"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

func TestTargetsChooseWhatAnswers(t *testing.T) {
	const name = "a/b c:predict"
	base := t.TempDir()
	for _, k := range []int{2, 3} {
		check(t, servingtest.Export(t.Context(), filepath.Join(base, strconv.Itoa(k)), tf.Float32, tf.Shape{tf.Unknown}, map[string]servingtest.Body{
			saving.DefaultSignature: func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Mul(k) },
			"negate":                func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Mul(-k) },
		}))
	}
	m := servingtest.NewManager(t, serving.Options{}, serving.ModelConfig{Name: name, Path: base, Policy: serving.Policy{All: true}, Labels: map[string]int64{"old?": 2}})
	overBoth(t, m, client.Options{}, func(t *testing.T, c *client.Client) {
		for _, call := range []struct {
			target client.Target
			key    string
			want   float32
		}{
			{client.Target{Model: name}, "", 3},
			{client.Target{Model: name, Version: new(int64(2))}, "", 2},
			{client.Target{Model: name, Label: "old?"}, "negate", -2},
		} {
			var answered int64
			ctx := client.ReportVersion(t.Context(), func(version int64) { answered = version })
			outputs, err := signatureOf(t, c, call.target, call.key).Predict(ctx, tf.Named{"x": tf.FromSlice([]float32{1})})
			check(t, err)
			if wantSame(t, outputs["y"], tf.FromSlice([]float32{call.want})); float32(answered) != max(call.want, -call.want) {
				t.Errorf("%+v is said to be answered by version %d", call, answered)
			}
		}
		refusal := func(target client.Target, key string) error {
			return expect.ErrorOf(c.Signature(t.Context(), target, key))
		}
		wantError(t, refusal(client.Target{Model: name}, "other"), tf.NotFound, `"other"`, `"negate"`)
		wantError(t, refusal(client.Target{Model: name, Version: new(int64(9))}, ""), tf.NotFound, "not 9")
		wantError(t, refusal(client.Target{Model: name, Version: new(int64(2)), Label: "old?"}, ""), tf.InvalidArgument, "both")
		wantError(t, refusal(client.Target{Model: ".."}, ""), tf.InvalidArgument, "no model can")

		signature := signatureOf(t, c, client.Target{Model: name}, "")
		wantError(t, expect.ErrorOf(signature.Predict(t.Context(), tf.Named{"x": tf.FromSlice([]string{"a"})})), tf.InvalidArgument, `"x"`, "float32")
		wantError(t, expect.ErrorOf(signature.Predict(t.Context(), tf.Named{"z": tf.Ones(tf.Float32, 1)})), tf.InvalidArgument, `"x"`)
		expect.Error(t, expect.ErrorOf(signature.Predict(t.Context(), tf.Named{"x": nil})), `input "x"`)
	})
}

var vector = []tf.Spec{{Name: "x", DType: tf.Float32, Shape: tf.Shape{tf.Unknown}}}

// Over REST, a sole output has no name, and no output a dtype.
func TestANewVersionIsNeverMisread(t *testing.T) {
	m := managerOf(t, servingtest.Scale(2, 1))
	type answer struct{ Y float32 }
	var predictors []*typed.Predictor[float32, answer]
	var signatures []*client.Signature
	overBoth(t, m, client.Options{}, func(t *testing.T, c *client.Client) {
		predictors, signatures = append(predictors, predictorOf[float32, answer](t, c, latest)), append(signatures, signatureOf(t, c, latest, ""))
	})
	publish(t, m, export(vector, []string{"y", "z"}, func(in []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{in[0].Mul(3), in[0]} }))
	for _, p := range predictors {
		if got, err := p.Predict(t.Context(), 5); err != nil || got.Y != 15 {
			t.Errorf("with a further output, got %v, %v", got, err)
		}
	}
	for name, dtype := range map[string]tf.DType{"other": tf.Float32, "y": tf.Int32} {
		publish(t, m, export(vector, []string{name}, func(in []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{in[0].Cast(dtype)} }))
		for i, p := range predictors {
			expect.Error(t, expect.ErrorOf(p.Predict(t.Context(), 5)), `"y"`)
			outputs, err := signatures[i].Predict(t.Context(), tf.Named{"x": tf.FromSlice([]float32{5})})
			check(t, err)
			wantSame(t, outputs[name], tf.Constant([]int{5}, dtype))
		}
	}
}

func TestRowsThatAreSentSinglyGetOneVersion(t *testing.T) {
	sum := func(k int) func(context.Context, string) error {
		return export(vector, []string{"y"}, func(in []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{in[0].Sum().Mul(k)} })
	}
	m := servingtest.NewManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Policy: serving.Policy{All: true}})
	k := 1
	publish(t, m, sum(k))
	overBoth(t, m, client.Options{}, func(t *testing.T, c *client.Client) {
		p, before := predictorOf[[]int, float32](t, c, latest), float32(k)
		swap := sync.OnceFunc(func() { k++; publish(t, m, sum(k)) })
		got, err := p.PredictAll(client.ReportVersion(t.Context(), func(int64) { swap() }), [][]int{{1, 2}, {4}})
		if err != nil || !reflect.DeepEqual(got, []float32{3 * before, 4 * before}) {
			t.Errorf("got %v, %v from version %v", got, err, before)
		}
		if got, err := p.Predict(t.Context(), []int{1}); err != nil || got != before+1 {
			t.Errorf("the next call gets %v, %v", got, err)
		}
	})
}
