package lite

import (
	"errors"
	"fmt"
	"math"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"unsafe"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/lite/pool"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

const (
	anyFinite = math.MaxFloat32
	// moderate bounds a call's inputs and a layer's weights, so that their products are far from overflowing.
	moderate   = 1e9
	largeModel = 32 << 20
	// minThreadedWork is the least arithmetic that gains from a second thread.
	minThreadedWork = 2_000_000
)

var errNotFinite = errors.New("a value is not finite, is huge, or is outside an op's domain")

// Options are the settings of [Compile].
type Options struct {
	// Thrifty leaves on TensorFlow the parts that are too small to gain.
	Thrifty bool
	// Int8 quantizes the weights.
	Int8 bool
	// Prepare returns what runs a part that stays on TensorFlow.
	Prepare func(part *engine.Concrete) Stage
}

// A Stage runs one part of a function.
type Stage interface {
	Run(s *engine.Scope, inputs []*engine.Tensor) ([]*engine.Tensor, error)
	Close()
}

// A Program runs a function on inputs of fixed shapes, with the weights that it had when it
// was compiled. It is safe for concurrent use.
type Program struct {
	Placement
	// Bytes is the size of its models.
	Bytes int

	// A call numbers its inputs, and then the outputs of each step.
	steps   []step
	results []int
	// direct says that one model takes the inputs and gives the results, in their order.
	direct bool
}

type step struct {
	Stage
	inputs []int
}

// Compile lowers a function that has passed [CheckEffects]. If its placement has nothing on LiteRT, the program cannot run.
func Compile(s *engine.Scope, c *engine.Concrete, inputs []engine.Spec, options Options) (*Program, error) {
	g, err := specialize(s, c, inputs)
	if err != nil {
		return nil, err
	}
	parts := cut(g, options.Thrifty)
	p, slots, count := &Program{Placement: parts.placement()}, map[engine.ID]int{}, 0
	if p.LiteRT == 0 {
		return p, nil
	}
	slotOf := func(t *engine.Tensor) int { return slots[t.ID()] }
	number := func(tensors []*engine.Tensor) {
		for _, t := range tensors {
			slots[t.ID()], count = count, count+1
		}
	}
	add := func(stage Stage, inputs, outputs []*engine.Tensor) {
		p.steps = append(p.steps, step{stage, xslices.Map(inputs, slotOf)})
		number(outputs)
	}
	addFunction := func(nodes []*engine.Node, outputs []*engine.Tensor) {
		part, inputs := parts.function(nodes, outputs)
		add(options.Prepare(part), inputs, outputs)
	}
	number(g.Args()[:len(inputs)])
	for i, nodes := range parts.stages {
		switch outputs := parts.outputsOf(i); {
		case len(nodes) == 0:
		case i%2 == 0:
			addFunction(nodes, outputs)
		default:
			m, inputs, err := parts.compile(s, nodes, outputs, options.Int8)
			if err != nil {
				p.Close()
				return nil, err
			}
			p.Bytes += m.bytes
			add(m, inputs, outputs)
		}
	}
	if fixed := slices.DeleteFunc(slices.Clone(g.Results()), func(t *engine.Tensor) bool { return !g.areFixed(t) }); len(fixed) > 0 {
		addFunction(nil, fixed)
	}
	if p.Bytes > largeModel {
		debug.FreeOSMemory() // The weights have passed through both heaps, which would stay that large.
		libtf.ReleaseMemory()
	}
	p.results = xslices.Map(g.Results(), slotOf)
	p.direct = len(p.steps) == 1 && slices.Equal(slices.Concat(p.steps[0].inputs, p.results), xslices.Range(0, count)) && len(p.steps[0].inputs) == len(inputs)
	return p, nil
}

// Run returns the function's results. After any error but the end of the scope's context, the call is TensorFlow's to make.
func (p *Program) Run(s *engine.Scope, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
	plain := s.WithoutContext()
	if p.direct {
		results, err := p.steps[0].Run(s, inputs)
		for _, result := range results {
			result.Join(plain)
		}
		return results, err
	}
	values := slices.Clip(inputs)
	defer func() { engine.CloseAll(values[len(inputs):]) }()
	for _, step := range p.steps {
		outputs, err := step.Run(s, xslices.Pick(values, step.inputs))
		if err != nil {
			return nil, err
		}
		values = append(values, outputs...)
	}
	return xslices.Map(p.results, func(slot int) *engine.Tensor { return values[slot].Borrow(nil).In(plain) }), nil
}

// Close frees the program, on which no call may be running.
func (p *Program) Close() {
	for _, step := range p.steps {
		step.Close()
	}
}

// A model is a stage that LiteRT runs.
type model struct {
	pool    *pool.Pool
	cleanup goruntime.Cleanup
	bytes   int
	limits  []float32 // for each input, or 0 if it is not of floats
	shapes  [][]int   // of the inputs
	outputs []engine.Spec
	watches []watch // which follow the outputs
}

func (p *partition) compile(s *engine.Scope, nodes []*engine.Node, outputs []*engine.Tensor, int8 bool) (*model, []*engine.Tensor, error) {
	b, err := p.build(s, nodes, func(b *builder) {
		for _, output := range outputs {
			b.model.Outputs = append(b.model.Outputs, b.value(output).tensor)
		}
		for _, w := range b.watches {
			b.model.Outputs = append(b.model.Outputs, w.tensor)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	if !b.hasSoundWeights() {
		return nil, nil, errors.New("a weight is not finite, or is huge")
	}
	if int8 {
		b.quantize()
	}
	m := &model{outputs: engine.Specs(outputs), watches: b.watches}
	for _, input := range b.inputs {
		limit := float32(anyFinite) // An earlier stage may make a mask of the lowest number.
		if producer, _ := input.Producer(); input.DType() != engine.Float32 {
			limit = 0
		} else if producer == nil {
			limit = moderate
		}
		m.limits, m.shapes = append(m.limits, limit), append(m.shapes, stored(input.Shape()))
	}
	for _, t := range b.model.Tensors {
		m.bytes += len(t.Data)
	}
	config, err := runtime.SessionConfig(nil)
	if err != nil {
		return nil, nil, err
	}
	options := pool.Options{Threads: max(int(config.IntraOpParallelismThreads), 0), CacheBytes: 1}
	if workOf(nodes) < minThreadedWork {
		options.Threads = 1
	}
	if m.pool, err = pool.New(b.finished(), options); err != nil {
		return nil, nil, err
	}
	m.cleanup = goruntime.AddCleanup(m, func(p *pool.Pool) { go p.Close() }, m.pool)
	base.Debugf("a LiteRT model has %d operators and %d bytes; XNNPACK takes all: %v", len(b.model.Operators), m.bytes, m.pool.Accelerated())
	return m, b.inputs, nil
}

func (b *builder) hasSoundWeights() bool {
	return all(b.model.Tensors, func(t tflite.Tensor) bool { return t.Type != tflite.Float32 || within(t.Data, anyFinite) }) &&
		all(b.layers, func(l *layer) bool { return within(b.model.Tensors[l.weights].Data, moderate) })
}

// within reports whether no float is NaN, or larger in magnitude than limit.
func within(data []byte, limit float32) bool {
	// Adding the room above the limit to a magnitude that is past it carries into the sign's bit.
	const magnitudes, pairOf = 0x7fffffff_7fffffff, 1<<32 + 1
	room, carried := uint64(math.MaxInt32-math.Float32bits(limit))*pairOf, uint64(0)
	for ; len(data) >= 32; data = data[32:] {
		w := (*[4]uint64)(unsafe.Pointer(unsafe.SliceData(data)))
		carried |= (w[0]&magnitudes + room) | (w[1]&magnitudes + room) | (w[2]&magnitudes + room) | (w[3]&magnitudes + room)
	}
	return carried&^magnitudes == 0 && all(asFloats(data), func(x float32) bool { return x >= -limit && x <= limit })
}

func (m *model) Run(s *engine.Scope, inputs []*engine.Tensor) (results []*engine.Tensor, err error) {
	defer goruntime.KeepAlive(m)
	err = ViewAll(inputs, func(views []pool.Tensor) error {
		for i, view := range views {
			if !slices.Equal(stored(view.Shape), m.shapes[i]) {
				return fmt.Errorf("a value has shape %v, and %v was inferred", view.Shape, m.shapes[i])
			}
			if views[i].Shape = m.shapes[i]; m.limits[i] != 0 && !within(view.Data, m.limits[i]) {
				return errNotFinite
			}
		}
		return runtime.Bounded(s.Context(), func() error {
			return m.pool.Run(s.Context(), 0, views, func(outputs []pool.Tensor) (err error) {
				results, err = m.collect(outputs)
				return err
			})
		})
	})
	return results, err
}

func (m *model) collect(outputs []pool.Tensor) ([]*engine.Tensor, error) {
	for i, output := range outputs {
		if i >= len(m.outputs) && !all(asFloats(output.Data), m.watches[i-len(m.outputs)].domain) ||
			i < len(m.outputs) && m.outputs[i].DType == engine.Float32 && !within(output.Data, anyFinite) {
			return nil, errNotFinite
		}
	}
	results := make([]*engine.Tensor, len(m.outputs))
	for i, spec := range m.outputs {
		results[i] = engine.FromBytes(spec.DType, spec.Shape, outputs[i].Data)
	}
	return results, engine.FirstError(results)
}

func (m *model) Close() {
	m.cleanup.Stop()
	m.pool.Close()
}

// ViewAll calls use with the memory of all the tensors.
func ViewAll(tensors []*engine.Tensor, use func([]pool.Tensor) error) error {
	return viewRest(tensors, make([]pool.Tensor, 0, len(tensors)), use)
}

func viewRest(tensors []*engine.Tensor, seen []pool.Tensor, use func([]pool.Tensor) error) (err error) {
	if len(tensors) == 0 {
		return use(seen)
	}
	if failed := tensors[0].View(func(data []byte) {
		err = viewRest(tensors[1:], append(seen, pool.Tensor{Shape: tensors[0].Shape(), Data: data}), use)
	}); failed != nil {
		return failed
	}
	return err
}
