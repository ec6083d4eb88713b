// Memory and copies.
//
// Each GPU has a range of addresses that the host may not touch, so a kernel on the host
// that is handed one crashes, as it would beside a real GPU. The contents lie in a second
// range, which only copies reach. No address is given out twice, so what a kernel was to
// write reads as zeros. Pinned memory of the host, which kernels may use, is a third range.
#include "standin.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <sys/mman.h>

static const size_t span = 1ul << 40, alignment = 256, page = 4096;
static char *addresses, *contents, *pinned;
static bool* from_host;  // for each address, whether its byte was copied there alone
static atomic_size_t used[max_gpus], pinned_used;

static char* reserve(size_t size, int access) {
  char* start = mmap(NULL, size, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fault("cannot reserve addresses: %m");
  return start;
}

__attribute__((constructor)) static void reserve_ranges(void) {
  addresses = reserve(max_gpus * span, PROT_NONE);
  contents = reserve(max_gpus * span, PROT_READ | PROT_WRITE);
  from_host = (bool*)reserve(max_gpus * span, PROT_READ | PROT_WRITE);
  pinned = reserve(span, PROT_READ | PROT_WRITE);
}

int gpu_of(const void* address) {
  size_t offset = (uintptr_t)address - (uintptr_t)addresses;
  return offset < max_gpus * span ? (int)(offset / span) : -1;
}

bool is_pinned(const void* address) { return (uintptr_t)address - (uintptr_t)pinned < span; }

static char* contents_of(const void* address) {
  return gpu_of(address) < 0 ? (char*)address : contents + ((char*)address - addresses);
}

void need_reachable(const char* user, int position, const void* address) {
  int gpu = gpu_of(address);
  if (!address || gpu == current_gpu || is_pinned(address)) return;
  fault("pointer %d is in the memory of %s, and is given to GPU %d in %s", position, gpu < 0 ? "the host" : "another GPU",
        current_gpu, user);
}

// Each block follows a header that holds its size.
static char* take(char* range, atomic_size_t* taken, size_t size) {
  size_t whole = alignment + (size + alignment - 1) / alignment * alignment;
  size_t offset = atomic_fetch_add(taken, whole);
  if (offset + whole > span) fault("the addresses are used up by a request for %zu bytes", size);
  char* block = range + offset + alignment;
  if (size >= page) ((size_t*)contents_of(block))[-1] = size;
  return block;
}

static int release(const void* block) {
  if (!block) return 0;
  uintptr_t start = (uintptr_t)contents_of(block), end = start + ((size_t*)start)[-1];
  uintptr_t from = (start + page - 1) / page * page, to = end / page * page;
  return from < to ? madvise((void*)from, to - from, MADV_DONTNEED) : 0;
}

void* allocate_on_gpu(size_t size) { return take(addresses + current_gpu * span, &used[current_gpu], size); }

CUresult cuMemAlloc(CUdeviceptr* block, size_t size) {
  return size > gpu_bytes ? CUDA_ERROR_OUT_OF_MEMORY : ANSWER(block, (CUdeviceptr)allocate_on_gpu(size));
}
CUresult cuMemFree(CUdeviceptr block) { return release((void*)block); }
CUresult cuMemHostAlloc(void** block, size_t size, unsigned flags) { return ANSWER(block, take(pinned, &pinned_used, size)); }
CUresult cuMemFreeHost(void* block) { return release(block); }
cudaError_t cudaMalloc(void** block, size_t size) { return ANSWER(block, allocate_on_gpu(size)); }
cudaError_t cudaFree(void* block) { return release(block); }

CUresult cuMemGetInfo(size_t* free, size_t* total) { return ANSWER(free, *total = gpu_bytes); }
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) { return ANSWER(free, *total = gpu_bytes); }
CUresult cuMemGetAllocationGranularity(size_t* size, const CUmemAllocationProp* kind, CUmemAllocationGranularity_flags flags) {
  return ANSWER(size, 2 << 20);
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  int gpu = gpu_of((void*)address);
  if (gpu < 0 && !is_pinned((void*)address)) return CUDA_ERROR_INVALID_VALUE;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return cuDevicePrimaryCtxRetain(value, gpu < 0 ? current_gpu : gpu);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return ANSWER((int*)value, gpu);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return ANSWER((bool*)value, false);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: return ANSWER((unsigned*)value, gpu < 0 ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    default: fault("cuPointerGetAttribute does not know attribute %d", attribute);
  }
}

typedef enum { on_host, on_gpu } side;

static void need_side(const char* role, const void* address, side expected) {
  if ((gpu_of(address) >= 0) == expected) return;
  fault("the %s of a copy is in the memory of %s", role, expected == on_gpu ? "the host, not of a GPU" : "a GPU, not of the host");
}

// A bool that the host has sent keeps its value. One that a kernel was to compute has the board's.
static void copy_flag(void* target, const void* source) {
  bool known = gpu_of(source) < 0 || from_host[(char*)source - addresses];
  if (gpu_of(target) >= 0) {
    from_host[(char*)target - addresses] = known;
  } else if (!known) {
    // What lies there is no answer: XLA reuses the memory of other values.
    *(bool*)target = board->true_flags > 0;
    board->true_flags -= *(bool*)target;
  }
}

static int copy(void* target, side target_side, const void* source, side source_side, size_t size) {
  if (size == 0) return 0;
  need_side("target", target, target_side);
  need_side("source", source, source_side);
  memmove(contents_of(target), contents_of(source), size);
  if (size == 1) copy_flag(target, source);
  if (source_side == on_gpu && target_side == on_host) {
    board->reads++;
    log_event("read of %zu bytes", size);
  } else if (source_side == on_host && target_side == on_gpu) {
    board->writes++;
    log_event("write of %zu bytes", size);
  } else if (gpu_of(source) != gpu_of(target)) {
    board->peer_copies++;
  }
  return 0;
}

// Streams have nothing to wait for, so every copy is made at once.
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) { return copy((void*)to, on_gpu, from, on_host, size); }
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) { return copy(to, on_host, (void*)from, on_gpu, size); }
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) { return copy((void*)to, on_gpu, (void*)from, on_gpu, size); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) { return cuMemcpyHtoD(to, from, size); }
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) { return cuMemcpyDtoH(to, from, size); }
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) { return cuMemcpyDtoD(to, from, size); }
CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext target, CUdeviceptr from, CUcontext source, size_t size, CUstream stream) {
  return cuMemcpyDtoD(to, from, size);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
  if (kind == cudaMemcpyDefault) return copy(to, gpu_of(to) >= 0, from, gpu_of(from) >= 0, size);
  bool within = kind == cudaMemcpyDeviceToDevice;
  return copy(to, within || kind == cudaMemcpyHostToDevice, from, within || kind == cudaMemcpyDeviceToHost, size);
}

static int fill(void* target, const void* pattern, size_t width, size_t count) {
  if (count > 0) need_reachable("a memset", 0, target);
  char* bytes = contents_of(target);
  for (size_t i = 0; i < count; i++) memcpy(bytes + i * width, pattern, width);
  return 0;
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) { return fill((void*)to, &value, 1, count); }
CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) { return fill((void*)to, &value, 4, count); }
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) { return cuMemsetD8(to, value, count); }
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) { return cuMemsetD32(to, value, count); }
cudaError_t cudaMemsetAsync(void* to, int value, size_t count, cudaStream_t stream) { return (int)cuMemsetD8((CUdeviceptr)to, value, count); }
