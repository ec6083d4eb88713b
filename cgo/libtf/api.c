#include "api.h"

#include <dlfcn.h>

#define TFG_FUNCTION(result, name, parameters, arguments) result(*tfg_##name) parameters;
#include "functions.h"
#undef TFG_FUNCTION

const char* tfg_bind(void* library) {
#define TFG_FUNCTION(result, name, parameters, arguments) \
  if (!(*(void**)&tfg_##name = dlsym(library, #name))) return #name;
#include "functions.h"
#undef TFG_FUNCTION
  return NULL;
}
