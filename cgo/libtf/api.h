// Our own declarations of TensorFlow's C API, so that building needs no headers.
// Every function is a pointer that tfg_bind fills in at run time.
#ifndef TFG_API_H
#define TFG_API_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct TF_Status TF_Status;
typedef struct TF_Tensor TF_Tensor;
typedef struct TF_Library TF_Library;
typedef struct TF_Graph TF_Graph;
typedef struct TF_Operation TF_Operation;
typedef struct TF_OperationDescription TF_OperationDescription;
typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
typedef struct TF_SessionOptions TF_SessionOptions;
typedef struct TF_Session TF_Session;
typedef struct TF_DeviceList TF_DeviceList;
typedef struct TFE_ContextOptions TFE_ContextOptions;
typedef struct TFE_Context TFE_Context;
typedef struct TFE_TensorHandle TFE_TensorHandle;
typedef struct TFE_Op TFE_Op;
typedef struct TFE_CancellationManager TFE_CancellationManager;

typedef struct {
  const void* data;
  size_t length;
  void (*deallocator)(void* data, size_t length);
} TF_Buffer;

typedef struct {
  TF_Operation* oper;
  int index;
} TF_Output;

typedef struct {
  uint64_t opaque[3];
} TF_TString;

#define TFG_FUNCTION(result, name, parameters, arguments) \
  extern result(*tfg_##name) parameters;                  \
  static inline result name parameters { return tfg_##name arguments; }
#include "functions.h"
#undef TFG_FUNCTION

// Bounds the threads of the kernels that this thread runs. It is no part of the C
// API, so it may be NULL.
extern void (*tfg_limit_threads)(int limit);

// Resolves every function in a library, and returns the first name it lacks.
const char* tfg_bind(void* library);

#endif
