// Fourier transforms.
#include "standin.h"

#include <cufft.h>

cufftResult cufftCreate(cufftHandle* plan) { return ANSWER(plan, 1); }
cufftResult cufftDestroy(cufftHandle plan) { return CUFFT_SUCCESS; }
cufftResult cufftSetAutoAllocation(cufftHandle plan, int on) { return CUFFT_SUCCESS; }
cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) { return CUFFT_SUCCESS; }
cufftResult cufftSetWorkArea(cufftHandle plan, void* area) { return need_reachable(__func__, 0, area), CUFFT_SUCCESS; }

cufftResult cufftMakePlan1d(cufftHandle plan, int x, cufftType type, int batch, size_t* work) { return ANSWER(work, 1); }
cufftResult cufftMakePlan2d(cufftHandle plan, int x, int y, cufftType type, size_t* work) { return ANSWER(work, 1); }
cufftResult cufftMakePlan3d(cufftHandle plan, int x, int y, int z, cufftType type, size_t* work) { return ANSWER(work, 1); }

#define PLAN_MANY(name, T)                                                                                             \
  cufftResult name(cufftHandle plan, int rank, T* sizes, T* in_sizes, T in_step, T in_distance, T* out_sizes, T out_step, \
                   T out_distance, cufftType type, T batch, size_t* work) {                                            \
    return ANSWER(work, 1);                                                                                            \
  }

PLAN_MANY(cufftMakePlanMany, int)
PLAN_MANY(cufftMakePlanMany64, long long)

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex* in, cufftComplex* out, int direction) { return LAUNCH(in, out); }
cufftResult cufftExecR2C(cufftHandle plan, cufftReal* in, cufftComplex* out) { return LAUNCH(in, out); }
cufftResult cufftExecC2R(cufftHandle plan, cufftComplex* in, cufftReal* out) { return LAUNCH(in, out); }
cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex* in, cufftDoubleComplex* out, int direction) { return LAUNCH(in, out); }
cufftResult cufftExecD2Z(cufftHandle plan, cufftDoubleReal* in, cufftDoubleComplex* out) { return LAUNCH(in, out); }
cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex* in, cufftDoubleReal* out) { return LAUNCH(in, out); }

// An inverse transform is scaled by cuBLAS.
int cublasSscal_v2(void* handle, int n, const float* factor, float* x, int step) { return LAUNCH(x); }
int cublasDscal_v2(void* handle, int n, const double* factor, double* x, int step) { return LAUNCH(x); }
int cublasCscal_v2(void* handle, int n, const cufftComplex* factor, cufftComplex* x, int step) { return LAUNCH(x); }
int cublasZscal_v2(void* handle, int n, const cufftDoubleComplex* factor, cufftDoubleComplex* x, int step) { return LAUNCH(x); }
int cublasCsscal_v2(void* handle, int n, const float* factor, cufftComplex* x, int step) { return LAUNCH(x); }
int cublasZdscal_v2(void* handle, int n, const double* factor, cufftDoubleComplex* x, int step) { return LAUNCH(x); }
