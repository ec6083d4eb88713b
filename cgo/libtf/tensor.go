package libtf

/*
#include "api.h"

static void tfg_free_strings(void* data, size_t size, void* unused) {
  TF_TString* strings = data;
  for (size_t i = 0; i < size / sizeof(TF_TString); i++) TF_StringDealloc(&strings[i]);
  free(data);
}

// Whether a tensor from TF_AllocateTensor frees its strings depends on the version, so this one brings its own deallocator.
static TF_Tensor* tfg_new_strings(const int64_t* dims, int rank, const char* data, const size_t* sizes, size_t count) {
  size_t size = count * sizeof(TF_TString);
  void* memory;
  if (posix_memalign(&memory, 64, size)) return NULL;
  TF_TString* strings = memset(memory, 0, size);  // All zeros is the empty string.
  for (size_t i = 0; sizes && i < count; data += sizes[i++]) TF_StringCopy(&strings[i], data, sizes[i]);
  return TF_NewTensor(7, dims, rank, memory, size, tfg_free_strings, NULL);  // 7 is TF_STRING.
}

// Fills in whichever of data and sizes is not NULL, and returns the total size.
static size_t tfg_read_strings(TF_Tensor* tensor, char* data, size_t* sizes) {
  const TF_TString* strings = TF_TensorData(tensor);
  size_t total = 0;
  for (int64_t i = 0, count = TF_TensorElementCount(tensor); i < count; i++) {
    size_t size = TF_StringGetSize(&strings[i]);
    if (data) memcpy(data + total, TF_StringGetDataPointer(&strings[i]), size);
    if (sizes) sizes[i] = size;
    total += size;
  }
  return total;
}
*/
import "C"

import (
	"fmt"
	"unsafe"
)

// A Tensor is a TF_Tensor: an array in the host's memory.
type Tensor struct{ c *C.TF_Tensor }

// NewTensor copies data, which holds the elements in row-major order.
func NewTensor(dtype DataType, dims []int, data []byte) (Tensor, error) {
	count, err := checkData(dtype, dims, len(data))
	if err != nil {
		return Tensor{}, err
	}
	t, err := allocate(dtype, dims, count*dtype.Size())
	if err == nil {
		copy(t.Data(), data)
	}
	return t, err
}

func checkData(dtype DataType, dims []int, size int) (count int, err error) {
	count, err = ElementCount(dims)
	switch {
	case err != nil:
	case dtype.Size() == 0:
		err = invalidf("data type %d cannot be made from bytes", dtype)
	case count*dtype.Size() != size:
		err = invalidf("%d elements need %d bytes, got %d", count, count*dtype.Size(), size)
	}
	return count, err
}

// NewStringTensor copies values, which may hold any bytes.
func NewStringTensor(dims []int, values []string) (Tensor, error) {
	count, err := ElementCount(dims)
	if err != nil {
		return Tensor{}, err
	}
	if count != len(values) {
		return Tensor{}, invalidf("shape %v needs %d strings, got %d", dims, count, len(values))
	}
	if err := Load(); err != nil {
		return Tensor{}, err
	}
	sizes, total := make([]C.size_t, count), 0
	for i, value := range values {
		sizes[i] = C.size_t(len(value))
		total += len(value)
	}
	// The strings are joined outside Go's heap, so that they leave no garbage of their size.
	data := (*C.char)(C.calloc(C.size_t(total+1), 1))
	if data == nil {
		return Tensor{}, outOfMemory(total)
	}
	defer C.free(unsafe.Pointer(data))
	joined := unsafe.Slice((*byte)(unsafe.Pointer(data)), total)
	for _, value := range values {
		joined = joined[copy(joined, value):]
	}
	return newStrings(dims, count, data, unsafe.SliceData(sizes))
}

// newStrings makes empty strings if sizes is nil.
func newStrings(dims []int, count int, data *C.char, sizes *C.size_t) (Tensor, error) {
	t := Tensor{C.tfg_new_strings((*C.int64_t)(pointerTo(dims)), C.int(len(dims)), data, sizes, C.size_t(count))}
	if t.c == nil {
		return t, outOfMemory(count * C.sizeof_TF_TString)
	}
	return t, nil
}

// AllocateTensor returns a tensor for the caller to fill, through Data or SetString, before any other use.
func AllocateTensor(dtype DataType, dims []int) (Tensor, error) {
	count, err := ElementCount(dims)
	if err != nil {
		return Tensor{}, err
	}
	if dtype != typeString {
		return allocate(dtype, dims, count*dtype.Size())
	}
	if err := Load(); err != nil {
		return Tensor{}, err
	}
	return newStrings(dims, count, nil, nil)
}

// SetString copies value into element i of a string tensor.
func (t Tensor) SetString(i int, value []byte) {
	element := t.Data()[i*C.sizeof_TF_TString:][:C.sizeof_TF_TString]
	C.TF_StringCopy((*C.TF_TString)(pointerTo(element)), (*C.char)(pointerTo(value)), C.size_t(len(value)))
}

func outOfMemory(size int) error {
	return &StatusError{Code: codeResourceExhausted, Message: fmt.Sprintf("out of memory for a tensor of %d bytes", size)}
}

func allocate(dtype DataType, dims []int, size int) (Tensor, error) {
	if err := Load(); err != nil {
		return Tensor{}, err
	}
	t := Tensor{C.TF_AllocateTensor(C.int(dtype), (*C.int64_t)(pointerTo(dims)), C.int(len(dims)), C.size_t(size))}
	if t.c == nil || size > 0 && C.TF_TensorData(t.c) == nil {
		t.Delete()
		return Tensor{}, outOfMemory(size)
	}
	return t, nil
}

// DataType returns the type of the elements.
func (t Tensor) DataType() DataType { return DataType(C.TF_TensorType(t.c)) }

// Dims returns the shape.
func (t Tensor) Dims() []int {
	dims := make([]int, C.TF_NumDims(t.c))
	for i := range dims {
		dims[i] = int(C.TF_Dim(t.c, C.int(i)))
	}
	return dims
}

// Data returns the tensor's own memory, which is valid until Delete.
func (t Tensor) Data() []byte {
	data := C.TF_TensorData(t.c)
	if data == nil {
		return nil
	}
	return unsafe.Slice((*byte)(data), C.TF_TensorByteSize(t.c))
}

// StringBytes returns the total length of a string tensor's elements, and 0 for
// any other tensor.
func (t Tensor) StringBytes() int {
	if t.DataType() != typeString {
		return 0
	}
	return int(C.tfg_read_strings(t.c, nil, nil))
}

// Strings copies the elements of a string tensor. It returns nil for any other.
func (t Tensor) Strings() []string {
	if t.DataType() != typeString {
		return nil
	}
	data := make([]byte, t.StringBytes())
	sizes := make([]C.size_t, C.TF_TensorElementCount(t.c))
	C.tfg_read_strings(t.c, (*C.char)(pointerTo(data)), unsafe.SliceData(sizes))
	rest := unsafe.String(unsafe.SliceData(data), len(data))
	values := make([]string, len(sizes))
	for i, size := range sizes {
		values[i], rest = rest[:size], rest[size:]
	}
	return values
}

// Delete frees the tensor. It does nothing to the zero Tensor.
func (t Tensor) Delete() {
	if t.c != nil {
		C.TF_DeleteTensor(t.c)
	}
}
