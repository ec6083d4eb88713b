package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

// The limits are low, so that requests over them are cheap to make.
var limits = serving.Limits{BodyBytes: 256 << 10, AnswerBytes: 1 << 20}

const embeddingWidth = 256

// A knownModel is one whose every answer can be worked out in Go.
type knownModel struct {
	name  string
	shape tf.Shape
	body  servingtest.Body
	// draw returns the instances of a request, and the status and flat values of its answer.
	draw func() (instances any, status int, want []float64)
}

// numbers returns values that few other requests have.
func numbers(count int) []float64 {
	return xslices.Map(make([]float64, count), func(float64) float64 { return float64(rand.N(2001) - 1000) })
}

func blur(x *tf.Tensor) *tf.Tensor {
	return nn.MaxPool(nn.Conv(x, tf.Ones(tf.Float32, 3, 3, 1, 4), nn.ConvOptions{}), nn.PoolOptions{})
}

var knownModels = []knownModel{
	{"images", tf.Shape{tf.Unknown, tf.Unknown, tf.Unknown, 1}, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return blur(x).Mean(1, 2, 3) },
		func() (any, int, []float64) {
			// Half of the requests have one size, so that they merge.
			height, width, greys := 8, 8, numbers(1+rand.N(3))
			if rand.N(2) == 0 {
				height, width = 1+rand.N(10), 1+rand.N(10)
			}
			images := xslices.Map(greys, func(grey float64) [][][]float64 {
				return slices.Repeat([][][]float64{slices.Repeat([][]float64{{grey}}, width)}, height)
			})
			if min(height, width) < 4 {
				return images, http.StatusBadRequest, nil
			}
			return images, http.StatusOK, xslices.Map(greys, func(grey float64) float64 { return 9 * grey })
		}},
	{"detector", tf.Shape{tf.Unknown, 2}, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.BooleanMask(x.Greater(0)) },
		func() (any, int, []float64) {
			// Most rows have one find, so that merged answers would often seem to have a row for each.
			row := numbers(2)
			if rand.N(4) > 0 {
				row[0], row[1] = math.Abs(row[0])+1, -1
			}
			return [][]float64{row}, http.StatusOK, slices.DeleteFunc(slices.Clone(row), func(v float64) bool { return v <= 0 })
		}},
	{"centred", tf.Shape{tf.Unknown}, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Sub(x.Min()) },
		func() (any, int, []float64) {
			x := numbers(1 + rand.N(4))
			return x, http.StatusOK, xslices.Map(x, func(v float64) float64 { return v - slices.Min(x) })
		}},
	{"wide", tf.Shape{tf.Unknown}, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.ExpandDims(1).Tile(1, embeddingWidth) },
		func() (any, int, []float64) {
			switch rand.N(20) {
			case 0:
				return numbers(int(limits.AnswerBytes)/4/embeddingWidth + 1), http.StatusBadRequest, nil
			case 1:
				return make([]int, limits.BodyBytes/2), http.StatusRequestEntityTooLarge, nil
			}
			x := numbers(1 + rand.N(3))
			return x, http.StatusOK, slices.Concat(xslices.Map(x, func(v float64) []float64 { return slices.Repeat([]float64{v}, embeddingWidth) })...)
		}},
}

func exportKnownModels(ctx context.Context, dir string) ([]serving.ModelConfig, error) {
	return xslices.TryMap(knownModels, func(m knownModel) (serving.ModelConfig, error) {
		config := serving.ModelConfig{Name: m.name, Path: filepath.Join(dir, m.name)}
		return config, servingtest.Export(ctx, config.Path, tf.Float32, m.shape, map[string]servingtest.Body{"f": m.body})
	})
}

// fillShapeCache compiles more sizes of image than LiteRT's route keeps. Each holds a file and some
// memory, and rare sizes would otherwise go on filling that cache long after the warm-up.
func fillShapeCache(ctx context.Context, v *serving.Version) error {
	signature := v.Model().Signatures()[0]
	for i := range 7 * 7 {
		x := tf.Named{signature.Inputs()[0].Name: tf.Ones(tf.Float32, 1, 4+i/7, 4+i%7, 1)}
		if _, err := signature.Prepare(ctx, x); err != nil {
			return err
		}
		if _, err := signature.Predict(ctx, x); err != nil {
			return err
		}
	}
	return nil
}

// askKnown sends requests of many shapes to all those models, and checks every answer.
func (w *workload) askKnown(ctx context.Context) error {
	for range requests {
		m := knownModels[rand.N(len(knownModels))]
		instances, status, want := m.draw()
		if err := w.check(ctx, m.name, instances, status, want); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return nil
}

func (w *workload) check(ctx context.Context, model string, instances any, status int, want []float64) error {
	body, err := json.Marshal(map[string]any{"inputs": instances})
	if err != nil {
		return err
	}
	answer, err := w.post(ctx, model, string(body), status)
	if err != nil || status != http.StatusOK {
		return err
	}
	var got []float64
	for tokens := json.NewDecoder(bytes.NewReader(answer)); ; {
		token, err := tokens.Token()
		if err != nil {
			break
		}
		if number, ok := token.(float64); ok {
			got = append(got, number)
		}
	}
	return compare(got, want)
}

func compare(got, want []float64) error {
	if !slices.EqualFunc(got, want, func(x, y float64) bool { return math.Abs(x-y) <= 1e-4*(1+math.Abs(y)) }) {
		return fmt.Errorf("a wrong answer: %.300s, not %.300s", fmt.Sprint(got), fmt.Sprint(want))
	}
	return nil
}

// swapSizes publishes a model of another size, which multiplies by the number of the round.
func (w *workload) swapSizes(ctx context.Context) error {
	if _, err := w.manager.Publish(ctx, resizedName, servingtest.Scale(float32(w.rounds), 1+rand.N(1<<20))); err != nil {
		return err
	}
	return w.check(ctx, resizedName, []int{2}, http.StatusOK, []float64{2 * float64(w.rounds)})
}

// convolve runs eager ops on many sizes. oneDNN keeps a kernel for each, so they are few enough to
// have come up by the end of the warm-up. tests/process checks the bound on those kernels.
func (w *workload) convolve(context.Context) error {
	grey := numbers(1)[0]
	largest, err := tf.Tidy(nil, func(s *tf.Scope) ([]*tf.Tensor, error) {
		size := tf.FromSlice([]int32{1 + rand.Int32N(2), 4 << rand.N(6), 4 + 7*rand.Int32N(10), 1}).In(s)
		return []*tf.Tensor{blur(op.Fill(size, tf.Scalar(float32(grey)))).Max().Cast(tf.Float64)}, nil
	})
	if err != nil {
		return err
	}
	got, err := tf.Values[float64](largest[0])
	return errors.Join(err, compare(got, []float64{9 * grey}))
}
