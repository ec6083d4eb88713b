package serving

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/tf"
)

// answer runs the tasks as one. If that fails, each caller runs its own again, so
// that only the one at fault gets an error.
func (b *batcher) answer(tasks []*task) {
	ctx, cancel := untilAllLeave(tasks)
	defer cancel()
	answers, err := b.run(ctx, tasks)
	rows := 0
	for _, t := range tasks {
		rows += t.rows
	}
	b.batchRows.Observe(float64(rows))
	for i, t := range tasks {
		if err != nil {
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
			err := fmt.Errorf("the output %q does not have one row for each row of input", spec.Name)
			b.stopBatching(err)
			return nil, err
		}
		from := 0
		for i, t := range tasks {
			answers[i] = append(answers[i], output.Rows(from, t.rows))
			from += t.rows
		}
	}
	return answers, nil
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
