package distribute

import (
	"errors"
	"fmt"
	"log"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
)

func TestMain(m *testing.M) {
	if err := tf.Configure(tf.Options{LogicalCPUs: 3}); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func joinThree(t *testing.T) *Group {
	g, err := Join(t.Context(), Options{Devices: []string{"CPU:0", "CPU:1", "CPU:2"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = g.Close() })
	return g
}

func TestSumFillsBucketsOfEachType(t *testing.T) {
	g := joinThree(t)
	large := tf.Ones(tf.Float32, bucketBytes/4)
	base := []*tf.Tensor{
		tf.Scalar[float32](2), large, tf.FromSlice([]int32{1, 2, 3, 4}, 2, 2), large, large, tf.Zeros(tf.Float32, 0, 2),
		tf.Scalar(int64(1<<55 + 1)), tf.Scalar(0.125), tf.Ones(tf.Float16, 3),
	}
	err := g.Run(t.Context(), func(s *tf.Scope, r Replica) error {
		own := slices.Clone(base)
		for i := range own {
			own[i] = own[i].Mul(r.Index + 1)
		}
		for i, sum := range g.Sum(s, own...) {
			if same, err := tf.Value[bool](sum.Equal(base[i].Mul(6)).All()); !same || !sum.Shape().Equal(base[i].Shape()) {
				return fmt.Errorf("sum %d is %v: %w", i, sum, err)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestGatherJoinsUnevenRowsInOneTrace(t *testing.T) {
	g := joinThree(t)
	gather := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{g.Gather(s, in[0])}, nil
	}, tf.FunctionOptions{Inputs: []tf.Spec{{DType: tf.Int32, Shape: tf.Shape{tf.Unknown, 2}}}})
	for _, rows := range []int{0, 2, 200, 3 * rowBlock, 7} {
		whole, got := tf.Range(0, 2*rows, 1).Reshape(rows, 2), make([]*tf.Tensor, 3)
		err := g.Run(t.Context(), func(s *tf.Scope, r Replica) error {
			out, err := gather.Call(s, whole.Slice(tf.Span(r.Rows(rows))))
			if err == nil {
				got[r.Local] = out[0]
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, joined := range got {
			reference.Near(t, fmt.Sprint(rows, " rows"), joined, whole, 0)
		}
	}
}

func TestOneReplicasFailureEndsTheOthers(t *testing.T) {
	g, failure := joinThree(t), errors.New("no data")
	step := func(s *tf.Scope, r Replica) error {
		if r.Index == 1 {
			return failure
		}
		return g.Sum(s, tf.Scalar[float32](1))[0].Err()
	}
	for range 2 {
		if err := g.Run(t.Context(), step); !errors.Is(err, failure) {
			t.Errorf("got %v, want %v", err, failure)
		}
	}
}

func TestBadOperandsAndOptions(t *testing.T) {
	g := joinThree(t)
	_, twice := Join(t.Context(), Options{Devices: []string{"CPU:0", "cpu"}})
	_, unknown := Join(t.Context(), Options{Devices: []string{"TPU:0"}})
	_, negative := Join(t.Context(), Options{PeerTimeout: -1})
	for want, err := range map[string]error{
		"distinct devices": twice, "CPU:0, CPU:1, CPU:2": unknown, "negative": negative,
		"not string": g.Sum(nil, tf.Scalar("a"))[0].Err(), "is nil": g.Sum(nil, nil)[0].Err(), "needs rows": g.Gather(nil, tf.Scalar(1.0)).Err(),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestParseConfig(t *testing.T) {
	config := func(cluster, kind string, index int) string {
		return fmt.Sprintf(`{"cluster": {%s}, "task": {"type": %q, "index": %d}}`, cluster, kind, index)
	}
	const two = `"worker": ["a:1", "[::1]:2"]`
	if c, err := parseConfig(config(two+`, "chief": ["c:3"]`, "worker", 1)); err != nil || c.Index != 2 || c.Addresses[0] != "c:3" {
		t.Errorf("got %v, %v, want the third of three, after the chief", c, err)
	}
	for _, alone := range []string{"", "{}", config(`"worker": ["a:1"]`, "worker", 0), config(two, "evaluator", 0)} {
		if c, err := parseConfig(alone); c != nil || err != nil {
			t.Errorf("%s gave %v, %v, want no cluster", alone, c, err)
		}
	}
	for text, want := range map[string]string{
		"worker": "want JSON", config(two, "worker", 2): "has 2 tasks", config(two, "chief", 0): `has ["worker"]`,
		config(two+`, "ps": ["p:1"]`, "worker", 0): `job "ps"`, config(`"chief": ["a:1", "b:1"]`, "chief", 0): "one chief",
		config(`"worker": ["a:1", "a:1"]`, "worker", 0): "two tasks", config(`"worker": ["a:1", "b"]`, "worker", 0): `got "b"`,
		config(`"worker": ["0.0.0.0:1", "b:1"]`, "worker", 0): "one machine's", config(`"worker": [":1", "b:1"]`, "worker", 0): "one machine's",
	} {
		if _, err := parseConfig(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestATakenPortIsNamed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if _, err := ownAddress(listener.Addr().String()); err == nil || !strings.Contains(err.Error(), "cannot listen on its address "+listener.Addr().String()) {
		t.Errorf("got %v", err)
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add(`{"cluster": {"chief": ["a:1"], "worker": ["[::1]:2", "10.0.0.1:3"], "evaluator": []}, "task": {"type": "worker", "index": 1}}`)
	f.Fuzz(func(t *testing.T, text string) {
		cluster, err := parseConfig(text)
		if cluster == nil {
			return
		}
		distinct := slices.Compact(slices.Sorted(slices.Values(cluster.Addresses)))
		if n := len(cluster.Addresses); err != nil || n < 2 || len(distinct) != n || cluster.Index < 0 || cluster.Index >= n {
			t.Errorf("got %+v, %v", cluster, err)
		}
	})
}
