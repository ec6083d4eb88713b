package data_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

type visit struct {
	Page    []byte    `json:"page"`
	At      time.Time `tf:"at"`
	Seconds *int
	Clicks  []int32
	Zip     int `tf:"zip,string"`
	Paid    bool
	Extra   map[string]int
}

func TestStructsAreNamedTensors(t *testing.T) {
	visits := []visit{
		{Page: []byte("a"), At: time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC), Seconds: new(3), Clicks: []int32{1, 2}, Zip: 7, Paid: true},
		{Page: []byte("b"), Clicks: []int32{3, 4}},
	}
	// The iterator reuses its row and that row's memory, as a database's scanner may.
	scanned := data.FromStructIter(func(yield func(*visit, error) bool) {
		row, page := &visit{}, []byte{0}
		for _, v := range visits {
			*row, page[0] = v, v.Page[0]
			if row.Page = page; !yield(row, nil) {
				return
			}
		}
	})
	for _, d := range []*data.Dataset{data.FromStructs(visits), scanned} {
		if names := d.Batch(2).Names(); !slices.Equal(names, []string{"page", "at", "Seconds", "Clicks", "zip", "Paid"}) {
			t.Errorf("the names are %q", names)
		}
		wantText(t, d, "a|2026-01-02T00:00:00Z|3|[1 2]|7|true b||NaN|[3 4]|0|false")
		wantText(t, d.Select("Clicks", "page").Batch(2), "[[1 2] [3 4]]|[a b]")
	}
	if _, whole := data.FromStructs(visits).Select("at").Tensors(); !whole {
		t.Error("a slice of structs is not whole arrays")
	}

	visits[1].Clicks = []int32{5}
	for _, d := range []*data.Dataset{data.FromStructs(visits), scanned} {
		wantText(t, d.Select("Clicks").PaddedBatch(2, data.PadOptions{}), "[[1 2] [5 0]]")
		wantFailure(t, d.Batch(2), "PaddedBatch")
	}
	wantText(t, data.FromStructs([]visit{}), "")
}

func TestNamesLastThroughSteps(t *testing.T) {
	before := tf.ReadMemoryStats().Handles
	a, b := tf.FromSlice(upTo(300)), tf.FromSlice(slices.Repeat([]string{"s"}, 300))
	named := data.FromNamed(tf.Named{"b": b, "a": a})
	steps := named.Shuffle(1, 1).Repeat(2).Skip(1).Filter(odd).Cache().Prefetch(2).Take(4).Window(2, data.WindowOptions{Shift: 2}).Unbatch()
	wantText(t, steps.Select("b", "a"), "s|1 s|3 s|5 s|7")
	wantText(t, data.Concat(named.Take(1), named.Select("b", "a").Skip(299)).Select("a"), "0 299")
	wantText(t, data.Zip(named, named.Select("a").Skip(298).Named("next")).Select("next", "a"), "298|0 299|1")
	if names := named.Map(double).Names(); names != nil {
		t.Errorf("Map keeps the names %q", names)
	}
	drain(t, named.Select("b").Batch(200))
	tensorlist.CloseAll([]*tf.Tensor{a, b})
	if left := tf.ReadMemoryStats().Handles - before; left > 4 { // which the cache holds
		t.Errorf("%d tensors are left", left)
	}
}

func TestMistakesInNamesAndStructs(t *testing.T) {
	wantFailure(t, data.FromNamed(nil), "at least one tensor")
	wantFailure(t, data.FromNamed(tf.Named{"a": nil}), `"a"`)
	wantFailure(t, data.FromNamed(tf.Named{"a": tf.Zeros(tf.Int32, 2), "b": tf.Zeros(tf.Int32, 3)}), "a has 2 rows, but b has 3")
	wantFailure(t, rows(1).Named("a", "a"), "a different name")
	wantFailure(t, rows(1).Named("a", "b"), "1 tensors", "2 names")
	wantFailure(t, streamed(1).Named("a", "b").Select("b"), "1 tensors", "2 names")
	wantFailure(t, rows(1).Named("a").Select("b"), `["a"]`, `["b"]`)
	wantFailure(t, data.FromStructs([]int{1}), "structs", "got int")
	wantFailure(t, data.FromStructs([]*visit{{}, nil}), "row 1", "nil")
	wantFailure(t, data.FromStructs([]struct {
		C chan int `tf:"c"`
	}{}), "field C", "chan int")
	wantFailure(t, data.FromStructIter(func(yield func(visit, error) bool) {
		_ = yield(visit{}, nil) && yield(visit{}, errors.New("lost the connection"))
	}), "row 1 of the iterator: lost the connection")
}
