// Our own declarations of TensorFlow's C API for ops and kernels. Every function is a
// pointer that tfk_register fills in at run time.
#ifndef TFK_API_H
#define TFK_API_H

#include <stdint.h>
#include <stdlib.h>

typedef struct TF_Status TF_Status;
typedef struct TF_Tensor TF_Tensor;
typedef struct TF_OpDefinitionBuilder TF_OpDefinitionBuilder;
typedef struct TF_ShapeInferenceContext TF_ShapeInferenceContext;
typedef struct TF_ShapeHandle TF_ShapeHandle;
typedef struct TF_KernelBuilder TF_KernelBuilder;
typedef struct TF_OpKernelConstruction TF_OpKernelConstruction;
typedef struct TF_OpKernelContext TF_OpKernelContext;

typedef struct {
  size_t struct_size;
  unsigned char on_host;
} TF_AllocatorAttributes;

#define TFK_FUNCTIONS(F)                                                                                              \
  F(TF_Status*, NewStatus, (void))                                                                                    \
  F(void, DeleteStatus, (TF_Status*))                                                                                 \
  F(void, SetStatus, (TF_Status*, int code, const char* message))                                                     \
  F(int, GetCode, (const TF_Status*))                                                                                 \
  F(const char*, Message, (const TF_Status*))                                                                         \
  F(int, NumDims, (const TF_Tensor*))                                                                                 \
  F(int64_t, Dim, (const TF_Tensor*, int axis))                                                                       \
  F(int64_t, TensorElementCount, (const TF_Tensor*))                                                                  \
  F(void*, TensorData, (const TF_Tensor*))                                                                            \
  F(void, DeleteTensor, (TF_Tensor*))                                                                                 \
  F(TF_OpDefinitionBuilder*, NewOpDefinitionBuilder, (const char* op))                                                \
  F(void, OpDefinitionBuilderAddAttr, (TF_OpDefinitionBuilder*, const char* spec))                                    \
  F(void, OpDefinitionBuilderAddInput, (TF_OpDefinitionBuilder*, const char* spec))                                   \
  F(void, OpDefinitionBuilderAddOutput, (TF_OpDefinitionBuilder*, const char* spec))                                  \
  F(void, OpDefinitionBuilderSetShapeInferenceFunction,                                                               \
    (TF_OpDefinitionBuilder*, void (*)(TF_ShapeInferenceContext*, TF_Status*)))                                       \
  F(void, RegisterOpDefinition, (TF_OpDefinitionBuilder*, TF_Status*))                                                \
  F(TF_ShapeHandle*, NewShapeHandle, (void))                                                                          \
  F(void, DeleteShapeHandle, (TF_ShapeHandle*))                                                                       \
  F(void, ShapeInferenceContextGetInput, (TF_ShapeInferenceContext*, int, TF_ShapeHandle*, TF_Status*))               \
  F(void, ShapeInferenceContextSetOutput, (TF_ShapeInferenceContext*, int, TF_ShapeHandle*, TF_Status*))              \
  F(void, ShapeInferenceContextSetUnknownShape, (TF_ShapeInferenceContext*, TF_Status*))                              \
  F(TF_KernelBuilder*, NewKernelBuilder,                                                                              \
    (const char* op, const char* device, void* (*create)(TF_OpKernelConstruction*),                                   \
     void (*compute)(void*, TF_OpKernelContext*), void (*destroy)(void*)))                                            \
  F(void, RegisterKernelBuilder, (const char* name, TF_KernelBuilder*, TF_Status*))                                   \
  F(void, OpKernelConstruction_GetAttrInt64List, (TF_OpKernelConstruction*, const char*, int64_t*, int, TF_Status*))  \
  F(void, OpKernelConstruction_GetAttrInt64, (TF_OpKernelConstruction*, const char*, int64_t*, TF_Status*))           \
  F(void, OpKernelConstruction_GetAttrBool, (TF_OpKernelConstruction*, const char*, unsigned char*, TF_Status*))      \
  F(void, OpKernelConstruction_Failure, (TF_OpKernelConstruction*, TF_Status*))                                       \
  F(int, NumInputs, (TF_OpKernelContext*))                                                                            \
  F(void, GetInput, (TF_OpKernelContext*, int, TF_Tensor**, TF_Status*))                                              \
  F(void, SetOutput, (TF_OpKernelContext*, int, const TF_Tensor*, TF_Status*))                                        \
  F(TF_Tensor*, AllocateOutput,                                                                                       \
    (TF_OpKernelContext*, int, int dtype, const int64_t* dims, int rank, size_t bytes, TF_Status*))                   \
  F(TF_Tensor*, AllocateTemp,                                                                                         \
    (TF_OpKernelContext*, int dtype, const int64_t* dims, int rank, TF_AllocatorAttributes*, TF_Status*))             \
  F(void, OpKernelContext_Failure, (TF_OpKernelContext*, TF_Status*))

// tfk.Dim is TF_Dim, and so on.
typedef struct {
#define TFK_FIELD(result, name, parameters) result(*name) parameters;
  TFK_FUNCTIONS(TFK_FIELD)
#undef TFK_FIELD
} tfk_functions;
extern tfk_functions tfk;

enum { TFK_CANCELLED = 1, TFK_INVALID_ARGUMENT = 3, TFK_RESOURCE_EXHAUSTED = 8 };
enum { TFK_FLOAT = 1, TFK_UINT8 = 4 };

void tfk_register_check_window(TF_Status* status);
void tfk_register_recurrent(TF_Status* status);

// Adds all ops to the library that is loaded from path. It returns NULL, or a message to free.
char* tfk_register(const char* path);

#endif
