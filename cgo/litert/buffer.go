package litert

// #include "api.h"
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

// margin is the alignment that LiteRT demands, and more than XNNPACK reads past a tensor's end.
const margin = 128

// elementTypes has LiteRT's number for each TensorType of a .tflite file that can be an input or an output.
var elementTypes = map[tflite.Type]C.int{
	tflite.Float32: 1, tflite.Int32: 2, tflite.Uint8: 3, tflite.Int64: 4, tflite.Bool: 6, tflite.Int16: 7, tflite.Complex64: 8, tflite.Int8: 9,
	tflite.Float16: 10, tflite.Float64: 11, tflite.Complex128: 12, tflite.Uint64: 13, tflite.Uint32: 16, tflite.Uint16: 17, tflite.Bfloat16: 19,
}

// A Buffer is the memory of an input or an output, outside Go's heap.
type Buffer struct {
	c    *C.LiteRtTensorBuffer
	data []byte
}

// NewBuffer allocates size bytes for a tensor, whose tensorType is as a .tflite file numbers it.
func NewBuffer(tensorType int, shape []int, size int) (*Buffer, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	layout, err := layoutOf(shape)
	if err != nil {
		return nil, err
	}
	element, ok := elementTypes[tflite.Type(tensorType)]
	if !ok {
		return nil, fmt.Errorf("LiteRT has no buffer for tensors of type %v", tflite.Type(tensorType))
	}
	var data unsafe.Pointer
	if size < 0 || C.posix_memalign(&data, margin, C.size_t(size)+margin) != 0 {
		return nil, fmt.Errorf("cannot allocate %d bytes for LiteRT", size)
	}
	var buffer *C.LiteRtTensorBuffer
	if status := C.LiteRtCreateTensorBufferFromHostMemory(&C.tfg_tensor_type{element: element, layout: layout}, data, C.size_t(max(size, 1)), nil, &buffer); status != 0 {
		C.free(data)
		return nil, failure("make a buffer", status)
	}
	return &Buffer{buffer, unsafe.Slice((*byte)(data), size+margin)[:size]}, nil
}

// Bytes returns the buffer's memory, which lasts until [Buffer.Close].
func (b *Buffer) Bytes() []byte {
	if b == nil {
		return nil
	}
	return b.data[:len(b.data):len(b.data)]
}

// Close frees the buffer.
func (b *Buffer) Close() {
	if b == nil || b.c == nil {
		return
	}
	C.LiteRtDestroyTensorBuffer(b.c)
	C.free(unsafe.Pointer(unsafe.SliceData(b.data)))
	*b = Buffer{}
}
