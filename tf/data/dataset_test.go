package data_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

type source = func(n int) *data.Dataset

var pipelines = []struct {
	name string
	make func(source) *data.Dataset
	want string
}{
	{"plain", func(s source) *data.Dataset { return s(3) }, "0 1 2"},
	{"empty", func(s source) *data.Dataset { return s(0).Shuffle(4, 1).Batch(2).Repeat(data.Forever) }, ""},
	{"batch", func(s source) *data.Dataset { return s(5).Batch(2) }, "[0 1] [2 3] [4]"},
	{"batch twice", func(s source) *data.Dataset { return s(4).Batch(2).Batch(2) }, "[[0 1] [2 3]]"},
	{"unbatch", func(s source) *data.Dataset { return s(5).Batch(3).Unbatch().Batch(2) }, "[0 1] [2 3] [4]"},
	{"window", func(s source) *data.Dataset { return s(4).Window(3, data.WindowOptions{}) }, "[0 1 2] [1 2 3]"},
	{"full batches", func(s source) *data.Dataset { return s(5).Window(2, data.WindowOptions{Shift: 2}) }, "[0 1] [2 3]"},
	{"window with gaps", func(s source) *data.Dataset { return s(9).Window(2, data.WindowOptions{Shift: 5, Stride: 2}) }, "[0 2] [5 7]"},
	{"take and skip", func(s source) *data.Dataset { return s(9).Skip(2).Take(5).Take(3) }, "2 3 4"},
	{"take none", func(s source) *data.Dataset { return s(2).Take(0) }, ""},
	{"skip all", func(s source) *data.Dataset { return s(2).Skip(3) }, ""},
	{"shard", func(s source) *data.Dataset { return s(8).Shard(3, 1) }, "1 4 7"},
	{"repeat", func(s source) *data.Dataset { return s(9).Take(2).Repeat(2).Batch(3) }, "[0 1 0] [1]"},
	{"repeat none", func(s source) *data.Dataset { return s(2).Repeat(0) }, ""},
	{"forever", func(s source) *data.Dataset { return s(2).Repeat(data.Forever).Take(5) }, "0 1 0 1 0"},
	{"map", func(s source) *data.Dataset { return s(3).Map(double) }, "0 2 4"},
	{"parallel map", func(s source) *data.Dataset { return s(7).ParallelMap(3, double) }, "0 2 4 6 8 10 12"},
	{"filter", func(s source) *data.Dataset { return s(6).Filter(odd) }, "1 3 5"},
	{"prefetch", func(s source) *data.Dataset { return s(9).Prefetch(1).Take(3).Prefetch(4) }, "0 1 2"},
	{"zip", func(s source) *data.Dataset { return data.Zip(s(5), s(4).Batch(2), s(9).Skip(3)) }, "0|[0 1]|3 1|[2 3]|4"},
	{"concat", func(s source) *data.Dataset { return data.Concat(s(1), s(0), s(2)).Batch(2) }, "[0 0] [1]"},
}

func TestPipelines(t *testing.T) {
	for _, p := range pipelines {
		t.Run(p.name, func(t *testing.T) {
			wantText(t, p.make(rows), p.want)
			wantText(t, p.make(streamed), p.want)
			if _, known := p.make(rows).Len(); !known && !slices.Contains([]string{"unbatch", "forever", "filter"}, p.name) {
				t.Error("the length is not known")
			}
		})
	}
}

func TestRandomPipelinesAgreeWhetherLoadedEarlyOrLate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		n := random.IntN(12)
		late, early := rows(n), streamed(n)
		for range 4 {
			a, b, kind := 1+random.IntN(4), random.IntN(4), random.IntN(7)
			step := func(d *data.Dataset) *data.Dataset {
				return []*data.Dataset{
					d.Shuffle(a, 7), d.Repeat(b), d.Take(3 * a), d.Skip(b), d.Shard(a, b%a), d.Prefetch(a),
					d.Window(a, data.WindowOptions{Shift: b, Stride: 1 + b%2}),
				}[kind]
			}
			late, early = step(late), step(early)
		}
		wantText(t, late.Batch(3), text(t, early.Batch(3)))
	}
}

