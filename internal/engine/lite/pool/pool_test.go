package pool

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

func encode(values any) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

func rowsOf(t tflite.Type, width int) tflite.Tensor {
	return tflite.Tensor{Type: t, Shape: []int{1, width}, ShapeSignature: []int{-1, width}}
}

func modelOf(subgraphs ...*tflite.Subgraph) *tflite.Model { return &tflite.Model{Subgraphs: subgraphs} }

// reversals is a model of dense layers, each of which reverses a row.
func reversals(width, layers int) *tflite.Model {
	g := &tflite.Subgraph{}
	weights := make([]float32, width*width)
	for i := range width {
		weights[i*width+width-1-i] = 1
	}
	x := g.AddTensor(rowsOf(tflite.Float32, width))
	g.Inputs = []int{x}
	for range layers {
		w := g.AddTensor(tflite.Tensor{Shape: []int{width, width}, Data: encode(weights)})
		y := g.AddTensor(rowsOf(tflite.Float32, width))
		g.AddOperator(tflite.OpFullyConnected, &tflite.FullyConnectedOptions{}, []int{x, w, tflite.Omitted}, y)
		x = y
	}
	g.Outputs = []int{x}
	return modelOf(g)
}

func open(t testing.TB, m *tflite.Model, opts Options) *Pool {
	p, err := New(m, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func call(ctx context.Context, p *Pool, inputs ...Tensor) (outputs []Tensor, err error) {
	err = p.Run(ctx, 0, inputs, func(results []Tensor) error {
		for _, r := range results {
			outputs = append(outputs, Tensor{slices.Clone(r.Shape), slices.Clone(r.Data)})
		}
		return nil
	})
	return outputs, err
}

func equal(a, b Tensor) bool { return slices.Equal(a.Shape, b.Shape) && slices.Equal(a.Data, b.Data) }

// checkReversal calls a model of an odd number of reversals.
func checkReversal(ctx context.Context, p *Pool, rows, width int) error {
	x := make([]float32, rows*width)
	for i := range x {
		x[i] = float32(i + rows)
	}
	got, err := call(ctx, p, Tensor{[]int{rows, width}, encode(x)})
	for row := range slices.Chunk(x, width) {
		slices.Reverse(row)
	}
	if err == nil && !equal(got[0], Tensor{[]int{rows, width}, encode(x)}) {
		return errors.New("the rows are not reversed")
	}
	return err
}

func TestCallersWithManyShapesShareABoundedCache(t *testing.T) {
	for _, opts := range []Options{{}, {CacheBytes: 1}} {
		p := open(t, reversals(24, 3), opts)
		if !p.Accelerated() {
			t.Error("XNNPACK did not take dense layers")
		}
		var wg sync.WaitGroup
		for seed := range uint64(8) {
			wg.Go(func() {
				r := rand.New(rand.NewPCG(seed, 0))
				for range 40 {
					if err := checkReversal(t.Context(), p, 1+r.IntN(200), 24); err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		wg.Wait()
		if n := len(p.idle.instances); n > p.idle.most || opts.CacheBytes > 0 && n > p.cores {
			t.Errorf("%d instances are idle with %+v", n, opts)
		}
	}
}

func TestOutputsThatNoOperatorComputes(t *testing.T) {
	m := reversals(2, 1)
	g := m.Subgraphs[0]
	g.Outputs = []int{2, 0, 1, 2}
	x, y := Tensor{[]int{1, 2}, encode([]float32{1, 2})}, Tensor{[]int{1, 2}, encode([]float32{2, 1})}
	got, err := call(t.Context(), open(t, m, Options{}), x)
	if want := []Tensor{y, x, {[]int{2, 2}, g.Tensors[1].Data}, y}; err != nil || !slices.EqualFunc(got, want, equal) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestFailuresAreErrors(t *testing.T) {
	g := &tflite.Subgraph{}
	table := g.AddTensor(tflite.Tensor{Shape: []int{2}, Data: encode([]float32{5, 7})})
	g.Inputs, g.Outputs = []int{g.AddTensor(rowsOf(tflite.Int32, 1))}, []int{g.AddTensor(rowsOf(tflite.Float32, 1))}
	g.AddOperator(tflite.OpGather, &tflite.GatherOptions{}, []int{table, g.Inputs[0]}, g.Outputs[0])
	p := open(t, modelOf(g), Options{})
	if p.Accelerated() {
		t.Error("XNNPACK is said to gather")
	}
	for want, input := range map[string]Tensor{
		"out of bounds":   {[]int{1, 1}, encode(int32(2))},
		"expected [-1 1]": {[]int{1}, encode(int32(0))},
		"takes 8":         {[]int{2, 1}, encode(int32(0))},
	} {
		_, err := call(t.Context(), p, input)
		expect.Error(t, err, want)
	}
	if got, err := call(t.Context(), p, Tensor{[]int{1, 1}, encode(int32(1))}); err != nil || !slices.Equal(got[0].Data, encode(float32(7))) {
		t.Errorf("after failures, got %v, %v", got, err)
	}
	p.Close()
	if _, err := call(t.Context(), p, Tensor{[]int{1, 1}, encode(int32(1))}); !errors.Is(err, ErrClosed) {
		t.Errorf("after Close, got %v", err)
	}
}

func TestADeadlineEndsAnEndlessLoop(t *testing.T) {
	step := func(code tflite.Builtin, options any) *tflite.Subgraph {
		g := &tflite.Subgraph{Tensors: []tflite.Tensor{{Type: tflite.Bool}, {Type: tflite.Bool}}, Inputs: []int{0}, Outputs: []int{1}}
		g.AddOperator(code, options, []int{0, 0}, 1)
		return g
	}
	loop := step(tflite.OpWhile, &tflite.WhileOptions{CondSubgraphIndex: 1, BodySubgraphIndex: 2})
	loop.Operators[0].Inputs = []int{0}
	p := open(t, modelOf(loop, step(tflite.OpLogicalOr, nil), step(tflite.OpLogicalOr, nil)), Options{})
	_, err := call(t.Context(), p, Tensor{Data: []byte{0}})
	expect.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := call(ctx, p, Tensor{Data: []byte{1}}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	p.Close() // returns only if the loop has stopped
}

func TestCallersShareTheCores(t *testing.T) {
	for _, c := range [][3]int{{8, 1, 8}, {8, 2, 4}, {8, 3, 2}, {8, 8, 1}, {8, 30, 1}, {6, 6, 1}, {6, 2, 3}} {
		if got := share(c[0], c[1]); got != c[2] {
			t.Errorf("%d callers on %d cores get %d threads, want %d", c[1], c[0], got, c[2])
		}
	}
	var c crowd
	c.enter()
	c.enter()
	c.leave()
	c.leave()
	c.peakAt += time.Hour
	if got := c.enter(); got != 2 {
		t.Errorf("a moment after two calls, the cores are shared among %d", got)
	}
	c.leave()
	c.peakAt -= 2 * time.Hour
	if got := c.enter(); got != 1 {
		t.Errorf("long after two calls, the cores are shared among %d", got)
	}
}

func BenchmarkTinyCall(b *testing.B) {
	p := open(b, reversals(4, 1), Options{})
	inputs := []Tensor{{[]int{1, 4}, make([]byte, 16)}}
	b.ReportAllocs()
	for b.Loop() {
		if err := p.Run(b.Context(), 0, inputs, func([]Tensor) error { return nil }); err != nil {
			b.Fatal(err)
		}
	}
}

func TestOutputsWhoseSizesDependOnValues(t *testing.T) {
	g := &tflite.Subgraph{}
	limit := g.AddTensor(tflite.Tensor{Type: tflite.Int32})
	zero, one := g.AddTensor(tflite.Tensor{Type: tflite.Int32, Data: encode(int32(0))}), g.AddTensor(tflite.Tensor{Type: tflite.Int32, Data: encode(int32(1))})
	vector := tflite.Tensor{Type: tflite.Int32, Shape: []int{1}, ShapeSignature: []int{-1}}
	numbers, count := g.AddTensor(vector), g.AddTensor(vector)
	g.AddOperator(tflite.OpRange, nil, []int{zero, limit, one}, numbers)
	g.AddOperator(tflite.OpShape, &tflite.ShapeOptions{OutType: tflite.Int32}, []int{numbers}, count)
	g.Inputs, g.Outputs = []int{limit}, []int{numbers, count}
	p := open(t, modelOf(g), Options{})
	for _, n := range []int32{3, 1, 0, 4, 500, 2} {
		var want []int32
		for i := range n {
			want = append(want, i)
		}
		got, err := call(t.Context(), p, Tensor{Data: encode(n)})
		if err != nil || !slices.EqualFunc(got, []Tensor{{[]int{int(n)}, encode(want)}, {[]int{1}, encode(n)}}, equal) {
			t.Errorf("for %d, got %v, %v", n, got, err)
		}
	}
}

func TestOperatorsThatLackOperandsAreRefused(t *testing.T) {
	for _, op := range []tflite.Operator{
		{Code: tflite.OpFullyConnected, Inputs: []int{0, tflite.Omitted}}, {Code: tflite.OpTanh, Inputs: []int{tflite.Omitted}},
		{Code: tflite.OpReshape, Inputs: []int{0, tflite.Omitted}}, {Code: tflite.OpStridedSlice, Inputs: []int{0}},
		{Code: tflite.OpSplit, Inputs: []int{0, 1}},
	} {
		m := reversals(2, 1)
		op.Outputs = m.Subgraphs[0].Outputs
		m.Subgraphs[0].Operators[0] = op
		expect.Error(t, expect.ErrorOf(New(m, Options{})), op.Code.String(), "lacks")
	}
}

func TestLargeCallsTakeTurnsAndLetSmallOnesPass(t *testing.T) {
	p := open(t, reversals(4, 1), Options{})
	large := []Tensor{{[]int{largeCall / 16, 4}, make([]byte, largeCall)}}
	running, release := make(chan struct{}), make(chan struct{})
	var wg sync.WaitGroup
	for range p.cores {
		wg.Go(func() {
			_ = p.Run(t.Context(), 0, large, func([]Tensor) error {
				running <- struct{}{}
				<-release
				return nil
			})
		})
		<-running
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := call(ctx, p, large...); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("one large call more than there are cores gives %v", err)
	}
	small := checkReversal(t.Context(), p, 1, 4)
	close(release)
	wg.Wait()
	expect.NoError(t, errors.Join(small, expect.ErrorOf(call(t.Context(), p, large...))))
}

func TestTheConfiguredThreadsBoundACall(t *testing.T) {
	expect.NoError(t, runtime.Configure(runtime.Options{Threads: 1}))
	defer func() { expect.NoError(t, runtime.Configure(runtime.Options{})) }()
	if p := open(t, reversals(4, 1), Options{}); p.threads != 1 {
		t.Errorf("a call may use %d threads", p.threads)
	}
}
