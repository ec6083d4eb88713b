// Functions that need no answer but success, and the few of NVML and cuSOLVER that need one.
// Their parameters are left out, which x86-64's calling convention allows.
#include "standin.h"

#define ACCEPT(name) \
  int name(void) { return 0; }

ACCEPT(__cudaRegisterFatBinaryEnd) ACCEPT(__cudaRegisterVar) ACCEPT(__cudaUnregisterFatBinary) ACCEPT(cudaGetLastError)
ACCEPT(cudaPeekAtLastError) ACCEPT(cudaStreamQuery) ACCEPT(cudaStreamSynchronize) ACCEPT(cudaDeviceSynchronize)

ACCEPT(cuInit) ACCEPT(cuCtxEnablePeerAccess) ACCEPT(cuCtxSynchronize) ACCEPT(cuDevicePrimaryCtxRelease_v2)
ACCEPT(cuEventDestroy_v2) ACCEPT(cuEventQuery) ACCEPT(cuEventRecord) ACCEPT(cuEventSynchronize) ACCEPT(cuFuncSetAttribute)
ACCEPT(cuFuncSetCacheConfig) ACCEPT(cuModuleUnload) ACCEPT(cuStreamDestroy_v2) ACCEPT(cuStreamQuery) ACCEPT(cuStreamSynchronize)
ACCEPT(cuStreamWaitEvent)

ACCEPT(cublasDestroy_v2) ACCEPT(cublasSetMathMode) ACCEPT(cublasSetPointerMode_v2) ACCEPT(cublasSetStream_v2)
ACCEPT(cublasSetWorkspace_v2) ACCEPT(cublasLtDestroy) ACCEPT(cublasLtMatmulDescDestroy) ACCEPT(cublasLtMatmulDescSetAttribute)
ACCEPT(cublasLtMatmulPreferenceDestroy) ACCEPT(cublasLtMatmulPreferenceSetAttribute) ACCEPT(cublasLtMatrixLayoutDestroy)
ACCEPT(cublasLtMatrixLayoutSetAttribute)

ACCEPT(cudnnBackendFinalize) ACCEPT(cudnnDestroy) ACCEPT(cudnnDestroyActivationDescriptor) ACCEPT(cudnnDestroyDropoutDescriptor)
ACCEPT(cudnnDestroyFilterDescriptor) ACCEPT(cudnnDestroyPoolingDescriptor) ACCEPT(cudnnDestroyRNNDataDescriptor)
ACCEPT(cudnnDestroyTensorDescriptor) ACCEPT(cudnnGraphVersionCheck) ACCEPT(cudnnOpsVersionCheck)
ACCEPT(cudnnSetActivationDescriptor) ACCEPT(cudnnSetFilterNdDescriptor) ACCEPT(cudnnSetPoolingNdDescriptor) ACCEPT(cudnnSetStream)

ACCEPT(nvmlInit_v2) ACCEPT(nvmlDeviceGetHandleByPciBusId_v2)

// Linear algebra is counted, and its pointers are not checked.
#define COUNT(name) \
  int name(void) { return count_launch(#name), 0; }

int cusolverDnCreate(void** handle) { return ANSWER(handle, new_handle()); }
ACCEPT(cusolverDnDestroy) ACCEPT(cusolverDnSetStream)

#define WITH_WORKSPACE(name)                                                                                 \
  int name##_bufferSize(void* handle, int m, int n, void* a, int lda, int* size) { return ANSWER(size, 1); } \
  COUNT(name)

#define FACTORIZATIONS(letter)                                                                                                    \
  int cusolverDn##letter##orgqr_bufferSize(void* handle, int m, int n, int k, void* a, int lda, void* tau, int* size) {           \
    return ANSWER(size, 1);                                                                                                       \
  }                                                                                                                               \
  WITH_WORKSPACE(cusolverDn##letter##geqrf) WITH_WORKSPACE(cusolverDn##letter##getrf) WITH_WORKSPACE(cusolverDn##letter##potrf)   \
  COUNT(cusolverDn##letter##orgqr) COUNT(cusolverDn##letter##getrs) COUNT(cusolverDn##letter##potrfBatched)                       \
  COUNT(cublas##letter##geam) COUNT(cublas##letter##trsm_v2) COUNT(cublas##letter##trsmBatched) COUNT(cublas##letter##trsv_v2)    \
  COUNT(cublas##letter##getrfBatched) COUNT(cublas##letter##getriBatched) COUNT(cublas##letter##getrsBatched)                     \
  COUNT(cublas##letter##matinvBatched)

FACTORIZATIONS(S)
FACTORIZATIONS(D)

enum { nvml_not_supported = 3 };

const char* nvmlErrorString(void) { return "an error of the stand-in"; }
int nvmlDeviceGetCurrPcieLinkGeneration(void* device, unsigned* generation) { return ANSWER(generation, 4); }
int nvmlDeviceGetCurrPcieLinkWidth(void* device, unsigned* lanes) { return ANSWER(lanes, 16); }
int nvmlDeviceGetNvLinkState(void) { return nvml_not_supported; }
int nvmlDeviceGetGpuFabricInfoV(void) { return nvml_not_supported; }
int nvmlSystemGetDriverVersion(char* version, unsigned size) { return strncpy(version, "570.0.0", size), 0; }
