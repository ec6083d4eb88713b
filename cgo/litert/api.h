// Our own declarations of the pinned LiteRT's C API, so that building needs no headers.
// Every function is a pointer that tfg_litert_open fills in at run time.
#ifndef TFG_LITERT_API_H
#define TFG_LITERT_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct LiteRtEnvironment LiteRtEnvironment;
typedef struct LiteRtModel LiteRtModel;
typedef struct LiteRtOptions LiteRtOptions;
typedef struct LiteRtOpaqueOptions LiteRtOpaqueOptions;
typedef struct LiteRtCompiledModel LiteRtCompiledModel;
typedef struct LiteRtTensorBuffer LiteRtTensorBuffer;

typedef struct {
  int tag;
  struct {
    int type;
    int64_t integer;
  } value;
} tfg_env_option;

enum { tfg_max_rank = 8, tfg_rank_mask = 0x7f };

typedef struct {
  uint32_t rank;  // in its low bits
  int32_t dims[tfg_max_rank];
  uint32_t strides[tfg_max_rank];
} tfg_layout;

typedef struct {
  int element;
  tfg_layout layout;
} tfg_tensor_type;

#define TFG_FUNCTION(result, name, parameters, arguments) \
  extern result(*tfg_##name) parameters;                  \
  static inline result name parameters { return tfg_##name arguments; }
#include "functions.h"
#undef TFG_FUNCTION

// Loads the library and resolves every function. It returns NULL, or a problem to be freed.
char* tfg_litert_open(const char* path);

// Makes an environment that logs nothing and has the CPU alone, so that it opens no plug-in.
int tfg_litert_environment(LiteRtEnvironment** environment);

// Compiles a model whose runs end, between operators, once *cancelled is not 0.
int tfg_litert_compile(LiteRtEnvironment* environment, LiteRtModel* model, int threads, int weight_cache,
                       int32_t* cancelled, LiteRtCompiledModel** compiled);

// Compiles a model and drops it, while C's stderr, which Go does not use, leads nowhere.
void tfg_litert_compile_quietly(LiteRtEnvironment* environment, LiteRtModel* model);

#endif
