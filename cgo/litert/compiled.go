package litert

// #include "api.h"
import "C"

import (
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"unsafe"
)

// Compiled is a model that is ready to run, for one caller at a time. Signatures, and
// the inputs and outputs of their subgraphs, are named by index.
type Compiled struct {
	model     *Model
	c         *C.LiteRtCompiledModel
	cancelled *int32 // in C's memory
	handles   []*C.LiteRtTensorBuffer
}

func (c *Compiled) isOpen() bool { return c != nil && c.c != nil }

// FullyAccelerated reports whether XNNPACK took every operator.
func (c *Compiled) FullyAccelerated() bool {
	var fully C.bool
	return c.isOpen() && C.LiteRtCompiledModelIsFullyAccelerated(c.c, &fully) == 0 && bool(fully)
}

// Resize gives an input another shape. Call [Compiled.OutputShapes] when all have theirs.
func (c *Compiled) Resize(signature, input int, shape []int) error {
	if !c.isOpen() {
		return errNotMade
	}
	layout, err := layoutOf(shape)
	if err != nil {
		return err
	}
	return c.check("resize an input", C.LiteRtCompiledModelResizeInputTensorNonStrict(c.c, C.size_t(signature), C.size_t(input), &layout.dims[0], C.size_t(len(shape))))
}

// OutputShapes returns the shapes of a signature's outputs, of which there must be count. With
// prepare it first works them out from the inputs'. A shape that depends on values is known only after a run.
func (c *Compiled) OutputShapes(signature, count int, prepare bool) ([][]int, error) {
	if !c.isOpen() {
		return nil, errNotMade
	}
	layouts := make([]C.tfg_layout, count)
	status := C.LiteRtGetCompiledModelOutputTensorLayouts(c.c, C.size_t(signature), C.size_t(count), unsafe.SliceData(layouts), C.bool(prepare))
	if err := c.check("prepare the model", status); err != nil {
		return nil, err
	}
	shapes := make([][]int, count)
	for i, layout := range layouts {
		for _, size := range layout.dims[:min(layout.rank&C.tfg_rank_mask, C.tfg_max_rank)] {
			shapes[i] = append(shapes[i], int(size))
		}
	}
	return shapes, nil
}

// Run runs a signature. LiteRT keeps the addresses of the buffers, until the next run gives it others.
func (c *Compiled) Run(signature int, inputs, outputs []*Buffer) error {
	if !c.isOpen() {
		return errNotMade
	}
	c.handles = c.handles[:0]
	for _, buffers := range [2][]*Buffer{inputs, outputs} {
		for _, b := range buffers {
			c.handles = append(c.handles, b.c)
		}
	}
	c.handles = append(c.handles, nil) // gives an empty list an address
	return c.check("run the model", C.LiteRtRunCompiledModel(c.c, C.size_t(signature),
		C.size_t(len(inputs)), &c.handles[0], C.size_t(len(outputs)), &c.handles[len(inputs)]))
}

// Cancel makes the present run and all later ones fail before their next operator. What
// XNNPACK took in one piece counts as one. It may be called during a run.
func (c *Compiled) Cancel() {
	if c.isOpen() {
		atomic.StoreInt32(c.cancelled, 1)
	}
}

// Close frees the compiled model and ends its threads.
func (c *Compiled) Close() {
	if c == nil {
		return
	}
	if c.c != nil {
		c.model.mu.Lock()
		defer c.model.mu.Unlock()
		C.LiteRtDestroyCompiledModel(c.c)
	}
	C.free(unsafe.Pointer(c.cancelled))
	c.c, c.cancelled = nil, nil
}

// check makes an error of a status, with what the operators have reported.
func (c *Compiled) check(action string, status C.int) error {
	if status == 0 {
		return nil
	}
	var messages *C.char
	C.LiteRtCompiledModelGetErrorMessages(c.c, &messages)
	defer C.free(unsafe.Pointer(messages))
	C.LiteRtCompiledModelClearErrors(c.c)
	if text := strings.Join(strings.Fields(C.GoString(messages)), " "); text != "" {
		return fmt.Errorf("LiteRT cannot %s: %s", action, text)
	}
	return failure(action, status)
}

func layoutOf(shape []int) (layout C.tfg_layout, err error) {
	for i, size := range shape {
		if i == C.tfg_max_rank || size < 0 || size > math.MaxInt32 {
			return layout, fmt.Errorf("LiteRT cannot hold a tensor of shape %v", shape)
		}
		layout.dims[i] = C.int32_t(size)
	}
	layout.rank = C.uint32_t(len(shape))
	return layout, nil
}