func TestShuffleDependsOnSeedAndEpochAlone(t *testing.T) {
	for _, buffer := range []int{5, data.Whole} {
		shuffled := func(seed int64) *data.Dataset { return rows(20).Shuffle(buffer, seed) }
		d := shuffled(1)
		first, second := text(t, d), text(t, d)
		if first == second || first == text(t, shuffled(2)) || second == text(t, shuffled(2)) {
			t.Errorf("buffer %d: another epoch or seed gives the same order", buffer)
		}
		wantText(t, shuffled(1), first)
		resumed := shuffled(1).Epoch(1)
		wantText(t, resumed, second)
		wantText(t, resumed, second)
		sorted := func(s string) []string { return slices.Sorted(strings.FieldsSeq(s)) }
		if !slices.Equal(sorted(first), sorted(text(t, rows(20)))) {
			t.Errorf("buffer %d: %s is not a permutation", buffer, first)
		}
		rounds := strings.Fields(text(t, d.Repeat(2).Batch(20).Map(double)))
		if slices.Equal(rounds[:20], rounds[20:]) {
			t.Errorf("buffer %d: Repeat does not shuffle anew", buffer)
		}
	}
}

func TestShuffleIsUniform(t *testing.T) {
	d, counts := rows(3).Shuffle(data.Whole, 0).Batch(3), map[string]int{}
	for range 1200 {
		counts[text(t, d)]++
	}
	for order, count := range counts {
		if len(counts) != 6 || count < 150 || count > 250 { // 200, give or take four standard deviations
			t.Errorf("%s, one of %d orders, came %d times", order, len(counts), count)
		}
	}
}

func TestPaddedBatch(t *testing.T) {
	d := ragged([]int64{1}, []int64{2, 3}, []int64{})
	wantText(t, d.PaddedBatch(2, data.PadOptions{}), "[[1 0] [2 3]] [[]]")
	wantText(t, d.PaddedBatch(2, data.PadOptions{Shapes: []tf.Shape{{3}}, Values: []tf.Operand{-1}}), "[[1 -1 -1] [2 3 -1]] [[-1 -1 -1]]")
	wantText(t, data.Zip(d, rows(2)).PaddedBatch(2, data.PadOptions{Values: []tf.Operand{tf.Scalar[int64](9), nil}}), "[[1 9] [2 3]]|[0 1]")
	wantText(t, data.FromTensors(tf.FromSlice([]string{"a"}, 1, 1)).PaddedBatch(1, data.PadOptions{Shapes: []tf.Shape{{2}}}), "[[a ]]")
	wantFailure(t, d.PaddedBatch(2, data.PadOptions{Shapes: []tf.Shape{{1}}}), "cannot be padded")
	wantFailure(t, d.PaddedBatch(2, data.PadOptions{Values: []tf.Operand{0, 0}}), "2 Values", "1 tensors")
	wantFailure(t, d.Batch(2), "PaddedBatch")
}

func TestCacheReadsOnceAndOnlyKeepsWholePasses(t *testing.T) {
	calls := 0
	d := rows(3).Map(func(s *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) {
		calls++
		return double(s, e)
	}).Cache()
	wantText(t, d.Take(1), "0")
	for range 3 {
		wantText(t, d, "0 2 4")
	}
	if calls != 4 {
		t.Errorf("the function ran %d times, want 4", calls)
	}
}

func TestTensorsOnlyOfPlainArrays(t *testing.T) {
	x := tf.FromSlice(upTo(3))
	if got, ok := data.FromTensors(x).Epoch(2).Tensors(); !ok || len(got) != 1 || got[0] != x {
		t.Errorf("got %v, %v", got, ok)
	}
	if _, ok := data.FromTensors(x).Shuffle(2, 0).Tensors(); ok {
		t.Error("a shuffled dataset gives its arrays")
	}
}

