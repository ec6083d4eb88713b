package recurrent_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/cgo/kernels"
	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/recurrent"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

func TestMain(m *testing.M) {
	if err := kernels.Register(); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

var cells = []recurrent.Cell{recurrent.Simple, recurrent.LSTM, recurrent.GRU, recurrent.GRUResetBefore}

func states(l *recurrent.Layer) int { return (&recurrent.Layer{Cell: l.Cell}).Results() }

// randomOperands has no mask.
func randomOperands(l *recurrent.Layer, steps, batch, features int) []*tf.Tensor {
	sums := []int{recurrent.Simple: 1, recurrent.LSTM: 4, recurrent.GRU: 3, recurrent.GRUResetBefore: 3}[l.Cell] * l.Units
	shapes := [][]int{{steps, batch, features}, {features, sums}, {l.Units, sums}, {sums}, {batch, l.Units}, {batch, l.Units}}
	if l.Cell == recurrent.GRU {
		shapes[3] = []int{2, sums}
	}
	var operands []*tf.Tensor
	for i, shape := range shapes[:4+states(l)] {
		bound := 1.0
		if i == 1 || i == 2 { // larger weights would magnify rounding from step to step
			bound /= math.Sqrt(float64(shape[0]))
		}
		operands = append(operands, reference.Uniform(int64(i), tf.Float32, -bound, bound, shape...))
	}
	return operands
}

func formula(l *recurrent.Layer, weights []*tf.Tensor, x *tf.Tensor, state []*tf.Tensor) []*tf.Tensor {
	h, sigmoid := state[0], func(a, b *tf.Tensor) *tf.Tensor { return a.Add(b).Mul(0.5).Tanh().Mul(0.5).Add(0.5) }
	ofX, ofH := x.MatMul(weights[0]), h.MatMul(weights[1])
	if l.Cell == recurrent.GRU {
		ofX, ofH = ofX.Add(weights[2].Gather(0, 0)), ofH.Add(weights[2].Gather(1, 0))
	} else {
		ofX = ofX.Add(weights[2])
	}
	switch l.Cell {
	case recurrent.Simple:
		return []*tf.Tensor{ofX.Add(ofH).Tanh()}
	case recurrent.LSTM:
		a, b := ofX.Split(4, 1), ofH.Split(4, 1)
		c := sigmoid(a[1], b[1]).Mul(state[1]).Add(sigmoid(a[0], b[0]).Mul(a[2].Add(b[2]).Tanh()))
		return []*tf.Tensor{sigmoid(a[3], b[3]).Mul(c.Tanh()), c}
	}
	a, b := ofX.Split(3, 1), ofH.Split(3, 1)
	update, reset := sigmoid(a[0], b[0]), sigmoid(a[1], b[1])
	share := reset.Mul(b[2])
	if l.Cell == recurrent.GRUResetBefore {
		share = reset.Mul(h).MatMul(weights[1].Split(3, 1)[2])
	}
	return []*tf.Tensor{update.Mul(h).Add(update.Neg().Add(1).Mul(a[2].Add(share).Tanh()))}
}

// composite returns the layer's results from public ops. The mask may be nil.
func composite(l *recurrent.Layer, operands []*tf.Tensor, mask *tf.Tensor) []*tf.Tensor {
	state := slices.Clone(operands[4:])
	output := state[0].ZerosLike()
	var outputs []*tf.Tensor
	for step, x := range operands[0].Unstack(0) {
		shown := tf.Scalar(true)
		if mask != nil {
			shown = mask.Gather(step, 0).ExpandDims(1)
		}
		for i, next := range formula(l, operands[1:4], x, state) {
			state[i] = tf.Where(shown, next, state[i])
		}
		output = tf.Where(shown, state[0], []*tf.Tensor{recurrent.HiddenState: state[0], recurrent.HiddenPrevious: output, recurrent.HiddenZeros: output.ZerosLike()}[l.Hidden])
		outputs = append(outputs, output)
	}
	return append(state, tf.Stack(0, outputs...))[:l.Results()]
}

func forward(s *tf.Scope, l *recurrent.Layer, operands []*tf.Tensor, training bool) ([]*tf.Tensor, error) {
	results, err := l.Forward((*engine.Scope)(s), l.Operands(bridge.Unwrap(operands)), training)
	return bridge.Wrap(results), err
}

func backward(s *tf.Scope, l *recurrent.Layer, operands []*tf.Tensor, kept *tf.Tensor, seeds []*tf.Tensor) ([]*tf.Tensor, error) {
	grads, err := l.Backward((*engine.Scope)(s), l.Operands(bridge.Unwrap(operands)), (*engine.Tensor)(kept), bridge.Unwrap(seeds), true)
	return bridge.Wrap(grads), err
}

func TestEachFormAgreesWithTheCompositeInValuesAndGradients(t *testing.T) {
	for n, size := range [][4]int{{1, 1, 1, 1}, {9, 1, 3, 37}, {4, 7, 17, 3}, {3, 41, 5, 19}, {12, 39, 70, 67}} {
		for _, cell := range cells {
			for _, masked := range []bool{false, true} {
				l := &recurrent.Layer{Cell: cell, Units: size[3], Sequences: masked || n%2 == 0, Hidden: recurrent.Hidden((n + int(cell)) % 3)}
				t.Run(fmt.Sprint(size, *l, masked), func(t *testing.T) { compareWithComposite(t, l, size[0], size[1], size[2], masked) })
			}
		}
	}
}

func compareWithComposite(t *testing.T, l *recurrent.Layer, steps, batch, features int, masked bool) {
	t.Helper()
	operands := randomOperands(l, steps, batch, features)
	tape := gradients.NewTape(nil)
	defer tape.Close()
	watched := xslices.Map(operands, tape.Watch)
	var mask *tf.Tensor
	if masked {
		mask = reference.Uniform(9, tf.Float32, 0, 1, steps, batch).Greater(0.4)
		operands = append(operands, mask)
	}
	want := composite(l, watched, mask)
	var seeds, terms []*tf.Tensor
	for i, result := range want {
		seeds = append(seeds, reference.Uniform(int64(10+i), tf.Float32, -0.2, 0.2, result.Shape()...))
		terms = append(terms, result.Mul(seeds[i]).Sum())
	}
	wantGrads, err := tape.Gradient(tf.AddN(terms...), xslices.Map(watched, func(t *tf.Tensor) gradients.Source { return t })...)
	expect.NoError(t, err)
	for _, lanes := range []int{4, 8, 16} {
		l := l.WithLanes(lanes)
		got, err := forward(nil, l, operands, true)
		expect.NoError(t, err)
		reference.NearEach(t, fmt.Sprint("result with lanes ", lanes), got[:len(want)], want, 5e-6)
		grads, err := backward(nil, l, operands, got[len(want)], seeds)
		expect.NoError(t, err)
		reference.NearEach(t, fmt.Sprint("gradient with lanes ", lanes), grads, xslices.Map(wantGrads, gradients.Gradient.Dense), 2e-5)
	}
}

func TestNaNAndInfinityComeThrough(t *testing.T) {
	inf := float32(math.Inf(1))
	odd := tf.FromSlice([]float32{0, inf, -inf, inf - inf, 200, -200, 1e-20}, 7, 1)
	for _, cell := range cells {
		for _, operand := range []int{0, -1} { // x, and the last tensor of the state
			l := &recurrent.Layer{Cell: cell, Units: 5, Sequences: true}
			operands := randomOperands(l, 2, 7, 1)
			at := (operand + len(operands)) % len(operands)
			operands[at] = operands[at].Add(odd)
			for _, lanes := range []int{4, 8, 16} {
				l := l.WithLanes(lanes)
				got, err := forward(nil, l, operands, false)
				expect.NoError(t, err)
				reference.NearEach(t, fmt.Sprint(*l, operand), got, composite(l, operands, nil), 2e-5)
			}
		}
	}
}

func TestASampleGetsTheSameBitsInAnyBatch(t *testing.T) {
	l := &recurrent.Layer{Cell: recurrent.LSTM, Units: 67}
	operands := randomOperands(l, 12, 39, 70) // enough for threads
	all, err := forward(nil, l, operands, false)
	expect.NoError(t, err)
	sample := []int32{38}
	operands[0], operands[4], operands[5] = operands[0].Gather(sample, 1), operands[4].Gather(sample, 0), operands[5].Gather(sample, 0)
	alone, err := forward(nil, l, operands, false)
	expect.NoError(t, err)
	reference.Near(t, "the output", alone[0], all[0].Gather(sample, 0), 0)
}

func TestAnyWrongShapeIsAnError(t *testing.T) {
	for _, cell := range cells {
		l := &recurrent.Layer{Cell: cell, Units: 3, Sequences: true}
		operands := append(randomOperands(l, 4, 5, 2), tf.Fill(tf.ShapeOf(4, 5), true, tf.Bool))
		results, err := forward(nil, l, operands, true)
		expect.NoError(t, err)
		all := slices.Concat(operands, results)
		for i, right := range all {
			wrongShapes := []tf.Shape{{}, append(tf.Shape{1}, right.Shape()...)}
			for axis, size := range right.Shape() {
				for _, wrong := range []int{0, size + 1} {
					wrongShapes = append(wrongShapes, slices.Replace(slices.Clone(right.Shape()), axis, axis+1, wrong))
				}
			}
			for _, shape := range wrongShapes {
				in := slices.Replace(slices.Clone(all), i, i+1, tf.Zeros(right.DType(), shape...))
				if _, err := forward(nil, l, in[:len(operands)], false); i < len(operands) && !recurrent.Refused(err) {
					t.Errorf("cell %d, forward with tensor %d of shape %v: got %v", cell, i, shape, err)
				}
				taken := i < 3 || i >= 4+states(l) // neither the bias nor the first state is
				if _, err := backward(nil, l, in[:len(operands)], in[len(in)-1], in[len(operands):len(in)-1]); taken && !recurrent.Refused(err) {
					t.Errorf("cell %d, backward with tensor %d of shape %v: got %v", cell, i, shape, err)
				}
			}
		}
	}
}

func TestAttributesOfNoLayerAreAnError(t *testing.T) {
	operands := randomOperands(&recurrent.Layer{Units: 3}, 1, 1, 1)
	for _, l := range []*recurrent.Layer{{Cell: 4, Units: 3}, {Units: 1 << 40}, {Units: 3, Hidden: 3}} {
		if _, err := forward(nil, l, operands, false); err == nil || !strings.Contains(err.Error(), "describe no recurrent layer") {
			t.Errorf("%+v: got %v", *l, err)
		}
	}
}

func TestAnEndedContextStopsBothPasses(t *testing.T) {
	l := &recurrent.Layer{Cell: recurrent.GRU, Units: 3}
	operands := randomOperands(l, 4, 5, 2)
	results, err := forward(nil, l, operands, true)
	expect.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ticket, stop := recurrent.Ticket(engine.NewScope(ctx))
	defer stop()
	cancel()
	var errs []error
	for errs == nil || errs[0] == nil { // until the word has come
		errs = l.BothPasses(ticket, l.Operands(bridge.Unwrap(operands)), (*engine.Tensor)(results[1]))
	}
	for _, err := range errs {
		if err == nil || !strings.Contains(err.Error(), "interrupted") {
			t.Errorf("got %v", err)
		}
	}
}
