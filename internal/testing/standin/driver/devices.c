// Devices, contexts, streams and events. The GPUs are described as A100s.
#include "standin.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdio.h>

_Thread_local int current_gpu;
static _Thread_local CUcontext current_context;
static char contexts[max_gpus];

static const int cuda_version = 12080;
static const struct cudaDeviceProp gpu = {
    .name = "Stand-in GPU",
    .major = 8,
    .totalGlobalMem = 40ul << 30,
    .multiProcessorCount = 108,
    .warpSize = 32,
    .maxThreadsPerBlock = 1024,
    .maxThreadsPerMultiProcessor = 2048,
    .maxBlocksPerMultiProcessor = 32,
    .maxThreadsDim = {1024, 1024, 64},
    .maxGridSize = {INT32_MAX, 65535, 65535},
    .regsPerBlock = 64 << 10,
    .regsPerMultiprocessor = 64 << 10,
    .sharedMemPerBlock = 48 << 10,
    .sharedMemPerBlockOptin = 163 << 10,
    .sharedMemPerMultiprocessor = 164 << 10,
    .l2CacheSize = 40 << 20,
    .clockRate = 1410000,
    .memoryClockRate = 1215000,
    .memoryBusWidth = 5120,
    .unifiedAddressing = 1,
};

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
#define ROW(name, field) \
  case CU_DEVICE_ATTRIBUTE_##name: return ANSWER(value, gpu.field)
  switch (attribute) {
    ROW(COMPUTE_CAPABILITY_MAJOR, major);
    ROW(MULTIPROCESSOR_COUNT, multiProcessorCount);
    ROW(WARP_SIZE, warpSize);
    ROW(MAX_THREADS_PER_BLOCK, maxThreadsPerBlock);
    ROW(MAX_THREADS_PER_MULTIPROCESSOR, maxThreadsPerMultiProcessor);
    ROW(MAX_BLOCKS_PER_MULTIPROCESSOR, maxBlocksPerMultiProcessor);
    ROW(MAX_BLOCK_DIM_X, maxThreadsDim[0]);
    ROW(MAX_BLOCK_DIM_Y, maxThreadsDim[1]);
    ROW(MAX_BLOCK_DIM_Z, maxThreadsDim[2]);
    ROW(MAX_GRID_DIM_X, maxGridSize[0]);
    ROW(MAX_GRID_DIM_Y, maxGridSize[1]);
    ROW(MAX_GRID_DIM_Z, maxGridSize[2]);
    ROW(MAX_REGISTERS_PER_BLOCK, regsPerBlock);
    ROW(MAX_REGISTERS_PER_MULTIPROCESSOR, regsPerMultiprocessor);
    ROW(MAX_SHARED_MEMORY_PER_BLOCK, sharedMemPerBlock);
    ROW(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, sharedMemPerBlockOptin);
    ROW(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, sharedMemPerMultiprocessor);
    ROW(L2_CACHE_SIZE, l2CacheSize);
    ROW(CLOCK_RATE, clockRate);
    ROW(MEMORY_CLOCK_RATE, memoryClockRate);
    ROW(GLOBAL_MEMORY_BUS_WIDTH, memoryBusWidth);
    ROW(UNIFIED_ADDRESSING, unifiedAddressing);
    default: return ANSWER(value, 0);
  }
}

CUresult cuDriverGetVersion(int* version) { return ANSWER(version, cuda_version); }
CUresult cuDeviceGetCount(int* count) { return ANSWER(count, max_gpus); }
CUresult cuDeviceGet(CUdevice* device, int number) { return ANSWER(device, number); }
CUresult cuDeviceTotalMem(size_t* size, CUdevice device) { return ANSWER(size, gpu_bytes); }
CUresult cuDeviceCanAccessPeer(int* can, CUdevice from, CUdevice to) { return ANSWER(can, true); }
CUresult cuDeviceGetName(char* name, int size, CUdevice device) { return snprintf(name, size, "%s", gpu.name) < 0; }
CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice device) { return snprintf(id, size, "0000:%02x:00.0", 1 + device) < 0; }
CUresult cuGetErrorName(CUresult error, const char** name) { return ANSWER(name, "STAND_IN_ERROR"); }
CUresult cuGetErrorString(CUresult error, const char** text) { return ANSWER(text, "an error of the stand-in"); }

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) { return ANSWER(flags, *active = 0); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) { return ANSWER(context, (CUcontext)&contexts[device]); }
CUresult cuCtxGetCurrent(CUcontext* context) { return ANSWER(context, current_context); }
CUresult cuCtxGetDevice(CUdevice* device) { return ANSWER(device, current_gpu); }
CUresult cuCtxSetCurrent(CUcontext context) {
  current_context = context;
  return ANSWER(&current_gpu, context ? (char*)context - contexts : 0);
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) { return ANSWER(least, *greatest = 0); }
CUresult cuStreamCreate(CUstream* stream, unsigned flags) { return ANSWER(stream, new_handle()); }
CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) { return ANSWER(stream, new_handle()); }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) { return ANSWER(status, CU_STREAM_CAPTURE_STATUS_NONE); }
CUresult cuEventCreate(CUevent* event, unsigned flags) { return ANSWER(event, new_handle()); }
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) { return ANSWER(milliseconds, 1); }
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) { return function(data), 0; }

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data, unsigned flags) {
  return function(stream, cudaSuccess, data), 0;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) { return ANSWER(least, *greatest = 0); }
cudaError_t cudaDriverGetVersion(int* version) { return ANSWER(version, cuda_version); }
cudaError_t cudaRuntimeGetVersion(int* version) { return ANSWER(version, cuda_version); }
cudaError_t cudaGetDeviceCount(int* count) { return ANSWER(count, max_gpus); }
cudaError_t cudaGetDevice(int* device) { return ANSWER(device, current_gpu); }
cudaError_t cudaSetDevice(int device) { return (int)cuCtxSetCurrent((CUcontext)&contexts[device]); }
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp* properties, int device) { return ANSWER(properties, gpu); }
cudaError_t cudaDeviceGetAttribute(int* value, enum cudaDeviceAttr attribute, int device) {
  return (int)cuDeviceGetAttribute(value, (int)attribute, device);
}
const char* cudaGetErrorName(cudaError_t error) { return "standInError"; }
const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorInvalidConfiguration ? "invalid configuration argument" : "an error of the stand-in";
}
