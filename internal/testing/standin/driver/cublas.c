// Matrix products.
#include "standin.h"

#include <cublasLt.h>
#include <cublas_v2.h>

cublasStatus_t cublasCreate(cublasHandle_t* handle) { return ANSWER(handle, new_handle()); }
cublasStatus_t cublasGetProperty(libraryPropertyType part, int* value) { return ANSWER(value, ((int[]){12, 8, 4})[part]); }
cublasStatus_t cublasGetVersion(cublasHandle_t handle, int* version) { return ANSWER(version, 120804); }
cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t* mode) { return ANSWER(mode, CUBLAS_POINTER_MODE_HOST); }
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode) { return ANSWER(mode, CUBLAS_DEFAULT_MATH); }
cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* stream) { return ANSWER(stream, NULL); }

#define SIZES cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k

#define PRODUCTS(letter, T)                                                                                                        \
  cublasStatus_t cublas##letter##gemm_v2(SIZES, const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c,     \
                                         int ldc) {                                                                                \
    return LAUNCH(a, b, c);                                                                                                        \
  }                                                                                                                                \
  cublasStatus_t cublas##letter##gemmBatched(SIZES, const T* alpha, const T* const a[], int lda, const T* const b[], int ldb,      \
                                             const T* beta, T* const c[], int ldc, int count) {                                    \
    return LAUNCH(a, b, c);                                                                                                        \
  }                                                                                                                                \
  cublasStatus_t cublas##letter##gemmStridedBatched(SIZES, const T* alpha, const T* a, int lda, long long step_a, const T* b,      \
                                                    int ldb, long long step_b, const T* beta, T* c, int ldc, long long step_c,     \
                                                    int count) {                                                                   \
    return LAUNCH(a, b, c);                                                                                                        \
  }                                                                                                                                \
  cublasStatus_t cublas##letter##gemv_v2(cublasHandle_t handle, cublasOperation_t op, int m, int n, const T* alpha, const T* a,    \
                                         int lda, const T* x, int step_x, const T* beta, T* y, int step_y) {                       \
    return LAUNCH(a, x, y);                                                                                                        \
  }

PRODUCTS(S, float)
PRODUCTS(D, double)

cublasStatus_t cublasSgemmEx(SIZES, const float* alpha, const void* a, cudaDataType type_a, int lda, const void* b, cudaDataType type_b,
                             int ldb, const float* beta, void* c, cudaDataType type_c, int ldc) {
  return LAUNCH(a, b, c);
}

cublasStatus_t cublasGemmEx(SIZES, const void* alpha, const void* a, cudaDataType type_a, int lda, const void* b, cudaDataType type_b,
                            int ldb, const void* beta, void* c, cudaDataType type_c, int ldc, cublasComputeType_t type,
                            cublasGemmAlgo_t algorithm) {
  return LAUNCH(a, b, c);
}

cublasStatus_t cublasGemmBatchedEx(SIZES, const void* alpha, const void* const a[], cudaDataType type_a, int lda, const void* const b[],
                                   cudaDataType type_b, int ldb, const void* beta, void* const c[], cudaDataType type_c, int ldc,
                                   int count, cublasComputeType_t type, cublasGemmAlgo_t algorithm) {
  return LAUNCH(a, b, c);
}

cublasStatus_t cublasGemmStridedBatchedEx(SIZES, const void* alpha, const void* a, cudaDataType type_a, int lda, long long step_a,
                                          const void* b, cudaDataType type_b, int ldb, long long step_b, const void* beta, void* c,
                                          cudaDataType type_c, int ldc, long long step_c, int count, cublasComputeType_t type,
                                          cublasGemmAlgo_t algorithm) {
  return LAUNCH(a, b, c);
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return ANSWER(handle, new_handle()); }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) { return ANSWER(preference, new_handle()); }
cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* product, cublasComputeType_t type, cudaDataType_t scale_type) {
  return ANSWER(product, new_handle());
}
cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows, uint64_t columns, int64_t ld) {
  return ANSWER(layout, new_handle());
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t product, cublasLtMatrixLayout_t a,
                                              cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t algorithms[], int* count) {
  algorithms[0] = (cublasLtMatmulHeuristicResult_t){.state = CUBLAS_STATUS_SUCCESS};
  return ANSWER(count, 1);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t product, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t layout_a, const void* b, cublasLtMatrixLayout_t layout_b, const void* beta,
                              const void* c, cublasLtMatrixLayout_t layout_c, void* d, cublasLtMatrixLayout_t layout_d,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace, size_t workspace_size, cudaStream_t stream) {
  return LAUNCH(a, b, c, d, workspace);
}
