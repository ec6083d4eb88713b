// Modules and kernels. A launch checks its sizes and its pointers, is counted, and does nothing.
#include "standin.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <search.h>

char* __cxa_demangle(const char* name, char* buffer, size_t* size, int* status);

// A kernel that was compiled with TensorFlow is known by a function of the host.
typedef struct {
  const void* host_function;
  const char* mangled_name;
  char* signature;    // from its first launch on
  uint64_t pointers;  // a bit for each parameter that is one
  uint64_t results;   // and for each of those through which it may write
} kernel_t;

static void* kernels;
static pthread_mutex_t kernels_lock = PTHREAD_MUTEX_INITIALIZER;

static int compare_kernels(const void* a, const void* b) {
  const void *first = ((kernel_t*)a)->host_function, *second = ((kernel_t*)b)->host_function;
  return (first > second) - (first < second);
}

void** __cudaRegisterFatBinary(void* image) { return new_handle(); }

void __cudaRegisterFunction(void** module, const void* host_function, const char* mangled_name) {
  kernel_t* kernel = malloc(sizeof *kernel);
  *kernel = (kernel_t){host_function, mangled_name};
  pthread_mutex_lock(&kernels_lock);
  tsearch(kernel, &kernels, compare_kernels);
  pthread_mutex_unlock(&kernels_lock);
}

// Reads the last list in brackets of a C++ signature. Pointers within structures are not found.
static void find_pointers(kernel_t* kernel) {
  int depth = 0, position = 0;
  for (const char* c = kernel->signature; *c; c++) {
    if (*c == '(' && depth == 0) kernel->pointers = kernel->results = position = 0;
    if ((*c == ',' || *c == ')') && depth == 1 && position < 64) {
      uint64_t bit = (uint64_t)(c[-1] == '*') << position++;
      kernel->pointers |= bit;
      if (bit && strncmp(c - 6, "const*", 6)) kernel->results |= bit;
    }
    depth += (*c == '(' || *c == '<' || *c == '{') - (*c == ')' || *c == '>' || *c == '}');
  }
}

static const kernel_t* find_kernel(const void* host_function) {
  pthread_mutex_lock(&kernels_lock);
  kernel_t** found = tfind(&(kernel_t){host_function}, &kernels, compare_kernels);
  if (!found) fault("a kernel is used that was never registered");
  kernel_t* kernel = *found;
  if (!kernel->signature) {
    kernel->signature = __cxa_demangle(kernel->mangled_name, NULL, NULL, NULL) ?: strdup(kernel->mangled_name);
    find_pointers(kernel);
  }
  pthread_mutex_unlock(&kernels_lock);
  return kernel;
}

// CUDA refuses a launch without threads, or with too many in a block.
static bool is_launchable(dim3 grid, dim3 block) {
  size_t threads = (size_t)block.x * block.y * block.z;
  return grid.x && grid.y && grid.z && threads > 0 && threads <= 1024;
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared, cudaStream_t stream) {
  if (!is_launchable(grid, block)) return cudaErrorInvalidConfiguration;
  const kernel_t* kernel = find_kernel(function);
  for (int i = 0; i < 64; i++) {
    if (!(kernel->pointers >> i & 1)) continue;
    void* address = *(void**)arguments[i];
    need_reachable(kernel->signature, i, address);
    // A kernel may leave a count in pinned memory, which TensorFlow reuses.
    if (kernel->results >> i & 1 && is_pinned(address)) memset(address, 0, sizeof(int64_t));
  }
  count_launch(kernel->signature);
  return 0;
}

// C++'s <<<grid, block>>> hands its sizes to the launch through these two.
static _Thread_local struct {
  dim3 grid, block;
} configuration;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void* stream) {
  configuration.grid = grid;
  return ANSWER(&configuration.block, block);
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void** stream) {
  *grid = configuration.grid, *block = configuration.block, *shared = 0, *stream = NULL;
  return 0;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes* attributes, const void* function) {
  return ANSWER(attributes, ((struct cudaFuncAttributes){.maxThreadsPerBlock = 1024, .ptxVersion = 80, .binaryVersion = 80}));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function, int threads, size_t shared,
                                                                   unsigned flags) {
  return ANSWER(blocks, 2);
}

// A function of the driver, such as XLA and TensorFlow's generated kernels make, is only its name.
cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* symbol) { return ANSWER(function, (void*)find_kernel(symbol)->signature); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) { return ANSWER(function, (void*)strdup(name)); }

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                        unsigned block_z, unsigned shared, CUstream stream, void** arguments, void** extra) {
  if (!is_launchable((dim3){grid_x, grid_y, grid_z}, (dim3){block_x, block_y, block_z})) return CUDA_ERROR_INVALID_VALUE;
  count_launch((char*)function);
  return 0;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) { return ANSWER(module, new_handle()); }
CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) { return ANSWER(module, new_handle()); }
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options, void** values) {
  for (unsigned i = 0; i < count; i++) {
    bool is_log_size = options[i] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES || options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES;
    if (is_log_size) values[i] = 0;
  }
  return ANSWER(module, new_handle());
}

// The image is never read, so a constant's size is not known. Addresses cost nothing.
CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* size, CUmodule module, const char* name) {
  const size_t ample = 16 << 20;
  if (size) *size = ample;
  return ANSWER(address, (CUdeviceptr)allocate_on_gpu(ample));
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return ANSWER(value, attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function, int threads, size_t shared, unsigned flags) {
  return ANSWER(blocks, 2);
}