func TestCallersTensorsAreNeverClosed(t *testing.T) {
	a, b, captured := tf.Scalar[int64](1), tf.Scalar[int64](2), tf.Scalar[int64](3)
	d := data.FromIter(func(yield func([]*tf.Tensor, error) bool) {
		_ = yield([]*tf.Tensor{a, b}, nil) && yield([]*tf.Tensor{b, a}, nil)
	})
	wantText(t, d, "1|2 2|1")
	wantText(t, d.Map(func(_ *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{e[0], e[0], captured}, nil
	}).Prefetch(2).Batch(2), "[1 2]|[1 2]|[3 3]")
	if got := format(t, a) + format(t, b) + format(t, captured); got != "123" {
		t.Errorf("they now read %s", got)
	}
}

func TestElementsOutliveThePassAndItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var kept []*tf.Tensor
	for e, err := range rows(3).Map(double).All(ctx) {
		check(t, err)
		kept = append(kept, e[0])
	}
	cancel()
	if got := format(t, tf.Stack(0, kept...)); got != "[0 2 4]" {
		t.Errorf("got %s", got)
	}
}

func TestPassesRunConcurrently(t *testing.T) {
	d := rows(6).ParallelMap(2, double).Cache().Batch(4)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { wantText(t, d, "[0 2 4 6] [8 10]") })
	}
	wg.Wait()
}

func TestErrorsComeAfterWhatWentBefore(t *testing.T) {
	cause := errors.New("no more")
	failing := func(_ *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) {
		if n, _ := tf.Value[int64](e[0]); n == 2 {
			return nil, cause
		}
		return e, nil
	}
	broken := data.Concat(rows(2), data.FromIter(func(yield func([]*tf.Tensor, error) bool) { yield(nil, cause) }))
	for i, d := range []*data.Dataset{rows(9).Map(failing), rows(9).ParallelMap(4, failing), broken, broken.Prefetch(4), broken.Cache()} {
		if got, err := read(t, d); !errors.Is(err, cause) || !slices.Equal(got, []string{"0", "1"}) {
			t.Errorf("dataset %d: got %v, %v", i, got, err)
		}
	}
	wantFailure(t, data.Zip(rows(9), broken), "no more")
}

func TestBadArguments(t *testing.T) {
	closed := tf.FromSlice(upTo(2))
	closed.Close()
	returning := func(out ...*tf.Tensor) *data.Dataset {
		return rows(1).Map(func(*tf.Scope, []*tf.Tensor) ([]*tf.Tensor, error) { return out, nil })
	}
	for _, c := range []struct {
		d    *data.Dataset
		want string
	}{
		{nil, "nil or zero"},
		{new(data.Dataset).Batch(2), "nil or zero"},
		{data.FromTensors(), "at least one"},
		{data.FromTensors(nil), "nil"},
		{data.FromTensors(closed), "closed"},
		{data.FromTensors(tf.Scalar(1.0)), "scalar"},
		{data.FromTensors(tf.FromSlice(upTo(2)), tf.FromSlice(upTo(3))), "2 rows, but tensor 1 has 3"},
		{data.FromIter(nil), "nil"},
		{rows(1).Batch(0).Take(1).Cache(), "Batch needs"},
		{rows(1).PaddedBatch(0, data.PadOptions{}), "PaddedBatch needs"},
		{rows(1).Window(data.Whole, data.WindowOptions{Stride: 2}), "Window needs"},
		{rows(1).Shuffle(0, 0), "data.Whole"},
		{rows(1).Repeat(-2), "data.Forever"},
		{rows(1).Take(-1), "Take needs"},
		{rows(1).Skip(-1), "Skip needs"},
		{rows(1).Shard(2, 2), "Shard needs"},
		{rows(1).Epoch(-1), "Epoch needs"},
		{rows(1).Prefetch(data.Whole), "65536"},
		{rows(1).ParallelMap(0, double), "workers"},
		{rows(1).Map(nil), "nil"},
		{rows(1).Filter(nil), "nil"},
		{rows(1).Unbatch(), "scalar"},
		{returning(), "at least one"},
		{returning(nil), "nil"},
		{returning(closed), "closed"},
		{data.Zip(), "at least one"},
		{data.Concat(rows(1), nil), "nil or zero"},
		{data.Concat(rows(1), data.Zip(rows(1), rows(1))).Batch(2), "[int64 int64]"},
	} {
		wantFailure(t, c.d, c.want)
	}
}
