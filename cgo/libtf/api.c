#include "api.h"

#include <dlfcn.h>

#define TFG_FUNCTION(result, name, parameters, arguments) result(*tfg_##name) parameters;
#include "functions.h"
#undef TFG_FUNCTION

void (*tfg_limit_threads)(int limit);

const char* tfg_bind(void* library) {
  *(void**)&tfg_limit_threads = dlsym(library, "_ZN10tensorflow26SetPerThreadMaxParallelismEi");
#define TFG_FUNCTION(result, name, parameters, arguments) \
  if (!(*(void**)&tfg_##name = dlsym(library, #name))) return #name;
#include "functions.h"
#undef TFG_FUNCTION
  return NULL;
}
