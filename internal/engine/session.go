package engine

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A Session runs a graph apart from the eager context. Its owner must keep
// Close from every other use, of it and of its plans.
type Session struct {
	nativeSession
	references bool // it has TensorFlow 1 variables, whose memory a fetch may share
	cleanup    runtime.Cleanup
}

type nativeSession struct {
	graph   *libtf.Graph
	session *libtf.Session
}

func (n nativeSession) free() {
	_ = n.session.Delete() // only a remote session can fail to close
	n.graph.Delete()
}

// NewSession starts a session with the runtime's settings.
func NewSession(def *tfpb.GraphDef) (*Session, error) {
	settings, err := SessionConfig()
	if err != nil {
		return nil, err
	}
	config, err := proto.Marshal(settings)
	if err != nil {
		return nil, err
	}
	serialized, err := proto.Marshal(def)
	if err != nil {
		return nil, err
	}
	s := &Session{references: slices.ContainsFunc(def.Node, func(n *tfpb.NodeDef) bool { return n.Op == "Variable" || n.Op == "VariableV2" })}
	if s.graph, err = libtf.NewGraph(); err != nil {
		return nil, err
	}
	if err = s.graph.Import(serialized); err == nil {
		s.session, err = libtf.NewSession(s.graph, config)
	}
	if err != nil {
		s.graph.Delete()
		return nil, Wrap(err)
	}
	s.cleanup = runtime.AddCleanup(s, nativeSession.free, s.nativeSession)
	return s, nil
}

// Close frees the session. It must be called at most once.
func (s *Session) Close() {
	s.cleanup.Stop()
	s.free()
	runtime.KeepAlive(s)
}

// Outputs describes the tensors of a node, each under its name in the graph.
func (s *Session) Outputs(node string) ([]Spec, error) {
	defer runtime.KeepAlive(s)
	operation, err := s.graph.Operation(node)
	if err != nil {
		return nil, Wrap(err)
	}
	var specs []Spec
	for i, output := range operation.Outputs() {
		dims, err := s.graph.Dims(output)
		if err != nil {
			return nil, Wrap(err)
		}
		specs = append(specs, Spec{Name: fmt.Sprint(node, ":", i), DType: DType(output.DataType() % refOffset), Shape: dims})
	}
	return specs, nil
}

// An Endpoint is one output of a node.
type Endpoint struct {
	Node   string
	Output int
}

func (s *Session) find(e Endpoint) (libtf.Output, error) {
	operation, err := s.graph.Operation(e.Node)
	if err != nil {
		return libtf.Output{}, Wrap(err)
	}
	outputs := operation.Outputs()
	if e.Output < 0 || e.Output >= len(outputs) {
		return libtf.Output{}, Errorf(NotFound, "the operation %q has no output %d", e.Node, e.Output)
	}
	if dtype := DType(outputs[e.Output].DataType()); dtype.opaque() {
		return libtf.Output{}, Errorf(Unimplemented, "%s:%d is a %v, which cannot pass in or out of a session", e.Node, e.Output, dtype)
	}
	return outputs[e.Output], nil
}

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
	defer runtime.KeepAlive(s)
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
	p.targets, err = tryMap(targets, s.graph.Operation)
	return p, Wrap(err)
}

// Run returns the fetches. A deadline of ctx ends the run.
func (p *Plan) Run(ctx context.Context, inputs []*Tensor) ([]*Tensor, error) {
	defer runtime.KeepAlive(p.session)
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
			err = Errorf(InvalidArgument, "two inputs name the tensor %s:%d, so they must be equal", p.inputs[i].Node, p.inputs[i].Output)
		}
		if err != nil {
			return nil, err
		}
		size += input.Shape().Size()
	}
	var results []libtf.Tensor
	err := Bounded(ctx, func() (err error) {
		results, err = p.run(ctx, values, int64(size))
		return Wrap(err)
	})
	if err != nil {
		return nil, err
	}
	outputs := make([]*Tensor, len(p.echoes))
	for i, echo := range p.echoes {
		if echo >= 0 {
			outputs[i] = inputs[echo].Detach()
		} else {
			outputs[i], results = p.adopt(results[0]), results[1:]
		}
	}
	return outputs, FirstError(outputs)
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

func (p *Plan) adopt(result libtf.Tensor) *Tensor {
	t := FromHost(result)
	if !p.session.references || t.Err() != nil || t.v.native == nil {
		return t
	}
	defer t.Close()
	return apply(nil, "DeepCopy", []*Tensor{t})
}

func sameValues(a, b *Tensor) bool {
	x, err := a.Proto()
	y, _ := b.Proto()
	return err == nil && proto.Equal(x, y)
}

// KernelDevices returns the types of device for which an op has a kernel.
func KernelDevices(op string) ([]string, error) {
	serialized, err := libtf.Kernels(op)
	if err != nil {
		return nil, Wrap(err)
	}
	var list tfpb.KernelList
	err = proto.Unmarshal(serialized, &list)
	return mapSlice(list.Kernel, (*tfpb.KernelDef).GetDeviceType), err
}
