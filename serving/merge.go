package serving

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// answer runs the tasks as one. If that fails, each caller runs its own again, so
// that only the one at fault gets an error.
func (b *batcher) answer(tasks []*task) {
	ctx, cancel := untilAllLeave(tasks)
	defer cancel()
	rows := 0
	for _, t := range tasks {
		rows += t.rows
		t.started.mark()
	}
	answers, err := b.run(ctx, tasks)
	b.batchRows.Observe(float64(rows))
	for i, t := range tasks {
		var answer tf.Named
		if err == nil {
			answer = answers[i]
		}
		select {
		case t.answer <- answer:
		case <-t.ctx.Done():
			host.Close(answer)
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
func (b *batcher) run(ctx context.Context, tasks []*task) ([]tf.Named, error) {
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
	outputs, err := b.version.run(ctx, b.signature, inputs)
	if err != nil {
		return nil, err
	}
	rows := joined[0].Shape[0]
	for _, spec := range b.outputs {
		if outputs[spec.Name].Shape().Dim(0) != rows {
			host.Close(outputs)
			err := fmt.Errorf("the output %q does not have one row for each row of input", spec.Name)
			b.stopBatching(err)
			return nil, err
		}
	}
	if len(tasks) == 1 {
		return []tf.Named{outputs}, nil
	}
	defer host.Close(outputs)
	return b.split(outputs, rows, tasks)
}

// split copies each task's rows once. A task whose answer would exceed the limit gets none
// and so runs alone, since copying it could double the memory that it takes to refuse it.
func (b *batcher) split(outputs tf.Named, rows int, tasks []*task) ([]tf.Named, error) {
	answers := make([]tf.Named, len(tasks))
	rowBytes, limit := wire.OutputBytes(outputs)/float64(rows), b.version.model.manager.options.Limits.AnswerBytes
	return answers, host.View(xslices.Map(b.outputs, func(spec tf.Spec) *tf.Tensor { return outputs[spec.Name] }), func(values []host.Tensor) error {
		from := 0
		for i, t := range tasks {
			if rowBytes*float64(t.rows) <= float64(limit) {
				// After a failure too, the task runs alone.
				answers[i], _ = toNative(b.outputs, xslices.Map(values, func(value host.Tensor) host.Tensor { return value.Rows(from, t.rows) }))
			}
			from += t.rows
		}
		return nil
	})
}

// stopBatching is for a signature whose owner has wrongly vouched for it.
func (b *batcher) stopBatching(reason error) {
	if !b.stopped.Swap(true) {
		b.version.logRunsSingly(b.signature, reason)
	}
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
