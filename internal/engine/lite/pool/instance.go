package pool

import (
	"fmt"
	"slices"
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
	buffers   []*litert.Buffer // the inputs', then the outputs'
	tensors   []Tensor         // what they hold
	results   []Tensor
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
		changed, err := in.reshape(i, in.entry.inputs[i].Type, input.Shape)
		if err != nil {
			return err
		}
		if changed {
			in.prepared, in.bytes = false, max(in.bytes, in.entry.workingBytes(inputs))
		}
		copy(in.tensors[i].Data, input.Data)
	}
	return nil
}

// reshape gives buffer i a shape, and reports whether that took a new one.
func (in *instance) reshape(i int, t tflite.Type, shape []int) (changed bool, err error) {
	if in.buffers[i] != nil && slices.Equal(shape, in.tensors[i].Shape) {
		return false, nil
	}
	shape = slices.Clone(shape)
	size, ok := t.Bytes(shape)
	if !ok {
		return false, fmt.Errorf("LiteRT cannot hold a tensor of shape %v", shape)
	}
	buffer, err := litert.NewBuffer(int(t), shape, size)
	if err != nil {
		return false, err
	}
	if in.buffers[i] != nil {
		in.buffers[i].Close()
	}
	in.buffers[i], in.tensors[i] = buffer, Tensor{shape, buffer.Bytes()}
	return true, nil
}

func (in *instance) run() error {
	if !in.prepared {
		if err := in.prepare(); err != nil {
			return err
		}
	}
	if len(in.entry.outputs) > 0 {
		began, inputs := time.Since(start), len(in.entry.inputs)
		if err := in.compiled.Load().Run(in.entry.index, in.buffers[:inputs], in.buffers[inputs:]); err != nil {
			return err
		}
		in.took = time.Since(start) - began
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

func (in *instance) prepare() (err error) {
	if len(in.entry.outputs) == 0 {
		return nil
	}
	compiled := in.compiled.Load()
	if compiled == nil {
		if compiled, err = in.program.model.Compile(in.threads, in.program.packed); err != nil {
			return err
		}
		if in.compiled.Store(compiled); in.cancelled.Load() {
			compiled.Cancel()
		}
	}
	for i := range in.entry.inputs {
		if shape := in.tensors[i].Shape; slices.Contains(in.entry.inputs[i].ShapeSignature, -1) {
			if err := compiled.Resize(in.entry.index, i, shape); err != nil {
				return err
			}
		}
	}
	shapes, err := compiled.OutputShapes(in.entry.index, len(in.entry.outputs), true)
	for i := 0; i < len(shapes) && err == nil; i++ {
		_, err = in.reshape(len(in.entry.inputs)+i, in.entry.outputs[i].Type, shapes[i])
	}
	in.prepared = err == nil
	return err
}

// cancel may be called during a run. The instance is of no use afterwards.
func (in *instance) cancel() {
	in.cancelled.Store(true)
	if compiled := in.compiled.Load(); compiled != nil {
		compiled.Cancel()
	}
}

func (in *instance) close() {
	if compiled := in.compiled.Load(); compiled != nil {
		compiled.Close()
	}
	for _, buffer := range in.buffers {
		if buffer != nil {
			buffer.Close()
		}
	}
}
