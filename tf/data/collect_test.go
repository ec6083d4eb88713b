package data_test

import (
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/op"
)

func TestCollectGivesBackTheArrays(t *testing.T) {
	const n = 700
	texts := make([]string, 2*n)
	for i := range texts {
		texts[i] = strings.Repeat("a\x00é", i%300)
	}
	arrays := []*tf.Tensor{
		reference.Normal(1, tf.Float64, n, 3, 101), tf.FromSlice(texts, n, 2), reference.Normal(2, tf.Bool, n), tf.Zeros(tf.Int8, n, 0),
	}
	lazy := data.FromTensors(arrays...)
	for name, d := range map[string]*data.Dataset{
		"lazy": lazy, "loaded": lazy.Prefetch(1), "mixed": data.Concat(lazy.Take(300), lazy.Skip(300).Take(2).Prefetch(1), lazy.Skip(302)),
	} {
		wantNoLeak(t, func(t *testing.T) {
			got, err := d.Collect(t.Context())
			check(t, err)
			reference.NearEach(t, name, got, arrays, 0)
			tensorlist.CloseAll(got)
		})
	}
}

func TestCollectRefusesUnlikeElements(t *testing.T) {
	for want, d := range map[string]*data.Dataset{
		"int64[2]": ragged([]int64{1}, []int64{1, 2}),
		"float32":  data.Concat(rows(257), data.FromTensors(tf.Ones(tf.Float32, 2))),
	} {
		wantMessage(t, expect.ErrorOf(d.Collect(t.Context())), "alike", want)
	}
}

func TestCollectStacksVariants(t *testing.T) {
	got, err := rows(3).Map(func(_ *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{op.OptionalFromValue(e)}, nil
	}).Collect(t.Context())
	if err != nil || !got[0].Shape().Equal(tf.Shape{3}) {
		t.Errorf("got %v, %v", got, err)
	}
}
