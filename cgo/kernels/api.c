#include "api.h"

#include <dlfcn.h>
#include <string.h>

tfk_functions tfk;

char* tfk_register(const char* path) {
  void* library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return strdup("it is not the library that is loaded");
#define TFK_BIND(result, name, parameters) \
  if (!(*(void**)&tfk.name = dlsym(library, "TF_" #name))) return strdup("it lacks TF_" #name);
  TFK_FUNCTIONS(TFK_BIND)
  TF_Status* status = tfk.NewStatus();
  tfk_register_check_window(status);
  if (!tfk.GetCode(status)) tfk_register_recurrent(status);
  char* problem = tfk.GetCode(status) ? strdup(tfk.Message(status)) : NULL;
  tfk.DeleteStatus(status);
  return problem;
}
