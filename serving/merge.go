package serving

import (
	"bytes"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// Shapes cannot show that a model treats each row on its own, so the first merged
// batches, and a few later ones, are compared with single runs.
const (
	checkedFirst = 8
	checkedEvery = 1024
)

// answer runs the tasks as one. If that fails, each caller runs its own again, so
// that only the one at fault gets an error.
func (b *batcher) answer(tasks []*task) {
	ctx, cancel := untilAllLeave(tasks)
	defer cancel()
	answers, err := b.run(ctx, tasks)
	if err == nil && len(tasks) > 1 {
		if n := b.merges.Add(1); n <= checkedFirst || n%checkedEvery == 0 {
			b.check(ctx, tasks, answers)
		}
	}
	rows := 0
	for _, t := range tasks {
		rows += t.rows
	}
	b.batchRows.Observe(float64(rows))
	for i, t := range tasks {
		if err != nil || b.mixesRows.Load() {
			t.answer <- nil
		} else {
			t.answer <- answers[i]
		}
	}
}

func untilAllLeave(tasks []*task) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	var gone atomic.Int64
	stops := make([]func() bool, len(tasks))
	for i, t := range tasks {
		stops[i] = context.AfterFunc(t.ctx, func() {
			if gone.Add(1) == int64(len(tasks)) {
				cancel()
			}
		})
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

// run joins the tasks' inputs, calls the signature, and splits its outputs.
func (b *batcher) run(ctx context.Context, tasks []*task) ([][]host.Tensor, error) {
	joined := make([]host.Tensor, len(b.inputs))
	for i := range joined {
		first := tasks[0].inputs[i]
		joined[i] = first.Rows(0, 0)
		joined[i].Data, joined[i].Strings = make([]byte, 0, len(tasks)*len(first.Data)), nil
		for _, t := range tasks {
			joined[i].Shape[0] += t.rows
			joined[i].Data = append(joined[i].Data, t.inputs[i].Data...)
			joined[i].Strings = append(joined[i].Strings, t.inputs[i].Strings...)
		}
	}
	inputs, err := toNative(b.inputs, joined)
	if err != nil {
		return nil, err
	}
	defer host.Close(inputs)
	outputs, err := b.signature.Predict(ctx, inputs)
	if err != nil {
		return nil, err
	}
	defer host.Close(outputs)
	answers := make([][]host.Tensor, len(tasks))
	for _, spec := range b.outputs {
		output, err := host.Read(outputs[spec.Name])
		if err != nil {
			return nil, err
		}
		if output.Shape.Dim(0) != joined[0].Shape[0] {
			b.stopBatching()
			return nil, wire.Errorf(tf.FailedPrecondition, "output %q has no row for each row of input", spec.Name)
		}
		from := 0
		for i, t := range tasks {
			answers[i] = append(answers[i], output.Rows(from, t.rows))
			from += t.rows
		}
	}
	return answers, nil
}

// check replaces merged answers with single ones, and stops batching if they differ.
func (b *batcher) check(ctx context.Context, tasks []*task, answers [][]host.Tensor) {
	for i := range tasks {
		alone, err := b.run(ctx, tasks[i:i+1])
		if err != nil {
			answers[i] = nil
			continue
		}
		if !slices.EqualFunc(answers[i], alone[0], nearlyEqual) {
			b.stopBatching()
			return
		}
		answers[i] = alone[0]
	}
}

func (b *batcher) stopBatching() {
	if !b.mixesRows.Swap(true) {
		b.version.model.log.Warn("a signature does not treat each row on its own, so its requests run singly",
			"version", b.version.number, "signature", b.signature.Key())
	}
}

// nearlyEqual allows for kernels that round differently at different batch sizes.
func nearlyEqual(a, b host.Tensor) bool {
	if !a.Shape.Equal(b.Shape) || !slices.Equal(a.Strings, b.Strings) {
		return false
	}
	if !a.DType.IsFloat() {
		return bytes.Equal(a.Data, b.Data)
	}
	tolerance := 1e-4
	if a.DType.Size() == 2 {
		tolerance = 2e-2
	}
	var largest, distance float64
	for i := range a.Shape.Size() {
		x, y := a.Float(i), b.Float(i)
		if !math.IsInf(y, 0) && !math.IsNaN(y) {
			largest = max(largest, math.Abs(y))
		}
		if x != y && (!math.IsNaN(x) || !math.IsNaN(y)) {
			distance = max(distance, math.Abs(x-y))
		}
	}
	return distance <= tolerance*(largest+1e-2)
}

func toNative(specs []tf.Spec, values []host.Tensor) (tf.Named, error) {
	tensors := make(tf.Named, len(specs))
	for i, spec := range specs {
		t := values[i].Native()
		if tensors[spec.Name] = t; t.Err() != nil {
			defer host.Close(tensors)
			return nil, t.Err()
		}
	}
	return tensors, nil
}
