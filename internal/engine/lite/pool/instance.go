package pool

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tfgopher/tfgopher/cgo/litert"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

// brief is how long a call may outlast its context. A shorter run is not worth handing to another goroutine.
const brief = 2 * time.Millisecond

// An instance is a compiled model with buffers for one set of shapes. It is compiled by its first run.
type instance struct {
	program *program
	entry   *entry
	threads int

	compiled  atomic.Pointer[litert.Compiled]
	cancelled atomic.Bool
	closing   sync.Mutex       // keeps compiled from being freed while it is cancelled
	buffers   []*litert.Buffer // the inputs', then the outputs'
	tensors   []Tensor         // what they hold
	results   []Tensor
	large     bool          // whether its present call is
	prepared  bool          // whether LiteRT has the inputs' shapes
	took      time.Duration // by the last run
	bytes     int           // estimated; LiteRT's memory never shrinks
}

func (in *instance) fits(inputs []Tensor) bool {
	for i, input := range inputs {
		if !slices.Equal(input.Shape, in.tensors[i].Shape) {
			return false
		}
	}
	return true
}

func (in *instance) isBrief() bool { return in.prepared && in.program.steady && in.took < brief }

// load copies the inputs in.
func (in *instance) load(inputs []Tensor) error {
	if in.buffers == nil {
		count := len(inputs) + len(in.entry.outputs)
		in.buffers, in.tensors = make([]*litert.Buffer, count), make([]Tensor, count)
	}
	for i, input := range inputs {
		if in.buffers[i] == nil || !slices.Equal(input.Shape, in.tensors[i].Shape) {
			if err := in.allocate(i, in.entry.inputs[i].Type, slices.Clone(input.Shape), len(input.Data)); err != nil {
				return err
			}
			in.prepared, in.bytes = false, max(in.bytes, in.entry.workingBytes(inputs))
		}
		copy(in.tensors[i].Data, input.Data)
	}
	return nil
}

// allocate replaces buffer i.
func (in *instance) allocate(i int, t tflite.Type, shape []int, size int) error {
	buffer, err := litert.NewBuffer(int(t), shape, size)
	if err != nil {
		return err
	}
	if in.buffers[i] != nil {
		in.buffers[i].Close()
	}
	in.buffers[i], in.tensors[i] = buffer, Tensor{shape, buffer.Bytes()}
	return nil
}

func (in *instance) run() error {
	if len(in.entry.outputs) > 0 {
		if err := in.compute(); err != nil {
			return err
		}
	}
	in.results = in.results[:0]
	for _, r := range in.entry.results {
		if r.constant != nil {
			in.results = append(in.results, *r.constant)
		} else {
			in.results = append(in.results, in.tensors[r.buffer])
		}
	}
	return nil
}

// compute fills the outputs. Unless XNNPACK has the whole model, their shapes may be
// known only during the run. That then fails if a buffer is too small, and is repeated with a larger one.
func (in *instance) compute() error {
	for {
		if !in.prepared {
			if err := in.prepare(); err != nil {
				return err
			}
		}
		compiled, inputs, began := in.compiled.Load(), len(in.entry.inputs), time.Since(start)
		failure := compiled.Run(in.entry.index, in.buffers[:inputs], in.buffers[inputs:])
		in.took = time.Since(start) - began
		if in.program.accelerated {
			return failure
		}
		grown, err := in.shapeOutputs(false)
		switch {
		case err != nil || !grown:
			return cmp.Or(failure, err)
		case failure == nil:
			return errors.New("LiteRT gave an output that is larger than its buffer")
		}
		in.prepared = false
		in.dropCompiled() // The failure has left it half prepared.
	}
}

func (in *instance) prepare() (err error) {
	compiled := in.compiled.Load()
	if compiled == nil {
		if compiled, err = in.program.model.Compile(in.threads, in.program.packed.file()); err != nil {
			return err
		}
		if in.compiled.Store(compiled); in.cancelled.Load() {
			compiled.Cancel()
		}
	}
	for i := range in.entry.inputs {
		if slices.Contains(in.entry.inputs[i].ShapeSignature, -1) {
			if err := compiled.Resize(in.entry.index, i, in.tensors[i].Shape); err != nil {
				return err
			}
		}
	}
	_, err = in.shapeOutputs(true)
	in.prepared = err == nil
	return err
}

// shapeOutputs gives the outputs the shapes that LiteRT has for them, and reports whether that took a larger buffer.
func (in *instance) shapeOutputs(prepare bool) (grown bool, err error) {
	shapes, err := in.compiled.Load().OutputShapes(in.entry.index, len(in.entry.outputs), prepare)
	for output, shape := range shapes {
		i, t, room := len(in.entry.inputs)+output, in.entry.outputs[output].Type, &in.entry.room[output]
		size, ok := t.Bytes(shape)
		if !ok {
			return false, fmt.Errorf("LiteRT cannot hold a tensor of shape %v", shape)
		}
		if in.buffers[i] == nil || size > len(in.buffers[i].Bytes()) {
			if grown = true; !prepare {
				room.Store(max(room.Load(), 2*int64(size)))
			}
			if err := in.allocate(i, t, shape, max(size, int(room.Load()))); err != nil {
				return false, err
			}
		}
		in.tensors[i] = Tensor{shape, in.buffers[i].Bytes()[:size]}
	}
	return grown, err
}

// cancel may be called during a run. The instance is of no use afterwards.
func (in *instance) cancel() {
	in.closing.Lock()
	defer in.closing.Unlock()
	in.cancelled.Store(true)
	if compiled := in.compiled.Load(); compiled != nil {
		compiled.Cancel()
	}
}

func (in *instance) dropCompiled() {
	in.closing.Lock()
	compiled := in.compiled.Swap(nil)
	in.closing.Unlock()
	if compiled != nil {
		compiled.Close()
	}
}

func (in *instance) close() {
	in.dropCompiled()
	for _, buffer := range in.buffers {
		if buffer != nil {
			buffer.Close()
		}
	}
}
