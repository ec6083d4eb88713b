#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Sets what the library reads from the environment as it loads, unless the user has.
void tfg_set_defaults(bool pinned_wheel) {
  setenv("TF_CPP_MIN_LOG_LEVEL", "2", 0);
#if defined(__linux__) && defined(__x86_64__)
  // TensorFlow turns oneDNN on only for newer CPUs, but its convolutions are faster
  // with AVX2 too. Other builds of it abort on mistakes that this one reports.
  if (pinned_wheel && __builtin_cpu_supports("avx2")) setenv("TF_ENABLE_ONEDNN_OPTS", "1", 0);
#endif
}

#ifdef __GLIBC__
static int starts_with(const char* text, size_t size, const char* prefix) {
  return size >= strlen(prefix) && !memcmp(text, prefix, strlen(prefix));
}

// The first graph with a type that oneDNN lacks, such as bool, logs this as an
// error, though nothing is wrong. It is logged once in a process, so it can be used up.
static const char fallback_notice[] = "Falling back to the default Eigen-based implementation";

static void use_up_fallback_notice(void* library) {
  const int bool_type = 10;
  void (*notify)(const int* dtype);
  *(void**)&notify = dlsym(library, "_ZN10tensorflow26DataTypeUnsupportedWarningERKNS_8DataTypeE");
  if (notify) notify(&bool_type);
}

static ssize_t write_unless_info(void* unused, const char* text, size_t size) {
  if (starts_with(text, size, "I0000 ") || starts_with(text, size, "WARNING: All log messages before")) return size;
  if (memmem(text, size, fallback_notice, strlen(fallback_notice))) return size;
  return write(STDERR_FILENO, text, size);
}

// The library logs a banner before it reads its log level. So while it loads, C's
// stderr, which Go does not use, is a stream that drops such lines.
static void* open_quietly(const char* path, int flags) {
  static FILE* filter;
  if (!filter && (filter = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_unless_info}))) {
    setvbuf(filter, NULL, _IONBF, 0);
  }
  FILE* original = stderr;
  const char* level = getenv("TF_CPP_MIN_LOG_LEVEL");
  if (filter && level && atoi(level) > 0) stderr = filter;
  void* library = dlopen(path, flags);
  if (library && stderr == filter) use_up_fallback_notice(library);
  stderr = original;
  return library;
}
#else
#define open_quietly dlopen
#endif

// dlerror is per thread, so it is read in the same call.
void* tfg_open(const char* path, char** problem) {
  void* library = open_quietly(path, RTLD_LAZY | RTLD_LOCAL);
  if (!library) *problem = strdup(dlerror());
  return library;
}
