#include "api.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#define TFG_FUNCTION(result, name, parameters, arguments) result(*tfg_##name) parameters;
#include "functions.h"
#undef TFG_FUNCTION

enum { cpu_accelerator = 1, status_no_memory = 2, status_file = 500 };

char* tfg_litert_open(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) return strdup(dlerror());
#define TFG_FUNCTION(result, name, parameters, arguments) \
  if (!(*(void**)&tfg_##name = dlsym(library, #name))) return strdup("it lacks the function " #name);
#include "functions.h"
#undef TFG_FUNCTION
  return NULL;
}

int tfg_litert_environment(LiteRtEnvironment** environment) {
  enum { integer = 2, registered_accelerators = 24, least_severity = 25, silent = 4 };
  const tfg_env_option options[] = {{least_severity, {integer, silent}}, {registered_accelerators, {integer, cpu_accelerator}}};
  return LiteRtCreateEnvironment(2, options, environment);
}

// Adds a group of options, which is TOML text.
static int add_options(LiteRtOptions* options, const char* group, const char* text) {
  LiteRtOpaqueOptions* opaque;
  char* payload = strdup(text);
  int status = payload ? LiteRtCreateOpaqueOptions(group, payload, free, &opaque) : status_no_memory;
  return status ? status : LiteRtAddOpaqueOptions(options, opaque);
}

static bool is_set(void* flag) { return __atomic_load_n((int32_t*)flag, __ATOMIC_RELAXED); }

int tfg_litert_compile(LiteRtEnvironment* environment, LiteRtModel* model, int threads, int weight_cache,
                       int32_t* cancelled, LiteRtCompiledModel** compiled) {
  char cpu[128];
  int length = snprintf(cpu, sizeof cpu, "num_threads = %d\n", threads);
  if (weight_cache >= 0) {
    int copy = fcntl(weight_cache, F_DUPFD_CLOEXEC, 3);  // XNNPACK closes what it is given.
    if (copy < 0) return status_file;
    snprintf(cpu + length, sizeof cpu - length, "weight_cache_file_descriptor = %d\n", copy);
  }
  LiteRtOptions* options;
  int status = LiteRtCreateOptions(&options);
  if (status) return status;
  status = LiteRtSetOptionsHardwareAccelerators(options, cpu_accelerator);
  if (!status) status = add_options(options, "cpu_options", cpu);
  if (!status) status = add_options(options, "runtime_options_string", "error_reporter_mode = 2\n");  // into a buffer
  if (!status) status = LiteRtCreateCompiledModel(environment, model, options, compiled);
  if (!status) status = LiteRtSetCompiledModelCancellationFunction(*compiled, cancelled, is_set);
  LiteRtDestroyOptions(options);
  return status;
}

void tfg_litert_compile_quietly(LiteRtEnvironment* environment, LiteRtModel* model) {
#if defined(__GLIBC__) || defined(__APPLE__)
  static FILE* nowhere;  // never closed, since another thread may have picked it up
  FILE* original = stderr;
  if (!(nowhere = fopen("/dev/null", "we"))) return;
  LiteRtCompiledModel* compiled;
  int32_t cancelled = 0;
  stderr = nowhere;
  if (!tfg_litert_compile(environment, model, 1, -1, &cancelled, &compiled)) LiteRtDestroyCompiledModel(compiled);
  stderr = original;
#endif
}
