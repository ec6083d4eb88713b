package session

import (
	"context"
	goruntime "runtime"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A Plan is a run whose feeds, fetches and targets have been looked up.
type Plan struct {
	session        *Session
	inputs         []Endpoint
	slots          []int // for each input, its place in feeds, which names each tensor once
	echoes         []int // for each result, the input that it is, which TensorFlow would not fetch, or -1
	feeds, fetches []libtf.Output
	targets        []libtf.Operation
	bounded        bool
	quickSize      atomic.Int64 // inputs of fewer elements than this are known to run quickly
}

// Prepare returns a plan. If bounded, the run has no loop and waits for nothing,
// so it may take the caller's thread, where no deadline can stop it.
func (s *Session) Prepare(inputs, fetches []Endpoint, targets []string, bounded bool) (p *Plan, err error) {
	defer goruntime.KeepAlive(s)
	p = &Plan{session: s, inputs: inputs, bounded: bounded}
	for _, input := range inputs {
		feed, err := s.find(input)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(p.feeds, feed) {
			p.feeds = append(p.feeds, feed)
		}
		p.slots = append(p.slots, slices.Index(p.feeds, feed))
	}
	for _, endpoint := range fetches {
		fetch, err := s.find(endpoint)
		if err != nil {
			return nil, err
		}
		echo := slices.Index(inputs, endpoint)
		if p.echoes = append(p.echoes, echo); echo < 0 {
			p.fetches = append(p.fetches, fetch)
		}
	}
	p.targets, err = xslices.TryMap(targets, s.graph.Operation)
	return p, base.Wrap(err)
}

// Run returns the fetches. A deadline of ctx ends the run. If a node refuses
// its operands, the error names the inputs that suspects gives for it.
func (p *Plan) Run(ctx context.Context, inputs []*engine.Tensor, suspects func(node string) []engine.Spec) ([]*engine.Tensor, error) {
	defer goruntime.KeepAlive(p.session)
	values := make([]libtf.Tensor, len(p.feeds))
	defer func() {
		for _, value := range values {
			value.Delete()
		}
	}()
	size := 0
	for i, input := range inputs {
		var err error
		if slot := p.slots[i]; values[slot] == (libtf.Tensor{}) {
			values[slot], err = input.Host()
		} else if !sameValues(input, inputs[slices.Index(p.slots, slot)]) {
			err = base.Errorf(base.InvalidArgument, "two inputs name the tensor %s:%d, so they must be equal", p.inputs[i].Node, p.inputs[i].Output)
		}
		if err != nil {
			return nil, err
		}
		size += input.Shape().Size()
	}
	var results []libtf.Tensor
	err := runtime.Bounded(ctx, func() (err error) {
		if results, err = p.run(ctx, values, int64(size)); err != nil && base.Describe(err).Code == base.InvalidArgument {
			return base.BlameInputs(err, suspects(base.FailedNode(err)))
		}
		return base.Wrap(err)
	})
	if err != nil {
		return nil, err
	}
	outputs := make([]*engine.Tensor, len(p.echoes))
	for i, echo := range p.echoes {
		if echo >= 0 {
			outputs[i] = inputs[echo].Detach()
		} else {
			outputs[i], results = p.adopt(results[0]), results[1:]
		}
	}
	return outputs, engine.FirstError(outputs)
}

// quickRun is the time below which handing work to a pool is a large part of a run.
const quickRun = time.Millisecond

var onCallersThread, _ = proto.Marshal(&tfpb.RunOptions{InterOpThreadPool: -1})

func (p *Plan) run(ctx context.Context, values []libtf.Tensor, size int64) (results []libtf.Tensor, err error) {
	if err := ctx.Err(); err != nil || len(p.fetches)+len(p.targets) == 0 {
		return nil, err
	}
	var options []byte
	deadline, limited := ctx.Deadline()
	quick := size < p.quickSize.Load()
	if quick {
		options = onCallersThread
	} else if limited {
		if options, err = proto.Marshal(&tfpb.RunOptions{TimeoutInMs: max(0, time.Until(deadline).Milliseconds()) + 1}); err != nil {
			return nil, err
		}
	}
	start := time.Now()
	results, err = p.session.session.Run(options, p.feeds, values, p.fetches, p.targets)
	switch wasQuick := time.Since(start) < quickRun; {
	case err != nil && limited && !time.Now().Before(deadline):
		return nil, context.DeadlineExceeded
	case err == nil && p.bounded && wasQuick && !quick:
		p.quickSize.Store(size + 1)
	case quick && !wasQuick:
		p.quickSize.Store(size)
	}
	return results, err
}

func (p *Plan) adopt(result libtf.Tensor) *engine.Tensor {
	t := engine.FromHost(result)
	if !p.session.references || t.Err() != nil || t.Shape().Size()*t.DType().Size() < engine.InlineLimit && t.DType() != engine.String {
		return t
	}
	defer t.Close()
	return engine.Apply(nil, "DeepCopy", []*engine.Tensor{t})
}

func sameValues(a, b *engine.Tensor) bool {
	x, err := a.Proto()
	y, _ := b.Proto()
	return err == nil && proto.Equal(x, y)
}
