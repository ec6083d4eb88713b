package serving

import (
	"sync"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	maxBacklog      = 64
	maxBacklogBytes = 64 << 20
)

// A backlog works on requests that have been answered, one at a time, so that it takes little from those that have not.
type backlog struct {
	mu     sync.Mutex
	jobs   []job // the first is running
	bytes  float64
	worker sync.WaitGroup
}

type job struct {
	inputs, outputs tf.Named
	bytes           float64
	do              func(inputs, outputs tf.Named)
}

// add never waits, and reports whether there was room. The caller keeps its tensors, which are not copied.
func (b *backlog) add(inputs, outputs tf.Named, do func(inputs, outputs tf.Named)) bool {
	bytes := wire.OutputBytes(inputs) + wire.OutputBytes(outputs)
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.jobs) == maxBacklog || len(b.jobs) > 0 && b.bytes+bytes > maxBacklogBytes {
		return false
	}
	b.jobs, b.bytes = append(b.jobs, job{detach(inputs), detach(outputs), bytes, do}), b.bytes+bytes
	if len(b.jobs) == 1 {
		first := b.jobs[0]
		b.worker.Go(func() { b.work(first) })
	}
	return true
}

func (b *backlog) work(next job) {
	for more := true; more; {
		next.do(next.inputs, next.outputs)
		host.Close(next.inputs)
		host.Close(next.outputs)
		b.mu.Lock()
		b.jobs[0] = job{}
		b.jobs, b.bytes = b.jobs[1:], b.bytes-next.bytes
		if more = len(b.jobs) > 0; more {
			next = b.jobs[0]
		}
		b.mu.Unlock()
	}
}

func detach(tensors tf.Named) tf.Named {
	own := make(tf.Named, len(tensors))
	for name, t := range tensors {
		own[name] = t.Detach()
	}
	return own
}
